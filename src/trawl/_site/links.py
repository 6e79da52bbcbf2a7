"""The handler that checks links."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import attrs

from .._core import urls
from .._core.config import CrawlConfig
from .._core.headers import Headers
from .._core.request import Request
from .._core.results import Failure
from .._core.scope import CrawlScope, Territory
from .._core.serialise import ITEMS, Record, dumps
from .._fetch.policy import MAX_REDIRECTS
from .._handler.builder import PageBuilder
from .._handler.spec import CrawlSpec, refuse_recrawl_settings
from .._handler.url_filter import gives_results
from .._page.document import Document
from .._page.response import Response
from .._store.protocol import QueuedRequest
from .._store.reader import CrawlReader
from .handler import may_hold_links, site_name

_RESOURCES = (
    ("image", "img[src], input[type=image i][src]", "src"),
    ("image", "video[poster]", "poster"),
    ("image", "link[rel~=icon i][href]", "href"),
    ("script", "script[src]", "src"),
    ("stylesheet", "link[rel~=stylesheet i][href]", "href"),
    ("media", "audio[src], video[src], source[src], track[src], embed[src]", "src"),
    ("media", "object[data]", "data"),
)
# A URL runs to the next space. Unless it ends in a comma, a descriptor follows, up to one.
_SRCSET = re.compile(r"([^\s,]\S*)(?:(?<=,)|[^,]*)")
_OTHER_SCHEME = re.compile(r"\s*(?!https?:)[a-z][a-z0-9+.-]*:", re.I)
# These say that trawl did not look, and not that the link is broken.
_UNCHECKED = ("robots", "too_large", "private_address")


class LinkCheckHandler:
    """Each page records its references and its anchors. When the crawl ends, the two are matched."""

    KIND = "links"

    def __init__(self, roots: Sequence[str], config: CrawlConfig, *, external: bool) -> None:
        refuse_recrawl_settings(config, "a link check")
        self.starts = [urls.absolute(root) for root in roots]
        # The limits say which pages are read. What those refer to is checked on the whole host, or anywhere.
        self._scope = config.scope or CrawlScope.PATH_PREFIX
        self._read = Territory(self._scope, map(urls.bare, self.starts))
        checked = CrawlScope.SAME_HOST if self._scope == CrawlScope.PATH_PREFIX else self._scope
        self._depth = config.max_depth
        self._paths = CrawlConfig(index_path_contains=config.require_path_contains)
        config = attrs.evolve(
            config,
            scope=None if external else checked,
            max_depth=None if self._depth is None else self._depth + 1,
            require_path_contains=(),
        )
        self.spec = CrawlSpec(
            kind=self.KIND,
            name=site_name("links", urls.bare(self.starts[0])),
            config=config,
            start_urls=self.starts,
            items_are_faults=True,
            extra_bounds=[self._scope, sorted(self._paths.index_path_contains)],
        )

    async def start_requests(self) -> AsyncGenerator[Request]:
        for url in self.starts:
            yield Request(url)

    def wants_body(self, request: QueuedRequest, status: int, headers: Headers) -> bool:
        return status < 300 and may_hold_links(request.url, headers)

    async def handle_response(self, response: Response, builder: PageBuilder) -> None:
        url, document = response.url, response._document
        anchors = document.tree.xpath("//@id | //a/@name") if response._kind == "html" else None
        _target(builder, anchors=anchors)
        root = url if response.depth == 0 and not self._read.covers(url) else response.meta.get("root")
        in_scope = self._read.covers(url) or (root and Territory(self._scope, [root]).covers(url))
        near = self._depth is None or response.depth <= self._depth
        if in_scope and near and (response.depth == 0 or gives_results(url, self._paths)):
            references = _references(document)
            if builder.gives_results:
                builder.add_records(Record("references", dumps([url, references])))
            links = dict.fromkeys(urls.bare(link) for link, kind in references.items() if kind != "malformed")
            builder.follow(list(links), meta={"root": root} if root else None)

    async def handle_redirect(self, target: str, builder: PageBuilder) -> None:
        assert builder.http_response is not None
        _target(builder, to=target, replaces_fragment="#" in builder.http_response.headers["location"])

    async def handle_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        if failure.cause not in _UNCHECKED:
            problem = failure.message.partition(" (After a redirect")[0]
            _target(builder, status=failure.status, cause=failure.cause, problem=problem)

    def closing_records(self, reader: CrawlReader, complete: bool) -> Iterator[tuple[None, list[Record]]]:
        targets: dict[str, dict[str, Any]] = {}
        for record in reader.records("targets"):
            key, target = json.loads(record.text)
            if target.get("anchors") is not None:
                target["anchors"] = frozenset(target["anchors"])
            if key not in targets or "to" not in target:  # a page may redirect to itself before it answers
                targets[key] = target
        broken: dict[str, dict[str, Any]] = {}
        for record in reader.records("references"):
            page, references = json.loads(record.text)
            for link, kind in references.items():
                if fault := _fault(link, kind, targets):
                    broken.setdefault(fault["url"], {**fault, "referrers": {}})["referrers"][page] = None
        for _, fault in sorted(broken.items()):
            yield None, [Record(ITEMS, dumps({**fault, "referrers": sorted(fault["referrers"])}))]


def _target(builder: PageBuilder, **found: object) -> None:
    builder.add_records(Record("targets", dumps([urls.key_of(builder.request.url), found])))


def _references(document: Document) -> dict[str, str]:
    """Each URL that a page refers to, with its fragment, and what it is there."""
    written = [(href, "link") for href in document.hrefs()]
    for kind, selector, attribute in _RESOURCES:
        written += [(element.attr(attribute) or "", kind) for element in document.tree.select(selector)]
    for element in document.tree.select("img[srcset], source[srcset]"):
        written += [
            (match[1].rstrip(","), "image") for match in _SRCSET.finditer(element.attr("srcset") or "")
        ]
    found: dict[str, str] = {}
    for href, kind in dict.fromkeys(written):
        if url := document.resolve(href):
            found.setdefault(urls.bare(url) + "".join(url.partition("#")[1:]), kind)
        elif not _OTHER_SCHEME.match(href):
            found[urls.shown(href)] = "malformed"
    return found


def _fault(link: str, kind: str, targets: dict[str, dict[str, Any]]) -> dict[str, Any] | None:
    def report(url: str, kind: str, status: int | None, cause: str, problem: str) -> dict[str, Any]:
        return {
            "url": url,
            "kind": kind,
            "status": status,
            "cause": cause,
            "problem": problem,
            "redirects": chain,
        }

    chain: list[str] = []
    if kind == "malformed":
        return report(link, "link", None, "url", "It is not a valid URL.")
    url, _, fragment = link.partition("#")
    target = targets.get(urls.key_of(url), {})
    while "to" in target and len(chain) <= MAX_REDIRECTS:
        chain.append(target["to"])
        fragment = "" if target["replaces_fragment"] else fragment
        target = targets.get(urls.key_of(target["to"]), {})
    if "to" in target:
        return report(url, kind, None, "redirect", f"It redirects more than {MAX_REDIRECTS} times.")
    if "cause" in target:
        return report(url, kind, target["status"], target["cause"], target["problem"])
    # Past ":~:" is text to highlight, and "#!" and "#/" are routes for a script.
    fragment = fragment.partition(":~:")[0]
    if (
        kind != "link"
        or target.get("anchors") is None
        or fragment.lower() in ("", "top")
        or fragment[0] in "!/"
    ):
        return None
    if fragment in target["anchors"] or unquote(fragment) in target["anchors"]:
        return None
    return report(link, "anchor", None, "anchor", f"The page has no anchor {unquote(fragment)!r}.")
