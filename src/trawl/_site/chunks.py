"""A page's Markdown in pieces of bounded size, split at headings and definitions."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .._page.text import LONGEST_HEADING, Section, anchored, blocks

_FENCED = re.compile(r"((`{3,}+|~{3,}+)[^\n]*\n)(.*)\n\2[`~]*", re.S)
_TABLE = re.compile(r"(\|[^\n]*\n\|[ :|-]+\n)(.+)", re.S)
_HEADING = re.compile(r" {0,3}#{1,6}(?:[ \t]+([^\n]*))?")
_DEEPEST_TRAIL = 12


class _Part(NamedTuple):
    """The blocks of one section, with the headings above them and the anchor that leads to them."""

    headings: tuple[str, ...]
    anchor: str
    blocks: list[str]


def chunks(url: str, title: str | None, sections: Sequence[Section], size: int) -> Iterator[dict[str, Any]]:
    """An id depends on the URL and the headings, so it outlasts edits to the text and to other sections."""
    # Every chunk repeats its title, headings and anchor, so their length must have a limit.
    title = title and title[:LONGEST_HEADING]
    seen: Counter[tuple[str, ...]] = Counter()
    for part in _parts(sections):
        seen[part.headings] += 1
        for number, text in enumerate(_texts(part.blocks, size)):
            name = repr((url, part.headings, seen[part.headings], number)).encode(errors="replace")
            yield {
                "id": hashlib.sha256(name).hexdigest()[:24],
                "url": anchored(url, part.anchor),
                "title": title,
                "headings": list(part.headings),
                "text": text,
            }


def _parts(sections: Sequence[Section]) -> list[_Part]:
    """The sections that have text. A heading with nothing under it goes with the text before it."""
    parts: list[_Part] = []
    trail: list[Section] = []
    before_any_text: list[str] = []
    for at, section in enumerate(sections):
        trail = [*(above for above in trail if above.level < section.level), section][-_DEEPEST_TRAIL:]
        found = blocks(section.text)
        if not all(map(_HEADING.fullmatch, found)):
            headings = tuple(each.heading[:LONGEST_HEADING] for each in trail if each.level)
            anchors = (each.anchor for each in reversed(trail) if 0 < len(each.anchor) <= LONGEST_HEADING)
            parts.append(_Part(headings, next(anchors, ""), found if parts else before_any_text + found))
        elif at + 1 == len(sections) or sections[at + 1].level <= section.level:
            # A heading that has subsections needs no place, because it is among their headings.
            (parts[-1].blocks if parts else before_any_text).extend(found)
    return parts or [_Part((), "", before_any_text)]


def _texts(found: list[str], size: int) -> Iterator[str]:
    for pieces in _packed(_pieces(found, size), "\n\n", size):
        headings = [match[1] or "" for match in map(_HEADING.fullmatch, pieces) if match]
        if len(headings) < len(pieces):
            yield "\n\n".join(pieces)
        elif len(headings) > 1:
            # Headings in a row with nothing under them are a list, as of a blog's posts.
            yield "\n\n".join(headings)


def _pieces(found: list[str], size: int) -> Iterator[str]:
    """The blocks, split to fit. The block after the first heading leaves room for that heading."""
    heading = found[0] if found and _HEADING.fullmatch(found[0]) else ""
    for at, block in enumerate(found):
        room = size - len(heading) - 2 if at == 1 and 0 < len(heading) < size // 2 else size
        # Code or a table that fits a chunk is better whole. The chunk's `headings` has the heading anyway.
        stays_whole = len(block) <= size and (_FENCED.fullmatch(block) or _TABLE.fullmatch(block))
        yield from _fitted(block, size if stays_whole else room)


def _packed(pieces: Iterable[str], joint: str, size: int) -> Iterator[list[str]]:
    """Runs of pieces that are at most `size` long when they are joined."""
    run: list[str] = []
    length = 0
    for piece in pieces:
        if run and length + len(piece) > size:
            yield run
            run, length = [], 0
        run.append(piece)
        length += len(piece) + len(joint)
    if run:
        yield run


def _fitted(block: str, size: int) -> Iterator[str]:
    """A block that is too long is split by lines. Each piece keeps its fence or its table's header."""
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
    lines = (piece for line in body.split("\n") for piece in _split_line(line, room))
    yield from (head + "\n".join(run) + tail for run in _packed(lines, "\n", room))


def _split_line(line: str, size: int) -> Iterator[str]:
    start = 0
    while len(line) - start > size:
        space = line.rfind(" ", start + size // 2, start + size + 1)
        yield line[start : space if space > start else start + size]
        start = space + 1 if space > start else start + size
    yield line[start:]
