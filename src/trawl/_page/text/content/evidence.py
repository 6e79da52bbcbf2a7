"""What the rules know about a page: the model's chances, and totals over its blocks."""

from __future__ import annotations

from functools import cached_property

from ..elements import HEADINGS
from .declared import Declared
from .features import title_position
from .guesses import SENTENCE_ENDS
from .layout import Block, Box, Layout, Totals
from .names import ADVERT, ARTICLE, ASIDE, BYLINE, CHROME, COMMENT, FORM, POST, PROSE, RELATED

# The hints that make a block suspect. No rule keeps such a block merely for its neighbours' sake.
SUSPECT = FORM | COMMENT | BYLINE | ASIDE | ADVERT | RELATED | CHROME
SHORTEST_ARTICLE = 400  # characters of prose
_SHORTEST_PROSE = 80  # characters
_POST = ".entry-content, .e-content, .post-content, [itemprop=articleBody]"


class Evidence:
    """A page's layout, with the chance that each block is content."""

    def __init__(self, layout: Layout, declared: Declared, chances: list[float]) -> None:
        self.layout = layout
        self.declared = declared
        self.chances = chances
        self.title = title_position(layout, declared)
        blocks = layout.blocks
        self.hints = [layout.hints[block.box] for block in blocks]
        self.is_prose = [
            block.length > _SHORTEST_PROSE and block.linked < block.length / 2 and not hints & SUSPECT
            for block, hints in zip(blocks, self.hints, strict=True)
        ]
        # These totals are in characters.
        self.expected = Totals([block.length * chance for block, chance in zip(blocks, chances, strict=True)])
        self.unlinked = Totals([block.length - block.linked for block in blocks])
        self.prose = self.length_of(self.is_prose)
        # These totals are in blocks.
        self.code = Totals([block.tag == "pre" for block in blocks])
        self.technical = Totals(map(_is_technical, blocks))
        in_posts = self.length_of([bool(hints & POST) for hints in self.hints])
        self.is_forum = declared.is_forum or in_posts.before[-1] > layout.root.length / 2

    @cached_property
    def post_start(self) -> int | None:
        """The first block of the page's own text, outside its comments, however short that text is."""
        # A post may be only a title and a picture.
        if self.title is not None and (
            self.declared.is_article or self.layout.root.element.select_one(_POST)
        ):
            return self.title
        first = 0 if self.title is None else self.title + 1
        # The inherited hints will not do, since a thread that is nearly the whole page hands none down.
        in_comments: dict[Box | None, bool] = {None: False}
        for box in self.layout.boxes:
            is_comment = bool(box.name.hints & COMMENT) and box.start >= first and box.parent is not None
            in_comments[box] = in_comments[box.parent] or is_comment
        for at, block in enumerate(self.layout.blocks[first:], first):
            if in_comments[block.box] or self.hints[at] & SUSPECT or block.tag in HEADINGS:
                continue
            is_text = (
                block.tag == "p" or block.text[-1] in SENTENCE_ENDS or self.hints[at] & (ARTICLE | PROSE)
            )
            if is_text and block.linked < block.length / 2:
                return at
        return None

    def length_of(self, chosen: list[bool]) -> Totals:
        """The length of those blocks for which `chosen` is true."""
        return Totals([block.length * each for block, each in zip(self.layout.blocks, chosen, strict=True)])

    def hints_within(self, box: Box, at: int) -> int:
        """The hints that a block has from the boxes between it and `box`."""
        return self.hints[at] & ~self.layout.hints[box]


def _is_technical(block: Block) -> bool:
    """Whether the block is code, or a definition that can be linked to."""
    return block.tag == "pre" or (block.tag == "dt" and block.box.element.attr("id") is not None)
