"""Decides which blocks to keep, from the model's chances and from rules that hold on every page.

The model judges each block alone, and has seen only so many kinds of page. The rules make its result
whole and predictable: a document has no holes, code stays, and what the page calls a menu goes.
"""

from __future__ import annotations

from ..elements import HEADINGS
from .declared import Declared
from .features import title_position
from .layout import Block, Box, Layout, Totals
from .names import (
    ADVERT,
    ARTICLE,
    ASIDE,
    BYLINE,
    CHROME,
    COMMENT,
    FORM,
    MAIN,
    NOTE,
    POST,
    RELATED,
    TOC,
    is_section,
)

_POSSIBLE = 0.2
_CERTAIN = 0.7
_SHORTEST_ARTICLE = 400  # characters
_SUSPECT = FORM | COMMENT | BYLINE | ASIDE | ADVERT | RELATED | CHROME
_LISTS = ("ul", "ol", "li", "dt", "dd", "table")


def chances_by_markup(layout: Layout) -> list[float]:
    """For a page with too little text for the model: all is likely, except what is outside `main`."""
    hints = layout.hints
    inside = [bool(hints[block.box] & MAIN) for block in layout.blocks]
    in_main = sum(block.length for block in layout.blocks if hints[block.box] & MAIN)
    outside = [block.length - block.linked for block in layout.blocks if not hints[block.box] & MAIN]
    main_is_enough = in_main and max(outside, default=0) < max(60, 2 * in_main)
    return [0.5 if is_inside or not main_is_enough else 0.0 for is_inside in inside]


def _is_technical(block: Block) -> bool:
    """Whether the block is code, or a definition that can be linked to."""
    return block.tag == "pre" or (block.tag == "dt" and block.box.element.attr("id") is not None)


class Choice:
    """Chooses the blocks of one page."""

    def __init__(self, layout: Layout, declared: Declared, chances: list[float]) -> None:
        self._layout = layout
        self._blocks = blocks = layout.blocks
        self._chances = chances
        self._hints = layout.hints
        self._title = title_position(layout, declared)
        self._expected = Totals(each.length * chance for each, chance in zip(blocks, chances, strict=True))
        self._unlinked = Totals(block.length - block.linked for block in blocks)
        self._code = Totals(block.tag == "pre" for block in blocks)
        self._technical = Totals(map(_is_technical, blocks))
        self._prose = Totals(block.length if self._is_prose(block) else 0 for block in blocks)
        in_posts = sum(block.length - block.linked for block in blocks if self._hints[block.box] & POST)
        self._is_forum = declared.is_forum or in_posts > self._unlinked.total / 2
        self._allowed = [True] * len(blocks)
        needed = self._needed_chance()
        self._keep = [chance > needed for chance in chances]

    def kept_blocks(self) -> list[bool]:
        """For each block, whether it is kept. At least one always is."""
        self._keep_posts()
        self._rule_out_clutter()
        self._fill_documents()
        self._fill_sections()
        self._fill_between_siblings()
        self._keep_index()
        if not any(self._keep):
            return self._allowed if any(self._allowed) else [True] * len(self._blocks)
        self._keep_headings()
        return self._keep

    def _needed_chance(self) -> float:
        """The threshold that gives the best expected F1, which is half of that F1.

        So the less sure the model is of a page, the more of the page is kept.
        """
        content = length = best = 0.0
        lengths = [block.length for block in self._blocks]
        for chance, added in sorted(zip(self._chances, lengths, strict=True), reverse=True):
            content += chance * added
            length += added
            best = max(best, content / (length + self._expected.total))
        return best

    def _is_prose(self, block: Block) -> bool:
        return block.length > 80 and block.linked < block.length / 2 and not self._hints[block.box] & _SUSPECT

    def _is_suspect(self, at: int, within: Box) -> bool:
        """Whether something between `within` and the block has the name of clutter."""
        return bool(self._hints[self._blocks[at].box] & ~self._hints[within] & _SUSPECT)

    def _kept(self) -> Totals:
        return Totals([block.length * keep for block, keep in zip(self._blocks, self._keep, strict=True)])

    def _add(self, at: int) -> None:
        self._keep[at] = self._allowed[at]

    def _keep_posts(self) -> None:
        """Comments are the content of a forum, and of any page that has no article."""
        if not self._is_forum and self._prose.total >= _SHORTEST_ARTICLE:
            return
        lengths = {
            at: block.length - block.linked
            for at, block in enumerate(self._blocks)
            if self._hints[block.box] & _SUSPECT == COMMENT
        }
        are_the_page = sum(lengths.values()) > 0.6 * self._unlinked.total
        for at, length in lengths.items():
            self._keep[at] |= length > 30 and (are_the_page or self._chances[at] > _POSSIBLE)

    def _rule_out_clutter(self) -> None:
        end = 0
        for box in self._layout.boxes[1:]:
            if box.start >= end and box.name.hints & (_SUSPECT | TOC):
                holds_title = self._title is not None and box.start <= self._title < box.end
                if not holds_title and self._is_clutter(box):
                    end = box.end
                    self._allowed[box.start : end] = self._keep[box.start : end] = [False] * (end - box.start)

    def _is_clutter(self, box: Box) -> bool:
        hints = box.name.hints
        if hints & MAIN:
            return False
        if hints & COMMENT and not self._is_forum and self._follows_article(box):
            return True
        # Names mislead when they describe a layout, as in "content-with-menu".
        if self._code.of(box) or self._expected.of(box) > _CERTAIN * box.length:
            return False
        if self._unlinked.share(box) > 0.4 and self._expected.share(box) > 0.7:
            return False
        linked = box.linked / box.length
        if hints & TOC and linked > 0.5 and box.element.select_one("a[href]:not([href^='#'])") is None:
            return True
        return bool(
            hints & CHROME
            or (hints & RELATED and linked > 0.15)
            or (hints & ASIDE and (linked > 0.5 or not self._is_among_content(box)))
        )

    def _follows_article(self, box: Box) -> bool:
        before = self._prose.before[box.start]
        return before > _SHORTEST_ARTICLE / 2 and before > 0.7 * self._prose.total

    def _is_among_content(self, box: Box) -> bool:
        """An aside in the run of the text is a note or a fact box, and not a sidebar."""
        parent = box.parent or box
        is_document = self._prose.of(parent) > 0 and self._expected.of(parent) > 0.6 * parent.length
        has_paragraphs = any(child.element.tag == "p" for child in parent.children[:20])
        return bool(self._hints[box] & ARTICLE) or (
            is_document and (has_paragraphs or is_section(parent.element))
        )

    def _fill_documents(self) -> None:
        """Close the holes in each box that holds much of the content and little else."""
        kept = self._kept()
        end = 0
        for box in self._layout.boxes:
            if box.start >= end and kept.share(box) > 0.3:
                is_technical = self._technical.of(box) > 0
                if kept.of(box) > (0.7 if is_technical else 0.85) * box.length:
                    self._fill(box, is_technical=is_technical)
                    end = box.end

    def _fill(self, box: Box, *, is_technical: bool) -> None:
        """Technical text is full of short lines and links that the model doubts, so all of it is kept."""
        first = self._keep.index(True, box.start)
        last = next(at for at in reversed(range(box.end)) if self._keep[at])
        title = first if self._title is None else min(first, self._title)
        for at in range(box.start, box.end):
            block = self._blocks[at]
            hints = self._hints[block.box] & ~self._hints[box]
            is_inside = first < at < last or (title < at < last and self._is_prose(block))
            if is_technical:
                is_hole = is_inside and not hints & _SUSPECT & ~ASIDE
            else:
                is_hole = is_inside and not hints & _SUSPECT and self._chances[at] > _POSSIBLE
            if is_hole or block.tag == "pre" or hints & (NOTE | _SUSPECT) == NOTE:
                self._add(at)

    def _fill_sections(self) -> None:
        """A page of a manual is a section with an anchor, and all that is in that section is content."""
        kept = self._kept()
        end = 0
        for box in self._layout.boxes:
            if box.start < end:
                continue
            is_the_page = kept.share(box) > 0.8 and kept.of(box) > 0.4 * box.length
            is_reference = self._technical.of(box) and self._hints[box] & (MAIN | _SUSPECT) == MAIN
            if (is_the_page or is_reference) and box.element.attr("id") and is_section(box.element):
                end = box.end
                for at in range(box.start, end):
                    if not self._hints[self._blocks[at].box] & ~self._hints[box] & _SUSPECT & ~ASIDE:
                        self._add(at)

    def _fill_between_siblings(self) -> None:
        """Keep the paragraphs, lists, tables and code that stand in a row with kept paragraphs."""
        for box in self._layout.boxes:
            if len(box.children) < 2:
                continue
            row = [child.start for child in box.children if child.end - child.start == 1]
            paragraphs = [at for at in row if self._keep[at] and self._blocks[at].tag in ("p", "pre")]
            for at in row if paragraphs else ():
                block = self._blocks[at]
                is_text = (
                    block.tag in ("p", "ul", "ol", "table", "blockquote")
                    and block.linked < 0.8 * block.length
                )
                is_near = paragraphs[0] < at < paragraphs[-1] or self._chances[at] > _POSSIBLE
                if block.tag == "pre" or (is_text and is_near and not self._is_suspect(at, box)):
                    self._add(at)

    def _keep_index(self) -> None:
        """On an index or a table of contents, the lists of links are the content."""
        mains = [box for box in self._layout.boxes if box.name.hints & MAIN]
        scope = max(mains, key=lambda box: box.length, default=self._layout.root)
        plain = [at for at in range(scope.start, scope.end) if not self._is_suspect(at, scope)]
        blocks = [self._blocks[at] for at in plain]
        listed = sum(
            block.length for block in blocks if block.tag in _LISTS and block.linked > block.length / 3
        )
        has_no_article = self._prose.total < _SHORTEST_ARTICLE or listed > 10 * self._prose.total
        if listed > sum(block.length for block in blocks) / 2 and (mains or has_no_article):
            for at in plain:
                self._add(at)

    def _keep_headings(self) -> None:
        """Keep the headline if it is near the start of the content, and the heading of each kept block."""
        if self._title is not None and self._title < self._keep.index(True) + 10:
            self._keep[self._title] |= self._allowed[self._title] and (
                self._chances[self._title] > 0 or self._blocks[self._title].tag == "h1"
            )
        for at in reversed(range(len(self._blocks) - 1)):
            is_heading = self._blocks[at].tag in HEADINGS and self._keep[at + 1]
            if is_heading and self._chances[at] > 0 and not self._is_suspect(at, self._blocks[at + 1].box):
                self._add(at)
