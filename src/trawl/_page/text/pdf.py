"""A PDF's text as sections: paragraphs by the places of lines, and headings by the size of their type."""

from __future__ import annotations

import importlib.util
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from ..._core.errors import FetchError
from .section import LONGEST_HEADING, Section

# PDFium keeps its state in the process, and two threads must never be inside it at once.
_PDFIUM = threading.Lock()
_HEADING_SIZE = 1.15  # times the size of the body text
_SHORTEST_FULL_LINE = 35  # characters
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
# PDFium marks a hyphen at the end of a line with one of these, and joins the two lines.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\xad\ufffe\uffff]")
_BULLET = re.compile(r"[•◦▪‣●\uf0b7]\s*|[-*] +")
_MARKUP = re.compile(r"[\\`*\[\]<]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#>+=|~-]", re.M)


class _Line(NamedTuple):
    """One line of a page, with the size of its type and the height of its baseline, in points."""

    text: str
    size: float
    height: float


def can_read_pdfs() -> bool:
    """Whether the pdf extra is installed."""
    return importlib.util.find_spec("pypdfium2") is not None


def pdf_sections(body: bytes) -> list[Section]:
    """A section starts at each page and each heading. Its anchor opens its page in a PDF viewer."""
    pages = _read(body)
    sizes: Counter[float] = Counter()
    for line in (line for lines in pages for line in lines):
        sizes[line.size] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0.0)
    larger = sorted((size for size in sizes if size > _HEADING_SIZE * body_size), reverse=True)
    levels = {size: min(level, 6) for level, size in enumerate(larger, 1)}
    found: list[tuple[int, str, int, list[str]]] = []
    level, heading = 0, ""
    for number, lines in enumerate(pages, 1):
        # The page goes on under the last heading of the page before.
        found.append((level, heading, number, []))
        for size, text in _paragraphs(lines):
            if size in levels and 1 < len(text) <= LONGEST_HEADING:
                level, heading = levels[size], text.replace("\n", " ")
                found.append((level, heading, number, [f"{'#' * level} {_escaped(heading)}"]))
            elif bullet := _BULLET.match(text):
                found[-1][3].append(f"- {_escaped(text[bullet.end() :])}")
            else:
                found[-1][3].append(_escaped(text))
    return [
        Section(level, heading, f"page={number}", "\n\n".join(paragraphs))
        for level, heading, number, paragraphs in found
        if paragraphs
    ]


def _read(body: bytes) -> list[list[_Line]]:
    import pypdfium2

    pages = []
    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(body)) as document:
                for number in range(len(document)):
                    with closing(document[number]) as page, closing(page.get_textpage()) as text:
                        pages.append(list(_lines(text)))
        except pypdfium2.PdfiumError as error:
            raise FetchError("decode", f"The PDF is damaged or encrypted. {error}") from None
    return pages


def _lines(page: Any) -> Iterator[_Line]:
    from ctypes import c_double

    from pypdfium2 import raw

    # PDFium counts characters as UTF-16 does, so the text is read in those units to keep the positions.
    units = (raw.FPDFText_GetUnicode(page.raw, at) for at in range(page.count_chars()))
    characters = "".join(chr(unit) if unit <= 0x10FFFF else "\ufffd" for unit in units)
    matrix, across, height = raw.FS_MATRIX(), c_double(), c_double()
    for line in _LINE.finditer(characters):
        sizes = []
        for at in (line.end() - 1, line.start()):
            raw.FPDFText_GetMatrix(page.raw, at, matrix)
            sizes.append(abs(raw.FPDFText_GetFontSize(page.raw, at) * complex(matrix.c, matrix.d)))
        whole = line[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if text := " ".join(_NOT_TEXT.sub("", whole).split()):
            raw.FPDFText_GetCharOrigin(page.raw, line.start(), across, height)
            yield _Line(text, round(min(sizes), 1), height.value)


def _paragraphs(lines: list[_Line]) -> Iterator[tuple[float, str]]:
    """The size and the text of each run of lines that are set alike and close together."""
    runs: list[list[_Line]] = []
    for before, line in zip([None, *lines], lines, strict=False):
        is_close = before is not None and -line.size < before.height - line.height < 1.7 * line.size
        if not is_close or line.size != runs[-1][-1].size or _BULLET.match(line.text):
            runs.append([])
        runs[-1].append(line)
    for run in runs:
        full = max(_SHORTEST_FULL_LINE, 0.7 * max(len(line.text) for line in run))
        yield run[0].size, "".join(_with_ending(line.text, full) for line in run[:-1]) + run[-1].text


def _with_ending(line: str, full: float) -> str:
    """A full line runs on into the next. A short one was ended on purpose, as in code or a table."""
    if line.endswith("\N{HYPHEN}"):
        return line[:-1]
    return line + (" " if len(line) >= full else "\n")


def _escaped(text: str) -> str:
    """Text that a Markdown reader takes as text, whatever markup it looks like."""
    return _MARKUP.sub(r"\\\g<0>", text)
