"""What a page is about: its headline, the text around that, and the declared items that describe it."""

from __future__ import annotations

import copy
import functools
import itertools
import re
from collections.abc import Iterator

from turbohtml import Element

from ..document import Document
from .declarations import Declarations, Item
from .headline import Headline, find_headline
from .names import is_aside
from .pieces import Piece, pieces_beside, zone_of
from .site import Site
from .teasers import find_teasers
from .wording import any_of, cleaned, likeness

_COMMENTS = re.compile(
    r"(?:\d+ )?"
    + any_of(
        """
        comments? responses? replies (?:responses?|thoughts?|replies)_(?:to|on)_.* leave_a_(?:comment|reply)
        kommentare comentarios commentaires commenti reacties komentarze комментарии コメント 评论
        """
    )
    + r"\W*\d*\W*$",
    re.I,
)
_RECOMMENDATIONS = re.compile(
    any_of(
        """
        related recommended similar you_(?:may|might)_(?:also|like) customers_(?:also|who) more_from
        read_(?:next|more) ähnliche похожие
        """
    ),
    re.I,
)
_MOST_LEVELS, _MOST_HEADINGS = 30, 100
_HEADINGS = ("h2", "h3", "h4")


class Subject:
    """One page's subject. Each part is worked out when it is first needed."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.declared = Declarations(document)

    @functools.cached_property
    def site(self) -> Site:
        return Site(self.declared)

    @functools.cached_property
    def headline(self) -> Headline:
        return find_headline(self.declared, self.site)

    @functools.cached_property
    def lang(self) -> str | None:
        root = self.document.tree.root
        written = [] if root is None else [root.attr("lang"), root.attr("xml:lang")]
        written += self.declared.meta("content-language", "dc.language", "og:locale")
        return next(filter(None, (cleaned(each or "").replace("_", "-") for each in written)), None)

    def after(self, count: int) -> Iterator[Piece]:
        """The first texts after the headline, or those at the top of a page without one."""
        return itertools.islice(copy.copy(self._after), count)

    def own_text_after(self, count: int, *, with_sidebars: bool = False) -> Iterator[Piece]:
        """As `after`, but only up to where teasers or comments begin, and without sidebars."""
        pieces = (piece for piece in self.after(count) if with_sidebars or piece.zone != "sidebar")
        return itertools.takewhile(lambda piece: not _begins_other_matter(piece), pieces)

    def own_text_before(self, count: int) -> list[Piece]:
        """The last texts before the headline, in the order of the page, without sidebars and teasers."""
        element = self.headline.element
        pieces = () if element is None else pieces_beside(element, self._teasers, backwards=True)
        return [piece for piece in itertools.islice(pieces, count) if piece.zone == "main"][::-1]

    @functools.cached_property
    def microdata(self) -> list[Item]:
        """The microdata items that are not part of an aside."""
        return [item for scope, item in self.declared.microdata if not self.is_in_aside(scope)]

    def is_in_aside(self, element: Element) -> bool:
        """Whether the element is in a comment, a teaser, a sidebar or the like."""
        start = self._start_of_comments
        if start is not None and (element.position or start) > start:
            return True
        return any(is_aside(each) or zone_of(each, self._teasers) != "main" for each in self._apart(element))

    def is_in_teaser(self, element: Element) -> bool:
        """As `is_in_aside`, but not for a sidebar, where a shop may have its price and button."""
        return any(is_aside(each) or each in self._teasers for each in self._apart(element))

    def _apart(self, element: Element) -> Iterator[Element]:
        """The element and those around it. One that holds the headline is no aside, whatever it is called."""
        for each in itertools.islice(itertools.chain([element], element.ancestors), _MOST_LEVELS):
            if not isinstance(each, Element) or each in self.around_headline:
                return
            yield each

    def likeness_of(self, item: Item) -> float:
        """How like the headline the item's name is, from 0 to 1."""
        return likeness(self.declared.first(item, "headline", "name") or "", self.headline.text or "")

    @functools.cached_property
    def around_headline(self) -> set[object]:
        tree = self.document.tree
        start = self.headline.element or tree.find("main") or tree.find("body")
        return set() if start is None else {start, *start.ancestors}

    @functools.cached_property
    def _start_of_comments(self) -> tuple[int, int] | None:
        """The line and the column of the heading above the comments."""
        headline = self.headline.element
        after = (headline and headline.position) or (0, 0)
        for heading in itertools.islice(self.document.tree.iter_elements(_HEADINGS), _MOST_HEADINGS):
            if (heading.position or after) > after and _COMMENTS.match(heading.text.strip()[:50]):
                return heading.position
        return None

    @functools.cached_property
    def _teasers(self) -> set[Element]:
        return find_teasers(self.document)

    @functools.cached_property
    def _after(self) -> Iterator[Piece]:
        """Each copy of a `tee` starts where the original stands, so the page is walked only once."""
        start = self.headline.element or self.document.tree.find("head")
        return itertools.tee(() if start is None else pieces_beside(start, self._teasers), 1)[0]


def _begins_other_matter(piece: Piece) -> bool:
    """Whether the text is in a teaser, or is the heading of comments or of recommendations."""
    element, parent = piece.element, piece.element.parent
    if piece.zone == "teaser":
        return True
    if element.tag in _HEADINGS:
        return bool(_COMMENTS.match(piece.text) or _RECOMMENDATIONS.match(piece.text))
    is_linked_heading = element.tag == "a" and isinstance(parent, Element) and parent.tag in _HEADINGS
    # A linked heading as short as a name may be the byline.
    return is_linked_heading and "#" not in (element.attr("href") or "#") and len(piece.text) > 25
