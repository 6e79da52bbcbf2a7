"""Reading a crawl: for its result, its files, and the commands that look into it."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._core.errors import StateError
from .._core.serialise import ITEMS, Record
from .counts import Counts
from .database import Database
from .keys import fingerprint
from .notes import Notes, read_notes
from .protocol import FORMAT, Skip, State

_PAGE = 500


class Trace(NamedTuple):
    """What became of one request."""

    url: str
    state: State
    depth: int
    parent: str | None
    cause: str
    detail: str
    extra: str


def check_format(name: str, found: int) -> None:
    if found > FORMAT:
        raise StateError(
            f"{name} has format {found}, from a newer trawl; this one reads {FORMAT}. Upgrade trawl."
        )


class CrawlReader:
    def __init__(self, database: Database) -> None:
        self.db = database

    def notes(self) -> Notes:
        return read_notes(dict(self.db.rows("SELECT name, value FROM notes")))

    def cookies(self) -> dict[str, str]:
        return dict(self.db.rows("SELECT name, value FROM cookies"))

    def counts(self, but: str = "") -> Counts:
        """The counters of all workers, or of all `but` one."""
        total = Counts()
        for (counts,) in self.db.rows("SELECT counts FROM workers WHERE id <> ?", but):
            total.merge(Counts(json.loads(counts)))
        return total

    def records(self, channel: str = ITEMS, *, skip: int = 0, blobs: bool = True) -> Iterator[Record]:
        sql = "SELECT seq, text, blob IS NOT NULL FROM records WHERE seq > ? AND channel = ? ORDER BY seq"
        after = 0
        while page := self.db.rows(f"{sql} LIMIT {_PAGE} OFFSET ?", after, channel, skip):
            for after, text, has_blob in page:
                blob = (
                    self.db.rows("SELECT blob FROM records WHERE seq = ?", after)
                    if has_blob and blobs
                    else None
                )
                yield Record(channel, text, blob[0][0] if blob else None)
            skip = 0

    def failures(self) -> Iterator[Record]:
        rows = self._paged(
            f"SELECT id, detail FROM requests WHERE state = {State.FAILED} AND id > ? ORDER BY id", 0
        )
        return (Record("failures", detail) for _, detail in rows)

    def histories(self) -> Iterator[Any]:
        """The key and value of all that is remembered about pages."""
        return self._paged("SELECT key, value FROM memory WHERE key > ? ORDER BY key", "")

    def unreached_histories(self) -> Iterator[Any]:
        """Those of `histories` whose page this crawl did not come to, or found to be a redirect."""
        return self._paged(
            f"""SELECT key, value FROM memory WHERE key > ? AND NOT EXISTS (
                SELECT 1 FROM requests r WHERE r.key = memory.key AND r.state IN ({State.DONE}, {State.FAILED}, {State.SKIPPED})) ORDER BY key""",
            "",
        )

    def _paged(self, sql: str, after: object) -> Iterator[Any]:
        while page := self.db.rows(f"{sql} LIMIT {_PAGE}", after):
            yield from page
            after = page[-1][0]

    def traces(self, url: str) -> list[Trace]:
        """Every request for a URL, whatever its method or session."""
        half = fingerprint(url)[:16]
        rows = self.db.rows(
            """SELECT url, state, depth, parent, cause, detail, extra FROM requests
            WHERE key >= ? AND key < ? ORDER BY id LIMIT 50""",
            half,
            half + "g",
        )
        return [Trace(row[0], State(row[1]), *row[2:]) for row in rows]

    def skip(self, url: str) -> Skip | None:
        rows = self.db.rows("SELECT url, reason, parent FROM skips WHERE key = ?", fingerprint(url))
        return Skip(*rows[0]) if rows else None

    def beyond_depth(self) -> int:
        """How many URLs only max_depth has kept out of the crawl."""
        sql = "SELECT count(*) FROM skips s WHERE reason = 'depth' AND NOT EXISTS"
        return int(self.db.rows(f"{sql} (SELECT 1 FROM requests r WHERE r.key = s.key)")[0][0])

    def hosts(self) -> dict[str, dict[State, int]]:
        found: dict[str, dict[State, int]] = defaultdict(dict)
        for host, state, count in self.db.rows(
            "SELECT host, state, count(*) FROM requests GROUP BY host, state"
        ):
            found[host][State(state)] = count
        return dict(found)

    def live_workers(self) -> int:
        return int(self.db.rows(f"SELECT count(*) FROM workers WHERE expires > {self.db.now}")[0][0])
