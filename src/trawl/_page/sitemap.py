"""Sitemaps, recognised by their content: XML, an index, a feed, plain text, or any of them gzipped."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from .._core import urls
from .._core.errors import FetchError

MAX_BYTES = 50 * 2**20
MAX_URLS = 50_000
MAX_LEVELS = 5


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]


def read_sitemap(url: str, body: bytes, *, asked: str | None = None, level: int = 0) -> Sitemap:
    """What a sitemap lists. For a robots.txt, those are the sitemaps that it names.

    `asked` is its URL before any redirect, and `level` counts the indexes and robots.txt above it.
    """
    text = html_to_unicode(None, _unpacked(body))[1].strip()
    pages: list[str] = []
    sitemaps: list[str] = []
    if urls.path_of(asked := asked or url) == "/robots.txt":
        from protego import Protego

        sitemaps = list(Protego.parse(text).sitemaps) or [urls.origin_of(asked) + "/sitemap.xml"]
    elif text.startswith("<"):
        pages, sitemaps = _from_xml(text, url)
    else:
        pages = [line for line in map(str.strip, io.StringIO(text, None)) if urls.resolve(line)]
        if not pages:
            raise FetchError("decode", "This is not a sitemap: it is neither XML nor a list of URLs.")
    if len(pages) + len(sitemaps) > MAX_URLS:
        raise FetchError("too_large", f"The sitemap lists more than the protocol's {MAX_URLS:,} URLs.")
    if sitemaps and level + 1 >= MAX_LEVELS:
        raise FetchError("too_large", f"The sitemaps are nested more than {MAX_LEVELS} deep.")
    return Sitemap(_absolute(pages, url), _absolute(sitemaps, url))


def _absolute(written: list[str], base: str) -> list[str]:
    found = (urls.resolve(each, base) for each in written if each.strip())
    return list(dict.fromkeys(urls.bare(url) for url in found if url))


def _unpacked(body: bytes) -> bytes:
    if body.startswith(b"\x1f\x8b"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise FetchError("decode", f"The gzipped sitemap is damaged: {error}.") from None
    if len(body) > MAX_BYTES:
        raise FetchError("too_large", "The sitemap is larger than the protocol's 50 MiB.")
    return body


def _from_xml(text: str, url: str) -> tuple[list[str], list[str]]:
    from .trees import xml_tree

    root = xml_tree(text, url)
    name = str(root.tag).rpartition("}")[2].rpartition(":")[2].lower()
    if name not in ("urlset", "sitemapindex", "rss", "rdf", "feed"):
        raise FetchError("decode", f"This is not a sitemap: its root element is <{name}>.")
    # The parser mends what it can, so it would take the first part of a sitemap for the whole.
    if not re.search(rf"</(?:\w+:)?{name}\s*>|<(?:\w+:)?{name}(?:\s[^<>]*)?/>", text, re.I):
        raise FetchError("decode", f"The sitemap is cut short: its <{name}> is never closed.")

    def texts(path: str) -> list[str]:
        return [element.text or "" for element in root.iterfind(path)]

    if name == "urlset":
        return texts("{*}url/{*}loc"), []
    if name == "sitemapindex":
        return [], texts("{*}sitemap/{*}loc")
    if name == "feed":
        links = root.iterfind("{*}entry/{*}link")
        return [link.get("href", "") for link in links if link.get("rel", "alternate") == "alternate"], []
    return texts(".//{*}item/{*}link"), []
