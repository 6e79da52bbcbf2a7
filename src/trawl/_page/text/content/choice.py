"""Decides which blocks to keep, from the model's chances and from rules that hold on every page.

The model judges each block alone, and has seen only so many kinds of page. The rules make its result
whole and predictable: a document has no holes, code stays, and a heading goes with its text.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import partial
from itertools import takewhile

from turbohtml import Element

from ..elements import HEADINGS
from .article import article_in
from .clutter import allowed_blocks
from .copies import copies
from .evidence import SHORTEST_ARTICLE, SUSPECT, Evidence
from .layout import Box, Layout
from .names import ASIDE, BYLINE, COMMENT, MAIN, NOTE, is_section

# The chances that suffice for a block inside a document, and for one beside a kept paragraph.
_ENOUGH_INSIDE = 0.3
_ENOUGH_BESIDE = 0.15
_SHORT_MAIN = 2000  # characters
_NEAR_TITLE = 10  # blocks
_LONG_LIST = 20  # rows
_MOST_LOST_ROWS = 0.25
_LISTS = ("ul", "ol", "li", "dt", "dd", "table")
_TEXT = ("p", "ul", "ol", "table", "blockquote")
_PRICE = re.compile(r"[$€£¥₹]\s?\d|\d\s?[$€£¥₹]")
_LONGEST_PRICE = 60  # characters


def chances_by_markup(layout: Layout) -> list[float]:
    """For a page with too little text for the model: all is likely, except what is outside `main`."""
    inside = [bool(layout.hints[block.box] & MAIN) for block in layout.blocks]
    placed = list(zip(layout.blocks, inside, strict=True))
    in_main = sum(block.length for block, is_inside in placed if is_inside)
    longest_outside = max(
        (block.length - block.linked for block, is_inside in placed if not is_inside), default=0
    )
    main_is_enough = in_main and longest_outside < max(60, 2 * in_main)
    return [0.5 if is_inside or not main_is_enough else 0.0 for is_inside in inside]


def _needed_chance(evidence: Evidence) -> float:
    """The threshold that gives the best expected F1, which is half of that F1.

    So the less sure the model is of a page, the more of the page is kept.
    """
    content = length = best = 0.0
    lengths = [block.length for block in evidence.layout.blocks]
    for chance, added in sorted(zip(evidence.chances, lengths, strict=True), reverse=True):
        content += chance * added
        length += added
        best = max(best, content / (length + evidence.expected.total))
    return best


class Choice:
    """Chooses the blocks of one page. It starts from the likely ones, and each rule amends that."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._blocks = evidence.layout.blocks
        self._boxes = evidence.layout.boxes
        self._allowed = allowed_blocks(evidence)
        # The kept blocks that are captions, each with its image. `kept_blocks` finds them.
        self.captions: dict[int, Element] = {}
        needed = _needed_chance(evidence)
        self._keep = [
            is_allowed and chance > needed
            for is_allowed, chance in zip(self._allowed, evidence.chances, strict=True)
        ]

    def kept_blocks(self) -> list[bool]:
        """For each block, whether it is kept. At least one always is."""
        self._keep_posts()
        self._fill_documents()
        self._fill_sections()
        self._fill_between_siblings()
        self._complete_rows()
        self._keep_index()
        if not any(self._keep):
            return self._allowed if any(self._allowed) else [True] * len(self._blocks)
        self._drop_copies()
        self._trim_article()
        self._fill_after_sections()
        self._keep_title_and_price()
        self._keep_lead()
        self._keep_headings()
        self._drop_lone_headings()
        return self._keep

    def _add(self, at: int) -> None:
        self._keep[at] = self._allowed[at]

    def _is_suspect(self, at: int, within: Box) -> bool:
        return bool(self._evidence.hints_within(within, at) & SUSPECT)

    def _keep_posts(self) -> None:
        """Comments are the content of a forum, and of any page that has no article."""
        evidence = self._evidence
        if not evidence.is_forum and evidence.prose.total >= SHORTEST_ARTICLE:
            return
        lengths = {
            at: block.length - block.linked
            for at, block in enumerate(self._blocks)
            if evidence.hints[at] & SUSPECT == COMMENT
        }
        are_the_page = sum(lengths.values()) > 0.6 * evidence.unlinked.total
        for at, length in lengths.items():
            if length > 30 and (are_the_page or evidence.chances[at] > _ENOUGH_INSIDE):
                self._add(at)

    def _fill_documents(self) -> None:
        """Close the holes in each box that holds much of the content and little else."""
        kept = self._evidence.length_of(self._keep)
        end = 0
        for box in self._boxes:
            if box.start >= end and kept.share(box) > 0.3:
                is_technical = self._evidence.technical.of(box) > 0
                if kept.of(box) > (0.7 if is_technical else 0.85) * box.length:
                    self._fill(box, is_technical=is_technical)
                    end = box.end

    def _fill(self, box: Box, *, is_technical: bool) -> None:
        """Technical text is full of short lines and links that the model doubts, so all of it is kept."""
        evidence = self._evidence
        first = self._keep.index(True, box.start)
        last = next(at for at in reversed(range(box.end)) if self._keep[at])
        title = first if evidence.title is None else min(first, evidence.title)
        for at in range(box.start, box.end):
            if self._keep[at]:
                continue
            hints = evidence.hints_within(box, at)
            is_inside = first < at < last or (title < at < last and evidence.is_prose[at])
            if is_technical:
                is_hole = is_inside and not hints & SUSPECT & ~ASIDE
            else:
                is_hole = is_inside and not hints & SUSPECT and evidence.chances[at] > _ENOUGH_INSIDE
            if is_hole or self._blocks[at].tag == "pre" or hints & (NOTE | SUSPECT) == NOTE:
                self._add(at)

    def _fill_sections(self) -> None:
        """A page of a manual is a section with an anchor, and all that is in that section is content."""
        evidence = self._evidence
        if evidence.declared.is_product:
            return
        kept = evidence.length_of(self._keep)
        end = 0
        for box in self._boxes:
            if box.start < end or not box.children:
                continue
            is_the_page = kept.share(box) > 0.8 and kept.of(box) > 0.4 * box.length
            is_in_main = evidence.layout.hints[box] & (MAIN | SUSPECT) == MAIN
            is_reference = is_in_main and evidence.technical.of(box)
            if (is_the_page or is_reference) and box.element.attr("id") and is_section(box.element):
                end = box.end
                # In a reference, a "signature" is a function's and not an author's.
                harmless = ASIDE | BYLINE if evidence.technical.of(box) else ASIDE
                for at in range(box.start, end):
                    if not evidence.hints_within(box, at) & SUSPECT & ~harmless:
                        self._add(at)

    def _fill_after_sections(self) -> None:
        """Keep the plain text that goes on where a section of the content ends."""
        for box in self._boxes:
            # Most boxes are single blocks, or the last in their parent.
            if not box.children or box.parent is None or box.end == box.parent.end:
                continue
            if self._keep[box.end - 1] and is_section(box.element):
                for at in takewhile(partial(self._is_plain_text, box.parent), range(box.end, box.parent.end)):
                    self._add(at)

    def _is_plain_text(self, parent: Box, at: int) -> bool:
        """Whether the block stands in `parent` itself, with no name that gives it another purpose."""
        block = self._blocks[at]
        is_unnamed = block.box.parent is parent and block.tag in _TEXT and not any(block.box.name.written[1:])
        return (
            (block.box is parent or is_unnamed) and block.linked < block.length / 2 and "©" not in block.text
        )

    def _fill_between_siblings(self) -> None:
        """Keep the paragraphs, lists, tables and code that stand in a row with kept paragraphs."""
        for box in self._boxes:
            if len(box.children) < 2:
                continue
            row = [child.start for child in box.children if child.end - child.start == 1]
            paragraphs = [at for at in row if self._keep[at] and self._blocks[at].tag in ("p", "pre")]
            for at in row if paragraphs else ():
                if self._keep[at]:
                    continue
                block = self._blocks[at]
                is_text = block.tag in _TEXT and block.linked < 0.8 * block.length
                is_near = paragraphs[0] < at < paragraphs[-1] or self._evidence.chances[at] > _ENOUGH_BESIDE
                if block.tag == "pre" or (is_text and is_near and not self._is_suspect(at, box)):
                    self._add(at)

    def _complete_rows(self) -> None:
        """Keep all of a long list's rows if most are kept. The model doubts whatever is near a page's end."""
        for box in self._boxes:
            if len(box.children) < _LONG_LIST:
                continue
            by_name = defaultdict(list)
            for child in box.children:
                tag, classes, *_ = child.name.written
                by_name[tag, classes].append(child)
            for rows in by_name.values():
                lost = [row for row in rows if not any(self._keep[row.start : row.end])]
                # The paragraphs of a text are no rows, and its last ones may well be clutter.
                is_list = len(rows) >= _LONG_LIST and rows[0].element.tag != "p"
                if is_list and len(lost) <= _MOST_LOST_ROWS * len(rows):
                    for at in (at for row in lost for at in range(row.start, row.end)):
                        if not self._is_suspect(at, box):
                            self._add(at)

    def _keep_index(self) -> None:
        """On an index or a table of contents, the links are the content."""
        mains = [box for box in self._boxes if box.name.hints & MAIN]
        scope = max(mains, key=lambda box: box.length, default=self._boxes[0])
        plain = [at for at in range(scope.start, scope.end) if not self._is_suspect(at, scope)]
        blocks = [self._blocks[at] for at in plain]
        length, prose = sum(block.length for block in blocks), self._evidence.prose.total
        listed = sum(each.length for each in blocks if each.tag in _LISTS and each.linked > each.length / 3)
        has_no_article = prose < SHORTEST_ARTICLE
        # Outside main, lists of links are more often menus, so they must outweigh the prose further.
        is_index = listed > length / 2 and (has_no_article or listed > (2 if mains else 10) * prose)
        is_short_index = length < _SHORT_MAIN and sum(block.linked for block in blocks) > length / 3
        if is_index or (mains and has_no_article and is_short_index):
            for at in plain:
                self._add(at)

    def _drop_copies(self) -> None:
        for box in list(copies(self._evidence, self._keep)):
            self._keep[box.start : box.end] = [False] * (box.end - box.start)

    def _trim_article(self) -> None:
        article = article_in(self._evidence, self._keep)
        if article is None:
            return
        for at in article.others(self._keep):
            if (picture := article.picture_of(at)) is not None:
                self.captions[at] = picture
            elif article.is_clutter(at):
                self._keep[at] = False
        for at in article.needed_captions():
            self._add(at)

    def _keep_title_and_price(self) -> None:
        """Keep the headline if it is near the start of the content, and a price that follows it."""
        title = self._evidence.title
        if title is None or title >= self._keep.index(True) + _NEAR_TITLE:
            return
        if self._evidence.chances[title] > 0 or self._blocks[title].tag == "h1":
            self._add(title)
        for at, block in enumerate(self._blocks[title : title + _NEAR_TITLE], title):
            if block.length < _LONGEST_PRICE and not block.linked and _PRICE.search(block.text):
                self._add(at)
                return

    def _keep_lead(self) -> None:
        """Keep the summary under an article's headline, which the page also gives as its description."""
        title, declared = self._evidence.title, self._evidence.declared
        opening = declared.description[:50]
        if title is None or not self._keep[title] or not declared.is_article or len(opening) < 50:
            return
        for at, block in enumerate(self._blocks[title + 1 : title + 3], title + 1):
            if block.text.startswith(opening) and self._evidence.is_prose[at]:
                is_said_again = any(opening in each.text for each in self._blocks[at + 1 : at + _NEAR_TITLE])
                if not is_said_again:
                    self._add(at)

    def _keep_headings(self) -> None:
        """Keep the heading of each kept block."""
        for at in reversed(range(len(self._blocks) - 1)):
            leads_text = self._keep[at + 1] and self._blocks[at].tag in HEADINGS
            if (
                leads_text
                and self._evidence.chances[at] > 0
                and not self._is_suspect(at, self._blocks[at + 1].box)
            ):
                self._add(at)

    def _drop_lone_headings(self) -> None:
        """Drop the heading of a box of links, such as "Most read", when nothing else in the box is kept."""
        kept = self._evidence.length_of(self._keep)
        for at, block in enumerate(self._blocks):
            box = block.box.parent
            # The linked heading of a teaser is worth having alone.
            if block.tag in HEADINGS[1:] and not block.linked and at != self._evidence.title and box:
                is_alone = box.start == at and kept.of(box) == block.length < kept.total
                self._keep[at] &= not (is_alone and box.linked >= box.length / 2)
