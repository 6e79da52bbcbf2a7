"""What kind of document a response is, by its signature, its Content-Type, its name or its first bytes."""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

from .._core import urls
from .signatures import COMPOUND_FILE, ZIP, signed_kind

Kind: TypeAlias = Literal["html", "markdown", "text", "json", "pdf", "office", "epub", "other"]

# Each of these is converted in a process of its own.
BINARY_KINDS: frozenset[Kind] = frozenset({"pdf", "office", "epub"})

XHTML = "application/xhtml+xml"
_BY_TYPE: dict[str, Kind] = {
    "text/html": "html",
    XHTML: "html",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
    "application/json": "json",
    "text/json": "json",
    "application/pdf": "pdf",
    "application/x-pdf": "pdf",
    "application/epub+zip": "epub",
}
_OFFICE_TYPES = (
    "application/msword",
    "application/rtf",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.ms-word",
    "application/vnd.oasis.opendocument.presentation",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/vnd.oasis.opendocument.text",
    "application/vnd.openxmlformats-officedocument.",
)
_OFFICE_EXTENSIONS = "doc docm docx dotx odp ods odt pps ppsx ppt pptm pptx rtf xls xlsb xlsm xlsx"
_BY_EXTENSION: dict[str, Kind] = {
    "md": "markdown",
    "markdown": "markdown",
    "mdx": "markdown",
    "txt": "text",
    "rst": "text",
    "json": "json",
    "pdf": "pdf",
    "epub": "epub",
    **dict.fromkeys(_OFFICE_EXTENSIONS.split(), "office"),
}
_UNKNOWN = frozenset({"", "unknown/unknown", "application/unknown"})
_SNIFFED = 1445  # bytes, as in the MIME Sniffing standard
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!--|(?:!doctype html|html|head|script|iframe|h1|div|font"
    rb"|table|a|style|title|b|body|br|p|meta)[\s>])",
    re.IGNORECASE,
)


def media_type(content_type: str | None) -> str:
    """The type without parameters. Of repeated fields a browser takes the last."""
    written = content_type or ""
    for field in reversed(_QUOTED.sub("", written).split(",")) if "," in written else (written,):
        essence = field.partition(";")[0].strip().lower()
        if "/" in essence and essence != "*/*":
            return essence
    return ""


def is_binary(body: bytes) -> bool:
    return b"\0" in body[:_SNIFFED]


def is_xml(media: str) -> bool:
    return media != XHTML and media.endswith(("/xml", "+xml"))


def kind_of(media: str, url: str, body: bytes | None) -> Kind:
    """With `body=None`, a response that only its bytes could tell apart counts as HTML."""
    if body is not None:
        if signed := signed_kind(body):
            return signed
        if body.startswith((ZIP, COMPOUND_FILE)):
            # It is some other archive, or a document that was cut short. It is never text.
            return promised_document(media, url) or "other"
    if kind := _BY_TYPE.get(media):
        return kind
    if media.startswith(_OFFICE_TYPES):
        return _kind_under_office_type(url, body)
    if media.endswith("+json"):
        return "json"
    named = _BY_EXTENSION.get(urls.extension_of(url))
    if media in _UNKNOWN:
        if body is None or _LOOKS_LIKE_HTML.match(body, 0, _SNIFFED):
            return "html"
        return named or ("other" if is_binary(body) else "text")
    if media == "text/plain":
        return "markdown" if named == "markdown" else "text"
    if media == "application/octet-stream":
        return named or "other"
    return "text" if media.startswith("text/") and not is_xml(media) else "other"


def promised_document(media: str, url: str) -> Kind | None:
    """The binary kind that a media type or a URL's ending names, if one does."""
    if media.startswith(_OFFICE_TYPES):
        return "office"
    named = (_BY_TYPE.get(media), _BY_EXTENSION.get(urls.extension_of(url)))
    return next((kind for kind in named if kind in BINARY_KINDS), None)


def _kind_under_office_type(url: str, body: bytes | None) -> Kind:
    """Sites give Office's types to CSV files and to HTML too, so that Excel or Word opens them."""
    if urls.extension_of(url) == "csv":
        return "text"
    if body is not None and _LOOKS_LIKE_HTML.match(body, 0, _SNIFFED):
        return "html"
    return "office"
