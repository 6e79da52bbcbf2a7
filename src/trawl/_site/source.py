"""A crawl given as configuration."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, Literal, cast

import attrs

from .._core.config import CrawlConfig, checked_config
from .._core.errors import ConfigError
from .._core.scope import CrawlScope
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._engine.streams.run import Run
from .._handler.extension import Extension, checked_extensions
from .._http.session import SessionManager
from .._output.outputs import PathLike
from .handler import SiteHandler
from .options import SiteOptions
from .page import Page, SiteResult


class CrawlSource:
    """Every page under some start URLs. With `crawl_dir`, a later crawl fetches only what changed.

    `sitemap` is True for those that robots.txt names, or one or more URLs. `changes` leaves out the
    unchanged pages, and with `compare="text"` a page has changed only if its main content has. `dedupe`
    gives pages with the same main content once. `fields` names further values for each page's record.

    `markdown` is a folder, `chunks` a .jsonl file and `warc` a .warc or .warc.gz file, to which `warc_assets`
    adds the files that the pages need. `content` is the CSS selector of the main content, `content_exclude`
    is one for what to drop, and `markdown_links=False` keeps only the text of links. The other arguments are
    as for `CrawlerEngine`.

    The builder methods return a changed copy.
    """

    def __init__(
        self,
        *roots: str,
        config: CrawlConfig | None = None,
        session_manager: SessionManager | None = None,
        crawl_dir: PathLike | None = None,
        output: PathLike | Iterable[PathLike] | None = None,
        store: str | None = None,
        progress: bool = False,
        fresh: bool = False,
        sitemap: bool | str | Iterable[str] = False,
        changes: bool = False,
        markdown: PathLike | None = None,
        chunks: PathLike | None = None,
        chunk_size: int | None = None,
        content: str | None = None,
        warc: PathLike | None = None,
        content_exclude: str | None = None,
        markdown_links: bool = True,
        fields: str | Iterable[str] | None = None,
        compare: Literal["bytes", "text"] = "bytes",
        dedupe: bool = False,
        warc_assets: bool = False,
        resume: bool = False,
        crawl_id: str | None = None,
        extensions: Iterable[Extension] = (),
        record: bool = False,
        replay: PathLike | None = None,
    ) -> None:
        self._config = checked_config(config)
        run_options = RunOptions.checked(
            crawl_dir, output, store, fresh, resume=resume, crawl_id=crawl_id, record=record, replay=replay
        )
        self._runner = Runner(session_manager, run_options)
        self._progress = progress
        if not isinstance(sitemap, bool | Iterable | None):
            raise ConfigError(f"sitemap must be True, a URL or a list of URLs, not {sitemap!r}.")
        sitemaps = [] if not sitemap else [sitemap] if isinstance(sitemap, bool | str) else list(sitemap)
        options = SiteOptions(
            changes=changes,
            compare=compare,
            dedupe=dedupe,
            fields=fields,
            markdown=markdown,
            chunks=chunks,
            chunk_size=chunk_size,
            content=content,
            content_exclude=content_exclude,
            markdown_links=markdown_links,
            warc=warc,
            warc_assets=warc_assets,
        )
        self._handler_for = functools.partial(
            SiteHandler,
            roots,
            sessions=self._runner.sessions,
            sitemaps=sitemaps,
            options=options,
            extensions=checked_extensions(extensions),
            keeps_bodies=True,
            is_kept=crawl_dir is not None or store is not None or record or replay is not None,
        )
        self._handler = self._handler_for(self._config)

    async def crawl(self) -> SiteResult:
        return cast(SiteResult, await self._runner.crawl(self._handler, self._progress))

    async def accept(self) -> SiteResult:
        """Call the last crawl good after all, and publish it. Nothing is fetched."""
        return cast(SiteResult, await self._runner.accept(self._handler))

    def stream(self) -> Run[Page]:
        """For `async with`. A slow reader slows the crawl, and leaving the block stops it."""
        return self._runner.stream(self._handler, self._progress)

    def request_pause(self) -> None:
        """Let the fetches in flight finish, and write the checkpoint. A second call cancels them."""
        self._runner.request_pause()

    def _with(self, **changes: Any) -> CrawlSource:
        other = copy.copy(self)
        other._config = attrs.evolve(self._config, **changes)
        other._handler = self._handler_for(other._config)
        other._runner = Runner(self._runner.sessions, self._runner.options)
        return other

    def depth(self, max_depth: int | None) -> CrawlSource:
        return self._with(max_depth=max_depth)

    def max_pages(self, count: int | None) -> CrawlSource:
        return self._with(max_pages=count)

    def scope(self, scope: CrawlScope) -> CrawlSource:
        return self._with(scope=scope)

    def min_delay(self, seconds: float | timedelta) -> CrawlSource:
        return self._with(min_delay=seconds)

    def concurrency(self, count: int) -> CrawlSource:
        return self._with(concurrency=count)

    def max_retries(self, count: int) -> CrawlSource:
        return self._with(max_retries=count)

    def respect_robots(self, respect: bool = True) -> CrawlSource:
        return self._with(respect_robots=respect)

    def require_path(self, *parts: str) -> CrawlSource:
        """Adds to `require_path_contains`."""
        return self._with(require_path_contains=(*self._config.require_path_contains, *parts))

    def index_path(self, *parts: str) -> CrawlSource:
        """Adds to `index_path_contains`."""
        return self._with(index_path_contains=(*self._config.index_path_contains, *parts))

    def accept_extension(self, *extensions: str) -> CrawlSource:
        """Adds to `accept_extensions`."""
        return self._with(accept_extensions=(*self._config.accept_extensions, *extensions))

    def validators(self, etags: Mapping[str, str]) -> CrawlSource:
        return self._with(validators=etags)

    def known_edges(self, links: Mapping[str, Iterable[str]]) -> CrawlSource:
        return self._with(known_edges=links)
