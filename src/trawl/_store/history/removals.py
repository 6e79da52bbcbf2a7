"""Which items of earlier crawls are gone.

A missing item is gone only if no page that the crawl failed to read may hold it. A page that gave one item
and led nowhere hides only that item. A listing, or a page that nothing is known about, may hide any.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence

from ..._core.records.details import fingerprint, unpack
from ..._core.records.queued import State
from ..._core.serialise import REMOVED, Record
from ..database import Database, scan
from .items import digest_of, is_skipped
from .jobs import THIS_JOB
from .losses import failed_pages, known_page

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")
# SQL for whether the row `h` of `item_history` has not been seen, although its page was not skipped.
_IS_MISSING = f"""h.job = {THIS_JOB} AND NOT EXISTS (SELECT 1 FROM item_keys k WHERE k.key = h.key)
    AND NOT {is_skipped("h")}"""


def count_missing(db: Database) -> int:
    """How many items that earlier good crawls saw have not been seen in this one."""
    return int(db.rows(f"SELECT count(*) FROM item_history h WHERE {_IS_MISSING}")[0][0])


def stage_removals(db: Database, extent: str, item_key: Sequence[str]) -> Iterator[Record]:
    """Stage the removal of each item that is gone, and give its record.

    The crawl must have reached all that it could. An item that was seen only by crawls with another
    `extent` may only be out of this one's bounds, so it stays.
    """
    if not count_missing(db) or (unread := _unread_pages(db)) is None:
        return
    has_skipped = bool(db.rows("SELECT 1 FROM skips WHERE reason = 'once' LIMIT 1"))
    where = f"{_IS_MISSING} AND ? IN (extent, other_extent)"
    for key, fields, page in scan(db, "item_history h", ("key", "fields", "page"), where, extent, after=""):
        # An item from format 2 has no page, so any page that was not read may hold it.
        may_be_hidden = (page in unread) if page else (bool(unread) or has_skipped)
        if may_be_hidden:
            continue
        is_news = db.run("INSERT INTO removed_keys VALUES (?) ON CONFLICT DO NOTHING", key)
        if is_news and fields and not _is_respelt(db, fields, item_key):
            yield Record(REMOVED, fields)


def advance(db: Database) -> None:
    is_removed = f"""job = {THIS_JOB} AND key IN (
        SELECT key FROM removed_keys r WHERE NOT EXISTS (SELECT 1 FROM item_keys k WHERE k.key = r.key))"""
    # If the page comes back, its item must come back with it.
    db.run(
        f"""DELETE FROM once_history WHERE job = {THIS_JOB}
        AND key IN (SELECT mark FROM once_item_history WHERE {is_removed})"""
    )
    db.run(f"DELETE FROM copy_history WHERE {is_removed}")
    db.run(f"DELETE FROM once_item_history WHERE {is_removed}")
    db.run(f"DELETE FROM item_history WHERE {is_removed}")
    db.run("DELETE FROM removed_keys")


def _is_respelt(db: Database, fields: str, item_key: Sequence[str]) -> bool:
    """Whether a key is missing only because the spider writes its keys differently now.

    A hook would take the old key for one that it has just been given, and delete that row.
    """
    key = json.loads(fields)
    if key.keys() != set(item_key):
        return True
    spellings = itertools.product(*map(_spellings, key.values()))
    digests = (digest_of(dict(zip(key, values, strict=True))) for values in spellings)
    return any(db.rows("SELECT 1 FROM item_keys WHERE key = ?", digest) for digest in digests)


def _spellings(value: object) -> list[object]:
    """The values that a database may take for this one."""
    if isinstance(value, int):
        return [value, str(value)]
    if isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value):
        return [value, int(value)]
    return [value]


def _unread_pages(db: Database) -> set[str] | None:
    """The keys of the pages that are there and were not read, or None if one of them may hide any item."""
    unread: set[str] = set()
    for page in failed_pages(db):
        if page.is_dead_link and page.host_answers:
            continue
        unread.update(filter(None, (page.key, page.details.once_root)))
        if page.known is not None:
            if page.known.is_listing:
                return None
        elif page.host_answers and not _gave_an_item(db, page.key):
            return None
    disallowed = f"state = {State.SKIPPED} AND cause = 'robots'"
    for _, url, extra in scan(db, "requests", ("id", "url", "extra"), disallowed):
        key = fingerprint(unpack(extra).first_url(url))
        if (known := known_page(db, key)) is not None and known.is_listing:
            return None
        if _gave_an_item(db, key):
            unread.add(key)
    return unread


def _gave_an_item(db: Database, page: str) -> bool:
    return bool(db.rows(f"SELECT 1 FROM item_history WHERE job = {THIS_JOB} AND page = ? LIMIT 1", page))
