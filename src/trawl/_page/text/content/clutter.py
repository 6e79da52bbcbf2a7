"""The rules that leave a box out for what it is called: a menu, a share bar or an article's comments."""

from __future__ import annotations

import re

from turbohtml import Element

from ..elements import names_of
from .evidence import SHORTEST_ARTICLE, SUSPECT, Evidence
from .layout import Box
from .names import ARTICLE, ASIDE, CHROME, COMMENT, HEADER, MAIN, RELATED, TOC, is_section

_CERTAIN = 0.7  # With this chance, the model overrules a name.
_THREAD = re.compile(
    r"(?:comments|kommentare|commentaires|comentarios|commenti|reacties)(?![-_]?(?:open|closed|enabled|allowed))"
    r"|comment[-_]?(?:list|\d|body|item|thread|area|section|respond)|disqus|(?:^| )comment(?: |$)"
)


def allowed_blocks(evidence: Evidence) -> list[bool]:
    """For each block, whether it is outside all clutter."""
    allowed = [True] * len(evidence.layout.blocks)
    end = 0
    for box in evidence.layout.boxes[1:]:
        if box.name.hints & (SUSPECT | TOC | HEADER) and box.start >= end and _is_clutter(box, evidence):
            end = box.end
            allowed[box.start : end] = [False] * (end - box.start)
    return allowed


def _is_clutter(box: Box, evidence: Evidence) -> bool:
    hints = box.name.hints
    if hints & MAIN or (evidence.title is not None and box.start <= evidence.title < box.end):
        return False
    if hints & COMMENT and not evidence.is_forum and _is_under_a_post(box, evidence):
        return True
    if _is_misnamed(box, evidence):
        return False
    linked = box.linked / box.length
    is_links = linked > 0.5
    return bool(
        hints & CHROME
        or (hints & TOC and is_links and links_only_to_this_page(box.element))
        or (hints & HEADER and is_links and box.parent is evidence.layout.root)
        or (hints & RELATED and linked > 0.15)
        or (hints & ASIDE and (is_links or not _is_among_content(box, evidence)))
    )


def links_only_to_this_page(element: Element) -> bool:
    return element.select_one("a[href]:not([href^='#'])") is None


def _is_misnamed(box: Box, evidence: Evidence) -> bool:
    """A name may describe the layout around the content, as "content-with-menu" does."""
    is_the_page = evidence.unlinked.share(box) > 0.4 and evidence.expected.share(box) > _CERTAIN
    is_the_page |= evidence.expected.share(box) > 0.9
    return is_the_page or evidence.code.of(box) > 0 or evidence.expected.of(box) > _CERTAIN * box.length


def _is_under_a_post(box: Box, evidence: Evidence) -> bool:
    """Whether most of the page's prose comes before the box, or it is a thread after a post of any length."""
    before = evidence.prose.before[box.start]
    if before > SHORTEST_ARTICLE / 2 and before > 0.7 * evidence.prose.total:
        return True
    post = evidence.post_start if _is_thread(box) else None
    return post is not None and post < box.start and not _answers_in_kind(box, post, evidence)


def _answers_in_kind(box: Box, post: int, evidence: Evidence) -> bool:
    """In a forum, the first post is marked up as its replies are."""
    blocks = evidence.layout.blocks
    if post == evidence.title:
        return False
    first = blocks[post].box
    holder = first if first.name.written[1] or first.parent is None else first.parent
    names = holder.name.written[:2]
    if holder.end > box.start or not names[1]:
        return False
    replies = (block.box for block in blocks[box.start : box.end])
    return any(
        each is not None and each.name.written[:2] == names
        for reply in replies
        for each in (reply, reply.parent)
    )


def _is_thread(box: Box) -> bool:
    """Whether a box is comments beyond doubt. "Comment" is also a newspaper's word for an opinion piece."""
    return _THREAD.search(names_of(box.element)) is not None


def _is_among_content(box: Box, evidence: Evidence) -> bool:
    """An aside in the run of the text is a note or a fact box, and not a sidebar."""
    if evidence.layout.hints[box] & ARTICLE:
        return True
    parent = box.parent or box
    if not evidence.prose.of(parent) or evidence.expected.of(parent) <= 0.6 * parent.length:
        return False
    return is_section(parent.element) or any(child.element.tag == "p" for child in parent.children[:20])
