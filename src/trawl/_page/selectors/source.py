"""Bare attributes. A browser's tree does not tell `checked` from `checked=""`, but parsel does."""

from __future__ import annotations

import functools
import itertools
import re

from turbohtml import Element

# When one of these is bare, parsel gives its name as its value.
BOOLEAN_ATTRIBUTES = frozenset(
    """
    checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected
    """.split()  # noqa: SIM905
)
_TAG_NAME = re.compile(r"<([^\t\n\f />]+)")
_ATTRIBUTE = re.compile(
    r"""[\t\n\f /]*+ ([^\t\n\f />][^\t\n\f />=]*+)
    ([\t\n\f ]*+ = [\t\n\f ]*+ (?:"[^"]*+" | '[^']*+' | [^\t\n\f >]*+))?""",
    re.X,
)


class Source:
    """The text of a page, in which an element's start tag is found by its line and column."""

    def __init__(self, text: str) -> None:
        self._written = text

    def bare_attributes(self, element: Element) -> set[str]:
        """The names of the attributes that the start tag writes without `=`."""
        tag = self._start_tag(element)
        if tag is None:
            return set()
        is_bare: dict[str, bool] = {}
        offset = tag.end()
        while attribute := _ATTRIBUTE.match(self._text, offset):
            is_bare.setdefault(attribute[1].lower(), attribute[2] is None)
            offset = attribute.end()
        return {name for name, bare in is_bare.items() if bare}

    def tag_name(self, element: Element) -> str | None:
        """The name in the element's start tag, if the page wrote one."""
        tag = self._start_tag(element)
        return None if tag is None else tag[1].lower()

    def _start_tag(self, element: Element) -> re.Match[str] | None:
        if element.position is None:
            return None
        line, column = element.position
        return _TAG_NAME.match(self._text, self._line_starts[line - 1] + column)

    @functools.cached_property
    def _text(self) -> str:
        return self._written.replace("\r\n", "\n").replace("\r", "\n")

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        lengths = [len(line) + 1 for line in self._text.split("\n")]
        return list(itertools.accumulate(lengths, initial=0))
