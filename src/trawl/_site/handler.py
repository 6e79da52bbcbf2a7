"""The handler that crawls a site from its configuration."""

from __future__ import annotations

import hashlib
import json
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from typing import Any, get_args

import attrs

from .._browser.session import BrowserSession
from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._core.headers import Headers
from .._core.request import DEFAULT_SESSION, Request
from .._core.results import CrawlResult, Failure, Spool, read_json
from .._core.scope import CrawlScope
from .._core.serialise import Record, dumps
from .._fetch.policy import is_transient
from .._handler.builder import PageBuilder
from .._handler.logout import has_credentials
from .._handler.spec import CrawlSpec, digest
from .._handler.url_filter import gives_results
from .._http.session import SessionManager
from .._output.sink import Sink
from .._page.document import is_media
from .._page.kinds import kind_of, media_type
from .._page.markdown import Section
from .._page.response import Response
from .._store.counts import Count
from .._store.protocol import FORGET, QueuedRequest
from .._store.reader import CrawlReader
from .history import PageHistory, page_of, recall
from .page import Change, Page, SiteResult, page_record, read_page
from .products import Products
from .removals import GONE, out_of_reach, redirect_record
from .sitemaps import SITEMAP, listed_pages

_LINKED = ("html", "markdown")
# Failures that would be the same in any crawl. To wait for them to pass would stop removals for good.
_LASTING = ("too_large", "url", "private_address", "redirect")


def may_hold_links(url: str, headers: Headers) -> bool:
    return kind_of(media_type(headers.get("content-type")), url, None) in _LINKED


def site_name(prefix: str, url: str) -> str:
    return f"{prefix}-{urls.host_of(url)}{urls.path_of(url).rstrip('/')}".replace(":", "-").replace("/", "-")


class SiteHandler:
    """Gives a `Page` for each response, and compares it with the page's history from the last crawl."""

    def __init__(
        self,
        roots: Sequence[str],
        config: CrawlConfig,
        sessions: SessionManager,
        sitemaps: Sequence[bool | str],
        products: Products,
        *,
        keeps_bodies: bool,
    ) -> None:
        self.config = config
        self._roots = [urls.absolute(root) for root in roots]
        named = [urls.absolute(each) for each in sitemaps if each is not True]
        self.starts = self._roots or [urls.origin_of(urls.bare(url)) + "/" for url in named]
        if not self.starts:
            raise ConfigError("A site crawl needs at least one start URL.")
        origins = dict.fromkeys(urls.origin_of(url) for url in self.starts) if True in sitemaps else {}
        self._sitemaps = [*named, *(f"{origin}/robots.txt" for origin in origins)]
        self.spec = CrawlSpec(
            kind="a site",
            name=site_name("site", urls.bare(self.starts[0])),
            config=config,
            start_urls=self.starts,
            default_scope=CrawlScope.PATH_PREFIX,
            keeps_history=True,
            non_page_callbacks=frozenset({SITEMAP}),
            ignores_tracking_params=True,
            follows_aliases=True,
            ends_traps=True,
            avoids_logout=has_credentials(sessions, self.starts),
            extra_bounds=[sorted(self._sitemaps)],
            extra_identity={"outputs": digest(products.identity())},
        )
        self.changes: dict[str, int] = {}  # pages of each `Change`, once the crawl has closed
        self._products = products
        self._keeps_bodies = keeps_bodies
        self._crawl = digest([sorted(map(urls.bare, self.starts)), self.spec.bounds()])
        # An archive needs every body, and a rendered page can change while its document does not.
        self._conditional = products.warc is None and not isinstance(
            sessions[DEFAULT_SESSION], BrowserSession
        )
        if config.validators and (config.dev_cache or not self._conditional):
            raise ConfigError(
                "validators has no meaning with dev_cache, warc or rendering, which need every body."
            )

    def sinks(self) -> list[Sink]:
        return self._products.sinks()

    async def start_requests(self) -> AsyncGenerator[Request]:
        for url in self._roots:
            yield Request(url)
        for url in self._sitemaps:
            yield Request(url, callback=SITEMAP)

    def conditional_headers(self, request: QueuedRequest) -> Mapping[str, str]:
        url, history = request.url, request.history
        if self.config.validators and (etag := self.config.validators.get(urls.key_of(url))):
            return {"If-None-Match": etag}
        if history is None or not self._conditional:
            return {}
        old: PageHistory = json.loads(history)
        lacks_text = self._products.needs_text and old.get("text", [...])[0] != self._products.content
        if (lacks_text or not old["reported"]) and gives_results(url, self.config):
            return {}
        if old["etag"]:
            return {"If-None-Match": old["etag"]}
        return {"If-Modified-Since": old["modified"]} if old["modified"] else {}

    def wants_body(self, request: QueuedRequest, status: int, headers: Headers) -> bool:
        url = request.url
        if status not in self.config.allowed_response_codes:
            return False
        return (
            request.details.callback == SITEMAP
            or gives_results(url, self.config)
            or may_hold_links(url, headers)
        )

    async def handle_response(self, response: Response, builder: PageBuilder) -> None:
        if builder.callback == SITEMAP:
            scope = self.config.scope or CrawlScope.PATH_PREFIX
            for pages, scope_root in listed_pages(response, builder, self.starts, scope):
                self._follow(pages, builder, same_depth=True, scope_root=scope_root)
            return
        old = recall(builder.request, self.config)
        new = (
            self._unchanged(response, old)
            if response.status == 304
            else self._read(response, builder.gives_results)
        )
        same = old is not None and (
            response.status == 304
            or (old["digest"] == new["digest"] if old["digest"] else old["etag"] == new["etag"])
        )
        change: Change = "new" if old is None or not old["reported"] else "unchanged" if same else "changed"
        new["reported"] = builder.gives_results or change == "unchanged"
        if via := response.request.url if response.request.url != response.url else old and old.get("via"):
            new["via"] = via
        if new != old:
            builder.set_history(dumps(new))
        self._follow(new["links"], builder)
        if builder.gives_results:
            builder.counts.add_change(change)
            page = page_of(
                new, response.status, change, response.body, response.headers.get("content-type") or ""
            )
            if change != "unchanged" or not self._products.changes_only:
                builder.add_item(page, page_record(page, with_body=self._keeps_bodies))
            if "text" in new and self._products.needs_text:
                builder.add_records(
                    *self._products.records(page, [Section(*each) for each in new["text"][1]])
                )
            await self._products.archive(builder)

    async def handle_redirect(self, target: str, builder: PageBuilder) -> None:
        assert builder.http_response is not None
        builder.add_records(redirect_record(builder.request, builder.http_response.status, target))
        await self._products.archive(builder)

    def _follow(
        self,
        links: Sequence[str],
        builder: PageBuilder,
        *,
        same_depth: bool = False,
        scope_root: str | None = None,
    ) -> None:
        accepted = self.config.accept_extensions
        builder.follow(
            links,
            same_depth=same_depth,
            scope_root=scope_root,
            only=lambda url: not is_media(url) or (bool(accepted) and gives_results(url, self.config)),
        )

    def _unchanged(self, response: Response, old: PageHistory | None) -> PageHistory:
        if old is None:
            return self._read(response, indexed=False)
        etag = _validator(response.headers, "etag") or old["etag"]
        return {**old, "depth": response.depth, "etag": etag, "crawl": self._crawl}

    def _read(self, response: Response, indexed: bool) -> PageHistory:
        kind, title = response._kind, None
        if kind in _LINKED:
            document = response._document
            title = (
                document.title if kind == "html" else next((h.text for h in document.tree.select("h1")), None)
            )
        history = PageHistory(
            url=response.url,
            kind=kind,
            title=title,
            depth=response.depth,
            etag=_validator(response.headers, "etag"),
            modified=_validator(response.headers, "last-modified"),
            digest=hashlib.sha256(response.body).hexdigest()[:32],
            links=response._all_links(),
            reported=indexed,
            crawl=self._crawl,
        )
        if indexed and self._products.needs_text:
            history["text"] = [
                self._products.content,
                [list(each) for each in self._products.text_of(response)],
            ]
        return history

    async def handle_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        """A gap says that what lies behind a failure is unknown, so that no page is out of reach."""
        status, old = failure.status, recall(builder.request, self.config)
        transient = failure.cause not in _LASTING and (status is None or is_transient(status))
        if builder.callback == SITEMAP:
            if urls.path_of(failure.url) == "/robots.txt" and not transient:
                builder.follow(
                    [urls.origin_of(failure.url) + "/sitemap.xml"], same_depth=True, callback=SITEMAP
                )
            elif status not in GONE:
                builder.counts.add(Count.GAPS)
        elif old is None:
            if transient or (failure.parent is None and status not in GONE):
                builder.counts.add(Count.GAPS)
        elif status in GONE:
            builder.set_history(FORGET)
            if old["reported"]:
                page = page_of(old, status, "removed")
                builder.add_item(page, page_record(page, with_body=False))
                builder.add_records(*self._products.records(page, ()))
                builder.counts.add_change("removed")
        else:
            await self.handle_disallowed(builder)

    async def handle_disallowed(self, builder: PageBuilder) -> None:
        """The page's last known links keep the crawl going, so that coverage does not shrink."""
        if (old := recall(builder.request, self.config)) is not None:
            self._follow(old["links"], builder)
        elif builder.callback == SITEMAP:
            builder.counts.add(Count.GAPS)

    def closing_records(self, reader: CrawlReader, complete: bool) -> Iterator[tuple[str, list[Record]]]:
        counts = reader.counts()
        self.changes = {change: counts.changes.get(change, 0) for change in get_args(Change)}
        if complete and not counts.gaps:
            for key, old in out_of_reach(reader, self._crawl).items():
                page = page_of(old, None, "removed")
                gone = [page_record(page, with_body=False), *self._products.records(page, ())]
                self.changes["removed"] += old["reported"]
                yield key, gone if old["reported"] else []

    def read_item(self, record: Record) -> Page:
        return read_page(record)

    def extend_result(self, result: CrawlResult[Any], reader: CrawlReader) -> SiteResult:
        memories = Spool((Record("history", value) for _, value in reader.histories()), read_json)
        return SiteResult(**attrs.asdict(result, recurse=False), _memories=memories)


def _validator(headers: Headers, name: str) -> str | None:
    """It goes back in a header, so it must be fit for one."""
    value = headers.get(name)
    return value if value and value.isascii() and value.isprintable() else None
