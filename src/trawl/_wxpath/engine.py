"""Running expressions."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Iterable
from types import TracebackType
from typing import Any, Self

import attrs

from .._core.config import CrawlConfig, checked_config
from .._core.errors import ConfigError, TrawlError
from .._core.results import CrawlResult
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._engine.streams.event_loops import Nursery, open_nursery
from .._engine.streams.run import Run
from .._handler.extension import Extension, checked_extensions
from .._http.session import SessionManager
from .._output.outputs import PathLike
from .crawler import DEFAULTS, Crawler, merged, sessions_of, settings_of
from .depth import AS_WRITTEN, MaxDepth
from .handler import ExpressionHandler
from .hooks import HookedEngineBase


class WXPathEngine(HookedEngineBase):
    """Runs expressions. With `crawl_dir`, every page is durable, and an unfinished crawl there is resumed.

    `crawler`, the five arguments after it and `config` may be mixed, but must not disagree.
    The arguments from `output` on are as for CrawlerEngine. `seen_urls` holds the `url_key` of each URL that
    the latest run has requested.
    """

    def __init__(
        self,
        crawler: Crawler | None = None,
        concurrency: int = DEFAULTS.concurrency,
        per_host: int = DEFAULTS.per_host,
        respect_robots: bool = True,
        allowed_response_codes: Iterable[int] | None = None,
        allow_redirects: bool = True,
        *,
        hooks: Iterable[object] = (),
        config: CrawlConfig | None = None,
        session_manager: SessionManager | None = None,
        crawl_dir: PathLike | None = None,
        output: PathLike | Iterable[PathLike] | None = None,
        store: str | None = None,
        fresh: bool = False,
        resume: bool = False,
        crawl_id: str | None = None,
        extensions: Iterable[Extension] = (),
        record: bool = False,
        replay: PathLike | None = None,
    ) -> None:
        super().__init__(hooks)
        self._extensions = checked_extensions(extensions)
        if not (crawler is None or isinstance(crawler, Crawler)):
            raise ConfigError(f"crawler must be a Crawler, not {type(crawler).__name__}.")
        arguments = {
            "concurrency": concurrency,
            "per_host": per_host,
            "respect_robots": respect_robots,
            "allow_redirects": allow_redirects,
        }
        prepared = crawler or Crawler()
        config = merged(
            checked_config(config), {"crawler": settings_of(prepared), "the arguments": arguments}
        )
        self._config = config = _with_codes(config, allowed_response_codes)
        self._crawler = crawler or Crawler(
            config.concurrency, config.per_host, config.timeout, respect_robots=config.respect_robots
        )
        self._runner = Runner(
            sessions_of(prepared, session_manager),
            RunOptions.checked(
                crawl_dir,
                output,
                store,
                fresh,
                resume=resume,
                crawl_id=crawl_id,
                record=record,
                replay=replay,
            ),
        )
        self._block: contextlib.AbstractAsyncContextManager[None] | None = None
        self._nursery: Nursery | None = None
        self.seen_urls: set[str] = set()
        self._last_handler: ExpressionHandler | None = None

    @property
    def crawler(self) -> Crawler:
        return self._crawler

    @property
    def allowed_response_codes(self) -> frozenset[int]:
        return frozenset(self._config.allowed_response_codes)

    @property
    def allow_redirects(self) -> bool:
        return self._config.allow_redirects

    def run(
        self,
        expression: str,
        max_depth: MaxDepth = AS_WRITTEN,
        progress: bool = False,
        yield_errors: bool = False,
    ) -> Run[Any]:
        """Compile `expression`, or raise ExpressionError. Nothing is fetched until the Run is used.

        Iterate it inside its own `async with`, or directly inside the engine's.

        Without `max_depth` or a limit in the config, every hop is made, and a deep crawl goes on to the end
        of its site. With `max_depth=None` it goes on through other sites too.
        """
        seen: set[str] = set()
        handler = ExpressionHandler(
            expression,
            max_depth,
            self._config,
            yield_errors=yield_errors,
            hooks=self,
            extensions=self._extensions,
            seen=seen,
        )
        self.seen_urls, self._last_handler = seen, handler
        return self._runner.stream(handler, progress, outer_nursery=self._nursery_of_block)

    async def accept(self) -> CrawlResult[Any]:
        """Call the crawl of the last expression given to `run` good after all. Nothing is fetched."""
        if self._last_handler is None:
            raise TrawlError(
                "accept needs to know the expression. Call run(...) first, which fetches nothing."
            )
        return await self._runner.accept(self._last_handler)

    def request_pause(self) -> None:
        """Let the fetches in flight finish, and write the checkpoint. A second call cancels them."""
        self._runner.request_pause()

    async def __aenter__(self) -> Self:
        if self._block is not None:
            raise TrawlError(
                "This engine's `async with` block is open already. Run the expression in that one."
            )
        self._block = self._opened()
        await self._block.__aenter__()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, frames: TracebackType | None
    ) -> bool | None:
        block, self._block = self._block, None
        assert block is not None
        return await block.__aexit__(kind, error, frames)

    @contextlib.asynccontextmanager
    async def _opened(self) -> AsyncIterator[None]:
        async with open_nursery() as self._nursery:
            try:
                yield
            finally:
                self._nursery = None
                self._runner.stop_adopted()

    def _nursery_of_block(self) -> Nursery:
        if self._nursery is None:
            raise TrawlError(
                "A run needs a block, which is what stops the crawl when you leave. Iterate it inside\n"
                "    async with trawl.WXPathEngine() as engine:\n"
                "or inside\n"
                "    async with engine.run(...) as run:"
            )
        return self._nursery


def _with_codes(config: CrawlConfig, codes: Iterable[int] | None) -> CrawlConfig:
    """Here the default is 200 alone, as in wxpath, and not every 2xx."""
    configured = config.allowed_response_codes != DEFAULTS.allowed_response_codes
    if codes is None:
        return config if configured else attrs.evolve(config, allowed_response_codes={200})
    given = attrs.evolve(config, allowed_response_codes=codes)
    if configured and given != config:
        raise ConfigError("allowed_response_codes differs between config and the arguments. Give it once.")
    return given
