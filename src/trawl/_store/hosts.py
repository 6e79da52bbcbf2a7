"""The table of hosts: which worker holds each one, and what is known about it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._core.records.queued import State
from .._core.serialise import dumps
from .commits import HostState
from .database import Database, remaining_wait, run_over

# Each step of the recursion jumps to the next host in the index, so a host's many requests cost nothing.
ACTIVE_HOSTS = f"""
    WITH RECURSIVE active(name) AS (
        SELECT min(host) FROM requests WHERE state = {State.PENDING}
        UNION ALL
        SELECT (SELECT min(host) FROM requests WHERE state = {State.PENDING} AND host > active.name)
        FROM active WHERE active.name IS NOT NULL
    )
    SELECT name, (SELECT owner FROM hosts WHERE hosts.name = active.name) AS owner FROM active
    WHERE name IS NOT NULL"""


def _add_free_host(name: str) -> str:
    return f"BEGIN INSERT OR IGNORE INTO free_hosts VALUES ({name}); END"


_BECOMES_FREE = f"""WHEN new.state = {State.PENDING}
    AND NOT EXISTS (SELECT 1 FROM hosts WHERE name = new.host AND owner IS NOT NULL)"""
_HAS_PENDING = f"EXISTS (SELECT 1 FROM requests WHERE state = {State.PENDING} AND host = {{}})"
_FREE_HOSTS_SETUP = (
    "CREATE TEMP TABLE IF NOT EXISTS free_hosts (name TEXT PRIMARY KEY) WITHOUT ROWID",
    f"""CREATE TEMP TRIGGER IF NOT EXISTS request_added AFTER INSERT ON requests
    {_BECOMES_FREE} {_add_free_host("new.host")}""",
    f"""CREATE TEMP TRIGGER IF NOT EXISTS request_freed AFTER UPDATE OF state ON requests
    {_BECOMES_FREE} {_add_free_host("new.host")}""",
    f"""CREATE TEMP TRIGGER IF NOT EXISTS host_released AFTER UPDATE OF owner ON hosts
    WHEN new.owner IS NULL AND {_HAS_PENDING.format("new.name")} {_add_free_host("new.name")}""",
    "DELETE FROM free_hosts",
    f"INSERT INTO free_hosts SELECT name FROM ({ACTIVE_HOSTS}) WHERE owner IS NULL",
)


class FreeHosts:
    """The hosts that have pending requests and no owner, in a SQLite crawl.

    Triggers keep them in a temporary table, so finding some costs no more when thousands are held or waiting.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    def start(self) -> None:
        for statement in _FREE_HOSTS_SETUP:
            self._db.run(statement)

    def take(self, count: int) -> list[str]:
        """Up to `count` hosts, which the caller must grant in this transaction."""
        names: list[str] = []
        while len(names) < count and self.any_left():
            # A host may have lost its pending requests since it was listed, to max_pages for example.
            rows = self._db.rows(
                f"""DELETE FROM free_hosts WHERE name IN (SELECT name FROM free_hosts ORDER BY name LIMIT ?)
                RETURNING name, {_HAS_PENDING.format("free_hosts.name")}""",
                count - len(names),
            )
            names += [name for name, has_pending in rows if has_pending]
        return names

    def any_left(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM free_hosts LIMIT 1"))


class HostTable:
    """One worker's view of the hosts. Its methods run inside the caller's transaction."""

    def __init__(self, db: Database, worker: str) -> None:
        self._db = db
        self._worker = worker

    def grant(self, names: Sequence[str]) -> dict[str, HostState]:
        """Take those of the hosts that nobody holds."""
        if not names:
            return {}
        now = self._db.now
        rows = self._db.rows(
            f"""INSERT INTO hosts (name, owner) SELECT name, ? FROM ({self._db.table("name")}) given
            ORDER BY name ON CONFLICT (name) DO UPDATE SET owner = excluded.owner WHERE hosts.owner IS NULL
            RETURNING name, {remaining_wait(self._db, "hosts")}, delay, probe, {now} - down_since""",
            self._worker,
            dumps([[name] for name in sorted(names)]),
        )
        return {
            name: HostState(max(0.0, wait), delay, probe, None if down_for is None else max(0.0, down_for))
            for name, wait, delay, probe, down_for in rows
        }

    def save(self, states: Mapping[str, HostState]) -> None:
        if states:
            now = self._db.now
            run_over(
                self._db,
                f"""UPDATE hosts SET not_before = {now} + given.wait, longest_wait = given.wait,
                delay = given.delay, down_since = {now} - given.down_for,
                probe = coalesce(nullif(given.probe, ''), hosts.probe)
                FROM ({self._db.table("name, wait:float, delay:float, probe, down_for:float")}) given
                WHERE hosts.name = given.name""",
                [(name, *state) for name, state in states.items()],
            )

    def release(self, names: Sequence[str]) -> None:
        if names:
            # "|| ''" keeps the planner off the index of owners, so that it looks up the names.
            self._db.run(
                f"""UPDATE hosts SET owner = NULL FROM ({self._db.table("name")}) given
                WHERE hosts.name = given.name AND owner || '' = ?""",
                dumps([[name] for name in names]),
                self._worker,
            )

    def take_from(self, worker: str) -> list[str]:
        """Free the hosts of a worker that did not release them, and return their names."""
        # That worker's last request may have gone out just now, so each host gets its delay once more.
        left = remaining_wait(self._db, "hosts")
        wait = f"CASE WHEN {left} > delay THEN {left} ELSE delay END"
        rows = self._db.rows(
            f"""UPDATE hosts SET owner = NULL, not_before = {self._db.now} + {wait}, longest_wait = {wait}
            WHERE owner = ? RETURNING name""",
            worker,
        )
        return [name for (name,) in rows]
