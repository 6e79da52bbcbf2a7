"""Finding the files that an archived page needs in order to be shown."""

from __future__ import annotations

import re

from .._core import urls
from .._handler.builder import PageBuilder
from .._page.kinds import media_type
from .._page.response import Response
from .references import Reference, page_references, style_sheet_references

ASSET = "asset"  # the callback's name
_KINDS = ("stylesheet", "script", "image", "font", "manifest", "preload")
_MAX_LEVELS = 10  # of style sheets or modules that import one another
# A module's import of a file. Any other name, such as "react", is no URL.
_IMPORT = re.compile(
    r"""\b(?:from\s*|import\s*\(?\s*)(["'])(\.{0,2}/[^"'\s]{1,500}?\.m?js(?:\?[^"'\s]{0,200})?)\1"""
)


def follow_assets(response: Response, page: PageBuilder) -> None:
    """Queue what a page, a style sheet or a module loads. It may be on any host."""
    level = response.meta.get("level", 0) if page.callback == ASSET else 0
    if level < _MAX_LEVELS:
        found = dict.fromkeys(map(urls.bare, _loaded_by(response, is_page=page.callback != ASSET)))
        found.pop(page.request.url, None)
        page.follow(list(found), same_depth=True, callback=ASSET, meta={"level": level + 1})


def _loaded_by(response: Response, *, is_page: bool) -> list[str]:
    media, extension = media_type(response.headers.get("content-type")), urls.extension_of(response.url)
    if response._kind == "html":
        # An asset that turns out to be HTML is an error page, and a browser loads nothing for it.
        return _needed(page_references(response._document)) + _lazy_images(response) if is_page else []
    if media == "text/css" or extension == "css":
        return _needed(style_sheet_references(response))
    if not is_page and (media.endswith("javascript") or extension in ("js", "mjs")):
        imported = (urls.resolve(found[2], response.url) for found in _IMPORT.finditer(response.text))
        return list(filter(None, imported))
    return []


def _needed(references: list[Reference]) -> list[str]:
    return [each.url for each in references if each.needed and each.kind in _KINDS]


def _lazy_images(response: Response) -> list[str]:
    document = response._document
    sources = (image.attr("data-src") for image in document.tree.select("img[data-src]"))
    return list(filter(None, map(document.resolve, filter(None, sources))))
