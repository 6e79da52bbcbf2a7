"""A PDF's pages as HTML.

liteparse finds each page's blocks: its headings, paragraphs, lists, code and tables. The other files here
take out the running lines, and mend the blocks that it often gets wrong.
"""

from __future__ import annotations

from collections.abc import Iterator

from liteparse.parser import LiteParse
from liteparse.types import ParsedPage, ParseError

from .. import problems
from .headings import mend_headings
from .lines import body_size
from .paragraphs import reset_false_tables, split_last_items
from .running import remove_running_lines
from .writing import page_html, unmark

_ALL_PAGES = 2**31 - 1  # Unless it is told otherwise, liteparse stops silently after 1,000 pages.


def pdf_pages(body: bytes) -> Iterator[tuple[int, str]]:
    """Each page's number and its HTML."""
    pages = _parse(body)
    size = body_size(pages)
    for page in pages:
        unmark(page)
        reset_false_tables(page)
        split_last_items(page)
    remove_running_lines(pages, size)
    mend_headings(pages, size)
    return ((page.page_num, page_html(page)) for page in pages)


def _parse(body: bytes) -> list[ParsedPage]:
    # liteparse hands whatever it does not take for a PDF to LibreOffice or ImageMagick, if they are there.
    # So the file must begin as a PDF, and must not have the word that marks it as Illustrator's.
    start = body.find(b"%PDF-")
    if start < 0:
        raise problems.unreadable(problems.DAMAGED)
    body = body[start:].replace(b"AIPrivateData", b"AIPrivatedata")
    parser = LiteParse(
        ocr_enabled=False,  # Only its OCR uses the network, to download a model.
        max_pages=_ALL_PAGES,
        extract_blocks=True,
        extract_text_metadata=True,  # for the size of the type
        extract_links=False,
        image_mode="off",
        keep_headers_footers=True,
        quiet=True,
    )
    try:
        return parser.parse(body).pages
    except ParseError as error:
        is_encrypted = "password" in str(error) or "security" in str(error)
        raise problems.unreadable(problems.ENCRYPTED if is_encrypted else problems.DAMAGED) from None
