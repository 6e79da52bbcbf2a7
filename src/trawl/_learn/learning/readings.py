"""The ways to get a value out of the elements that a selector matches."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..selectors.paths import is_plain_name
from ..selectors.spots import Spot
from ..selectors.tree import Node
from ..values import folded, single_spaced
from .examples import Value

_XML_SPACE = re.compile(r"[ \t\r\n]+")
_NUMBER = r"\d+(?:[.,]\d+)*"
_NOT_BLANK = r"\S(?:.*\S)?"
_STRONG_SIGNS = "|([\u2013\u2014\u00bb\u00b7\u2022"
_LONGEST_PLAIN_TEXT = 60  # A longer one is likely to have a link or an emphasis on some page.
_LONGEST_CONTEXT = 40
_MOST_SEARCHED = 5000  # characters. A poor candidate may match the whole page.
_ATTRIBUTE_COSTS = {"content": 0.8, "datetime": 0.5, "href": 0.5, "src": 0.5, "class": 3.0, "id": 4.0}


class Reading(NamedTuple):
    """`own` is `::text`, `whole` is `normalize-space()`, and `joined` is all the text of all the matches."""

    kind: Literal["own", "whole", "joined", "attribute", "link"]
    attribute: str = ""
    pattern: str = ""
    many: bool = False

    def value(self, nodes: list[Node]) -> Value | None:
        """What the written code gives."""
        found = self.values(nodes)
        return list(found) if self.many else next(found, None)

    def values(self, nodes: list[Node]) -> Iterator[str]:
        for text in self.texts(nodes):
            yield from re.findall(self.pattern, text[:_MOST_SEARCHED]) if self.pattern else [text]

    def texts(self, nodes: list[Node]) -> Iterator[str]:
        if self.kind == "joined":
            pieces = (piece for node in nodes for piece in node.element.xpath(".//text()"))
            yield single_spaced(" ".join(pieces))
            return
        for node in nodes:
            if self.kind == "own":
                yield from node.own_texts
            elif self.kind == "whole":
                yield _XML_SPACE.sub(" ", node.text).strip(" ")
            elif self.attribute in node.attributes:
                written = node.attributes[self.attribute]
                yield (node.url_in(self.attribute) or written) if self.kind == "link" else written


def readings_at(spot: Spot, text: str, wanted: Value) -> Iterator[tuple[Reading, float]]:
    """Those that may give `wanted`, of which `text` stands at this spot. Each comes with its cost."""
    many = isinstance(wanted, list)
    for plain, cost in _plain_readings(spot, text, many):
        texts = [each for each in plain.texts([spot.node]) if folded(text) in folded(each)]
        if not texts:
            continue
        if folded(texts[0]) == folded(text):
            yield plain, cost
            if plain.kind == "own" and spot.node.children:
                yield plain._replace(pattern=_NOT_BLANK), cost + 1
        elif plain.kind != "joined":
            for pattern, more in _patterns(texts[0], text, wanted, is_trimmed=plain.kind != "own"):
                yield plain._replace(pattern=pattern), cost + more + 0.8 * (plain.kind == "own")


def _plain_readings(spot: Spot, text: str, many: bool) -> Iterator[tuple[Reading, float]]:
    name = spot.attribute
    if name is None:
        yield Reading("own", many=many), 0.6 * (len(text) > _LONGEST_PLAIN_TEXT)
        yield Reading("whole", many=many), 0.3
        if spot.node.children and not many:
            yield Reading("joined"), 2.0
    elif is_plain_name(name) and name.islower():
        cost = 0.0 if spot.is_link else _ATTRIBUTE_COSTS.get(name, 1.8)
        yield Reading("link" if spot.is_link else "attribute", name, many=many), cost


def _patterns(text: str, value: str, wanted: Value, *, is_trimmed: bool) -> Iterator[tuple[str, float]]:
    """Regular expressions that take the value out of a longer text."""
    if isinstance(wanted, list) and len(wanted) > 1:
        for sign in ",;|/":
            if sorted(map(folded, text.split(sign))) == sorted(map(folded, wanted)):
                yield rf"\s*([^{sign}]*[^{sign}\s])", 1.5
    written = r"\s+".join(map(re.escape, value.split()))
    is_number = re.fullmatch(_NUMBER, value) is not None
    apart = rf"(?<!\d)(?<!\d[.,]){written}(?![.,]?\d)" if is_number else rf"(?<!\w){written}(?!\w)"
    match = re.search(apart, text, re.I) or (None if value[0].isalnum() else re.search(written, text, re.I))
    if match is None:
        return
    if is_number:
        yield _NUMBER, 1.4
    for left, cost in _lefts(text[: match.start()]):
        for right, more in _rights(text[match.end() :]):
            if is_number and right:
                yield f"{left}({_NUMBER})", 1.6 + cost
            elif is_trimmed:
                yield f"{left or '^'}({'.+?' if right else '.+'}){right}", 1.0 + cost + more
            else:
                inner = r"\S.*?" if right else _NOT_BLANK
                yield (left or r"^\s*") + f"({inner}){right}", 1.0 + cost + more


def _lefts(before: str) -> Iterator[tuple[str, float]]:
    words = before.split()
    if not words:
        yield "", 0.0
        return
    if len(before.strip()) <= _LONGEST_CONTEXT and not re.search(r"\d{3}|\s\d", before):
        yield _escaped(words) + r"\s*", 0.1 * len(words)
    if len(words) > 1:
        yield _escaped(words[-1:]) + r"\s*", 1.5


def _rights(after: str) -> Iterator[tuple[str, float]]:
    words = after.split()
    if not words:
        yield "", 0.0
        return
    space = r"\s+" if after[0].isspace() else ""
    first = words[0] if words[0][0].isalnum() else words[0][0]
    if len(after.strip()) <= _LONGEST_CONTEXT and not any(map(str.isdigit, after)):
        yield space + _escaped(words) + "$", 1.0
    yield space + _escaped([first]), 0.6 if first in _STRONG_SIGNS else 1.6


def _escaped(words: list[str]) -> str:
    """`re.escape` also escapes signs that need none, which makes a pattern hard to read."""
    return r"\s+".join(re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", word) for word in words)
