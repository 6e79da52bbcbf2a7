"""Turns labelled pages into the examples that the model learns from."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from turbohtml import Element, Node, Text

import trawl
from trawl._page.text.content.declared import Declared, declared_by
from trawl._page.text.content.landmarks import remove_landmarks
from trawl._page.text.content.layout import Block, Layout
from trawl._page.text.content.names import Names
from trawl._page.text.markdown.html import readable_roots
from trawl._page.text.markdown.verbatim import Verbatim
from trawl._page.text.style import styles_of

from ..installs import DEBIAN
from .dataset import Page, words
from .labels import content_shares

MANUALS = ("postgresql-doc-15", "python3.11-doc")
_PAGES_OF_EACH_MANUAL = 30
# Where each manual has its content. The PostgreSQL manual has no element around it.
_MANUAL_CONTENT = "[role=main], body > div:not(.navheader, .navfooter):not(body:has([role=main]) > div)"
_NOTHING_DECLARED = Declared("", "", is_article=False, is_product=False, is_forum=False)


@dataclass
class Example:
    """A page as the model sees it, with each block's words and the share of them that is content."""

    page: Page
    root: Element
    declared: Declared
    # The share of content in the block that each piece of text was in, before any variation.
    shares: dict[Node, float]
    importance: float = 1.0

    def layout(self, weights: dict[str, float]) -> Layout:
        return Layout(self.root, Names(weights))

    def share(self, block: Block) -> float:
        pieces = [node for node in _nodes_of(block) if node in self.shares]
        lengths = [len(piece.text.strip()) for piece in pieces]
        content = sum(self.shares[piece] * length for piece, length in zip(pieces, lengths, strict=True))
        return content / max(1, sum(lengths))

    def targets(self, layout: Layout) -> tuple[list[float], list[float]]:
        """Each block's share of content, and its weight: about what it does to the page's F1."""
        counts = [len(words(block.text)) + 1 for block in layout.blocks]
        shares = [self.share(block) for block in layout.blocks]
        content = sum(count * share for count, share in zip(counts, shares, strict=True))
        scale = self.importance / max(content + 100, sum(counts) / 3)
        return shares, [count * scale for count in counts]


def example_of(page: Page) -> Example:
    document = trawl.Response(page.url, headers={"Content-Type": "text/html"}, body=page.body).document
    declared = declared_by(document)
    (root,) = readable_roots(document, styles_of(document.tree), None, None, Verbatim())
    remove_landmarks(root)
    blocks = Layout(root, Names({})).blocks
    shares = content_shares([words(text_of(block)) for block in blocks], page.text)
    labelled = zip(blocks, shares, strict=True)
    by_piece = {
        node: share for block, share in labelled for node in _nodes_of(block) if isinstance(node, Text)
    }
    return Example(page, root, declared, by_piece)


def _nodes_of(block: Block) -> Iterator[Node]:
    return (node for top in block.nodes for node in (top, *top.descendants))


def text_of(block: Block) -> str:
    """The text with the spaces that cells, items and line breaks put between its words."""
    pieces = []
    for node in _nodes_of(block):
        if isinstance(node, Text):
            pieces.append(node.data)
        elif isinstance(node, Element) and node.tag in ("br", "p", "div", "li", "td", "th"):
            pieces.append(" ")
    return "".join(pieces)


def variations(page: Page) -> Iterator[Example]:
    """The page as it is, and as a plainer site would have it, since the labelled pages are all elaborate."""
    chance = random.Random(page.name)
    example = example_of(page)
    if not example.shares:
        return
    yield example
    variation = example_of(page)
    variation.importance = 0.4
    if chance.random() < 0.5:
        variation.declared = _NOTHING_DECLARED
    if chance.random() < 0.5:
        _remove_names(variation)
    _shorten(
        variation, chance, kept_boilerplate=chance.choice((0, 0.3, 0.7, 1)), longest=chance.choice((3, 6, 99))
    )
    if variation.layout({}).blocks:
        yield variation


def _remove_names(example: Example) -> None:
    for element in example.root.iter_elements(include_self=True):
        for name in ("class", "id", "itemprop"):
            element.attrs.pop(name, None)


def _shorten(example: Example, chance: random.Random, *, kept_boilerplate: float, longest: int) -> None:
    """Remove some of the boxes that hold no content, and the children of a box after its first few."""
    layout = example.layout({})
    shares, weights = example.targets(layout)
    content = [share * weight for share, weight in zip(shares, weights, strict=True)]

    def is_content(box) -> bool:
        return sum(content[box.start : box.end]) > min(0.03, sum(weights[box.start : box.end]) / 2)

    for box in filter(is_content, layout.boxes):
        seen: Counter[bool] = Counter()
        for child in box.children:
            kind = is_content(child)
            seen[kind] += 1
            if seen[kind] > longest or (not kind and chance.random() >= kept_boilerplate):
                child.element.extract()


def manual_pages() -> Iterator[Page]:
    """Some pages of the PostgreSQL and Python manuals, whose markup says exactly what their content is."""
    for name in MANUALS:
        folder = DEBIAN[name]
        files = sorted(file for file in folder.rglob("*.html") if file.stat().st_size < 200_000)
        for file in random.Random(name).sample(files, _PAGES_OF_EACH_MANUAL):
            path = file.relative_to(folder).as_posix()
            url = f"https://manual.example/{path}"
            tree = trawl.Response(
                url, headers={"Content-Type": "text/html"}, body=file.read_bytes()
            ).document.tree
            text = "\n".join(part.to_text() for part in tree.select(_MANUAL_CONTENT))
            yield Page(f"{name}/{path}", url, name, "manual", text, file)
