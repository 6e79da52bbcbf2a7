"""Removes from the tree the blocks that were not chosen, and the pictures that go with them."""

from __future__ import annotations

from turbohtml import Element, Text

from ..elements import with_parents
from .layout import Block, Box, Layout, Totals
from .names import ADVERT, ASIDE, CHROME, HEADER, MAIN, RELATED, Names

_DOCUMENT_SHARE = 0.7  # A box that keeps this much of its text also keeps its pictures.


def prune(layout: Layout, keep: list[bool], names: Names) -> None:
    kept = Totals([block.length * is_kept for block, is_kept in zip(layout.blocks, keep, strict=True)])
    # What holds a picture but no text was not judged as a block.
    pictures = with_parents(layout.root.element.iter_elements(("img", "hr")))
    pictures.difference_update(*[block.nodes for block in layout.blocks if not block.tag])
    boxes = [layout.root]
    while boxes:
        box = boxes.pop()
        is_document = kept.of(box) > _DOCUMENT_SHARE * box.length
        if box.element in pictures:
            _remove_pictures(box, pictures, kept, names, is_document=is_document)
        for child in box.children:
            if kept.of(child):
                boxes += [child] if child.children else []
            elif is_document and child.element.tag == "figure" and child.element in pictures:
                # Only the caption was judged, so the picture stays.
                child.element.remove("figcaption")
            else:
                child.element.extract()
    for block, is_kept in zip(layout.blocks, keep, strict=True):
        if not is_kept and not block.tag and kept.of(block.box):
            _remove_loose_text(block)


def move_caption(caption: Block, picture: Element) -> None:
    """Make the caption part of its picture, so that it does not interrupt the article's text."""
    texts = [node for top in caption.nodes for node in (top, *top.descendants) if isinstance(node, Text)]
    words = " ".join(" ".join(text.data for text in texts).split())
    for text in texts:
        text.data = ""
    description = (picture.attr("alt") or "").strip()
    if description in words:
        picture.attrs["alt"] = words
    elif words not in description and words not in (title := picture.attr("title") or ""):
        picture.attrs["title"] = f"{title} {words}".strip()


def _remove_loose_text(block: Block) -> None:
    for node in block.nodes:
        # A link's target, such as <a name=top>, may belong to the heading that follows.
        if node.text or any(node.iter_elements("img", True)):
            node.extract()


def _remove_pictures(
    box: Box, pictures: set[Element], kept: Totals, names: Names, *, is_document: bool
) -> None:
    """A picture stays if it is part of a document, or comes right after text that is kept."""
    children = {child.element: child for child in box.children}
    follows_content = False
    for node in list(box.element):
        if type(node) is not Element:
            continue
        if (child := children.get(node)) is not None:
            follows_content = kept.before[child.end] > kept.before[child.end - 1]
        elif node in pictures:
            hints = names.of(node, node.tag).hints
            is_clutter = hints & (ASIDE | ADVERT | RELATED | CHROME) or (
                hints & HEADER and box.parent is None
            )
            beside_main = any(child.name.hints & MAIN for child in box.children[:5])
            if not hints & MAIN and (is_clutter or beside_main or not (is_document or follows_content)):
                node.extract()
