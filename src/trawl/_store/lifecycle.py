"""The start and the end of a crawl, and opening it again. These run inside the caller's transaction."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.errors import StateError
from .._core.records.counts import Count, Counts
from .._core.records.queued import State
from .._core.results import Reason
from . import evidence, recordings
from .commits import Limits
from .database import Database
from .history import earlier, items, losses, once, pages, removals
from .history.jobs import THIS_JOB, Job, forget_history, register_job
from .history.runs import extent_of, has_runs, record_run
from .notes import Notes, delete_notes, read_notes, set_notes
from .reader import CrawlReader

# A new crawl starts with these tables empty. The others hold the history.
_CRAWL_TABLES = (
    "notes",
    "cookies",
    "requests",
    "skips",
    "records",
    "hosts",
    "senders",
    "sender_lines",
    "workers",
    "counters",
    "claims",
    "downloads",
    "staged_history",
    "staged_once",
    "item_keys",
    "item_copies",
    "once_items",
    "removed_keys",
    "evidence",
)
# Live workers own their rows of counts, so a retry's corrections go into the row of a worker with this name.
_RETRY = "retry"


def start_crawl(db: Database, identity: Mapping[str, Any], job: Job, *, forgets: bool) -> None:
    """Replace the stored crawl with a new one. With `forgets`, the job's history is discarded too."""
    last = read_notes(db)
    if last.feeds_hook:
        items.doubt_given_items(db, extent_of(last.identity or {}))
    if last.finished is not None:
        db.run("UPDATE crawl_ids SET unmet = ? WHERE unmet IS NULL", json.dumps(last.unmet))
    db.run("DELETE FROM crawl_ids WHERE unmet IS NULL")
    for table in _CRAWL_TABLES:
        db.run(f"DELETE FROM {table}")

    ((now,),) = db.rows(f"SELECT {db.now}")
    # Any earlier crawl may have filled the database that `on_commit` writes to.
    holds_items = last.holds_items or has_runs(db)
    number = register_job(db, job)
    set_notes(db, identity=identity, job=number, started=now, holds_items=holds_items)
    if forgets:
        forget_history(db)
        recordings.forget_recordings(db)


def add_crawl_id(db: Database, crawl_id: str) -> None:
    db.run(f"INSERT INTO crawl_ids VALUES ({THIS_JOB}, ?, NULL) ON CONFLICT DO NOTHING", crawl_id)


def is_complete(notes: Notes, counts: Counts, reason: Reason) -> bool:
    """Whether no limit kept the crawl from a page."""
    return notes.seeded and not counts.capped and reason != "max_items"


def finish(db: Database, limits: Limits, reason: Reason, unmet: Sequence[str]) -> None:
    """If several workers call this, the first one's call counts."""
    if not db.run("INSERT INTO notes VALUES ('finished', ?) ON CONFLICT DO NOTHING", json.dumps(reason)):
        return
    set_notes(db, unmet=list(unmet), ended=db.rows(f"SELECT {db.now}")[0][0])
    delete_notes(db, "approved", "may_change")
    notes, counts = read_notes(db), CrawlReader(db).counts()
    if notes.recording is not None:
        recordings.end_recording(db, notes.recording, counts.items, is_good=not (unmet or notes.trial))
    if notes.trial:
        return
    for name, value in CrawlReader(db).counters().items():
        counts.add_counter(name, value)
    record_run(db, notes, counts, reason, unmet, limits.max_pages)
    if not unmet:
        _advance_history(db, limits, notes, is_complete(notes, counts, reason))


def _advance_history(db: Database, limits: Limits, notes: Notes, complete: bool) -> None:
    unfinished_marks: set[str] = set()
    may_hide_listings = False
    for page in losses.failed_pages(db):
        if page.is_lost:
            may_hide_listings |= page.known is None or page.known.is_listing
            if page.details.once_root is not None and not notes.accepted:
                unfinished_marks.add(page.details.once_root)
    earlier.keep_for_recordings(db)
    pages.advance(db)
    once.advance(db, unfinished_marks, accepted=notes.accepted)
    items.advance(db, extent_of(notes.identity or {}))
    removals.advance(db)
    losses.advance(
        db,
        accepted=notes.accepted,
        keeps_listings=bool(limits.item_key),
        saw_everything=complete and not may_hide_listings and not _has_disallowed_pages(db),
    )
    delete_notes(db, "feeds_hook")


def _has_disallowed_pages(db: Database) -> bool:
    return bool(db.rows(f"SELECT 1 FROM requests WHERE state = {State.SKIPPED} AND cause = 'robots' LIMIT 1"))


def check_has_ended(db: Database, notes: Notes) -> None:
    """Only a crawl that has ended can be accepted."""
    if notes.finished is None and notes.approved is None:
        raise StateError(f"The crawl in {db.name} has not ended, so it cannot be accepted. Resume it.")


def accept(db: Database) -> None:
    """Call a finished crawl good. It is then unfinished, until a run has published it."""
    reason = read_notes(db).finished
    delete_notes(db, "finished", "unmet")
    set_notes(db, approved=reason, accepted=True, may_change=True)


def requeue_failures(db: Database) -> int:
    """Make the failed requests pending, and the crawl unfinished. Returns how many there were."""
    queued = db.run(
        f"""UPDATE requests SET state = {State.PENDING}, not_before = 0, retries = 0, blocked = 0,
        crashes = 0, cause = '', detail = '' WHERE state = {State.FAILED}"""
    )
    if not queued:
        return 0
    delete_notes(db, "finished", "unmet", "approved", "accepted")
    set_notes(db, may_change=True)
    evidence.forget_failures(db)
    # Closing records must never be added twice, but a closing that added none may be tried again.
    db.run("DELETE FROM notes WHERE name = 'closed' AND value = 'empty'")
    db.run("UPDATE hosts SET down_since = NULL WHERE down_since IS NOT NULL")

    totals = CrawlReader(db).counts()
    stored = db.rows("SELECT counts FROM workers WHERE id = ?", _RETRY)
    corrections = Counts(json.loads(stored[0][0]) if stored else None)
    corrections.add(Count.PENDING, queued)
    corrections.add(Count.HOOK_ERRORS, -totals.hook_errors)
    corrections.add(Count.GAVE_UP, -totals.gave_up)
    corrections.add(Count.GAPS, -totals.failed_gaps)
    corrections.add(Count.FAILED_GAPS, -totals.failed_gaps)
    for cause, count in totals.failures.items():
        corrections.add_failure(cause, -count)
    db.run(
        """INSERT INTO workers (id, epoch, counts) VALUES (?, 0, ?)
        ON CONFLICT (id) DO UPDATE SET counts = excluded.counts""",
        _RETRY,
        json.dumps(corrections.stored()),
    )
    return queued
