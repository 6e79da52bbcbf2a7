"""Knows a PDF, an Office file or an EPUB by its bytes. Nothing is unpacked, so any body is safe to ask."""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

DocumentKind: TypeAlias = Literal["pdf", "office", "epub"]

ZIP = b"PK\x03\x04"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

_PDF_MARGIN = 1024  # PDF readers look this far into a file for its header.
_PDF_AT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-\d\.\d[ \t]*[\r\n%]")
_PDF_HEADER = re.compile(rb"%PDF-\d")

# OpenDocument and EPUB begin with a file that holds their media type, uncompressed.
_DECLARED_TYPE = re.compile(
    rb"mimetype.{0,64}?application/(?:(epub\+zip)|vnd\.oasis\.opendocument\.(?:text|spreadsheet|presentation))",
    re.S,
)
_FIRST_NAME = 30  # the offset of the first file's name in a ZIP archive
_DIRECTORY_ENTRY = rb"PK\x01\x02.{42}"
_OFFICE_PART = re.compile(_DIRECTORY_ENTRY + rb"(?:word/document|xl/workbook\.|ppt/presentation\.)", re.S)
_EPUB_PART = re.compile(_DIRECTORY_ENTRY + rb"META-INF/container\.xml", re.S)
_OPEN_DOCUMENT_PART = re.compile(_DIRECTORY_ENTRY + rb"META-INF/manifest\.xml", re.S)
_DIRECTORY_END = b"PK\x05\x06"
_ZIP64_RECORDS = 76  # bytes that may lie between the directory and its end

# Installers and e-mails are compound files too. A document with a password is one, whatever its format.
_OFFICE_STREAMS = tuple(
    f"{name}\0".encode("utf-16-le")
    for name in ("WordDocument", "Workbook", "Book", "PowerPoint Document", "EncryptedPackage")
)


def signed_kind(body: bytes) -> DocumentKind | None:
    """The kind of document that these bytes are, if they are one."""
    if body.startswith(ZIP):
        return _kind_of_archive(body)
    if body.startswith(COMPOUND_FILE):
        return "office" if any(name in body for name in _OFFICE_STREAMS) else None
    if body.startswith(b"{\\rtf1"):
        return "office"
    return "pdf" if _is_pdf(body) else None


def _is_pdf(body: bytes) -> bool:
    if _PDF_AT_START.match(body):
        return True
    # A script may print a warning before the file. A page that only quotes a header does not end as a PDF.
    has_header = _PDF_HEADER.search(body, 0, _PDF_MARGIN) is not None
    return has_header and body[-_PDF_MARGIN:].rstrip(b"\0\t\n\r ").endswith(b"%%EOF")


def _kind_of_archive(body: bytes) -> DocumentKind | None:
    if declared := _DECLARED_TYPE.match(body, _FIRST_NAME):
        return "epub" if declared[1] else "office"
    directory = _directory(body)
    if _EPUB_PART.search(directory):
        return "epub"
    return "office" if _OFFICE_PART.search(directory) or _OPEN_DOCUMENT_PART.search(directory) else None


def _directory(archive: bytes) -> bytes:
    """The list of a ZIP archive's own files. An archive inside it has a list of its own, further up."""
    end = archive.rfind(_DIRECTORY_END)
    if end < 0:
        return b""
    size = int.from_bytes(archive[end + 12 : end + 16], "little")
    return archive[max(0, end - size - _ZIP64_RECORDS) : end]
