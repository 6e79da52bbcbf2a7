"""The handler that crawls a site from its configuration."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from typing import Any

import attrs

from .._browser.session import BrowserSession
from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._core.headers import Headers
from .._core.records.counts import Count
from .._core.records.queued import QueuedRequest
from .._core.request import DEFAULT_SESSION, Request
from .._core.results import CrawlResult, Failure, Spool, is_gone, read_json
from .._core.scope import CrawlScope
from .._core.serialise import Record, dumps
from .._fetch.blocks import is_challenge
from .._fetch.policy import is_transient
from .._handler.builder import PageBuilder
from .._handler.extension import Extension
from .._handler.handler import Handler
from .._handler.spec import CrawlSpec, digest
from .._handler.url_filter import gives_results, ignored_params
from .._http.session import SessionManager
from .._output.sink import Sink
from .._page.kinds import BINARY_KINDS
from .._page.links import is_media
from .._page.response import Response
from .._store.history.pages import all_pages
from .._store.reader import CrawlReader
from . import duplicates, summary, unread_documents
from .assets import ASSET, excuse_wrong_guess, follow_assets
from .conditions import Conditions
from .faults import site_faults
from .fields import change_in_fields
from .filters import site_filters
from .history import (
    PageHistory,
    obey_remembered_rules,
    recall,
    remember_body,
    remember_rules,
    sections_of,
    with_remembered_body,
)
from .options import SiteOptions
from .page import Change, Page, SiteResult, read_page
from .products import ProductMaker, Products, text_sinks
from .reading import is_llms_txt, may_hold_links, read_history, validator
from .removals import gone_pages, gone_record, has_gaps, out_of_reach, redirect_record, unread_record
from .sitemaps import SITEMAP, listed_pages
from .text import has_gained_text, has_same_text, is_blank, stable_text
from .warc import Archiver, warc_sinks

# Failures that would be the same in any crawl. To wait for them to pass would stop removals for good.
_LASTING = ("too_large", "url", "private_address", "redirect")


def site_name(prefix: str, url: str) -> str:
    return f"{prefix}-{urls.host_of(url)}{urls.path_of(url).rstrip('/')}".replace(":", "-").replace("/", "-")


def _crawl_of(spec: CrawlSpec) -> str:
    """The digest by which a page's history tells which crawl has found the page."""
    return digest([sorted(map(urls.bare, spec.start_urls)), spec.bounds()])


class SiteHandler(Handler):
    """Gives a `Page` for each response, and compares it with the page's history from the last crawl."""

    def __init__(
        self,
        roots: Sequence[str],
        config: CrawlConfig,
        sessions: SessionManager,
        sitemaps: Sequence[bool | str],
        options: SiteOptions,
        *,
        keeps_bodies: bool,
        is_kept: bool = True,
        extensions: Sequence[Extension] = (),
    ) -> None:
        """`keeps_bodies` gives each `Page` its body. With `is_kept`, a later crawl may use the history."""
        self.config = config
        self.extensions = extensions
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
            written_addresses=named,
            default_scope=CrawlScope.PATH_PREFIX,
            keeps_history=True,
            non_page_callbacks=frozenset({SITEMAP, ASSET}),
            asset_callback=ASSET,
            ignores_tracking_params=True,
            link_filters=site_filters(sessions, self.starts),
            extra_bounds=[sorted(map(urls.without_passwords, self._sitemaps))],
            extra_identity={"outputs": digest(options.identity())},
        )
        self._crawl = _crawl_of(self.spec)
        # Formats 1 and 2 had the sitemaps' passwords in the bounds.
        former = attrs.evolve(self.spec, extra_bounds=[sorted(self._sitemaps)])
        if former.extra_bounds != self.spec.extra_bounds:
            digests = {digest(former.bounds()): digest(self.spec.bounds()), _crawl_of(former): self._crawl}
            self.spec = attrs.evolve(self.spec, former_digests=digests)
        self._options = options
        self._maker = ProductMaker(options, keeps_bodies=keeps_bodies)
        self._archiver = Archiver(options, config.user_agent, sessions, [*self._roots, *named])
        self._scope = config.scope or CrawlScope.PATH_PREFIX
        self._renders = isinstance(sessions[DEFAULT_SESSION], BrowserSession)
        # An unchanged page that is given must have its body too.
        self._gives_every_body = keeps_bodies and not options.changes
        self._remembers_bodies = self._gives_every_body and is_kept
        self._conditions = Conditions(
            config, options, self._crawl, renders=self._renders, gives_every_body=self._gives_every_body
        )

    def sinks(self) -> list[Sink]:
        return text_sinks(self._options) + warc_sinks(self._options)

    async def start_requests(self) -> AsyncGenerator[Request]:
        for url in self._roots:
            yield Request(url)
        for url in self._sitemaps:
            yield Request(url, callback=SITEMAP)

    def conditional_headers(self, request: QueuedRequest) -> Mapping[str, str]:
        return self._conditions.headers_for(request)

    def wants_body(self, request: QueuedRequest, status: int, headers: Headers) -> bool:
        url = request.url
        return status in self.config.allowed_response_codes and (
            not self.spec.is_page(request.details.callback)
            or gives_results(url, self.config)
            or may_hold_links(url, headers)
            or is_llms_txt(url)
        )

    async def handle_response(self, response: Response, page: PageBuilder) -> None:
        if page.callback == SITEMAP:
            for listed, scope_root in listed_pages(response, page, self.starts, self._scope):
                page.follow(listed, same_depth=True, scope_root=scope_root, only=self._is_wanted)
            return
        if page.callback != ASSET:
            await self._handle_page(response, page)
        else:
            page.counts.add_event(summary.ASSETS)
            await self._archive(response, page)

    async def _handle_page(self, response: Response, page: PageBuilder) -> None:
        old = recall(page.request, self.config)
        new = await self._history(response, page, old)
        self._follow(new["links"], page)
        if self._options.dedupe and (canonical := duplicates.other_canonical(new)):
            self._follow([canonical], page)
        remember_rules(new, page)
        change = self._change(response, old, new)
        if page.gives_results:
            self._count_missing_text(new, page)
            await self._archive(response, page)
            products = self._maker.given(with_remembered_body(response, new), change, new)
            if products.page is not None and self.extensions:
                cleaned = await page.clean_item(products.page, page.counts)
                products = self._maker.with_page(products, cleaned)
            if self._options.dedupe and (key := duplicates.content_key(new)):
                duplicates.claim(page, key, old, products, self._maker.withdrawn(response.status, old, new))
        elif page.rules.noindex and gives_results(page.request.url, self.config):
            products = self._maker.withdrawn(response.status, old, new)
        else:
            # A filter only hides the page from this crawl, so what an earlier crawl gave still stands.
            new["reported"] = change == "unchanged"
            products = Products(None, None, [], new)
        _add_products(products, page)
        if products.history != old:
            page.set_history(dumps(products.history))

    async def _history(self, response: Response, page: PageBuilder, old: PageHistory | None) -> PageHistory:
        """The page's history as of this response."""
        first_url, url = urls.bare(response.request.url), response.url
        new: PageHistory
        if response.status == 304 and old is not None:
            etag = validator(response.headers, "etag") or old["etag"]
            new = {**old, "depth": response.depth, "etag": etag, "crawl": self._crawl}
            obey_remembered_rules(old, page, self.spec)
        else:
            # A server may insist on a session id, which must not make the page a new one in each crawl.
            if page.url_filter.without_ignored(first_url) == first_url:
                url = page.url_filter.without_ignored(url)
            options = self._options if page.gives_results and response.status != 304 else None
            new = await read_history(response, url, self._crawl, options, with_routes=self._renders)
            if self._remembers_bodies and options is not None:
                remember_body(new, response)
            if self._options.compare == "text" and old is not None and "text" in old and "text" in new:
                new["text"] = stable_text(old["text"], new["text"], page.url_filter.without_ignored)
        if first_url != page.request.url:
            new["via"] = first_url
        elif old is not None and "via" in old:
            new["via"] = old["via"]
        if old is not None and (written := self._maker.written_chunks(old)):
            new["chunks"] = written
        return new

    def _change(self, response: Response, old: PageHistory | None, new: PageHistory) -> Change:
        if old is None or not old["reported"]:
            return "new"
        if has_gained_text(old, new):
            return "changed"
        if change := change_in_fields(old, new, self._options):
            return change
        is_same = (
            response.status == 304
            or (old["digest"] == new["digest"] if old["digest"] else old["etag"] == new["etag"])
            or (self._options.compare == "text" and has_same_text(old, new, response))
        )
        return "unchanged" if is_same else "changed"

    def _count_missing_text(self, history: PageHistory, page: PageBuilder) -> None:
        if not (self._options.needs_text and "text" in history) or page.rules.refresh:
            return
        if history["kind"] == "html" and is_blank(sections_of(history)):
            page.counts.add_event(summary.NO_TEXT)
        elif history["kind"] in BINARY_KINDS:
            unread_documents.note(history, page)

    async def _archive(self, response: Response, page: PageBuilder) -> None:
        await self._archiver.add(page)
        if self._options.warc_assets:
            follow_assets(response, page)

    async def handle_redirect(self, target: str, page: PageBuilder) -> None:
        assert page.http_response is not None
        if page.callback != ASSET:
            page.add_records(redirect_record(page.request, page.http_response.status, target))
        await self._archiver.add(page)

    def _follow(self, links: Sequence[str], page: PageBuilder) -> None:
        page.follow([link for link in links if "#" not in link], only=self._is_wanted)
        if self._renders:
            for link in links:
                if "#" in link:
                    page.add_request(Request(link))

    def _is_wanted(self, url: str) -> bool:
        """Images, media and archives are fetched only if accept_extensions names them."""
        return not is_media(url) or (bool(self.config.accept_extensions) and gives_results(url, self.config))

    async def handle_failure(self, failure: Failure, response: Response | None, page: PageBuilder) -> None:
        """A failure that may hide other pages counts as a gap, and then no page is out of reach."""
        if page.callback == ASSET:
            excuse_wrong_guess(page)
            return
        status, old = failure.status, recall(page.request, self.config)
        is_challenged = response is not None and is_challenge(response)
        may_pass = status is None or is_transient(status) or is_challenged
        transient = may_pass and failure.cause not in _LASTING
        if page.callback == SITEMAP:
            if urls.path_of(failure.url) == "/robots.txt" and not transient:
                guess = urls.origin_of(failure.url) + "/sitemap.xml"
                page.follow([guess], same_depth=True, callback=SITEMAP, meta={"guess": True})
            elif not is_gone(failure):
                page.counts.add(Count.GAPS)
        elif old is None:
            if transient or (failure.parent is None and not is_gone(failure)):
                page.counts.add(Count.GAPS)
                if failure.parent is not None:
                    page.add_records(unread_record(failure))
        elif is_gone(failure):
            # Only a good crawl may call the page removed, so that waits for `closing_records`.
            page.add_records(gone_record(page.request, old))
        else:
            await self.handle_disallowed(page)

    async def handle_disallowed(self, page: PageBuilder) -> None:
        """The page's last known links keep the crawl going, so that coverage does not shrink."""
        if page.callback != ASSET and (old := recall(page.request, self.config)) is not None:
            obey_remembered_rules(old, page, self.spec)
            self._follow(old["links"], page)
        elif page.callback == SITEMAP:
            page.counts.add(Count.GAPS)

    def closing_records(
        self, reader: CrawlReader, complete: bool
    ) -> Iterator[tuple[str | None, Sequence[Record]]]:
        for records in duplicates.held_records(reader):
            yield None, records
        for key, status, old in gone_pages(reader):
            yield key, self._removal(status, old)
        if complete and not has_gaps(reader):
            without_ignored = ignored_params(self.spec).removed_from
            for key, old in out_of_reach(reader, self._crawl, without_ignored):
                yield key, self._removal(None, old)

    def _removal(self, status: int | None, old: PageHistory) -> list[Record]:
        products = self._maker.withdrawn(status, old, old)
        return [*products.records, summary.tally("removed")] if products.change else []

    def own_faults(self, reader: CrawlReader) -> Iterator[str]:
        return site_faults(reader, self._options)

    def summary_lines(self, reader: CrawlReader, finished: bool) -> list[str]:
        lines = summary.page_lines(reader, finished=finished, renders=self._renders)
        return [
            *lines,
            *unread_documents.summary_lines(reader),
            *summary.crawl_shape_lines(reader, self.spec),
        ]

    def read_item(self, record: Record) -> Page:
        return read_page(record)

    def extend_result(self, result: CrawlResult[Any], reader: CrawlReader) -> SiteResult:
        histories = Spool((Record("history", value) for _, value in all_pages(reader.db)), read_json)
        return SiteResult(**attrs.asdict(result, recurse=False), _histories=histories)


def _add_products(products: Products, page: PageBuilder) -> None:
    records = products.records
    if products.change is not None:
        page.counts.add_change(products.change)
    if products.page is not None:
        page.add_item(products.page, records[0])
        records = records[1:]
    page.add_records(*records)
