"""The parts of a selector that a spider has written, and writing another one in the same manner."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from ..selectors.paths import CLASS_FORMS, Path, is_plain_name
from ..selectors.tree import Node

Language: TypeAlias = Literal["css", "xpath"]

_CSS_ENDING = re.compile(r"(?: \*?)?::text$|::attr\(([^)]*)\)$")
_XPATH_ENDING = re.compile(r"(?:^|//?)(?:text\(\)|@([\w:.-]+))(?:\[[^\]]*\])*$")
_WRAPPED = re.compile(r"(normalize-space|string)\((.*)\)", re.S)
_NAMES_NO_ELEMENT = re.compile(r"[\s.*/]*")


class Form(NamedTuple):
    """What a selector gives, apart from which elements it picks."""

    language: Language
    gives: Literal["element", "text", "all text", "attribute"]
    attribute: str = ""
    wrapper: str = ""  # the XPath function around it
    picks: bool = True  # If not, it only reads the element that it is asked of, as `::text` does.

    def query(self, paths: Sequence[Path], scopes: Sequence[Node]) -> str:
        """A selector of this form that matches what `paths` do in these scopes."""
        if self.language == "css":
            ending = {"text": "::text", "all text": " ::text", "attribute": f"::attr({self.attribute})"}
            return ", ".join(path.css() + ending.get(self.gives, "") for path in paths)
        ending = {"text": "/text()", "all text": "//text()", "attribute": f"/@{self.attribute}"}
        query = " | ".join(_xpath(path, scopes) + ending.get(self.gives, "") for path in paths)
        return f"{self.wrapper}({query})" if self.wrapper else query


def form_of(query: str, language: Language) -> Form:
    query, wrapper = query.strip(), ""
    if language == "xpath" and (wrapped := _WRAPPED.fullmatch(query)):
        wrapper, query = wrapped[1], wrapped[2].strip()
    ending = (_CSS_ENDING if language == "css" else _XPATH_ENDING).search(query)
    picks = not _NAMES_NO_ELEMENT.fullmatch(query[: ending.start()] if ending else query)
    if ending is None:
        is_computed = language == "xpath" and re.match(r"[\w-]+\(", query)
        return Form(language, "text" if is_computed else "element", "", wrapper, picks)
    if ending[1] is not None:
        return Form(language, "attribute", ending[1], wrapper, picks)
    return Form(language, "all text" if ending[0].startswith((" ", "//")) else "text", "", wrapper, picks)


def without_ending(query: str) -> str:
    return _XPATH_ENDING.sub("", _CSS_ENDING.sub("", query))


def _xpath(path: Path, scopes: Sequence[Node]) -> str:
    """The most readable XPath that means the same here."""
    start = "" if scopes and all(scope.parent is None for scope in scopes) else "."
    wanted = [[node.element for node in path.select(scope)] for scope in scopes]
    tags = {element.tag for each in wanted for element in each}
    if len(tags) == 1 and is_plain_name(tag := tags.pop()):  # People write //a[...] rather than //*[...].
        *others, (combinator, last) = path.steps
        path = path._replace(steps=(*others, (combinator, last._replace(tag=tag))))
    forms = [start + path.xpath(form) for form in CLASS_FORMS]
    return next(
        (each for each in forms if [scope.element.xpath(each) for scope in scopes] == wanted), forms[0]
    )
