"""Sitemaps, recognised by their content: XML, an index, a feed, plain text, or any of them gzipped."""

from __future__ import annotations

import io
import logging
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._core import urls
from ..._core.compression import decoded
from ..._core.errors import FetchError
from ..decoding import decode_text
from ..document import Document
from ..links import is_media

MAX_BYTES = 50 * 2**20
MAX_URLS = 50_000
MAX_LEVELS = 5
_GZIP = b"\x1f\x8b"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# The elements that date an entry, in order of preference: of a sitemap, of Atom, and of RSS.
_DATES = ("lastmod", "updated", "published", "pubdate", "date")

log = logging.getLogger("trawl")


class Sitemap(NamedTuple):
    """The absolute URLs that a sitemap lists, each once and in order.

    `lastmod` has the date, as it was written, of each page or sitemap that has one.
    """

    pages: list[str]
    sitemaps: list[str]
    lastmod: dict[str, str]


class _Entry(NamedTuple):
    """One entry of a sitemap. `href` is as it was written, and is relative to `base`."""

    href: str
    base: str
    is_sitemap: bool = False
    lastmod: str = ""


def read_sitemap(url: str, body: bytes, *, asked: str | None = None, level: int = 0) -> Sitemap:
    """What a sitemap lists. For a robots.txt, those are the sitemaps that it names.

    `asked` is its URL before any redirect, and `level` counts the indexes and robots.txt above it.
    """
    entries = _entries(decode_text(None, _unpacked(body))[1].strip(), url, asked or url)
    if len(entries) > MAX_URLS:
        raise FetchError("too_large", f"The sitemap lists more than the protocol's {MAX_URLS:,} URLs.")
    pages: dict[str, None] = {}
    sitemaps: dict[str, None] = {}
    lastmod: dict[str, str] = {}
    for entry in entries:
        if entry.href and (found := urls.resolve(entry.href, entry.base)):
            (sitemaps if entry.is_sitemap else pages)[found := urls.bare(found)] = None
            if entry.lastmod:
                lastmod.setdefault(found, entry.lastmod)
    if sitemaps and level + 1 >= MAX_LEVELS:
        raise FetchError("too_large", f"The sitemaps are nested more than {MAX_LEVELS} deep.")
    if not pages and not sitemaps:
        if entries:
            raise FetchError("decode", "The sitemap has entries, but none of them holds an http(s) URL.")
        # A site may well have nothing to list, so this is no failure.
        log.warning("The sitemap %s lists no URL.", urls.shown(url))
    return Sitemap(list(pages), list(sitemaps), lastmod)


def _entries(text: str, url: str, asked: str) -> list[_Entry]:
    if urls.path_of(asked) == "/robots.txt":
        from protego import Protego

        named = list(Protego.parse(text).sitemaps) or [urls.origin_of(asked) + "/sitemap.xml"]
        return [_Entry(href, url, is_sitemap=True) for href in named]
    if text.startswith("<"):
        return list(_xml_entries(text, url))
    if urls.path_of(asked).endswith("/llms.txt"):
        page = Document(url, "text/markdown; charset=utf-8", text.encode())
        return [_Entry(link, url) for link in page.resolve_all(page.hrefs()) if not is_media(link)]
    lines = [line for line in map(str.strip, io.StringIO(text, None)) if urls.resolve(line)]
    if not lines:
        raise FetchError("decode", "This is not a sitemap: it is neither XML nor a list of URLs.")
    return [_Entry(line, url) for line in lines]


def _unpacked(body: bytes) -> bytes:
    too_large = FetchError("too_large", "The sitemap is larger than the protocol's 50 MiB.")
    if body.startswith(_GZIP):
        try:
            body = b"".join(decoded(body, ["gzip"], MAX_BYTES))
        except FetchError as error:
            if error.cause == "too_large":
                raise too_large from None
            raise FetchError("decode", f"The gzipped sitemap is damaged. {error}") from None
    if len(body) > MAX_BYTES:
        raise too_large
    return body


def _xml_entries(text: str, url: str) -> Iterator[_Entry]:
    from ..lxml_trees import xml_tree

    root = xml_tree(text, url)
    name = _name(root)
    if name not in ("urlset", "sitemapindex", "rss", "rdf", "feed"):
        raise FetchError("decode", f"This is not a sitemap: its root element is <{name}>.")
    # The parser mends what it can, so it would take the first part of a sitemap for the whole.
    if not re.search(rf"</(?:\w+:)?{name}\s*>|<(?:\w+:)?{name}(?:\s[^<>]*)?/>", text, re.I):
        raise FetchError("decode", f"The sitemap is cut short: its <{name}> is never closed.")
    entry_names = {"feed": ("entry",), "rss": ("item",), "rdf": ("item",)}.get(name, ("url", "sitemap"))
    for element in _outermost(root, entry_names):
        children = {_name(child): child for child in reversed(element)}
        lastmod = next((_text(children[each]) for each in _DATES if each in children), "")
        if name == "feed":
            for link in element:
                if _name(link) == "link" and link.get("rel", "alternate") == "alternate":
                    yield _Entry(link.get("href", "").strip(), _base(link, url), False, lastmod)
        elif name in ("rss", "rdf"):
            links = [_text(child) for child in element if _name(child) in ("link", "guid")]
            written = _text(children["link"]) if "link" in children else ""
            yield _Entry(written or next(filter(urls.resolve, links), ""), url, False, lastmod)
        else:
            # Some generators write the URL straight into the entry, without a loc.
            href = _text(children["loc"]) if "loc" in children else urls.resolve(_text(element)) or ""
            yield _Entry(href, url, name == "sitemapindex" or _name(element) == "sitemap", lastmod)


def _outermost(root: Any, names: tuple[str, ...]) -> Iterator[Any]:
    """The elements with these names, however they are wrapped, in the order of the document."""
    stack = [root]
    while stack:
        if _name(element := stack.pop()) in names:
            yield element
        else:
            stack += reversed(element)


def _name(element: Any) -> str:
    """An element's name without its namespace or prefix. A comment's is empty."""
    tag = element.tag
    return tag.rpartition("}")[2].rpartition(":")[2].lower() if isinstance(tag, str) else ""


def _text(element: Any) -> str:
    """An element's own text, on all sides of any comments or other children."""
    return "".join([element.text or "", *(child.tail or "" for child in element)]).strip()


def _base(element: Any, url: str) -> str:
    for each in reversed([element, *element.iterancestors()]):
        if written := each.get(_XML_BASE):
            url = urls.resolve(written, url) or url
    return url
