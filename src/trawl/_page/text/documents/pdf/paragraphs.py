"""Gives back to paragraphs the text that liteparse has put into a table or into a list's last item."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from liteparse.types import AnnotationRect, LayoutBlock, ParsedPage, TextItem

from .lines import Line, box_of, lies_in, lines_in, lines_of, rows_of

_MARKER = re.compile(r"[•◦▪‣●\uf0b7]\s*|(\d{1,2}\.) (?=[A-Z])")
_BROKEN_WORD = re.compile(r"(?<=[a-z])[-\N{HYPHEN}]\n(?=[a-z])")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_FULL_LINE = 0.85  # of a table's width
_MOST_PROSE = 0.1  # of a table's lines
_FEWEST_LINES_OF_PROSE = 4
# These are multiples of the size of the type.
_WORD_GAP = 0.6
_LINE_PITCH = 1.8
_ITEM_PITCH = 1.45
_ROOM_FOR_A_WORD = 8


def reset_false_tables(page: ParsedPage) -> None:
    """A page's background and the boxes on it can pass for a table's lines. Prose is then cut into cells."""
    for table in [block for block in page.blocks or () if block.kind == "table"]:
        lines = lines_in(table, page)
        items = [item for line in lines for item in line.items]
        if items and all(map(_runs_to_the_right, items)) and _is_false(table, lines):
            page.blocks = _with_paragraphs_for(table, items, page.blocks or [])


def _runs_to_the_right(item: TextItem) -> bool:
    """Lines are put together from the left here, so other text is better left as liteparse has it."""
    return not item.rotation and not _RIGHT_TO_LEFT.search(item.text)


def _with_paragraphs_for(
    table: LayoutBlock, items: list[TextItem], blocks: list[LayoutBlock]
) -> list[LayoutBlock]:
    # Some of the table's text may be in blocks of its own as well.
    inner = [each for each in blocks if each is not table and any(lies_in(item, each.bbox) for item in items)]
    for block in inner:
        text = _squeezed(_text_of(block))
        items = [item for item in items if not (lies_in(item, block.bbox) and _squeezed(item.text) in text)]
    mended = []
    for block in blocks:
        if block is table:
            mended += sorted([*inner, *_blocks(lines_of(items), inner)], key=_top)
        elif not any(block is each for each in inner):
            mended.append(block)
    return mended


def _is_false(table: LayoutBlock, lines: list[Line]) -> bool:
    rows = rows_of(table)
    filled = [sum(bool(cell.text.strip()) for cell in row) for row in rows]
    real_rows = sum(count > 1 for count in filled)
    if real_rows < sum(map(bool, filled)) / 2:
        return True
    cells = [cell.bbox for row in rows for cell in row if cell.bbox is not None]
    if sum(_runs_across(line, cells) for line in lines) > max(2, len(lines) / 2):
        return True
    if real_rows >= len(lines) / 2:
        return False
    # A real table may have a few lines that span it, as the titles of its parts do.
    full = _FULL_LINE * box_of(lines).width
    prose = sum(any(right - left > full for left, right in _runs_of_words(line)) for line in lines)
    return prose >= max(_FEWEST_LINES_OF_PROSE, _MOST_PROSE * len(lines))


def _runs_across(line: Line, cells: list[AnnotationRect]) -> bool:
    """Whether words with only a space between them are in different cells."""
    middle = (line.top + line.bottom) / 2
    row = [cell for cell in cells if cell.y <= middle <= cell.y + cell.height]
    slack = line.size
    return any(
        sum(cell.x < right - slack and cell.x + cell.width > left + slack for cell in row) > 1
        for left, right in _runs_of_words(line)
    )


def _runs_of_words(line: Line) -> Iterator[tuple[float, float]]:
    """Where each stretch of a line begins and ends that has no gap wider than a space."""
    left = line.left
    for gap, (before, item) in zip(line.gaps, itertools.pairwise(line.items), strict=True):
        if gap > _WORD_GAP:
            yield left, before.x + before.width
            left = item.x
    yield left, line.right


def _text_of(block: LayoutBlock) -> str:
    cells = (cell.text for row in rows_of(block) for cell in row)
    return "".join([block.marker or "", block.text or "", *(block.lines or ()), *cells])


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _top(block: LayoutBlock) -> float:
    return block.bbox.y if block.bbox else 0.0


def _blocks(lines: list[Line], others: list[LayoutBlock]) -> Iterator[LayoutBlock]:
    """A block for each run of lines that are set alike and close together, with none of `others` between."""
    runs: list[list[Line]] = []
    tops = list(map(_top, others))
    for line in lines:
        before = runs[-1][-1] if runs else None
        if before is None or _begins_block(line, before) or any(before.top < top < line.top for top in tops):
            runs.append([])
        runs[-1].append(line)
    for run in runs:
        if all(line.is_code for line in run):
            yield LayoutBlock("code", lines=_indented(run), bbox=box_of(run))
            continue
        text = _joined(run)
        if marker := _MARKER.match(text):
            yield LayoutBlock("list_item", text=text[marker.end() :], marker=marker[1], bbox=box_of(run))
        else:
            yield LayoutBlock("paragraph", text=text, bbox=box_of(run))


def _begins_block(line: Line, before: Line) -> bool:
    if abs(line.size - before.size) > 0.1 * line.size:
        return True
    pitch = (line.top - before.top) / (line.size or 1)
    if before.is_code and line.is_code:
        return pitch > 2 * _LINE_PITCH  # Code has blank lines.
    return pitch > _LINE_PITCH or _MARKER.match(line.text) is not None


def _indented(code: list[Line]) -> list[str]:
    left = min(line.left for line in code)
    widest = max((item for line in code for item in line.items), key=lambda item: len(item.text))
    character = max(widest.width / len(widest.text.strip()), 1)
    return [" " * round((line.left - left) / character) + line.text for line in code]


def _joined(run: list[Line]) -> str:
    text = _BROKEN_WORD.sub("", "\n".join(line.text for line in run))
    return text.replace("\n", " ")


def split_last_items(page: ParsedPage) -> None:
    """liteparse joins a paragraph to the item before it, unless they are far apart."""
    page.blocks = [part for block in page.blocks or () for part in _item_and_paragraph(block, page)]


def _item_and_paragraph(block: LayoutBlock, page: ParsedPage) -> list[LayoutBlock]:
    if block.kind != "list_item" or not block.text or block.bbox is None:
        return [block]
    lines = lines_in(block, page)
    right_edge = max(item.x + item.width for item in page.text_items)
    for at, (before, line) in enumerate(itertools.pairwise(lines), 1):
        is_indented = line.left > lines[0].left + 1
        is_short = before.right < right_edge - _ROOM_FOR_A_WORD * line.size
        follows_gap = line.top - before.top > _ITEM_PITCH * line.size
        has_ended = is_short or before.text.endswith((".", "!", "?"))
        start = block.text.find(" " + line.text.removesuffix("-")[:30])
        if start > 0 and has_ended and follows_gap and not is_indented and not line.text[0].islower():
            paragraph = LayoutBlock("paragraph", text=block.text[start + 1 :], bbox=box_of(lines[at:]))
            block.text, block.bbox = block.text[:start], box_of(lines[:at])
            return [block, paragraph]
    return [block]
