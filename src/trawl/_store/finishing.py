"""The end of a crawl: what it passes on to later crawls in the same directory or store.

While a crawl runs, all that it learns is only staged. A crawl with unmet expectations must not become the
standard that the next one is compared with, so only a good finish promotes what was staged.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from .._core.results import Reason
from .database import Database, put
from .protocol import FORGET
from .schema import CRAWL_TABLES


def finish(db: Database, reason: Reason, unmet: Sequence[str]) -> None:
    """Runs inside the caller's transaction. If several workers call it, the first one's call counts."""
    if not db.run("INSERT INTO notes VALUES ('finished', ?) ON CONFLICT DO NOTHING", reason):
        return
    put(db, "notes", {"unmet": json.dumps(list(unmet))})
    if not unmet:
        _promote_history(db)


def _promote_history(db: Database) -> None:
    db.run("DELETE FROM memory WHERE key IN (SELECT key FROM staged_history WHERE value = ?)", FORGET)
    db.run(
        """INSERT INTO memory SELECT key, value FROM staged_history WHERE value <> ?
        ON CONFLICT (key) DO UPDATE SET value = excluded.value""",
        FORGET,
    )
    db.run("DELETE FROM staged_history")


def clear_crawl(db: Database) -> None:
    """Make room for the next crawl. Whatever is still only staged is discarded."""
    for table in CRAWL_TABLES:
        db.run(f"DELETE FROM {table}")
