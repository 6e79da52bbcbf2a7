"""What a site crawl remembers of each page for the next one."""

from __future__ import annotations

import json
from typing import Any, NotRequired, TypedDict

from .._core import urls
from .._core.config import CrawlConfig
from .._page.kinds import Kind, kind_of
from .._store.protocol import QueuedRequest
from .page import Change, Page


class PageHistory(TypedDict):
    """Stored as JSON, and read by later releases. `links` are all of them, before any filter."""

    url: str
    kind: Kind
    title: str | None
    depth: int
    etag: str | None
    modified: str | None
    digest: str | None
    links: list[str]
    reported: bool  # as a result
    crawl: str  # a digest of the start URLs and bounds
    text: NotRequired[list[Any]]  # the content selector, and the sections
    via: NotRequired[str]  # the URL that last redirected here


def recall(request: QueuedRequest, config: CrawlConfig) -> PageHistory | None:
    """What is known of a page from before: by the crawl directory, or by the config, which wins."""
    old: PageHistory | None = None if request.history is None else json.loads(request.history)
    key = urls.key_of(request.url)
    etag, edges = config.validators.get(key), config.known_edges.get(key)
    if (etag is not None and (old is None or old["etag"] != etag)) or (old is None and edges is not None):
        by_name = kind_of("application/octet-stream", request.url, None)
        old = PageHistory(
            url=request.url,
            kind="html" if by_name == "other" else by_name,
            title=None,
            depth=request.depth,
            etag=etag,
            modified=None,
            digest=None,
            links=old["links"] if old else [],
            reported=etag is not None,
            crawl="",
        )
    if old is not None and edges is not None:
        old["links"] = list(edges)
    return old


def page_of(
    history: PageHistory, status: int | None, change: Change, body: bytes = b"", content_type: str = ""
) -> Page:
    url, kind, title, depth = history["url"], history["kind"], history["title"], history["depth"]
    links = [] if change == "removed" else history["links"]
    return Page(
        url, status, kind, title, depth, history["etag"], links, body, change, _content_type=content_type
    )
