"""What a site crawl makes of a page: its item, its Markdown file and its chunks."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.serialise import REMOVED, ItemError, Record, dumps
from .._output.appended import JsonLines
from .._output.folder import MarkdownFolder
from .._output.sink import Sink
from .._page.response import Response
from .._page.text import Section, joined, plain_text
from .._store.migrations import lacks_chunk_digests
from .chunks import chunks
from .fields import columns
from .history import PageHistory, sections_of
from .options import SiteOptions
from .page import Change, Page, page_record
from .text import has_current_text

_MARKDOWN, _CHUNKS = "markdown", "chunks"


class Products(NamedTuple):
    """All that is stored for a page that is given, or that is not given any more."""

    change: Change | None  # None if the page has never been given, and is not given now
    page: Page | None  # None if there is no item, as for an unchanged page with `changes`
    records: list[Record]  # The item's record comes first.
    history: PageHistory


def text_sinks(options: SiteOptions) -> list[Sink]:
    kinds = ((MarkdownFolder, options.markdown, _MARKDOWN), (JsonLines, options.chunks, _CHUNKS))
    return [kind(path, channel) for kind, path, channel in kinds if path is not None]


class ProductMaker:
    """Makes a page's `Products`, as the options say. `keeps_bodies` stores each body with its item."""

    def __init__(self, options: SiteOptions, *, keeps_bodies: bool) -> None:
        self._options = options
        self._keeps_bodies = keeps_bodies
        self._lists_chunk_changes = options.changes and options.compare == "text"

    def given(self, response: Response, change: Change, new: PageHistory) -> Products:
        """For a page that is a result. `new` still has the chunks that were written before."""
        options, history = self._options, new.copy()
        history["reported"] = True
        sections = sections_of(new) if options.needs_text and has_current_text(new, options) else None
        is_left_out = options.changes and (change == "unchanged" or self._is_beside_the_point(new, change))
        page = None if is_left_out else self._page(new, response.status, change, sections, response)
        records = [] if page is None else [page_record(page, with_body=self._keeps_bodies)]
        if sections is None:
            return Products(change, page, records, history)
        if options.markdown is not None:
            has_file = bool(sections) or new["kind"] in ("html", "markdown", "text")
            records.append(Record(_MARKDOWN, dumps([new["url"], _file(new, sections) if has_file else None])))
        if options.chunks is not None and (self._lists_chunk_changes or not is_left_out):
            pieces = self._chunks(new, sections)
            history["chunks"] = {piece["id"]: _digest(piece) for piece in pieces}
            if self._lists_chunk_changes:
                pieces = _differences(new, pieces, history["chunks"])
            records += [Record(_CHUNKS, dumps(piece)) for piece in pieces]
        return Products(change, page, records, history)

    def with_page(self, products: Products, page: object) -> Products:
        """The products with what `on_scraped_item` has made of their page, which is None to drop it."""
        others = products.records[1:]
        if page is None:
            return products._replace(page=None, records=others)
        if not isinstance(page, Page):
            raise ItemError(
                f"In a site crawl, on_scraped_item must return a Page or None, not {type(page).__name__}. "
                "attrs.evolve(page, ...) gives a changed copy."
            )
        record = page_record(page, with_body=self._keeps_bodies)
        return products._replace(page=page, records=[record, *others])

    def withdrawn(self, status: int | None, old: PageHistory | None, new: PageHistory) -> Products:
        """For a page that is gone, says noindex or is a duplicate. If it was given before, it is removed."""
        history = new.copy()
        history["reported"] = False
        history.pop("chunks", None)
        if old is None or not old["reported"]:
            return Products(None, None, [], history)
        if self._options.changes and self._is_beside_the_point(old, "removed"):
            return Products("removed", None, [], history)
        page = self._page(old, status, "removed")
        records = [page_record(page, with_body=False)]
        if self._options.changes:
            records.append(Record(REMOVED, dumps({"url": old["url"]})))
        if self._options.markdown is not None:
            records.append(Record(_MARKDOWN, dumps([old["url"], None])))
        if self._options.chunks is not None and self._lists_chunk_changes:
            last = old.copy()
            last["chunks"] = self.written_chunks(old)
            records += [Record(_CHUNKS, dumps(piece)) for piece in _differences(last, [], {})]
        return Products("removed", page, records, history)

    def written_chunks(self, old: PageHistory) -> dict[str, str]:
        """The digests of the chunks that earlier crawls wrote for a page."""
        if "chunks" in old:
            return old["chunks"]
        if self._lists_chunk_changes and lacks_chunk_digests(old):
            return {piece["id"]: _digest(piece) for piece in self._chunks(old, sections_of(old))}
        return {}

    def _is_beside_the_point(self, history: PageHistory, change: Change) -> bool:
        """In a list of the products that changed, a page without one does not count by coming or going."""
        has_no_product = history.get("metadata", {}).get("product", "unknown") is None
        return self._options.is_about_products and has_no_product and change != "changed"

    def _chunks(self, history: PageHistory, sections: Sequence[Section]) -> list[dict[str, Any]]:
        url = history["url"]
        pieces = chunks(url, history["title"], sections, self._options.longest_chunk)
        # A heading's anchor would take the place of a route, and lead to another page.
        return [{**piece, "url": url} for piece in pieces] if "#" in url else list(pieces)

    def _page(
        self,
        history: PageHistory,
        status: int | None,
        change: Change,
        sections: list[Section] | None = None,
        response: Response | None = None,
    ) -> Page:
        """Without `response`, the page is a removed one."""
        names = self._options.fields
        values: dict[str, Any] = {} if response is None else dict(history.get("metadata", {}))
        if sections is not None and "markdown" in names:
            values["markdown"] = joined(sections)
        if sections is not None and ("text" in names or "words" in names):
            values["text"] = plain_text(sections)
            values["words"] = len(values["text"].split())
        return Page(
            history["url"],
            status,
            history["kind"],
            history["title"],
            history["depth"],
            history["etag"],
            [] if response is None else history["links"],
            b"" if response is None else response.body,
            change,
            fields=columns(values, names),
            _content_type="" if response is None else response.headers.get("content-type") or "",
        )


def _differences(
    page: PageHistory, pieces: list[dict[str, Any]], digests: dict[str, str]
) -> list[dict[str, Any]]:
    """What turns the chunks that were last written for `page` into `pieces`."""
    before = page.get("chunks", {})
    differing = [
        {**piece, "change": "changed" if piece["id"] in before else "new"}
        for piece in pieces
        if before.get(piece["id"]) != digests[piece["id"]]
    ]
    gone: dict[str, Any] = {
        "url": page["url"],
        "title": page["title"],
        "headings": [],
        "text": "",
        "change": "removed",
    }
    return differing + [{"id": name, **gone} for name in before if name not in digests]


def _digest(piece: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(piece).encode()).hexdigest()[:16]


def _file(history: PageHistory, sections: Sequence[Section]) -> str:
    return (
        f"---\nurl: {_quoted(history['url'])}\ntitle: {_quoted(history['title'])}\n---\n\n{joined(sections)}"
    )


def _quoted(value: str | None) -> str:
    """A JSON string is also a YAML string, once the characters that YAML cannot print are escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() or each > "\uffff" else f"\\u{ord(each):04x}" for each in text)
