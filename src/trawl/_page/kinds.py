"""What kind of document a response is, by its Content-Type or, failing that, its name and first bytes."""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

from .._core import urls

Kind: TypeAlias = Literal["html", "markdown", "text", "json", "pdf", "other"]

# Reading one of these takes long, so it is done in a thread.
BINARY_KINDS: frozenset[Kind] = frozenset({"pdf"})

XHTML = "application/xhtml+xml"
_BY_TYPE: dict[str, Kind] = {
    "text/html": "html",
    XHTML: "html",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
    "application/json": "json",
    "text/json": "json",
    "application/pdf": "pdf",
}
_BY_EXTENSION: dict[str, Kind] = {
    "md": "markdown",
    "markdown": "markdown",
    "mdx": "markdown",
    "txt": "text",
    "rst": "text",
    "json": "json",
    "pdf": "pdf",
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
    if kind := _BY_TYPE.get(media):
        return kind
    if media.endswith("+json"):
        return "json"
    named = _BY_EXTENSION.get(urls.extension_of(url))
    if media in _UNKNOWN:
        if body is None or _LOOKS_LIKE_HTML.match(body, 0, _SNIFFED):
            return "html"
        if body.startswith(b"%PDF-"):
            return "pdf"
        return named or ("other" if is_binary(body) else "text")
    if media == "text/plain":
        return "markdown" if named == "markdown" else "text"
    if media == "application/octet-stream":
        return named or "other"
    return "text" if media.startswith("text/") and not is_xml(media) else "other"
