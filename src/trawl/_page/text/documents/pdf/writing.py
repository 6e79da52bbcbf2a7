"""Writes the blocks of a PDF's page as HTML."""

from __future__ import annotations

import itertools
import re

from liteparse.types import LayoutBlock, ParsedPage

from .. import markup
from .lines import rows_of

# liteparse gives a paragraph as Markdown in which only these are marked or escaped.
_MARKS = re.compile(
    r"""(?P<formula>(?<!\\)\$(?=[^\s$])(?=[^$]*[\\^_{])[^$]*[^\s\\$]\$)
    | \\(?P<escaped>[\\*_])
    | (?P<fence>`+)(?P<code>[^`].*?)(?P=fence)
    | \*+""",
    re.X,
)
_ESCAPED = re.compile(r"\\([\\*_])")
_STRUCK_OR_FORMULA = re.compile(
    r"~~(?P<struck>[^~]+)~~ | \$(?=[^\s$])(?=[^$]*(?:\\[a-zA-Z]|[\^_]\{))(?P<formula>[^$]*)\$", re.X
)
_COUNTED = re.compile(r"(\d{1,9})[.)]")


def unmark(page: ParsedPage) -> None:
    """Remove the marks for bold, italic and code, which follow the fonts and not the meaning."""

    def replacement(mark: re.Match[str]) -> str:
        if not mark["fence"]:
            return mark["formula"] or mark["escaped"] or ""
        # The page's own backticks are not escaped.
        return _ESCAPED.sub(r"\1", mark[0]) if mark[0][:2] in page.text else mark["code"]

    for block in page.blocks or ():
        if block.kind in ("paragraph", "list_item"):
            block.text = _MARKS.sub(replacement, block.text or "")


def page_html(page: ParsedPage) -> str:
    runs = itertools.groupby(page.blocks or (), lambda block: block.kind == "list_item")
    return "".join(_list(list(run)) if is_list else "".join(map(_block, run)) for is_list, run in runs)


def _block(block: LayoutBlock) -> str:
    if block.lines:
        return markup.code_block("\n".join(block.lines))
    if rows := rows_of(block):
        return markup.table(_under_their_headers([[_inline(cell.text) for cell in row] for row in rows]))
    if not block.text:
        return ""
    tag = f"h{min(block.level or 1, 6)}" if block.kind == "heading" else "p"
    return f"<{tag}>{_inline(block.text)}</{tag}>"


def _under_their_headers(rows: list[list[str]]) -> list[list[str]]:
    """A header that is centred over cells that are not may have got a column of its own, next to theirs."""
    header, *body = rows
    filled = {at for row in body for at, cell in enumerate(row) if cell}
    for at, name in enumerate(header):
        beside = [near for near in (at - 1, at + 1) if near in filled and near < len(header)]
        unnamed = [near for near in beside if not header[near]]
        if name and at not in filled and unnamed:
            header[unnamed[0]], header[at] = name, ""
    return rows


def _list(items: list[LayoutBlock]) -> str:
    """Items in a row, nested by their levels. Each keeps the number that it has on the page."""
    pieces = []
    open_lists: list[tuple[int, str, int]] = []  # the level, the tag and the next number of each
    for item in (item for item in items if item.text):
        level = item.level or 0
        counted = _COUNTED.fullmatch(item.marker or "")
        tag, number = ("ol", int(counted[1])) if counted else ("ul", 0)
        while open_lists and open_lists[-1][0] >= level and open_lists[-1] != (level, tag, number):
            pieces.append(f"</{open_lists.pop()[1]}>")
        if open_lists and open_lists[-1][0] == level:
            open_lists.pop()
        else:
            pieces.append(f'<{tag} start="{number}">')
        open_lists.append((level, tag, number + 1 if counted else 0))
        label = f"{item.marker} " if item.ordered and not counted else ""
        pieces.append(f"<li>{_inline(label + (item.text or ''))}")
    return "".join(pieces) + "".join(f"</{tag}>" for _, tag, _ in reversed(open_lists))


def _inline(text: str) -> str:
    pieces, end = [], 0
    for mark in _STRUCK_OR_FORMULA.finditer(text):
        pieces.append(markup.text(text[end : mark.start()]))
        pieces.append(
            f"<del>{markup.text(mark['struck'])}</del>" if mark["struck"] else markup.formula(mark["formula"])
        )
        end = mark.end()
    return ("".join(pieces) + markup.text(text[end:])).strip()
