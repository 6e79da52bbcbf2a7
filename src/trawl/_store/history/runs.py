"""The figures of a job's finished crawls."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from ..._core.records.counts import Counts
from ..._core.results import Reason
from ..database import Database
from ..notes import Notes, set_notes
from .jobs import THIS_JOB

RUNS_KEPT = 100


@attrs.frozen
class PastRun:
    """A finished crawl, in the history that outlives it. Times are wall times in seconds."""

    started: float | None
    ended: float
    reason: Reason
    unmet: list[str]
    counts: Counts
    extent: str = ""
    max_pages: int | None = None
    accepted: bool = False  # It fell short, and its user called it good.


def extent_of(identity: Mapping[str, Any]) -> str:
    """A text that is the same for two crawls only if they set out for the same pages."""
    return f"{identity.get('start URLs')} {identity.get('bounds')}"


def has_same_start(extent: str, other: str) -> bool:
    return extent.partition(" ")[0] == other.partition(" ")[0]


def record_run(
    db: Database, notes: Notes, counts: Counts, reason: Reason, unmet: Sequence[str], max_pages: int | None
) -> None:
    # A crawl that finishes again, after a retry or an accept, replaces its own row.
    number = notes.run or db.rows("SELECT coalesce(max(id), 0) + 1 FROM runs")[0][0]
    set_notes(db, run=number)
    db.run("DELETE FROM runs WHERE id = ?", number)
    db.run(
        f"""INSERT INTO runs (id, job, started, ended, reason, unmet, counts, extent, max_pages, accepted)
        VALUES (?, {THIS_JOB}, ?, {db.now}, ?, ?, ?, ?, ?, ?)""",
        number,
        notes.started,
        reason,
        json.dumps(list(unmet)),
        json.dumps(counts.stored()),
        extent_of(notes.identity or {}),
        max_pages,
        int(notes.accepted),
    )
    # The last good crawl is kept however old it is, since later ones are compared with it.
    db.run(
        f"""DELETE FROM runs WHERE job = {THIS_JOB}
        AND id NOT IN (SELECT id FROM runs WHERE job = {THIS_JOB} ORDER BY id DESC LIMIT {RUNS_KEPT})
        AND id <> (
            SELECT coalesce(max(id), 0) FROM runs WHERE job = {THIS_JOB} AND unmet = '[]' AND id < ?)""",
        number,
    )


def last_runs(db: Database, limit: int) -> list[PastRun]:
    """The job's last crawls, newest first."""
    return _runs(db, "true", limit)


def earlier_good_runs(db: Database) -> list[PastRun]:
    """The job's good crawls before the stored one, newest first."""
    is_this_crawl = "EXISTS (SELECT 1 FROM notes WHERE name = 'run' AND value = CAST(runs.id AS TEXT))"
    return _runs(db, f"unmet = '[]' AND NOT {is_this_crawl}", RUNS_KEPT)


def last_good_end(db: Database) -> float | None:
    sql = f"SELECT max(ended) FROM runs WHERE job = {THIS_JOB} AND unmet = '[]'"
    ended: float | None = db.rows(sql)[0][0]
    return ended


def has_runs(db: Database) -> bool:
    """Whether any job has ever finished a crawl here."""
    return bool(db.rows("SELECT 1 FROM runs LIMIT 1"))


def _runs(db: Database, condition: str, limit: int) -> list[PastRun]:
    rows = db.rows(
        f"""SELECT started, ended, reason, unmet, counts, extent, max_pages, accepted FROM runs
        WHERE job = {THIS_JOB} AND {condition} ORDER BY id DESC LIMIT ?""",
        limit,
    )
    return [
        PastRun(
            started, ended, reason, json.loads(unmet), Counts(json.loads(counts)), extent, cap, accepted > 0
        )
        for started, ended, reason, unmet, counts, extent, cap, accepted in rows
    ]
