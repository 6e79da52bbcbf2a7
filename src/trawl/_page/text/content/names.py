"""What an element's tag, role, class and id say about it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from turbohtml import Element

from ..elements import HEADINGS

# A hint is what a name suggests. Each is one bit of an int, since an enum is too slow here.
HINTS = tuple(1 << n for n in range(15))
(
    MAIN,
    ARTICLE,
    HEADER,
    FORM,
    PROSE,
    NOTE,
    POST,
    COMMENT,
    BYLINE,
    CAPTION,
    TOC,
    ASIDE,
    ADVERT,
    RELATED,
    CHROME,
) = HINTS

_WORDS_BY_HINT = {
    MAIN: "<main>",
    ARTICLE: "<article>",
    HEADER: "<header> masthead",
    FORM: "<form>",
    PROSE: "prose markdown richtext rte wysiwyg story description artikeltext bodytext fliesstext",
    NOTE: "footnote footnotes endnotes admonition callout",
    POST: "forum postbody postcell postbit bbcode answers",
    COMMENT: """comment comments commentlist disqus respond kommentar kommentare leserkommentare
        commentaire commentaires comentario comentarios commenti reacties kommentarii komentarze""",
    BYLINE: "author authors byline bio meta tags autor auteur signature timestamp dateline",
    CAPTION: "<figcaption> caption credit credits bildunterschrift bildtext legende didascalia",
    TOC: "toc tableofcontents inhaltsverzeichnis",
    ASIDE: "<aside> sidebar complementary rail seitenleiste marginalspalte",
    ADVERT: """ad ads promo sponsor sponsored banner cta anzeige adv advertising adsense dfp reklama
        werbemittel""",
    RELATED: """related relatedposts recommendation readalso recirc recirculation recommended
        recommendations similar popular trending upsell crosssell outbrain taboola yarpp verwandte aehnliche
        empfehlungen relacionados relacionadas similaires""",
    CHROME: """nav navbar navigation navi menu megamenu submenu subnav topbar footer copyright breadcrumb
        breadcrumbs pagination pager navheader navfooter cookie cookies cookiebanner cookiebar consent gdpr
        onetrust share sharing sharebar sharedaddy shariff addthis social newsletter subscribe signup login
        modal popup popover facets socials subscription regwall advert advertisement werbung fusszeile
        brotkrumen teilen partage publicidad""",
}
_HINT_OF_WORD = {word: hint for hint, words in _WORDS_BY_HINT.items() for word in words.split()}
_WORD = re.compile(r"[A-Z]?[a-z]{2,}+(?![0-9])|[A-Z]{2,}+(?![a-z0-9])")
# These classes give a post's topics or an element's state, and not what the element is.
_IRRELEVANT = ("category-", "tag-", "has-", "no-", "with-", "is-")
_LONGEST_NAMES = 300
_REMEMBERED = 8192
_SECTION_CLASS = re.compile(
    r"(?:ref)?sect(?:ion$|[0-9])|(?:part|chapter|preface|appendix|reference|refentry)$"
)
_ANCHORED = frozenset((*HEADINGS, "dt", "table", "pre"))


# An element's tag, class, id, role and itemprop.
_Written: TypeAlias = tuple[str, str | None, str | None, str | None, str | None]


@dataclass(slots=True)
class Name:
    """How an element is named, how much that speaks for content, and the hints in it."""

    written: _Written
    score: float
    hints: int

    def words(self) -> list[str]:
        return [word for token in _tokens(self.written) for word in _words_of(token)]


class Names:
    """Reads elements' names. It remembers the latest ones, since most occur many times on a site."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = weights
        self._name = lru_cache(_REMEMBERED)(self._read_name)
        self._token = lru_cache(_REMEMBERED)(self._read_token)

    def of(self, element: Element, tag: str) -> Name:
        attr = element.attr
        identifier = attr("id")
        if identifier and (tag in _ANCHORED or identifier.isupper() or _is_subsection(element)):
            # Such an id is made from a heading, so it gives the subject: a section about cookies.
            identifier = None
        classes = attr("class")
        written = (tag, classes, identifier, attr("role"), attr("itemprop"))
        return self._read_name(written) if classes and len(classes) > _LONGEST_NAMES else self._name(written)

    def _read_name(self, written: _Written) -> Name:
        total, count, hints = 0.0, 0, 0
        for token_total, token_count, token_hints in map(self._token, _tokens(written)):
            total += token_total
            count += token_count
            hints |= token_hints
        if hints & NOTE:
            hints &= ~ASIDE
        return Name(written, total / count**0.5 if count else 0.0, hints)

    def _read_token(self, token: str) -> tuple[float, int, int]:
        """The sum and the number of the weights of a token's words, and their hints."""
        total, count, hints = 0.0, 0, PROSE if token == "articleBody" else 0
        for word in _words_of(token):
            hints |= _HINT_OF_WORD.get(word, 0)
            if (weight := self._weights.get(word)) is not None:
                total += weight
                count += 1
        return total, count, hints


def _tokens(written: _Written) -> list[str]:
    tag, classes, identifier, role, itemprop = written
    tag = "main" if role == "main" else tag
    return f"<{tag}> {role or ''} {itemprop or ''} {identifier or ''} {classes or ''}"[
        :_LONGEST_NAMES
    ].split()


def _words_of(token: str) -> list[str]:
    """The words in one class or id, such as "site" and "footer" in `siteFooter`."""
    if token[0] == "<":
        return [token]
    if token.startswith(_IRRELEVANT) or ":" in token or "[" in token:
        return []
    return " ".join(_WORD.findall(token)).lower().split()


def is_section(element: object) -> bool:
    """Whether this is a section in HTML's own terms, or in those of Docutils or DocBook."""
    return isinstance(element, Element) and (
        element.tag == "section" or _SECTION_CLASS.match(element.attr("class") or "") is not None
    )


def _is_subsection(element: Element) -> bool:
    """Whether this is one of the sections of a document, as a site generator writes them."""
    if not is_section(element):
        return False
    if is_section(element.parent):
        return True
    neighbours = (
        next((node for node in nodes if isinstance(node, Element)), None)
        for nodes in (element.previous_siblings, element.next_siblings)
    )
    return _is_named_for_heading(element) and any(map(_is_named_for_heading, neighbours))


def _is_named_for_heading(element: Element | None) -> bool:
    if element is None or not (identifier := element.attr("id")):
        return False
    heading = next(element.iter_elements(HEADINGS), None)
    return heading is not None and re.sub(r"[\W\d_]", "", heading.text).lower() == re.sub(
        r"[\W\d_]", "", identifier.lower()
    )
