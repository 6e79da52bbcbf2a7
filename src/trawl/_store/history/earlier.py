"""The history with which a recorded crawl began.

That history decided which pages `once` skipped and which items were changes, so a replay needs it too. It is
not copied. When a good crawl changes a row, `earlier_history` keeps the old value for each recording.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..database import Database, scan
from .jobs import THIS_JOB

_ROWS_AT_ONCE = 200
_PAGES, _ITEMS, _MARKS = "page_history", "item_history", "once_history"
# For each table, the keys that a good crawl is about to change, with their present values.
_CHANGING = {
    _PAGES: f"""SELECT s.key, h.value FROM staged_history s
        LEFT JOIN page_history h ON h.job = {THIS_JOB} AND h.key = s.key""",
    _ITEMS: f"""SELECT k.key, h.digest AS value FROM item_keys k
        LEFT JOIN item_history h ON h.job = {THIS_JOB} AND h.key = k.key
        WHERE h.digest IS NULL OR h.digest <> k.digest""",
    _MARKS: f"""SELECT DISTINCT r.once_key AS key, CAST(NULL AS TEXT) AS value FROM requests r
        WHERE r.once_key IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM once_history h WHERE h.job = {THIS_JOB} AND h.key = r.once_key)""",
}
_RUN_COLUMNS = "id, started, ended, reason, unmet, counts, extent, max_pages, accepted"


def keep_for_recordings(db: Database) -> None:
    """Call this before the history advances."""
    for (recording,) in db.rows(f"SELECT id FROM recordings WHERE job = {THIS_JOB}"):
        for table, changing in _CHANGING.items():
            db.run(
                f"""INSERT INTO earlier_history SELECT {recording:d}, '{table}', key, value
                FROM ({changing}) changing WHERE true ON CONFLICT DO NOTHING"""
            )


def copy_for_replay(source: Database, job: int, recording: int, target: Database) -> None:
    """Give the job in `target` the history that a recording began with, and today's standard of a crawl."""

    def earlier(table: str, value: str, *others: str) -> Iterator[Any]:
        is_kept = f"recording = {recording:d} AND name = '{table}'"
        is_as_it_was = f"NOT EXISTS (SELECT 1 FROM earlier_history e WHERE {is_kept} AND e.key = h.key)"
        yield from scan(
            source, f"{table} h", ("key", value, *others), f"job = ? AND {is_as_it_was}", job, after=""
        )
        yield from scan(source, "earlier_history", ("key", "value"), f"{is_kept} AND value <> ''", after="")

    def present(table: str, key: str, *others: str) -> Iterator[Any]:
        return (row[1:] for row in scan(source, table, (key, key, *others), "job = ?", job, after=""))

    _insert(target, "page_history (job, key, value)", "?, ?", earlier(_PAGES, "value"))
    # With no extent, none of these items counts as removed.
    items = "item_history (job, key, digest, fields, page, extent)"
    _insert(target, items, "?, ?, '', '', ''", earlier(_ITEMS, "digest"))
    marks = ((key, found) for key, _, found in earlier(_MARKS, "key", "found"))
    _insert(target, "once_history", "?, ?", marks)
    _insert(target, "known_hosts", "?", present("known_hosts", "name"))
    known = present("known_pages", "key", "is_listing", "has_failed", "is_excused")
    _insert(target, "known_pages", "?, ?, ?, ?", known)
    runs = source.rows(f"SELECT {_RUN_COLUMNS} FROM runs WHERE job = ?", job)
    _insert(target, f"runs (job, {_RUN_COLUMNS})", "?, ?, ?, ?, ?, ?, ?, ?, ?", runs)


def _insert(db: Database, table: str, values: str, rows: Iterable[Sequence[Any]]) -> None:
    """The job's id goes before each row's `values`."""
    rows = iter(rows)
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        db.run_many(f"INSERT INTO {table} VALUES ({THIS_JOB}, {values})", batch)
