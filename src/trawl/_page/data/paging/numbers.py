"""A row of page numbers, such as 1 2 [3] 4 5 … 20."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element, Text

from ...._core import urls
from ...document import Document
from ..names import names_of
from .addresses import Step, page_number, step_to
from .links import Link, target_of

_NUMBER = re.compile(r"[\[(]?\s*(?:page\s+)?(\d{1,6})\s*[\]),.]?", re.I)
_UNLINKED_NUMBER = re.compile(r"[\s|,\[(·-]*(\d{1,6})[\s|,\])·.-]*")
_CURRENT_NAMES = re.compile(r"(?<!not )\b(?:current|active|selected|cur|on)\b")
_PAGER_NAMES = re.compile(r"pag(?:e[rs]?\b|in|enav|enum|elink)")
_CHOICE_NAMES = re.compile(r"size|swatch|variant|option|filter|rating|star|season|episode")
_LAST_NUMBER = re.compile(r"(?<!\d)\d++/?$")
_YEARS = range(1900, 2100)
_CALENDAR = "[class*=calendar i], [id*=calendar i]"
_MOST_LINKS, _MOST_NODES, _MOST_LEVELS = 300, 300, 4


class Pager(NamedTuple):
    next_url: str | None  # None on the last page
    earlier_urls: set[str]


class _Number(NamedTuple):
    value: int
    url: str | None  # None if it is no link to another page
    is_marked: bool  # as the current page


def read_pager(document: Document, links: list[Link]) -> Pager | None:
    """The row that shows which page this is. A row without that is another listing's, as beside a thread."""
    numbered = [link.element for link in links if _NUMBER.fullmatch(link.text)]
    # A pager is at the start of a listing or at its end.
    if len(numbered) > _MOST_LINKS:
        numbered = numbered[: _MOST_LINKS // 2] + numbered[-_MOST_LINKS // 2 :]
    pagers = (_as_pager(row, numbers, document) for row, numbers in _rows(numbered, document))
    return next(filter(None, pagers), None)


def _rows(numbered: list[Element], document: Document) -> Iterator[tuple[Element, list[_Number]]]:
    """For each link, the smallest element around it that holds other numbers too."""
    known: dict[Element, list[_Number]] = {}
    for link in numbered:
        for row in itertools.islice(link.ancestors, _MOST_LEVELS):
            if not isinstance(row, Element):
                break
            is_new = row not in known
            if is_new:
                known[row] = list(_numbers_in(row, document))
            if len(known[row]) > 1:
                if is_new:
                    yield row, known[row]
                break


def _numbers_in(row: Element, document: Document) -> Iterator[_Number]:
    for node in itertools.islice(row.descendants, _MOST_NODES):
        if not (isinstance(node, Text) and isinstance(parent := node.parent, Element)):
            continue
        text, link = node.data.strip()[:50], parent.closest("a")
        if match := (_NUMBER if link else _UNLINKED_NUMBER).fullmatch(text):
            url = None if link is None else target_of(link, document)
            yield _Number(int(match[1]), url, _is_marked(parent, row))


def _is_marked(element: Element, row: Element) -> bool:
    for each in (element, *itertools.islice(element.ancestors, 2)):
        if each == row or not isinstance(each, Element):
            break
        if each.attr("aria-current") not in (None, "false") or _CURRENT_NAMES.search(names_of(each)):
            return True
    return False


def _as_pager(row: Element, numbers: list[_Number], document: Document) -> Pager | None:
    linked = {each.value: each.url for each in reversed(numbers) if each.url}
    current = _current(numbers, linked, document.url)
    if current is None or not linked or row.closest(_CALENDAR) is not None:
        return None
    following = linked.get(current + 1)
    neighbour = following or linked.get(current - 1)
    if neighbour is None:
        return None
    if not _turns_pages(row, step_to(document.url, neighbour), linked):
        return None
    return Pager(following, {url for value, url in linked.items() if value < current})


def _turns_pages(row: Element, step: Step, linked: dict[int, str]) -> bool:
    """Years, sizes and footnotes come in rows too. `step` is to the page beside the current one."""
    if step in (Step.NEXT, Step.BACK):
        return True
    if all(value in _YEARS for value in linked):
        return False
    return _is_called(row, _PAGER_NAMES) or (
        step is Step.SIMILAR and len(linked) > 1 and not _is_called(row, _CHOICE_NAMES)
    )


def _current(numbers: list[_Number], linked: dict[int, str], url: str) -> int | None:
    marked = {each.value for each in numbers if each.is_marked}
    if len(marked) == 1:
        return marked.pop()
    # A text such as "Page 3 of 20" has numbers without links too.
    unlinked = [each.value for each in numbers if each.value not in linked]
    in_sequence = [value for value in unlinked if value + 1 in linked or value - 1 in linked]
    if in_sequence:
        return in_sequence[0]
    # Where every number is a link, only the URL tells which page this is.
    own = page_number(url) or 1
    following = linked.get(own + 1, "")
    is_same_listing = urls.bare(following).startswith(_LAST_NUMBER.sub("", url.partition("?")[0]).rstrip("/"))
    return own if is_same_listing and own in linked and step_to(url, following) is Step.NEXT else None


def _is_called(row: Element, names: re.Pattern[str]) -> bool:
    nearby = (row, *itertools.islice(row.ancestors, 2))
    return any(isinstance(each, Element) and names.search(names_of(each)) for each in nearby)
