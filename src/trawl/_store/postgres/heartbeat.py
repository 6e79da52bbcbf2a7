"""Renewing a worker's lease and hearing other workers' news, on a connection and a thread of their own.

So a callback that blocks trio's thread for a long time does not cost the worker its hosts.
"""

from __future__ import annotations

import contextlib
import selectors
import socket
import time
from collections.abc import Callable
from typing import TypeAlias

import trio

from ..._core.errors import StateError
from ..commits import STORE_PATIENCE
from .connection import Connection, PostgresDatabase

LEASE = 10.0  # seconds
_RENEW_EVERY = 1.0
_MARGIN = 2.0  # A worker stops fetching this long before others may take its hosts.
# Called in the heartbeat's thread, with the lease's epoch and until when it is safe by time.monotonic.
Renewal: TypeAlias = Callable[[int, float], None]
# Called in trio's thread, with whether there may be free hosts to look for.
News: TypeAlias = Callable[[bool], None]


class Heartbeat:
    """Renews one worker's lease every second, and ends the run if the server stays silent for too long."""

    def __init__(self, address: str, main: PostgresDatabase, worker: str) -> None:
        self._main = main
        self._worker = worker
        self._connection = Connection(
            address,
            f"""SET search_path = "{main.schema}";
            LISTEN "{main.schema}"; LISTEN "{worker}" """,
        )
        self._silence = trio.CancelScope(relative_deadline=STORE_PATIENCE + LEASE)

    async def run(self, on_renewal: Renewal, on_news: News) -> None:
        token = trio.lowlevel.current_trio_token()

        def deliver(find_hosts: bool) -> None:
            self._silence.deadline = trio.current_time() + STORE_PATIENCE + LEASE
            on_news(find_hosts)

        def tell(find_hosts: bool) -> None:
            token.run_sync_soon(deliver, find_hosts)

        stop, stopped = socket.socketpair()
        with stopped:
            async with trio.open_nursery() as nursery:
                try:
                    with self._silence:
                        nursery.start_soon(_in_thread, lambda: self._beat(on_renewal, tell, stopped))
                        await trio.sleep_forever()
                    self._main.cut()
                    raise StateError(
                        f"{self._main.where} has not answered for {STORE_PATIENCE:g} s. "
                        "The crawl can be resumed."
                    )
                finally:
                    stop.close()
                    self._connection.cut()

    def _beat(self, on_renewal: Renewal, tell: News, stopped: socket.socket) -> None:
        connection, due = self._connection, 0.0
        with contextlib.closing(connection):
            while True:
                sources: list[socket.socket | int] = [stopped]
                with contextlib.suppress(StateError):  # The committer reports an outage.
                    if (now := time.monotonic()) >= due:
                        due = now + _RENEW_EVERY
                        self._renew(on_renewal, now)
                        tell(True)
                    if connection.is_open:
                        with connection.errors():
                            channels = {news.channel for news in connection.link.notifies(timeout=0)}
                            sources.append(connection.link.fileno())
                        if channels:
                            tell(self._main.schema in channels)
                with selectors.DefaultSelector() as selector:
                    for source in sources:
                        selector.register(source, selectors.EVENT_READ)
                    if any(key.fileobj is stopped for key, _ in selector.select(due - time.monotonic())):
                        return

    def _renew(self, on_renewal: Renewal, now: float) -> None:
        rows = self._connection.rows(
            f"""UPDATE workers SET expires = {self._main.now} + {LEASE}
            WHERE id = ? AND expires IS NOT NULL RETURNING epoch""",
            self._worker,
        )
        # Without a row another worker has ended the lease. The next commit starts a new one.
        if rows:
            on_renewal(rows[0][0], now + LEASE - _MARGIN)


async def _in_thread(function: Callable[[], None]) -> None:
    await trio.to_thread.run_sync(function, limiter=trio.CapacityLimiter(1))
