"""A PDF's text as sections."""

from __future__ import annotations

import importlib.util
import threading

from ..._core.errors import FetchError
from .section import Section

# PDFium keeps its state in the process, and two threads must never be inside it at once.
_PDFIUM = threading.Lock()


def can_read_pdfs() -> bool:
    """Whether the pdf extra is installed."""
    return importlib.util.find_spec("pypdfium2") is not None


def pdf_sections(body: bytes) -> list[Section]:
    """The text of each page, with the anchor at which a PDF viewer opens that page."""
    import pypdfium2

    with _PDFIUM:
        try:
            document = pypdfium2.PdfDocument(body)
            try:
                texts = [page.get_textpage().get_text_bounded() for page in document]
            finally:
                document.close()
        except pypdfium2.PdfiumError as error:
            raise FetchError("decode", f"The PDF is damaged or encrypted: {error}") from None
    return [
        Section(0, "", f"page={number}", "\n".join(text.strip().splitlines()))
        for number, text in enumerate(texts, 1)
        if text.strip()
    ]
