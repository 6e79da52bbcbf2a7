"""What a site crawl gives."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import attrs

from .._core import urls
from .._core.results import CrawlResult
from .._core.serialise import ITEMS, Record, dumps
from .._page.kinds import Kind
from .._page.response import Response

Change: TypeAlias = Literal["new", "changed", "unchanged", "removed"]
_IN_EVERY_RECORD = ("url", "status", "kind", "title", "depth", "etag", "links", "change")


@attrs.frozen
class Page:
    """One page of a site crawl.

    `body` is empty for a removed page, and after a 304 unless an earlier crawl has kept it. `status` is None
    if the page is no longer linked to.
    `fields` has the further values that `CrawlSource(fields=...)` asked for. A product's are among them,
    each by its own name.
    """

    url: str
    status: int | None
    kind: Kind
    title: str | None
    depth: int
    etag: str | None
    links: list[str] = attrs.field(repr=False)
    body: bytes = attrs.field(repr=False)
    change: Change
    fields: Mapping[str, Any] = attrs.field(factory=dict, repr=False, kw_only=True)
    _content_type: str = attrs.field(default="", repr=False, eq=False, kw_only=True, alias="_content_type")

    def markdown(self, css: str | None = None, *, exclude: str | None = None, links: bool = True) -> str:
        """The main content, or what `css` matches, as Markdown. The arguments are those of `Response`."""
        response = Response(self.url, headers={"Content-Type": self._content_type}, body=self.body)
        return response.markdown(css, exclude=exclude, links=links)


def page_record(page: Page, *, with_body: bool) -> Record:
    values = {name: getattr(page, name) for name in _IN_EVERY_RECORD}
    blob = page._content_type.encode() + b"\n" + page.body if with_body and page.body else None
    return Record(ITEMS, dumps({**values, **page.fields}), blob)


def read_page(record: Record) -> Page:
    content_type, _, body = (record.blob or b"").partition(b"\n")
    fields = json.loads(record.text)
    values = {name: fields.pop(name) for name in _IN_EVERY_RECORD}
    return Page(**values, body=body, fields=fields, _content_type=content_type.decode())


@attrs.frozen
class SiteResult(CrawlResult[Page]):
    """A `CrawlResult` that also has what the next `CrawlConfig` needs to fetch only what changed."""

    _histories: Sequence[Any] = attrs.field(
        default=(), repr=False, eq=False, kw_only=True, alias="_histories"
    )

    @functools.cached_property
    def validators(self) -> dict[str, str]:
        return {urls.key_of(each["url"]): each["etag"] for each in self._histories if each["etag"]}

    @functools.cached_property
    def known_edges(self) -> dict[str, list[str]]:
        return {urls.key_of(each["url"]): each["links"] for each in self._histories}
