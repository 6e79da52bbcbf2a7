"""Giving the pages that have the same main content only once.

Each page claims a digest of its content when it is committed, and the first claim wins. A page that names
another as its canonical waits until the crawl closes, and is then given only if no page has claimed its
content. So a canonical link decides which copy is given, but never drops content.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._core import urls
from .._core.records.counts import Count
from .._core.serialise import Record, dumps
from .._handler.builder import PageBuilder
from .._page.text import joined
from .._store.commits import history_record
from .._store.reader import CrawlReader
from .history import PageHistory, sections_of
from .products import Products
from .summary import DUPLICATE, tally
from .text import is_blank

_HELD = "held"
# The same relative link leads elsewhere from each copy of a page, so only an image's file name counts.
_TARGET = re.compile(r"(!?)(\[[^\[\]]*+\])\(([^\s)]*+)\)|\]\([^\s)]*+\)")
_HOME_PATH = re.compile(r"/(?:(?:index|default|home)(?:\.\w+)?/?)?", re.I)


def content_key(history: PageHistory) -> str | None:
    """A digest of the main content. An HTML page without text has none, since scripts may fill it."""
    sections = sections_of(history)
    if history["kind"] == "html" and is_blank(sections):
        return None
    if not sections:
        return history["digest"]
    text = _TARGET.sub(_without_target, joined(sections))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _without_target(link: re.Match[str]) -> str:
    return (link[2] or "]") + (link[3].rpartition("/")[2] if link[1] else "")


def other_canonical(history: PageHistory) -> str | None:
    """The page's canonical URL, unless that is the page itself or is not to be believed."""
    if not (canonical := history.get("metadata", {}).get("canonical")):
        return None
    canonical, url = urls.bare(canonical), urls.bare(history["url"])
    # Some templates name the home page on every page, and a whole site must not wait for the crawl to close.
    names_home = urls.target_of(canonical) == "/" and not _HOME_PATH.fullmatch(urls.path_of(url))
    return None if names_home or urls.key_of(canonical) == urls.key_of(url) else canonical


def claim(page: PageBuilder, key: str, old: PageHistory | None, given: Products, withdrawn: Products) -> None:
    """Keep what is added to `page` from here on only if it is the first page with the content `key`."""
    history, names_other = given.history, other_canonical(given.history) is not None
    was_duplicate = old is not None and not old["reported"]
    # A copy that lost in the last crawl also waits, so that the content does not move from URL to URL.
    waits = names_other or was_duplicate
    held = {
        "key": key,
        "page": page.request.target or page.request.key,
        "rank": [names_other, old is None or was_duplicate, len(history["url"]), history["url"]],
        "given": _stored(given) if waits else None,
        "withdrawn": _stored(withdrawn),
    }
    body = given.records[0].blob if waits and given.page is not None else None
    if names_other:
        page.counts.add(Count.WAITING_ITEMS)
    page.claim(key, Record(_HELD, dumps(held), body), waits=waits)


def _stored(products: Products) -> list[Any]:
    return [products.change, [record[:2] for record in products.records], dumps(products.history)]


def held_records(reader: CrawlReader) -> Iterator[Sequence[Record]]:
    """For each page that was held back, the records that give it or that withdraw it as a duplicate."""
    best: dict[str, list[Any]] = {}
    for record in reader.records(_HELD, blobs=False):
        held = json.loads(record.text)
        if held["given"] is not None and not reader.is_claimed(key := held["key"]):
            best[key] = min(best.get(key, held["rank"]), held["rank"])
    for record in reader.records(_HELD):
        held = json.loads(record.text)
        if is_given := best.get(held["key"]) == held["rank"]:
            del best[held["key"]]
        change, stored, history = held["given" if is_given else "withdrawn"]
        records = [Record(*each) for each in stored]
        if is_given and record.blob is not None:
            records[0] = records[0]._replace(blob=record.blob)
        counted = [*([change] if change else []), *([] if is_given else [DUPLICATE])]
        yield [*records, history_record(held["page"], history), *map(tally, counted)]
