"""A site's configuration as a plan, with what it remembers of each page for the next crawl."""

from __future__ import annotations

import hashlib
import json
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import attrs

from .._engine.harvest import Harvest
from .._engine.plan import Plan, digest
from .._engine.reach import indexes
from .._http.session import BrowserSession, SessionManager
from .._model import urls
from .._model.config import CrawlConfig
from .._model.document import is_media
from .._model.errors import ConfigError
from .._model.headers import Headers
from .._model.kinds import Kind, kind_of, media_type
from .._model.markdown import Section
from .._model.plain import Record, dumps
from .._model.request import DEFAULT_SESSION, Request
from .._model.response import Response
from .._model.results import CrawlResult, Failure, Spool, read_json
from .._model.scope import CrawlScope
from .._model.sitemap import read_sitemap
from .._output.sink import Sink
from .._store.ledger import Ledger
from .._store.protocol import FORGET
from .page import Change, Page, SiteResult, page_record, read_page
from .products import Products

_SITEMAP = "sitemap"
_LINKED = ("html", "markdown")


class Memory(TypedDict):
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


def site_name(prefix: str, url: str) -> str:
    return f"{prefix}-{urls.host_of(url)}{urls.path_of(url).rstrip('/')}".replace(":", "-").replace("/", "-")


class SitePlan(Plan):
    kind = "a site"
    default_scope = CrawlScope.PATH_PREFIX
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
            yield Request(url, callback=_SITEMAP)

    def is_page(self, step: str) -> bool:
        return step != _SITEMAP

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
        if step == _SITEMAP or indexes(url, self.config):
            return True
        return kind_of(media_type(headers.get("content-type")), url, None) in _LINKED

    async def handle(self, response: Response, harvest: Harvest) -> None:
        if harvest.step == _SITEMAP:
            sitemap = read_sitemap(response.url, response.body)
            harvest.follow(sitemap.sitemaps, starts=True, callback=_SITEMAP)
            self._follow(sitemap.pages, harvest, starts=True)
            return
        if response.status in (404, 410) and harvest.job.memory is not None:
            self._remove(response.status, harvest)
            return
        old = self._recall(harvest)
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
        if new != old:
            harvest.memory = dumps(new)
        self._follow(new["links"], harvest)
        if harvest.indexed:
            page = _page(
                new, response.status, change, response.body, response.headers.get("content-type") or ""
            )
            if change != "unchanged" or not self._products.changes_only:
                harvest.item(page, page_record(page, with_body=self._keeps_bodies))
            if "text" in new and self._products.needs_text:
                harvest.records += self._products.records(page, [Section(*each) for each in new["text"][1]])
            await self._products.archive(harvest)

    async def redirected(self, target: str, harvest: Harvest) -> None:
        await self._products.archive(harvest)

    def _follow(self, links: Sequence[str], harvest: Harvest, *, starts: bool = False) -> None:
        accepted = self.config.accept_extensions
        harvest.follow(
            links,
            starts=starts,
            only=lambda url: not is_media(url) or (bool(accepted) and indexes(url, self.config)),
        )

    def _recall(self, harvest: Harvest) -> Memory | None:
        """What is known of a page from before: by the crawl directory, or by the config, which wins."""
        url, config = harvest.job.url, self.config
        old: Memory | None = None if harvest.job.memory is None else json.loads(harvest.job.memory)
        key = urls.key_of(url)
        etag, edges = config.validators.get(key), config.known_edges.get(key)
        if (etag is not None and (old is None or old["etag"] != etag)) or (old is None and edges is not None):
            kind = kind_of("", url, b"") if urls.extension_of(url) in ("md", "txt", "json", "pdf") else "html"
            old = Memory(
                url=url,
                kind=kind,
                title=None,
                depth=harvest.job.depth,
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

    def _unchanged(self, response: Response, old: Memory | None) -> Memory:
        if old is None:
            return self._read(response, indexed=False)
        etag = _validator(response.headers, "etag") or old["etag"]
        return {**old, "depth": response.depth, "etag": etag, "crawl": self._crawl}

    def _read(self, response: Response, indexed: bool) -> Memory:
        kind, title, links = response._kind, None, []
        if kind in _LINKED:
            document, links = response._document, response._all_links()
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
            links=links,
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
        if failure.status in (404, 410):
            self._remove(failure.status, harvest)
            if harvest.step == _SITEMAP and urls.path_of(failure.url) == "/robots.txt":
                harvest.follow([urls.origin_of(failure.url) + "/sitemap.xml"], starts=True, callback=_SITEMAP)
            return
        await self.refused(harvest)
        # What lies behind these is unknown, so no page can be said to be out of reach.
        passing = failure.status is None or failure.status >= 500 or failure.status in (408, 429)
        unknown = harvest.step == _SITEMAP or (
            failure.depth == 0 and failure.parent is None and not harvest.job.memory
        )
        if unknown or (passing and failure.url != harvest.job.url and failure.cause != "redirect"):
            harvest.counts.append("gaps")

    async def refused(self, harvest: Harvest) -> None:
        """The page's last known links keep the crawl going, so that coverage does not shrink."""
        if (old := self._recall(harvest)) is not None:
            self._follow(old["links"], harvest)

    def _remove(self, status: int, harvest: Harvest) -> None:
        if (old := self._recall(harvest)) is not None:
            harvest.memory = FORGET
            if old["reported"]:
                page = _page({**old, "links": []}, status, "removed")
                harvest.item(page, page_record(page, with_body=False))
                harvest.records += self._products.records(page, ())

    def closing(self, ledger: Ledger, complete: bool) -> Iterator[tuple[str, list[Record]]]:
        if complete and not ledger.counts().get("gaps"):
            for key, memory in ledger.unreached_memories():
                old: Memory = json.loads(memory)
                if old["crawl"] == self._crawl:
                    page = _page({**old, "links": []}, None, "removed")
                    gone = [page_record(page, with_body=False), *self._products.records(page, ())]
                    yield key, gone if old["reported"] else []

    def revive(self, record: Record) -> Page:
        return read_page(record)

    def result(self, result: CrawlResult[Any], ledger: Ledger) -> SiteResult:
        memories = Spool((Record("memory", value) for _, value in ledger.memories()), read_json)
        return SiteResult(**attrs.asdict(result, recurse=False), memories=memories)


def _page(
    memory: Memory, status: int | None, change: Change, body: bytes = b"", content_type: str = ""
) -> Page:
    url, kind, title, depth = memory["url"], memory["kind"], memory["title"], memory["depth"]
    return Page(url, status, kind, title, depth, memory["etag"], memory["links"], body, change, content_type)


def _validator(headers: Headers, name: str) -> str | None:
    """It goes back in a header, so it must be fit for one."""
    value = headers.get(name)
    return value if value and value.isascii() and value.isprintable() else None
