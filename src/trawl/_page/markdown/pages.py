"""Chooses the conversion for each kind of page."""

from __future__ import annotations

from typing import Protocol

from ..._core.errors import FetchError
from ..document import Document
from ..kinds import Kind
from .pdf import can_read_pdfs, pdf_sections
from .section import Section, joined
from .written import plain_sections, written_sections


class Readable(Protocol):
    """What converting a page needs from a `Response`."""

    url: str
    body: bytes

    @property
    def text(self) -> str: ...

    @property
    def _kind(self) -> Kind: ...

    def _parse(self) -> Document: ...


def page_sections(
    page: Readable, css: str | None = None, *, exclude: str | None = None, links: bool = True
) -> list[Section]:
    """The page's main content, or what `css` matches. The selectors apply to HTML only.

    A page that is not HTML, Markdown, text or a PDF has no sections, and neither has a PDF
    without the pdf extra. A PDF that cannot be read raises `FetchError`.
    """
    match page._kind:
        case "html":
            # Importing the converter and its model would slow the start of crawls that need no text.
            from .html import sections

            return sections(page._parse(), css, exclude=exclude, links=links)
        case "markdown":
            return written_sections(page.text)
        case "text":
            return plain_sections(page.text)
        case "pdf" if can_read_pdfs():
            return pdf_sections(page.body)
    return []


def page_markdown(page: Readable, css: str | None, *, exclude: str | None, links: bool) -> str:
    """What `Response.markdown` gives. A page that is text already is given as it is."""
    if page._kind in ("markdown", "text", "json"):
        return page.text
    try:
        return joined(page_sections(page, css, exclude=exclude, links=links))
    except FetchError:
        return ""
