"""Trims what a publisher puts around and into an article: bylines, teasers, notices and labels.

The model is unsure of these, and on most pages what it is unsure of is kept. An article is different. Its
text is a run of paragraphs in one box, or in boxes of one name, and what stands outside that run must be
likelier to be kept.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from turbohtml import Element

from ..elements import HEADINGS, with_parents
from .evidence import SHORTEST_ARTICLE, SUSPECT, Evidence
from .guesses import SENTENCE_ENDS
from .layout import Block, Box
from .names import ADVERT, BYLINE, CAPTION, NOTE

# The chances that a block needs, by what it is and where it stands.
_SURE_PARAGRAPH = 0.7
_ENOUGH_FOR_LINKS = 0.8
_ENOUGH_AT_THE_EDGES = 0.65
_ENOUGH_AMONG_TEXT = 0.45
_NO_CAPTION = 0.75
# The share of the kept text that the run must have, on a page that says it is an article and on any other.
_RUN_IF_DECLARED = 0.3
_RUN_OTHERWISE = 0.5
_LONGEST_LABEL = 100  # characters
_LONGEST_CAPTION = 400
_LONGEST_INSERT = 1000
_RUNNING_TEXT = frozenset(("", "p", "ul", "ol", "li", "dt", "dd", "blockquote", *HEADINGS))
# Publishers label their adverts and teasers in nearly the same words.
_ADVERT_LABEL = re.compile(
    r"\W*(?:advertisement|anzeige|werbung|publicité|publicidade?|pubblicità|annon[cs]e?|reklama?|реклама|広告)[\W\d]*",
    re.I,
)
_TEASER_LABEL = re.compile(
    r"""\W*(?: read\s(?:more|also|next) | also\sread | related | more\son | don.t\smiss
    | (?:lesen\ssie|lies)\sauch | auch\s(?:interessant|lesen) | mehr\szum\sthema | (?:à\s)?lire\saussi
    | leggi\sanche | le[ea]r?\stambién | leia\stambém
    | lees\sook | l[eäæ]s\s(?:også|också) | czytaj\s(?:też|także)
    | читайте | (?:ещ[её]\s|материалы\s)?по\sтеме | 関連記事 )(?!\w)""",  # noqa: RUF001
    re.I | re.X,
)
_REQUEST_ADDRESS = re.compile(
    r"privacy|datenschutz|newsletter|subscri|abonn|log-?in|sign-?(?:in|up)|whatsapp"
)
_NUMBERED = re.compile(r"[^\W\d]+\.?\s?\d+[.:]\s")  # The text refers to "Figure 2" by its caption.


def article_in(evidence: Evidence, keep: list[bool]) -> Article | None:
    """None unless the kept blocks are mostly a run of paragraphs. Technical text is never trimmed."""
    is_product = evidence.declared.is_product and not evidence.declared.is_article
    if is_product or evidence.is_forum or evidence.technical.before[-1]:
        return None
    blocks = evidence.layout.blocks
    paragraphs = [
        at
        for at, block in enumerate(blocks)
        if keep[at] and evidence.is_prose[at] and evidence.chances[at] > _SURE_PARAGRAPH
        if block.tag in ("", "p", "div") and not evidence.hints[at] & CAPTION
    ]
    lengths: Counter[object] = Counter()
    for at in paragraphs:
        lengths[_holder_name(blocks[at])] += blocks[at].length
    share = _RUN_IF_DECLARED if evidence.declared.is_article else _RUN_OTHERWISE
    if max(lengths.values(), default=0) < max(SHORTEST_ARTICLE, share * evidence.length_of(keep).total):
        return None
    least = 0.15 * lengths.total()
    run = [at for at in paragraphs if lengths[_holder_name(blocks[at])] > least]
    return Article(evidence, run, paragraphs[0], paragraphs[-1]) if run else None


def _holder(block: Block) -> Box:
    return (block.box.parent or block.box) if block.tag else block.box


def _holder_name(block: Block) -> object:
    return _holder(block).name.written[:2]


class Article:
    """`run` are the numbers of its paragraphs. `first` and `last` bound all its text, with any lead."""

    def __init__(self, evidence: Evidence, run: list[int], first: int, last: int) -> None:
        self._evidence = evidence
        self._blocks = evidence.layout.blocks
        self._run = set(run)
        self._first, self._last = first, last
        self._holders = {_holder(self._blocks[at]) for at in run}
        self._own_hints = evidence.hints[run[0]]
        in_run = evidence.length_of([at in self._run for at in range(len(self._blocks))])
        # For each box, the outermost one around it that has no paragraph of the run.
        self._inserts: dict[Box | None, Box | None] = {None: None}
        for box in evidence.layout.boxes:
            self._inserts[box] = self._inserts[box.parent] or (None if in_run.of(box) else box)

    def others(self, keep: list[bool]) -> Iterator[int]:
        """The kept blocks that may be something else than the article's text."""
        for at, block in enumerate(self._blocks):
            is_safe = at in self._run or at == self._evidence.title or block.tag in ("pre", "table")
            if keep[at] and not is_safe and not self._hints(at) & NOTE:
                yield at

    def needed_captions(self) -> Iterator[int]:
        """The captions that are text: who said a quotation, and those that the text refers to by number."""
        for at in range(self._first + 1, self._last):
            block = self._blocks[at]
            if self._hints(at) & (CAPTION | SUSPECT) == CAPTION or block.tag == "figure":
                figure = block.box.element.closest("figure")
                if _NUMBERED.match(block.text) or figure in self._around_exhibits:
                    yield at

    def _hints(self, at: int) -> int:
        return self._evidence.hints[at] & ~self._own_hints

    def picture_of(self, at: int) -> Element | None:
        """The image of which the block is the caption or the credit."""
        block = self._blocks[at]
        insert = self._inserts[block.box]
        if (
            insert is None
            or block.tag in ("ul", "ol", "blockquote", *HEADINGS)
            or _NUMBERED.match(block.text)
        ):
            return None
        is_named = self._hints(at) & CAPTION or block.tag == "figure"
        if not is_named and (
            self._is_in_run(block) or self._evidence.chances[at] > _NO_CAPTION or block.linked
        ):
            return None
        box: Box | None = block.box
        while box is not None and self._inserts[box] and box.end - box.start <= (4 if is_named else 2):
            if box.element in self._around_images:
                is_short = is_named or box.length < _LONGEST_CAPTION
                has_more = box.element.select_one("blockquote, table, pre, h1, h2, h3, h4")
                return box.element.select_one("img") if is_short and not has_more else None
            box = box.parent
        return None

    @cached_property
    def _around_images(self) -> set[Element]:
        return with_parents(self._evidence.layout.root.element.iter_elements("img"))

    def _is_in_run(self, block: Block) -> bool:
        return block.tag in _RUNNING_TEXT and _holder(block) in self._holders

    def is_clutter(self, at: int) -> bool:
        block, hints = self._blocks[at], self._hints(at)
        is_among_text = self._first < at < self._last
        if block.length < _LONGEST_LABEL and (hints & ADVERT or _is_advert_label(block)):
            return True
        if (hints & BYLINE and not is_among_text) or self._is_teaser(at):
            return True
        return self._evidence.chances[at] < self._needed_chance(at)

    def _is_teaser(self, at: int) -> bool:
        """Whether the block is a link under words such as "Read also", or is those words."""
        block = self._blocks[at]
        if _TEASER_LABEL.match(block.text):
            if block.linked:
                return _is_links(block)
            return block.length < 30 and all(map(_is_links, self._blocks[at + 1 : at + 2]))
        label = self._blocks[at - 1]
        return _is_links(block) and label.length < 30 and _TEASER_LABEL.match(label.text) is not None

    def _needed_chance(self, at: int) -> float:
        evidence, block = self._evidence, self._blocks[at]
        insert = self._inserts[block.box]
        is_among_text = self._first < at < self._last
        if self._is_in_run(block):
            return _ENOUGH_FOR_LINKS if at > self._last and _is_links(block) else 0.0
        if insert is not None and self._is_a_text_itself(insert):
            return 0.0
        if insert is not None and (self._is_notice(insert) or self._is_stray_label(at, insert)):
            return _ENOUGH_FOR_LINKS
        if not is_among_text:
            is_lead = (evidence.title or -1) < at < self._first and evidence.is_prose[at]
            return 0.0 if is_lead else _ENOUGH_AT_THE_EDGES
        if _is_links(block):
            return _ENOUGH_FOR_LINKS
        is_small = insert is None or insert.length < _LONGEST_CAPTION
        return (
            _ENOUGH_AMONG_TEXT if is_small and block.tag not in ("ul", "ol", "blockquote", *HEADINGS) else 0.0
        )

    def _is_notice(self, insert: Box) -> bool:
        """Whether a box asks the reader to subscribe, to log in, or to allow a video."""
        return insert.length < _LONGEST_INSERT and insert.element in self._around_requests

    @cached_property
    def _around_requests(self) -> set[Element]:
        controls = self._evidence.layout.root.element.iter_elements(("input", "a"))
        return with_parents(control for control in controls if _is_request(control))

    def _is_stray_label(self, at: int, insert: Box) -> bool:
        """Whether the block is the caption of something that is not shown, or a date above the text."""
        block = self._blocks[at]
        if self._hints(at) & CAPTION and not _NUMBERED.match(block.text):
            return insert.element not in self._around_exhibits
        is_line = block.tag in ("", "p", "div") and block.text[-1] not in SENTENCE_ENDS
        return at < self._first and is_line and block.length < _LONGEST_LABEL

    @cached_property
    def _around_exhibits(self) -> set[Element]:
        return with_parents(self._evidence.layout.root.element.iter_elements(("table", "blockquote")))

    def _is_a_text_itself(self, box: Box) -> bool:
        """Whether the box is something like a recipe or a list of questions, which the model believes in."""
        return box.length - box.linked > _LONGEST_INSERT and self._evidence.expected.of(box) > box.length / 2


def _is_request(control: Element) -> bool:
    if control.tag == "a":
        return _REQUEST_ADDRESS.search(control.attr("href") or "") is not None
    return control.attr("type") in ("email", "password")


def _is_links(block: Block) -> bool:
    return block.linked > 0.6 * block.length


def _is_advert_label(block: Block) -> bool:
    return block.tag not in HEADINGS and _ADVERT_LABEL.fullmatch(block.text) is not None
