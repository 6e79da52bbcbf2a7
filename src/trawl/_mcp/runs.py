"""The jobs that this server is running. They go on between one call of a tool and the next."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable

import trio

from .._core.errors import StateError, TrawlError
from .._core.messages import counted
from .._core.results import Stats
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._handler.extension import Extension
from .._handler.handler import Handler
from .folder import StoredJob
from .network import PublicWeb

MOST_RUNNING = 4

log = logging.getLogger("trawl")


class JobRun(Extension):
    """One run of a job. It is an extension of its own crawl, in order to hear of the progress."""

    def __init__(self, job: StoredJob, handler: Handler, web: PublicWeb) -> None:
        handler.extensions = [self]
        self._handler = handler
        # No spider's code can have changed, and to resume a job by its name is to want it whatever its age.
        options = RunOptions(job.path, resume=True, name=job.name, keeps_items=False)
        self._runner = Runner(web, options)
        self._stats = Stats()
        self._changed = trio.Event()  # Several calls may wait for it, so each change replaces it.
        self._scope = trio.CancelScope()
        self.has_begun = trio.Event()  # Its store can be read, or it has ended.
        self.has_ended = trio.Event()
        self.error: str | None = None

    async def run(self) -> None:
        try:
            with self._scope:
                await self._runner.crawl(self._handler, progress=False)
        except TrawlError as error:
            self.error = str(error)
        except Exception:  # It must not end the server and the other jobs.
            log.exception("The job %s has crashed.", self._runner.options.name)
            self.error = "The job has crashed. The server's log has the cause."
        finally:
            self.has_begun.set()
            self.has_ended.set()
            self._changed.set()

    def on_stats(self, stats: Stats) -> None:
        self._stats = stats
        self.has_begun.set()
        self._changed.set()
        self._changed = trio.Event()

    def pause(self) -> None:
        """Pause at once. The pages in flight are fetched again when the job is resumed."""
        if self._runner.is_running:
            self._runner.request_pause()
            self._runner.request_pause()  # The second request cancels the fetches.
        else:
            self._scope.cancel()

    async def follow(self, report: Callable[[float, None, str], Awaitable[None]]) -> None:
        """Wait for the end. `report` gets the count of requests so far, an unknown total, and a message."""
        reported = 0
        while not self.has_ended.is_set():
            changed, stats = self._changed, self._stats
            # The protocol requires that each report has more progress than the last.
            if stats.requests > reported:
                reported = stats.requests
                await report(reported, None, f"{counted(stats.items, 'result')}, {stats.pending:,} pending")
            await changed.wait()


class Runs:
    """Each job's last run in this server, by the job's name."""

    def __init__(self, nursery: trio.Nursery, web: PublicWeb) -> None:
        self._nursery = nursery
        self._web = web
        self._last: dict[str, JobRun] = {}

    def last(self, job: StoredJob) -> JobRun | None:
        return self._last.get(job.name)

    def running(self, job: StoredJob) -> JobRun | None:
        run = self.last(job)
        return None if run is None or run.has_ended.is_set() else run

    def check_room(self) -> None:
        names = [name for name, run in self._last.items() if not run.has_ended.is_set()]
        if len(names) >= MOST_RUNNING:
            raise StateError(
                f"{len(names)} jobs are running, which is the limit: {', '.join(names)}. "
                "Wait for one with job_status, or use pause_job."
            )

    def start(self, job: StoredJob, handler: Handler) -> JobRun:
        run = self._last[job.name] = JobRun(job, handler, self._web)
        self._nursery.start_soon(run.run)
        return run

    async def pause_all(self) -> None:
        runs = list(self._last.values())
        for run in runs:
            run.pause()
        for run in runs:
            await run.has_ended.wait()
