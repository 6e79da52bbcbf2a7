"""What an element's class, id and the like say about it."""

from __future__ import annotations

import functools
import re

from turbohtml import Element

_NAMING_ATTRIBUTES = ("class", "id", "itemprop", "rel", "data-testid", "data-test")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Names such as "has-sidebar" and "tag-related" say nothing of what the element itself is.
_STATE_NAME = re.compile(r"(?<!\S)(?:tag|category)-\S*|(?<![a-z])(?:has|with|without|no|not)[-_]\S*")
_ASIDE_WORDS = frozenset(
    """
    comment comments commentlist replies respond disqus kommentar kommentare comentario comentarios
    commentaire commentaires related relatedposts recommended recommendation recommendations similar
    suggested suggestions teaser teasers upsell upsells crosssell sells recent recently popular trending
    also sponsored accessories newsletter cookie cookies breadcrumb breadcrumbs navbar submenu megamenu
    minicart modal popup testimonial testimonials reviews caption
    """.split()  # noqa: SIM905
)
_LONGEST = 300


def names_of(element: Element) -> str:
    """The words in an element's names, in lower case: "byLine post-date" has four."""
    written = " ".join(filter(None, map(element.attr, _NAMING_ATTRIBUTES)))
    return written and _words_in(written[:_LONGEST])


def is_aside(element: Element) -> bool:
    """Whether the element is about something other than the page's subject, as a menu or a comment is."""
    for name in (element.attr("class"), element.attr("id")):
        if name and _is_aside_name(name[:_LONGEST]):
            return True
    return element.tag == "nav" or (element.attr("itemtype") or "").endswith(("Comment", "Review", "Answer"))


@functools.lru_cache(maxsize=4096)
def _words_in(written: str) -> str:
    return " ".join(_NAME_WORD.findall(_STATE_NAME.sub("", written))).lower()


@functools.lru_cache(maxsize=4096)
def _is_aside_name(written: str) -> bool:
    return not _ASIDE_WORDS.isdisjoint(_words_in(written).split())
