"""The one task that writes to the store."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable

import trio

from .._core.errors import StateError
from .._core.records.queued import PageResult, QueuedRequest, Skip, State
from .._core.wakeup import Wakeup
from .._store.commits import STORE_PATIENCE, Commit, CommitResult, UnavailableError

_LONGEST_LINGER = 0.05  # seconds

log = logging.getLogger("trawl")


class Committer:
    """Turns everything that has been submitted into one transaction. The busier the crawl, the larger it is.

    A commit starts as soon as the last one has ended, unless nothing waits for it and `may_linger` says that
    more results will soon join it. `prepare` lets the other parts add to a commit, and is told whether it is
    the last. `write` runs it, and `on_committed` gets the store's answer.
    """

    def __init__(
        self,
        prepare: Callable[[Commit, bool], None],
        write: Callable[[Commit], Awaitable[CommitResult]],
        on_committed: Callable[[Commit, CommitResult], None],
        may_linger: Callable[[], bool],
    ) -> None:
        self._may_linger = may_linger
        self._prepare = prepare
        self._write = write
        self._on_committed = on_committed
        self._next = Commit()
        self._has_work = False
        self._is_urgent = False
        self._changed = Wakeup()
        self._unwritten: Commit | None = None
        self.uncommitted_pages = 0
        self.uncommitted_items = 0
        self.store_is_down = False
        self.last_result = CommitResult()

    def submit(self, result: PageResult) -> None:
        self.uncommitted_pages += 1
        self.uncommitted_items += len(result.items)
        self._next.results.append(result)
        # The store must see new requests and retries before they can be fetched.
        self._want_commit(at_once=bool(result.successors) or result.state == State.PENDING)

    def submit_start_request(self, request: QueuedRequest | Skip) -> None:
        if isinstance(request, Skip):
            self._next.skips.append(request)
        else:
            self._next.seeds.append(request)
        self._want_commit(at_once=True)

    def end_start_requests(self) -> None:
        self._next.seeded = True
        self._want_commit(at_once=True)

    def request_commit(self) -> None:
        """Make sure that another commit follows at once, even if it has no result to write."""
        self._want_commit(at_once=True)

    async def run(self) -> None:
        """Commit until cancelled."""
        while True:
            await self._wait_until_due()
            self._gather(last=False)
            await self._commit_with_retries()

    async def flush(self) -> None:
        """Make the last commit, after `run` has been cancelled."""
        if self._unwritten is not None:
            await self._commit()
        self._gather(last=True)
        await self._commit()

    def _want_commit(self, *, at_once: bool) -> None:
        self._is_urgent = self._is_urgent or at_once or not self._may_linger()
        if self._is_urgent or not self._has_work:
            self._changed.set()
        self._has_work = True

    async def _wait_until_due(self) -> None:
        await self._changed.wait()
        if not self._is_urgent:
            await self._changed.wait(trio.current_time() + _LONGEST_LINGER)

    def _gather(self, *, last: bool) -> None:
        commit, self._next = self._next, Commit()
        self._has_work = self._is_urgent = False
        self._prepare(commit, last)
        self._unwritten = commit

    async def _commit_with_retries(self) -> None:
        deadline, wait = trio.current_time() + STORE_PATIENCE, 0.1
        while True:
            try:
                return await self._commit()
            except UnavailableError as error:
                if trio.current_time() > deadline:
                    raise StateError(
                        f"{error} Gave up after {STORE_PATIENCE:g} s. The crawl can be resumed."
                    ) from None
                if not self.store_is_down:
                    log.warning("%s Fetching stops until it is back.", error)
                self.store_is_down = True
                wait = min(2 * wait, 2.0)
                await trio.sleep(wait)

    async def _commit(self) -> None:
        commit = self._unwritten
        assert commit is not None
        with trio.CancelScope(shield=True):
            result = await self._write(commit)
        self._unwritten, self.last_result, self.store_is_down = None, result, False
        self.uncommitted_pages -= len(commit.results)
        self.uncommitted_items -= sum(len(each.items) for each in commit.results)
        self._on_committed(commit, result)
