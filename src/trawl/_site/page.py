"""What a site crawl gives."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import attrs

from .._core import urls
from .._core.results import CrawlResult
from .._core.serialise import ITEMS, Record, dumps
from .._page.kinds import Kind
from .._page.response import Response

Change: TypeAlias = Literal["new", "changed", "unchanged", "removed"]


@attrs.frozen
class Page:
    """`body` is empty after a 304 and for a removed page. `status` is None if it is no longer linked to."""

    url: str
    status: int | None
    kind: Kind
    title: str | None
    depth: int
    etag: str | None
    links: list[str] = attrs.field(repr=False)
    body: bytes = attrs.field(repr=False)
    change: Change
    _content_type: str = attrs.field(default="", repr=False, eq=False, kw_only=True, alias="_content_type")

    def markdown(self, css: str | None = None) -> str:
        """The main content, or what `css` matches, as Markdown with absolute links."""
        return Response(self.url, headers={"Content-Type": self._content_type}, body=self.body).markdown(css)


def page_record(page: Page, *, with_body: bool) -> Record:
    fields = {
        "url": page.url,
        "status": page.status,
        "kind": page.kind,
        "title": page.title,
        "depth": page.depth,
        "etag": page.etag,
        "links": page.links,
        "change": page.change,
    }
    blob = page._content_type.encode() + b"\n" + page.body if with_body and page.body else None
    return Record(ITEMS, dumps(fields), blob)


def read_page(record: Record) -> Page:
    content_type, _, body = (record.blob or b"").partition(b"\n")
    return Page(**json.loads(record.text), body=body, _content_type=content_type.decode())


@attrs.frozen
class SiteResult(CrawlResult[Page]):
    """A `CrawlResult` that also has what the next `CrawlConfig` needs to fetch only what changed."""

    _memories: Sequence[Any] = attrs.field(default=(), repr=False, eq=False, kw_only=True, alias="_memories")

    @functools.cached_property
    def validators(self) -> dict[str, str]:
        return {urls.key_of(each["url"]): each["etag"] for each in self._memories if each["etag"]}

    @functools.cached_property
    def known_edges(self) -> dict[str, list[str]]:
        return {urls.key_of(each["url"]): each["links"] for each in self._memories}
