"""What kind of document a response is, by its Content-Type or, failing that, its name and first bytes."""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

from . import urls

Kind: TypeAlias = Literal["html", "markdown", "text", "json", "pdf", "other"]

_BY_TYPE: dict[str, Kind] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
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
_UNKNOWN = frozenset({"", "unknown/unknown", "application/unknown", "*/*"})
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!--|(?:!doctype html|html|head|script|iframe|h1|div|font"
    rb"|table|a|style|title|b|body|br|p|meta)[\s>])",
    re.IGNORECASE,
)


def media_type(content_type: str | None) -> str:
    """The type without parameters. Of repeated fields a browser takes the last."""
    essence = (content_type or "").partition(";")[0].rpartition(",")[2].strip().lower()
    return essence if "/" in essence else ""


def is_xml(media: str) -> bool:
    return media != "application/xhtml+xml" and media.endswith(("/xml", "+xml"))


def kind_of(media: str, url: str, body: bytes | None) -> Kind:
    """With `body=None`, a response that only its bytes could tell apart counts as HTML."""
    if kind := _BY_TYPE.get(media):
        return kind
    if media.endswith("+json"):
        return "json"
    named = _BY_EXTENSION.get(urls.extension_of(url))
    if media in _UNKNOWN:
        if body is None or _LOOKS_LIKE_HTML.match(body, 0, 1445):
            return "html"
        if body.startswith(b"%PDF-"):
            return "pdf"
        return named or ("other" if b"\0" in body[:1445] else "text")
    if media == "text/plain":
        return "markdown" if named == "markdown" else "text"
    if media == "application/octet-stream":
        return named or "other"
    return "text" if media.startswith("text/") and not is_xml(media) else "other"
