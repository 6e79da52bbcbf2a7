"""A page's Markdown in pieces of bounded size, split at headings."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._page.markdown import Section, anchored, blocks

_FENCED = re.compile(r"((`{3,}+|~{3,}+)[^\n]*\n)(.*)\n\2[`~]*", re.S)
_TABLE = re.compile(r"(\|[^\n]*\n\|[ :|-]+\n)(.+)", re.S)


def chunks(url: str, title: str | None, sections: Sequence[Section], size: int) -> Iterator[dict[str, Any]]:
    """An id depends on the URL and the headings, so it outlasts edits to the text and to other sections."""
    trail: list[Section] = []
    seen: Counter[tuple[str, ...]] = Counter()
    for at, section in enumerate(sections):
        trail = [*(above for above in trail if above.level < section.level), section]
        if (
            section.level
            and "\n" not in section.text
            and at + 1 < len(sections)
            and sections[at + 1].level > section.level
        ):
            continue  # a heading alone, which the next piece has in its trail
        headings = tuple(each.heading for each in trail if each.level)
        anchor = next((each.anchor for each in reversed(trail) if each.anchor), "")
        seen[headings] += 1
        parts = (part for block in blocks(section.text) for part in _fitted(block, size))
        for number, text in enumerate(_packed(parts, "\n\n", size)):
            name = repr((url, headings, seen[headings], number)).encode(errors="replace")
            yield {
                "id": hashlib.sha256(name).hexdigest()[:24],
                "url": anchored(url, anchor),
                "title": title,
                "headings": list(headings),
                "text": text,
            }


def _packed(parts: Iterable[str], joint: str, size: int) -> Iterator[str]:
    piece: list[str] = []
    length = 0
    for part in parts:
        if piece and length + len(part) > size:
            yield joint.join(piece)
            piece, length = [], 0
        piece.append(part)
        length += len(part) + len(joint)
    if piece:
        yield joint.join(piece)


def _fitted(block: str, size: int) -> Iterator[str]:
    """A block that is too long is split by lines. Each part keeps its fence or its table's header."""
    if len(block) <= size:
        yield block
        return
    head, body, tail = "", block, ""
    if code := _FENCED.fullmatch(block):
        head, body, tail = code[1], code[3], "\n" + code[2]
    elif table := _TABLE.fullmatch(block):
        head, body = table[1], table[2]
    if len(head + tail) > size // 2:
        head, body, tail = "", block, ""
    room = size - len(head + tail)
    lines = (part for line in body.split("\n") for part in _split_line(line, room))
    yield from (head + part + tail for part in _packed(lines, "\n", room))


def _split_line(line: str, size: int) -> Iterator[str]:
    start = 0
    while len(line) - start > size:
        space = line.rfind(" ", start + size // 2, start + size + 1)
        yield line[start : space if space > start else start + size]
        start = space + 1 if space > start else start + size
    yield line[start:]
