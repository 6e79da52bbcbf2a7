"""What a page declares about itself outside its visible text."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...._core import urls
from ...data.json_ld import read_json_ld, types_within
from ...document import Document

_FORUM_TYPES = ("DiscussionForumPosting", "QAPage")
_FORUM_URL = re.compile(
    r"(?<![a-z])(?:forums?|foren|foro|threads?|viewtopic|showthread|discussions?|comments|questions)(?![a-z])"
)


class Declared(NamedTuple):
    """The page's title and description, and the kind of page that it says it is."""

    title: str
    description: str
    is_article: bool
    is_product: bool
    is_forum: bool


def declared_by(document: Document) -> Declared:
    """Read this before the page's scripts are removed, since JSON-LD is in them."""
    description = kind = ""
    for element in document.tree.iter_elements("meta"):
        name = element.attr("name") or element.attr("property")
        if name in ("description", "og:description"):
            description = description or element.attr("content") or ""
        elif name == "og:type":
            kind = element.attr("content") or ""
    types = types_within(read_json_ld(document).items)
    for element in document.tree.select("[itemtype]"):
        types.update((element.attr("itemtype") or "").split())

    def has_type(*endings: str) -> bool:
        return any(name.endswith(endings) for name in types)

    # The last part of a path is often the title, which may be about anything.
    place = urls.bare(document.base).lower()
    place = place if ".php" in place else place.rstrip("/").rpartition("/")[0] or place
    return Declared(
        title=" ".join((document.title or "").split()),
        description=" ".join(description.split()),
        is_article=kind == "article" or has_type("Article", "BlogPosting"),
        # A newspaper declares its subscription to be a product, of which each article is a part.
        is_product=kind.startswith("product")
        or (has_type("Product", "ProductGroup") and not has_type("NewsArticle")),
        is_forum=has_type(*_FORUM_TYPES) or _FORUM_URL.search(place) is not None,
    )
