"""Removes a PDF's running headers, footers and page numbers.

liteparse can drop these itself, but it takes data with them: the first rows of each page of a long table if
they differ only in their numbers, and any line near an edge that has a URL.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from liteparse.types import ParsedPage, TextItem

from .lines import HEADING_SIZE, Line, lies_in, lines_of, rows_of

_MARGIN = 0.2  # of a page's height
_EDGE = 0.08  # of a page's height. A page's only line is its body, unless it is this near the edge.
_MOST_LINES = 3  # in one header or footer
_NEIGHBOURS = (-2, -1, 1, 2)  # A book's left and right pages have different headers.
_SAME_PLACE = 4.0  # points
_FEWEST_PAGES = 0.3  # the share of the pages that have a running line in one place
_SMALLEST_GAP = 0.7  # times the size of the type
_WIDER = 1.15  # times the usual distance from one line to the next
_FAR_APART = 3  # times the size of the type
_NUMBER = re.compile(r"(\d{1,9})")
_ROMAN = re.compile(r"(?=.)x{0,3}(?:ix|iv|v?i{0,3})")
_PAGE_NUMBER = re.compile(r"\W*(?:page )?(\d{1,9})(?: ?(?:of|/) ?\d+)?\W*", re.I)


class _Candidate(NamedTuple):
    """A line in a page's margin, with a gap between it and the body."""

    page: int
    line: Line
    place: float  # its distance from the top, or its negative distance from the bottom


def remove_running_lines(pages: Sequence[ParsedPage], body_size: float) -> None:
    candidates = {page.page_num: list(_candidates(page, body_size)) for page in pages}
    repeated = [
        each for found in candidates.values() for each in found if _is_repeated(each, candidates, len(pages))
    ]
    # Two pages may begin alike by chance, but then the other pages have nothing of the kind in that place.
    places = Counter(round(each.place) for each in repeated)
    fewest = _FEWEST_PAGES * sum(bool(page.text_items) for page in pages)
    for page in pages:
        for each in candidates[page.page_num]:
            is_in_usual_place = _count_near(round(each.place), places) >= fewest
            runs_on = _is_repeated(each, candidates, len(pages)) or _has_roman_number(each.line)
            if _is_own_number(each) or (is_in_usual_place and runs_on):
                _remove(each.line, page, is_header=each.place >= 0)


def _count_near(place: int, places: Counter[int]) -> int:
    reach = int(_SAME_PLACE)
    return sum(places[near] for near in range(place - reach, place + reach + 1))


def _candidates(page: ParsedPage, body_size: float) -> Iterator[_Candidate]:
    lines = lines_of(page.text_items)
    has_body = len(lines) > 1 or any(_PAGE_NUMBER.fullmatch(line.text) for line in lines)
    margin = (_MARGIN if has_body else _EDGE) * page.height
    for line in _set_apart(lines):
        is_heading = line.size > HEADING_SIZE * body_size
        if line.bottom < margin and not is_heading and not _is_table_row(line, page):
            yield _Candidate(page.page_num, line, line.top)
    for line in _set_apart(lines[::-1]):
        if line.top > page.height - margin and not _is_table_row(line, page):
            yield _Candidate(page.page_num, line, line.top - page.height)


def _is_table_row(line: Line, page: ParsedPage) -> bool:
    """A long table repeats its header on each page, and its rows may end in numbers."""
    if len(line.items) == 1:
        return False
    return any(each.kind == "table" and lies_in(line.items[0], each.bbox) for each in page.blocks or ())


def _set_apart(lines: list[Line]) -> list[Line]:
    """The first few lines, up to a gap that is nearly a line high and wider than the body's own."""
    if len(lines) == 1:
        return lines
    pitches = [abs(inner.top - line.top) for line, inner in itertools.pairwise(lines)]
    usual = sorted(pitches)[len(pitches) // 4] if len(pitches) > _MOST_LINES else 0.0
    for at, (line, inner) in enumerate(itertools.pairwise(lines[: _MOST_LINES + 1])):
        gap = max(inner.top - line.bottom, line.top - inner.bottom)
        if gap > _SMALLEST_GAP * line.size and pitches[at] > _WIDER * usual:
            return lines[: at + 1]
    # A page number may be close to a full page's text.
    return lines[:1] if lines and _PAGE_NUMBER.fullmatch(lines[0].text) else []


def _is_repeated(one: _Candidate, candidates: dict[int, list[_Candidate]], page_count: int) -> bool:
    return any(
        abs(one.place - other.place) <= _SAME_PLACE and _run_on(one.line, other.line, step, page_count)
        for step in _NEIGHBOURS
        for other in candidates.get(one.page + step, ())
    )


def _run_on(line: Line, other: Line, step: int, page_count: int) -> bool:
    """Whether a line that is `step` pages further on is the same, but for a number that counts the pages."""
    if line.text == other.text:
        return True
    # A book's header names the chapter, which changes, and has the page number at one end.
    if any(number + step in _bare_numbers(other) for number in _bare_numbers(line)):
        return True
    ours, theirs = _NUMBER.split(line.text), _NUMBER.split(other.text)
    if ours[::2] != theirs[::2]:
        return False
    changed = [(int(a), int(b)) for a, b in zip(ours[1::2], theirs[1::2], strict=True) if a != b]
    # Invoice 1001 and invoice 1002 are no page numbers.
    may_be_any = _PAGE_NUMBER.fullmatch(line.text) is not None
    return all(a + step == b and (may_be_any or a <= page_count) for a, b in changed)


def _bare_numbers(line: Line) -> Iterator[int]:
    return (int(text) for text in _lone_ends(line) if _NUMBER.fullmatch(text))


def _has_roman_number(line: Line) -> bool:
    return any(_ROMAN.fullmatch(text) for text in _lone_ends(line))


def _lone_ends(line: Line) -> Iterator[str]:
    """The first and the last piece of a line, if they stand far from the rest."""
    gaps = line.gaps
    if not gaps or gaps[0] > _FAR_APART:
        yield line.items[0].text.strip()
    if gaps and gaps[-1] > _FAR_APART:
        yield line.items[-1].text.strip()


def _is_own_number(candidate: _Candidate) -> bool:
    if number := _PAGE_NUMBER.fullmatch(candidate.line.text):
        return int(number[1]) == candidate.page
    return _ROMAN.fullmatch(candidate.line.text) is not None


def _remove(line: Line, page: ParsedPage, *, is_header: bool) -> None:
    """Take a line out of the blocks. It may have been joined to the text or the table next to it."""
    for block in page.blocks or ():
        items = [item for item in line.items if lies_in(item, block.bbox)]
        if not items or block.bbox is None:
            continue
        if block.bbox.height < line.bottom - line.top + line.size / 2:
            block.text = block.lines = block.rows = block.header = None
        elif block.text:
            block.text = _without(items, block.text, is_header)
        elif block.lines:
            at = 0 if is_header else -1
            block.lines[at] = _without(items, block.lines[at], is_header)
        for cell in itertools.chain.from_iterable(rows_of(block)):
            cell.text = _without([item for item in items if lies_in(item, cell.bbox)], cell.text, is_header)


def _without(items: list[TextItem], text: str, is_header: bool) -> str:
    line = Line(items).text if items else ""
    text = text.strip()
    # A footer between two columns may have been joined to the start of the second.
    if not is_header and text.endswith(line):
        return text.removesuffix(line)
    return text.removeprefix(line) if text.startswith(line) else text.removesuffix(line)
