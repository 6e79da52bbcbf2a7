"""Facts about an element that a browser's tree does not keep, read from the page's text."""

from __future__ import annotations

import functools
import itertools
import re

from turbohtml import Element

# When one of these is written without a value, lxml gives it its own name as the value.
BOOLEAN_ATTRIBUTES = frozenset(
    """
    checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected
    """.split()  # noqa: SIM905
)
_REST_OF_TAG = r"""(?:[^<>"']++|"[^"]*+"|'[^']*+')*+"""
_TAG_NAME = re.compile(r"<([^\t\n\f />]+)")
_ATTRIBUTE = re.compile(
    r"""[\t\n\f /]*+ ([^\t\n\f />][^\t\n\f />=]*+)
    ([\t\n\f ]*+ = [\t\n\f ]*+ (?:"[^"]*+" | '[^']*+' | [^\t\n\f >]*+))?""",
    re.X,
)


class NeedsLxmlError(Exception):
    """Only lxml can be trusted to give the answer that parsel would."""


class Source:
    """The text of a page, in which an element's start tag is found by its line and column."""

    def __init__(self, text: str) -> None:
        self._written = text

    def bare_attributes(self, element: Element) -> set[str]:
        """The names of the attributes that the start tag writes without `=`."""
        return self._start_tag(element)[0]

    def start_with_newline(self, elements: list[Element]) -> list[bool]:
        """For all the elements of one name, whether a newline follows each one's start tag."""
        newlines = re.findall(rf"<{elements[0].tag}(?:\s{_REST_OF_TAG})?>([\r\n]?)", self._written)
        # The search is quicker than going by positions, but it also finds tags in comments and scripts.
        if len(newlines) == len(elements):
            return list(map(bool, newlines))
        return [self._text.startswith("\n", self._start_tag(element)[1]) for element in elements]

    def tag_name(self, element: Element) -> str:
        return self._tag_at(element)[1].lower()

    def is_self_closed(self, element: Element) -> bool:
        end = self._start_tag(element)[1]
        return self._text.endswith(('"/>', "'/>", " />", f"<{element.tag}/>"), 0, end)

    @functools.cached_property
    def _text(self) -> str:
        text = self._written
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    @functools.cached_property
    def _line_lengths(self) -> list[int]:
        """For each line, the total length of the lines before it, without their line ends."""
        return list(itertools.accumulate(map(len, self._text.split("\n")), initial=0))

    def _tag_at(self, element: Element) -> re.Match[str]:
        if element.position is None:
            raise NeedsLxmlError
        line, column = element.position
        if tag := _TAG_NAME.match(self._text, self._line_lengths[line - 1] + line - 1 + column):
            return tag
        raise NeedsLxmlError

    def _start_tag(self, element: Element) -> tuple[set[str], int]:
        """The bare attributes of an element's start tag, and the offset at which the tag ends."""
        tag = self._tag_at(element)
        if tag[1].lower() != element.tag.lower():
            raise NeedsLxmlError
        is_bare: dict[str, bool] = {}
        offset = tag.end()
        while attribute := _ATTRIBUTE.match(self._text, offset):
            is_bare.setdefault(attribute[1].lower(), attribute[2] is None)
            offset = attribute.end()
        return {name for name, bare in is_bare.items() if bare}, self._text.find(">", offset) + 1
