"""The converter to Markdown for each kind of document.

A new kind of document gets a name in `_page/kinds.py`, and a row in `CONVERTERS`. The architecture page
has the other steps.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..._core import urls
from ..._core.errors import FetchError
from ..document import Document
from ..kinds import Kind
from .controls import without_controls
from .harmless import harmless
from .section import Section, joined
from .written import plain_sections, printable, written_sections

log = logging.getLogger("trawl")


class Wanted(NamedTuple):
    """The arguments of `Response.markdown`. Only HTML has a use for the selectors."""

    css: str | None
    exclude: str | None
    links: bool


def _html(document: Document, wanted: Wanted) -> list[Section]:
    # Importing the converter and its model would slow the start of crawls that need no text.
    from .markdown.html import sections

    return sections(document.fresh(), wanted.css, exclude=wanted.exclude, links=wanted.links)


def _markdown(document: Document, wanted: Wanted) -> list[Section]:
    return written_sections(document.text)


def _text(document: Document, wanted: Wanted) -> list[Section]:
    return plain_sections(document.text)


def _binary(document: Document, wanted: Wanted) -> list[Section]:
    # The converter's own process imports this module too, and would start later if that brought in trio.
    from .documents.process import convert

    return convert(document, links=wanted.links)


CONVERTERS: Mapping[Kind, Callable[[Document, Wanted], list[Section]]] = {
    "html": _html,
    "markdown": _markdown,
    "text": _text,
    "pdf": _binary,
    "office": _binary,
    "epub": _binary,
}


def page_sections(
    document: Document, css: str | None = None, *, exclude: str | None = None, links: bool = True
) -> list[Section]:
    """The main content, or what `css` matches. A kind that has no converter has no sections.

    A document that cannot be read raises `FetchError`.
    """
    if document.kind not in CONVERTERS:
        return []
    return list(map(printable, CONVERTERS[document.kind](document, Wanted(css, exclude, links))))


def page_markdown(document: Document, css: str | None, *, exclude: str | None, links: bool) -> str:
    """What `Response.markdown` gives. A document that is text already keeps its own layout."""
    if document.kind == "markdown":
        return harmless(document.text)
    if document.kind in ("text", "json"):
        return without_controls(document.text)
    try:
        return joined(page_sections(document, css, exclude=exclude, links=links))
    except FetchError as error:
        if error._transient:
            raise  # The fault may be the machine's, and empty text would replace last night's.
        log.warning("%s gives no text. %s", urls.shown(document.url), error)
        return ""
