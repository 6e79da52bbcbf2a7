"""The start and end of a crawl, and what it passes on to later crawls in the same directory or store.

While a crawl runs, all that it learns is only staged. A crawl with unmet expectations must not become the
standard that the next one is compared with, so only a good finish promotes what was staged.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.results import Reason
from .database import Database, put
from .protocol import FORGET, Limits, State
from .reader import GONE, CrawlReader
from .schema import CRAWL_TABLES

RUNS_KEPT = 100


def finish(db: Database, limits: Limits, reason: Reason, unmet: Sequence[str]) -> None:
    """Runs inside the caller's transaction. If several workers call it, the first one's call counts."""
    if not db.run("INSERT INTO notes VALUES ('finished', ?) ON CONFLICT DO NOTHING", reason):
        return
    put(db, "notes", {"unmet": json.dumps(list(unmet))})
    _record_run(db, reason, unmet)
    if not unmet:
        _promote_history(db)
        _promote_once_marks(db)
        if limits.item_key:
            _promote_items(db, reason)


def _record_run(db: Database, reason: Reason, unmet: Sequence[str]) -> None:
    reader = CrawlReader(db)
    # The note outlasts a retry, so the crawl replaces its own row when it finishes again.
    db.run(
        """INSERT INTO notes SELECT 'run', CAST(coalesce(max(id), 0) + 1 AS TEXT) FROM runs WHERE true
        ON CONFLICT DO NOTHING"""
    )
    number = int(db.rows("SELECT value FROM notes WHERE name = 'run'")[0][0])
    db.run("DELETE FROM runs WHERE id = ?", number)
    db.run(
        f"INSERT INTO runs VALUES (?, ?, {db.now}, ?, ?, ?)",
        number,
        reader.notes().started,
        reason,
        json.dumps(list(unmet)),
        json.dumps(reader.counts().stored()),
    )
    # The last good run is kept however old it is, since max_drop compares with it.
    db.run(
        """DELETE FROM runs WHERE id <= ?
        AND id <> (SELECT coalesce(max(id), 0) FROM runs WHERE unmet = '[]' AND id < ?)""",
        number - RUNS_KEPT,
        number,
    )


def _promote_history(db: Database) -> None:
    db.run("DELETE FROM memory WHERE key IN (SELECT key FROM staged_history WHERE value = ?)", FORGET)
    db.run(
        """INSERT INTO memory SELECT key, value FROM staged_history WHERE value <> ?
        ON CONFLICT (key) DO UPDATE SET value = excluded.value""",
        FORGET,
    )
    db.run("DELETE FROM staged_history")


def _promote_once_marks(db: Database) -> None:
    db.run(
        f"""INSERT INTO once_marks SELECT once_key FROM requests
        WHERE once_key IS NOT NULL AND state IN ({State.DONE}, {State.DUPLICATE}) ON CONFLICT DO NOTHING"""
    )


def _promote_items(db: Database, reason: Reason) -> None:
    db.run(
        """INSERT INTO baseline SELECT key, digest FROM item_keys WHERE true
        ON CONFLICT (key) DO UPDATE SET digest = excluded.digest WHERE baseline.digest <> excluded.digest"""
    )
    # The missing items leave the baseline when the next crawl starts. Until then they can still be
    # counted, and a retry can still find them unchanged.
    if reason == "finished" and _saw_every_item(CrawlReader(db)):
        put(db, "notes", {"complete": ""})


def _saw_every_item(reader: CrawlReader) -> bool:
    """Whether an item that the crawl did not see must be gone. A 404 or 410 says so, but no other failure."""
    counts = reader.counts()
    if counts.capped or counts.gaps or counts.already_fetched:
        return False
    failures = (json.loads(record.text) for record in reader.failures())
    return all(failure.get("status") in GONE or failure.get("cause") == "url" for failure in failures)


def start_crawl(db: Database, identity: Mapping[str, Any]) -> None:
    """Record a new crawl in empty tables."""
    ((now,),) = db.rows(f"SELECT {db.now}")
    put(db, "notes", {"identity": json.dumps(identity), "started": json.dumps(now)})


def clear_crawl(db: Database) -> None:
    """Make room for the next crawl. Whatever is still only staged is discarded."""
    if db.rows("SELECT 1 FROM notes WHERE name = 'complete'"):
        db.run("DELETE FROM baseline WHERE NOT EXISTS (SELECT 1 FROM item_keys k WHERE k.key = baseline.key)")
    for table in CRAWL_TABLES:
        db.run(f"DELETE FROM {table}")
