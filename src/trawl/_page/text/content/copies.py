"""Finds the boxes that only repeat what the page has said.

Pages hold a text twice for wide and narrow screens, for a carousel that loops, or as a quotation of itself.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..elements import HEADINGS
from .evidence import Evidence
from .layout import Block, Box

_SHORTEST_COPY = 40  # characters
_LONGEST_SHARED = 1000


def copies(evidence: Evidence, keep: list[bool]) -> Iterator[Box]:
    """A manual repeats its sentences on purpose, so technical text has no copies."""
    if evidence.technical.before[-1]:
        return
    blocks = evidence.layout.blocks
    first_with_text: dict[str, int] = {}
    originals = [
        first_with_text.setdefault(block.text, at) if keep[at] else -1 for at, block in enumerate(blocks)
    ]
    new = evidence.length_of([original == at for at, original in enumerate(originals)])
    kept = evidence.length_of(keep)
    if new.total == kept.total:
        return
    end = 0
    for box in evidence.layout.boxes:
        if box.start >= end and kept.of(box) > _SHORTEST_COPY and not new.of(box):
            end = box.end
            original = blocks[originals[keep.index(True, box.start)]].box
            if not _has_own_heading(box, blocks, originals) and _is_copy(box, _as_large(original, box)):
                yield box


def _has_own_heading(box: Box, blocks: list[Block], originals: list[int]) -> bool:
    """Under another heading, the same words say something new, as when two plans have the same terms."""
    parent = box.parent or box
    is_apart = originals[box.start] < parent.start
    above = range(max(parent.start, box.start - 3), box.start) if is_apart else (box.start - 1,)
    return any(blocks[at].tag in HEADINGS and originals[at] == at for at in above)


def _as_large(original: Box, box: Box) -> Box:
    """The box around `original` that corresponds to `box`."""
    classes = box.name.written[1]
    while original.parent is not None and original.parent.length <= box.length:
        if classes and original.name.written[1] == classes and original.length == box.length:
            break
        original = original.parent
    return original


def _is_copy(box: Box, original: Box) -> bool:
    if box.element.tag == "blockquote":
        return original.element.closest("blockquote") is None
    if box.linked and _first_target(box) != _first_target(original):
        return False
    if original.name.written[1] != box.name.written[1]:
        return True
    # Entries of a listing may share a description. Those have one name, each in an entry of its own.
    is_clone = bool(box.name.written[1]) and original.parent is box.parent
    return box.end - box.start > 1 and (is_clone or box.length > _LONGEST_SHARED)


def _first_target(box: Box) -> str | None:
    link = next(box.element.iter_elements("a", include_self=True), None)
    return None if link is None else link.attr("href")
