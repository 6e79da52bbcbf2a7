"""Settles which of a PDF's blocks are headings, and their levels, by the size of their type."""

from __future__ import annotations

import re
from collections.abc import Sequence

from liteparse.types import LayoutBlock, ParsedPage

from ...section import LONGEST_HEADING
from .lines import HEADING_SIZE, Line, lines_in

_MOST_LINES = 3
_SAME_SIZE = 0.97  # Scaling leaves small differences.
_COLUMN_GAP = 0.9  # times the size of the type
# Deep headings are often no larger than the body. A line of a table of contents ends in its page's number.
_SUBSECTION = re.compile(r"[1-9]\d?(?:\.[1-9]\d?){2,}\.? (?!.* \d+$)[^\W\d_].{0,70}[^.,;:]")
_NUMBERED = re.compile(r"\d+(?:\.\d+)*\.? ")


def mend_headings(pages: Sequence[ParsedPage], body_size: float) -> None:
    """liteparse misses headings in short documents, and gives one size several levels in long ones."""
    headings: list[tuple[float, LayoutBlock]] = []
    for page in pages:
        for block in page.blocks or ():
            text = " ".join(filter(None, (block.marker, block.text, *(block.lines or ()))))
            if not text or not (lines := lines_in(block, page)):
                continue
            size = min(line.size for line in lines)
            if _is_heading(block, text, lines, is_large=size > HEADING_SIZE * body_size):
                block.kind, block.text, block.lines = "heading", text, None
                headings.append((size, block))
            elif block.kind == "heading":
                block.kind = "paragraph"
    level, largest_of_level = 0, float("inf")
    for size, block in sorted(headings, key=lambda each: -each[0]):
        if size < _SAME_SIZE * largest_of_level:
            level, largest_of_level = level + 1, size
        block.level = level


def _is_heading(block: LayoutBlock, text: str, lines: list[Line], *, is_large: bool) -> bool:
    if block.kind == "heading":
        # The header row of a table that was not found is bold too, and so is a part of a signature.
        return is_large or _NUMBERED.match(text) is not None or all(map(_is_one_phrase, lines))
    if block.kind == "list_item" and not _NUMBERED.match(text):
        return False
    if len(lines) == 1 and _SUBSECTION.fullmatch(text):
        return True
    is_short = len(lines) <= _MOST_LINES and len(text) <= LONGEST_HEADING
    has_word = re.search(r"[^\W\d_]{2}", text) is not None
    return is_large and is_short and has_word and not text.endswith((".", ",", ";"))


def _is_one_phrase(line: Line) -> bool:
    """Whether a line is in one font, is no code and has no columns."""
    fonts = {item.font_name for item in line.items}
    return len(fonts) == 1 and not line.is_code and all(gap < _COLUMN_GAP for gap in line.gaps)
