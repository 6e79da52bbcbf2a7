"""Deciding whether the fragment of a link leads somewhere on its page."""

from __future__ import annotations

import re
from collections.abc import Container
from urllib.parse import unquote

from .._core import urls
from .._page.document import Document

# The top of the page, "#0" for a button that must not scroll, and the routes and settings of scripts.
_NO_ANCHOR = re.compile(r"(?:top|0)?\Z|[!/?]|[\w.-]+=", re.I)
# Code hosts show files and discussions under these paths, and their scripts find these fragments.
_CODE_HOST_PATH = re.compile(
    r"/(?:blob|blame|tree|src|commits?|compare|issues|pull|merge_requests|discussions)/"
)
_CODE_HOST_FRAGMENT = re.compile(
    r"L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?|lines-[\d:,]+|readme|diff-\w+(?:-\w+)?"
    r"|(?:issue(?:comment)?-|discussioncomment-|pullrequestreview-|event-|discussion_r|r|note_)\d+"
)
_SHOWS_TEXT = (
    "boolean(//body//text()[normalize-space()][not(ancestor::script | ancestor::style | ancestor::noscript)])"
)


def anchors_of(document: Document) -> list[str]:
    return document.tree.xpath("//@id | //a/@name")  # type: ignore[return-value]


def is_built_by_scripts(document: Document) -> bool:
    """Whether a page has scripts but no text or link, so that its anchors exist only in a browser."""
    if document.tree.select_one("a[href]") is not None:
        return False
    return document.tree.select_one("script[src]") is not None and not document.tree.xpath(_SHOWS_TEXT)


def asks_for_password(document: Document) -> bool:
    return document.tree.select_one("input[type=password i]") is not None


def anchor_named_by(fragment: str) -> str | None:
    """The anchor that a fragment asks for, or None if it has another purpose."""
    anchor = fragment.partition(":~:")[0]  # The rest is text for the browser to highlight.
    return None if _NO_ANCHOR.match(anchor) else anchor


def has_anchor(url: str, anchors: Container[str], anchor: str) -> bool:
    """Whether a visitor who opens `url` at `anchor` is taken to a place on the page."""
    decoded = unquote(anchor)
    # GitHub, GitLab and Gitea put a prefix before the anchors of a README, and a script scrolls to them.
    spellings = (anchor, decoded, f"user-content-{decoded}", f"user-content-{decoded.lower()}")
    if any(spelling in anchors for spelling in spellings):
        return True
    if urls.host_of(url) == "github.com" and (anchor == "readme" or anchor.endswith("-ov-file")):
        return True  # These choose a tab on a repository's first page.
    return bool(_CODE_HOST_PATH.search(urls.path_of(url)) and _CODE_HOST_FRAGMENT.fullmatch(anchor))
