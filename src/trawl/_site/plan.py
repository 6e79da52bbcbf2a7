"""A site's configuration as a plan."""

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
from .._engine.harvest import Harvest
from .._engine.plan import Plan, digest
from .._engine.reach import indexes
from .._engine.rules import is_transient
from .._http.session import SessionManager
from .._output.sink import Sink
from .._page.document import is_media
from .._page.kinds import kind_of, media_type
from .._page.markdown import Section
from .._page.response import Response
from .._store.protocol import FORGET
from .._store.reader import CrawlReader
from .memory import Memory, page_of, recall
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


class SitePlan(Plan):
    kind = "a site"
    default_scope: CrawlScope = CrawlScope.PATH_PREFIX
    remembers = True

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
        self.name = site_name("site", urls.bare(self.starts[0]))
        self.changes: dict[str, int] = {}  # pages of each `Change`, once the crawl has closed
        self._products = products
        self._keeps_bodies = keeps_bodies
        self._crawl = digest([sorted(map(urls.bare, self.starts)), self.bounds()])
        # An archive needs every body, and a rendered page can change while its document does not.
        self._conditional = products.warc is None and not isinstance(
            sessions[DEFAULT_SESSION], BrowserSession
        )
        if config.validators and (config.dev_cache or not self._conditional):
            raise ConfigError(
                "validators has no meaning with dev_cache, warc or rendering, which need every body."
            )

    def bounds(self) -> list[object]:
        return [*super().bounds(), sorted(self._sitemaps)]

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "outputs": digest(self._products.identity())}

    def sinks(self) -> list[Sink]:
        return self._products.sinks()

    async def seeds(self) -> AsyncGenerator[Request]:
        for url in self._roots:
            yield Request(url)
        for url in self._sitemaps:
            yield Request(url, callback=SITEMAP)

    def is_page(self, step: str) -> bool:
        return step != SITEMAP

    def conditions(self, url: str, memory: str | None) -> Mapping[str, str]:
        if self.config.validators and (etag := self.config.validators.get(urls.key_of(url))):
            return {"If-None-Match": etag}
        if memory is None or not self._conditional:
            return {}
        old: Memory = json.loads(memory)
        lacks_text = self._products.needs_text and old.get("text", [...])[0] != self._products.content
        if (lacks_text or not old["reported"]) and indexes(url, self.config):
            return {}
        if old["etag"]:
            return {"If-None-Match": old["etag"]}
        return {"If-Modified-Since": old["modified"]} if old["modified"] else {}

    def wants_body(self, url: str, step: str, status: int, headers: Headers) -> bool:
        if status not in self.config.allowed_response_codes:
            return False
        return step == SITEMAP or indexes(url, self.config) or may_hold_links(url, headers)

    async def handle(self, response: Response, harvest: Harvest) -> None:
        if harvest.step == SITEMAP:
            scope = self.config.scope or self.default_scope
            for pages, within in listed_pages(response, harvest, self.starts, scope):
                self._follow(pages, within, starts=True)
            return
        old = recall(harvest.job, self.config)
        new = (
            self._unchanged(response, old)
            if response.status == 304
            else self._read(response, harvest.indexed)
        )
        same = old is not None and (
            response.status == 304
            or (old["digest"] == new["digest"] if old["digest"] else old["etag"] == new["etag"])
        )
        change: Change = "new" if old is None or not old["reported"] else "unchanged" if same else "changed"
        new["reported"] = harvest.indexed or change == "unchanged"
        if via := response.request.url if response.request.url != response.url else old and old.get("via"):
            new["via"] = via
        if new != old:
            harvest.memory = dumps(new)
        self._follow(new["links"], harvest)
        if harvest.indexed:
            harvest.counts.append(f"change:{change}")
            page = page_of(
                new, response.status, change, response.body, response.headers.get("content-type") or ""
            )
            if change != "unchanged" or not self._products.changes_only:
                harvest.item(page, page_record(page, with_body=self._keeps_bodies))
            if "text" in new and self._products.needs_text:
                harvest.records += self._products.records(page, [Section(*each) for each in new["text"][1]])
            await self._products.archive(harvest)

    async def redirected(self, target: str, harvest: Harvest) -> None:
        assert harvest.reply is not None
        harvest.records.append(redirect_record(harvest.job, harvest.reply.status, target))
        await self._products.archive(harvest)

    def _follow(self, links: Sequence[str], harvest: Harvest, *, starts: bool = False) -> None:
        accepted = self.config.accept_extensions
        harvest.follow(
            links,
            starts=starts,
            only=lambda url: not is_media(url) or (bool(accepted) and indexes(url, self.config)),
        )

    def _unchanged(self, response: Response, old: Memory | None) -> Memory:
        if old is None:
            return self._read(response, indexed=False)
        etag = _validator(response.headers, "etag") or old["etag"]
        return {**old, "depth": response.depth, "etag": etag, "crawl": self._crawl}

    def _read(self, response: Response, indexed: bool) -> Memory:
        kind, title = response._kind, None
        if kind in _LINKED:
            document = response._document
            title = (
                document.title if kind == "html" else next((h.text for h in document.tree.select("h1")), None)
            )
        memory = Memory(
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
            memory["text"] = [
                self._products.content,
                [list(each) for each in self._products.text_of(response)],
            ]
        return memory

    async def missed(self, failure: Failure, response: Response | None, harvest: Harvest) -> None:
        """A gap says that what lies behind a failure is unknown, so that no page is out of reach."""
        status, old = failure.status, recall(harvest.job, self.config)
        passing = failure.cause not in _LASTING and (status is None or is_transient(status))
        if harvest.step == SITEMAP:
            if urls.path_of(failure.url) == "/robots.txt" and not passing:
                harvest.follow([urls.origin_of(failure.url) + "/sitemap.xml"], starts=True, callback=SITEMAP)
            elif status not in GONE:
                harvest.counts.append("gaps")
        elif old is None:
            if passing or (failure.parent is None and status not in GONE):
                harvest.counts.append("gaps")
        elif status in GONE:
            harvest.memory = FORGET
            if old["reported"]:
                page = page_of(old, status, "removed")
                harvest.item(page, page_record(page, with_body=False))
                harvest.records += self._products.records(page, ())
                harvest.counts.append("change:removed")
        else:
            await self.refused(harvest)

    async def refused(self, harvest: Harvest) -> None:
        """The page's last known links keep the crawl going, so that coverage does not shrink."""
        if (old := recall(harvest.job, self.config)) is not None:
            self._follow(old["links"], harvest)
        elif harvest.step == SITEMAP:
            harvest.counts.append("gaps")

    def closing(self, reader: CrawlReader, complete: bool) -> Iterator[tuple[str, list[Record]]]:
        counts = reader.counts()
        self.changes = {change: int(counts.get(f"change:{change}", 0)) for change in get_args(Change)}
        if complete and not counts.get("gaps"):
            for key, old in out_of_reach(reader, self._crawl).items():
                page = page_of(old, None, "removed")
                gone = [page_record(page, with_body=False), *self._products.records(page, ())]
                self.changes["removed"] += old["reported"]
                yield key, gone if old["reported"] else []

    def revive(self, record: Record) -> Page:
        return read_page(record)

    def result(self, result: CrawlResult[Any], reader: CrawlReader) -> SiteResult:
        memories = Spool((Record("memory", value) for _, value in reader.memories()), read_json)
        return SiteResult(**attrs.asdict(result, recurse=False), _memories=memories)


def _validator(headers: Headers, name: str) -> str | None:
    """It goes back in a header, so it must be fit for one."""
    value = headers.get(name)
    return value if value and value.isascii() and value.isprintable() else None
