"""The one task that writes to the store."""

from __future__ import annotations

import logging
import math
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import trio

from .._core.errors import StateError
from .._core.records.queued import PageResult, QueuedRequest, Skip
from .._store.commits import STORE_PATIENCE, Commit, CommitResult, UnavailableError

log = logging.getLogger("trawl")


class _Signal(NamedTuple):
    """A message that asks for a commit, and brings no data."""

    seeded: bool


class Committer:
    """Turns everything that has been submitted into one transaction, as soon as the last one has ended.

    There is no timer: the busier the crawl, the larger each commit. `prepare` lets the other parts add to a
    commit, and is told whether it is the last. `write` runs it, and `on_committed` gets the store's answer.
    """

    def __init__(
        self,
        prepare: Callable[[Commit, bool], None],
        write: Callable[[Commit], Awaitable[CommitResult]],
        on_committed: Callable[[Commit, CommitResult], None],
    ) -> None:
        self._prepare = prepare
        self._write = write
        self._on_committed = on_committed
        self._send, self._receive = trio.open_memory_channel[PageResult | QueuedRequest | Skip | _Signal](
            math.inf
        )
        self._waiting = 0  # messages in the channel
        self._unwritten: Commit | None = None
        self.uncommitted_pages = 0
        self.uncommitted_items = 0
        self.store_is_down = False
        self.last_result = CommitResult()

    def submit(self, result: PageResult) -> None:
        self.uncommitted_pages += 1
        self.uncommitted_items += len(result.items)
        self._put(result)

    def submit_start_request(self, request: QueuedRequest | Skip) -> None:
        self._put(request)

    def end_start_requests(self) -> None:
        self._put(_Signal(seeded=True))

    def request_commit(self) -> None:
        """Make sure that another commit follows, even if it has no result to write."""
        if not self._waiting:
            self._put(_Signal(seeded=False))

    async def run(self) -> None:
        """Commit until cancelled."""
        while True:
            self._gather([await self._receive.receive()], last=False)
            await self._commit_with_retries()

    async def flush(self) -> None:
        """Make the last commit, after `run` has been cancelled."""
        if self._unwritten is not None:
            await self._commit()
        self._gather([], last=True)
        await self._commit()

    def _put(self, message: PageResult | QueuedRequest | Skip | _Signal) -> None:
        self._waiting += 1
        self._send.send_nowait(message)

    def _gather(self, messages: list[PageResult | QueuedRequest | Skip | _Signal], *, last: bool) -> None:
        messages += [
            self._receive.receive_nowait() for _ in range(self._receive.statistics().current_buffer_used)
        ]
        self._waiting = 0
        commit = Commit(
            results=[each for each in messages if isinstance(each, PageResult)],
            seeds=[each for each in messages if isinstance(each, QueuedRequest)],
            skips=[each for each in messages if isinstance(each, Skip)],
            seeded=any(isinstance(each, _Signal) and each.seeded for each in messages),
        )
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
                await trio.sleep(wait := min(2 * wait, 2.0))

    async def _commit(self) -> None:
        commit = self._unwritten
        assert commit is not None
        with trio.CancelScope(shield=True):
            result = await self._write(commit)
        self._unwritten, self.last_result, self.store_is_down = None, result, False
        self.uncommitted_pages -= len(commit.results)
        self.uncommitted_items -= sum(len(each.items) for each in commit.results)
        self._on_committed(commit, result)
