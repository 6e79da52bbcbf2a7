"""Running a Spider."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from .._core.results import CrawlResult
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._engine.streams.run import Run
from .._handler.extension import Extension, checked_extensions
from .._http.session import SessionManager
from .._output.outputs import PathLike
from .handler import SpiderHandler
from .spider import Spider


class CrawlerEngine:
    """Runs a spider. With `crawl_dir`, every page is durable, and an unfinished crawl there is resumed.

    `output` is one path or several, whose endings name their formats. `store` is a postgresql://
    URL that several workers share. `fresh` discards the stored crawl before the first run. With
    `changes`, only the items that are new or differ from the last good crawl are given. `resume` carries on
    an unfinished crawl although the spider has changed. With a store, a finished crawl that has the same
    `crawl_id` is not made again. `extensions` run after the spider's own. `record` keeps what the crawl is
    answered, and `replay` answers it from the "last" or the last "good" recording, or from a WARC file.
    """

    def __init__(
        self,
        spider: Spider,
        session_manager: SessionManager | None = None,
        crawl_dir: PathLike | None = None,
        *,
        output: PathLike | Iterable[PathLike] | None = None,
        store: str | None = None,
        progress: bool = False,
        fresh: bool = False,
        changes: bool = False,
        resume: bool = False,
        crawl_id: str | None = None,
        extensions: Iterable[Extension] = (),
        record: bool = False,
        replay: PathLike | None = None,
    ) -> None:
        self._new_handler = functools.partial(
            SpiderHandler, spider, changes=changes, extensions=checked_extensions(extensions)
        )
        self._new_handler()  # so that a bad spider fails here
        self._runner = Runner(
            session_manager or spider.sessions,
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
        self._progress = progress

    async def crawl(self) -> CrawlResult[Any]:
        """Run to the end or to a pause. The result's items are in their JSON form."""
        return await self._runner.crawl(self._new_handler(), self._progress)

    async def accept(self) -> CrawlResult[Any]:
        """Call the last crawl good after all, and publish it. Nothing is fetched."""
        return await self._runner.accept(self._new_handler())

    def stream(self) -> Run[Any]:
        """For `async with`. A slow reader slows the crawl, and leaving the block stops it."""
        return self._runner.stream(self._new_handler(streams=True), self._progress)

    def request_pause(self) -> None:
        """Let the fetches in flight finish, and write the checkpoint. A second call cancels them."""
        self._runner.request_pause()
