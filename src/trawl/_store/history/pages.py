"""What a site crawl remembers about each page. The text is the front end's own."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping

from ..._core.records.queued import State
from ..commits import FORGET
from ..database import Database, put, scan
from .jobs import THIS_JOB

# SQL for the history of the request `r`. What this crawl has staged goes before what earlier crawls left.
HISTORY_OF_REQUEST = f"""nullif(coalesce(
    (SELECT value FROM staged_history s WHERE s.key = coalesce(r.target, r.key)),
    (SELECT value FROM page_history h WHERE h.job = {THIS_JOB} AND h.key = coalesce(r.target, r.key))),
    '{FORGET}')"""


def stage(db: Database, histories: Mapping[str, str]) -> None:
    put(db, "staged_history", histories, key="key")


def advance(db: Database) -> None:
    db.run(
        f"""DELETE FROM page_history WHERE job = {THIS_JOB}
        AND key IN (SELECT key FROM staged_history WHERE value = ?)""",
        FORGET,
    )
    db.run(
        f"""INSERT INTO page_history SELECT {THIS_JOB}, key, value FROM staged_history WHERE value <> ?
        ON CONFLICT (job, key) DO UPDATE SET value = excluded.value""",
        FORGET,
    )
    db.run("DELETE FROM staged_history")


def all_pages(db: Database) -> Iterator[tuple[str, str]]:
    """The key and history of every known page, in order of key and with this crawl's changes."""
    return _pages(db, "true")


def unreached_pages(db: Database) -> Iterator[tuple[str, str]]:
    """Those of `all_pages` that this crawl did not come to, or found to be a redirect."""
    states = f"{State.DONE}, {State.FAILED}, {State.SKIPPED}"
    return _pages(db, f"NOT EXISTS (SELECT 1 FROM requests r WHERE r.key = h.key AND r.state IN ({states}))")


def rewritten_pages(db: Database) -> Iterator[tuple[str, str]]:
    """The old and the new history of each known page for which this crawl has staged another."""
    for key, new in scan(db, "staged_history", ("key", "value"), f"value <> '{FORGET}'", after=""):
        for (old,) in db.rows(f"SELECT value FROM page_history WHERE job = {THIS_JOB} AND key = ?", key):
            yield old, new


def history_of(db: Database, request_id: int) -> str | None:
    sql = f"SELECT {HISTORY_OF_REQUEST} FROM requests r WHERE id = ?"
    history: str | None = db.rows(sql, request_id)[0][0]
    return history


def _pages(db: Database, condition: str) -> Iterator[tuple[str, str]]:
    is_current = f"job = {THIS_JOB} AND NOT EXISTS (SELECT 1 FROM staged_history s WHERE s.key = h.key)"
    return heapq.merge(
        scan(db, "page_history h", ("key", "value"), f"{is_current} AND {condition}", after=""),
        scan(db, "staged_history h", ("key", "value"), f"value <> '{FORGET}' AND {condition}", after=""),
    )
