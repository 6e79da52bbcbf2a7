"""Queueing a crawl's failed requests again, for `trawl retry`."""

from __future__ import annotations

import json

from .counts import Count, Counts
from .database import Database
from .protocol import State
from .reader import CrawlReader

# Live workers own their rows of counts, so the corrections go into the row of a worker with this name.
_RETRY = "retry"


def requeue_failures(db: Database) -> int:
    """Runs inside the caller's transaction. It also works on format 1, whose workers may be live."""
    queued = db.run(
        f"""UPDATE requests SET state = {State.PENDING}, not_before = 0, retries = 0, blocked = 0,
        crashes = 0, cause = '', detail = '' WHERE state = {State.FAILED}"""
    )
    if not queued:
        return 0
    db.run("DELETE FROM notes WHERE name IN ('finished', 'unmet', 'complete')")
    # Closing records must never be added twice, but a closing that added none may be tried again.
    db.run("DELETE FROM notes WHERE name = 'closed' AND value = 'empty'")
    if db.format > 1:
        db.run("UPDATE hosts SET down_since = NULL WHERE down_since IS NOT NULL")
    totals = CrawlReader(db).counts()
    earlier = db.rows("SELECT counts FROM workers WHERE id = ?", _RETRY)
    corrections = Counts(json.loads(earlier[0][0]) if earlier else None)
    corrections.add(Count.PENDING, queued)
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
