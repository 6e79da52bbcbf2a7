"""What a site crawl remembers of each page for the next one."""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any, NotRequired, TypedDict

import attrs

from .._core import urls
from .._core.config import CrawlConfig
from .._core.records.queued import QueuedRequest
from .._handler.builder import PageBuilder
from .._handler.page_rules import NO_RULES, PageRules
from .._handler.spec import CrawlSpec
from .._page.kinds import Kind, kind_of
from .._page.referrer import Policies
from .._page.response import Response
from .._page.text import Section

# Histories are loaded with the queue, many at a time, so a larger body is fetched again instead.
_LARGEST_BODY = 2**20
_LARGEST_COMPRESSED_BODY = 2**16


class PageHistory(TypedDict):
    """A page as a crawl saw it. It is stored as JSON and read by later releases, so the keys must stay."""

    url: str
    kind: Kind
    title: str | None
    depth: int
    etag: str | None
    modified: str | None
    digest: str | None  # of the body
    links: list[str]  # all of them, before any filter
    reported: bool  # The page has been given as a result, and not as removed since.
    crawl: str  # a digest of the start URLs and bounds
    text: NotRequired[list[Any]]  # how the text was extracted, and its sections
    metadata: NotRequired[dict[str, Any]]  # the fields that do not come from the text
    chunks: NotRequired[dict[str, str]]  # the digest of each chunk that was last written, by its id
    rules: NotRequired[dict[str, Any]]  # the page's `PageRules`
    referrer: NotRequired[list[Any]]  # the page's referrer `Policies`
    body: NotRequired[list[str]]  # its Content-Type, and its bytes compressed and in Base64
    via: NotRequired[str]  # the URL that last redirected here


def recall(request: QueuedRequest, config: CrawlConfig) -> PageHistory | None:
    """What is known of a page from before. The config's validators and known_edges win over the store."""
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


def remember_rules(new: PageHistory, page: PageBuilder) -> None:
    new.pop("rules", None)
    new.pop("referrer", None)
    if page.rules != NO_RULES:
        new["rules"] = attrs.asdict(page.rules)
    if any(page.referrer_policies):
        new["referrer"] = list(page.referrer_policies)


def obey_remembered_rules(old: PageHistory, page: PageBuilder, spec: CrawlSpec) -> None:
    """Apply the rules of a page that was not read again, less those that this crawl does not obey."""
    if "referrer" in old:
        page.referrer_policies = Policies(*old["referrer"])
    rules, obeys_robots = PageRules(**old.get("rules", {})), spec.config.respect_meta_robots
    reasons = {link_filter.reason for link_filter in spec.link_filters}
    if obeys_robots:
        reasons.add("nofollow")
    obeyed = attrs.evolve(
        rules,
        noindex=rules.noindex and obeys_robots,
        nofollow=rules.nofollow and obeys_robots,
        barred={url: reason for url, reason in rules.barred.items() if reason in reasons},
    )
    page.obey(obeyed)


def remember_body(history: PageHistory, response: Response) -> None:
    """Keep the body, if a later crawl could be answered with a 304."""
    if (history["etag"] or history["modified"]) and len(response.body) <= _LARGEST_BODY:
        compressed = zlib.compress(response.body, 1)
        if len(compressed) <= _LARGEST_COMPRESSED_BODY:
            history["body"] = [
                response.headers.get("content-type") or "",
                base64.b64encode(compressed).decode(),
            ]


def with_remembered_body(response: Response, history: PageHistory) -> Response:
    if response.status != 304 or "body" not in history:
        return response
    content_type, encoded = history["body"]
    body = zlib.decompress(base64.b64decode(encoded))
    return Response(response.url, status=response.status, headers={"Content-Type": content_type}, body=body)


def sections_of(history: PageHistory) -> list[Section]:
    return [Section(*each) for each in history["text"][1]] if "text" in history else []
