"""Which items a crawl gives, and what is counted about them.

The table `item_keys` holds the key and digest of each item that this crawl has seen, and `baseline` holds
those of earlier good crawls. Both are hashes, so a row is small however large its item is.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from .counts import Count, Counts
from .database import Database, run_over, select_over
from .protocol import Limits

# Items may use data as field names, and the counts are written with every commit.
MOST_FIELDS = 200
_LONGEST_FIELD_NAME = 200
_parse = json.JSONDecoder().raw_decode  # Stored JSON has no white space around it, so this saves time.
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)


class _Item(NamedTuple):
    """What the filter needs to know about one item."""

    key: str | None  # None if the item has no key
    digest: str
    filled: dict[str, bool]  # for each field, whether it is not empty


_UNREAD = _Item(None, "", {})


def is_filled(value: Any) -> bool:
    """Whether a JSON value says anything. Zero and false do."""
    if value:
        return not (isinstance(value, str) and value.isspace())
    return isinstance(value, (int, float))


def _hash(value: Any) -> str:
    return hashlib.blake2b(_CANONICAL.encode(value).encode(), digest_size=16).hexdigest()


class ItemFilter:
    """Applies `item_key` and `changes_only` within one transaction, and adds what it finds to `counts`."""

    def __init__(self, db: Database, limits: Limits, totals: Counts, counts: Counts) -> None:
        self._db = db
        self._limits = limits
        self._totals = totals
        self._counts = counts
        self._room_for_fields: int | None = None  # worked out when the first new field appears

    def choose(self, texts: Sequence[str], room: int | None) -> list[bool]:
        """For each item's JSON, whether to give the item.

        Once `room` items are chosen, the list ends, and the later items leave no trace.
        """
        if not texts:
            return []
        items = [self._read(text) for text in texts]
        unseen = self._claim_keys(items)
        chosen: list[bool] = []
        seen: list[_Item] = []
        given = 0
        for item in items:
            if given == room:
                break
            if item.key is not None and item.key not in unseen:
                self._counts.add(Count.DUPLICATE_ITEMS)
                chosen.append(False)
                continue
            seen.append(item)
            earlier = None if item.key is None else unseen.pop(item.key)
            change = "new" if earlier is None else "unchanged" if earlier == item.digest else "changed"
            if self._limits.changes_only:
                self._counts.add_change(change)
            chosen.append(not (self._limits.changes_only and change == "unchanged"))
            given += chosen[-1]
        if unseen:  # There was no room for these items.
            sql = f"DELETE FROM item_keys WHERE key IN (SELECT key FROM ({self._db.table('key')}) given)"
            run_over(self._db, sql, [[key] for key in unseen])
        self._count(seen)
        return chosen

    def record_given(self, texts: Sequence[str]) -> None:
        """Record the keys and fields of items that have been given without passing through `choose`."""
        items = [self._read(text) for text in texts]
        self._claim_keys(items)
        self._count(items)

    def _read(self, text: str) -> _Item:
        limits = self._limits
        if not (limits.item_key or limits.count_fields) or not isinstance(fields := _parse(text)[0], dict):
            return _UNREAD
        filled = {name: is_filled(value) for name, value in fields.items()}
        # Items that lack any part of the key may still differ, so they are never taken for each other.
        if not limits.item_key or not all(filled.get(name) for name in limits.item_key):
            return _Item(None, "", filled)
        return _Item(_hash({name: fields[name] for name in limits.item_key}), _hash(fields), filled)

    def _claim_keys(self, items: Sequence[_Item]) -> dict[str, str | None]:
        """Record the items' keys. Returns those that are new to this crawl, with their baseline digests.

        If two workers insert one key, the second waits for the first one's commit and then finds it there.
        """
        digests = {item.key: item.digest for item in reversed(items) if item.key is not None}
        if not digests:
            return {}
        rows = select_over(
            self._db,
            f"""INSERT INTO item_keys SELECT key, digest FROM ({self._db.table("key, digest")}) given
            ORDER BY key ON CONFLICT DO NOTHING
            RETURNING key, (SELECT b.digest FROM baseline b WHERE b.key = item_keys.key)""",
            sorted(digests.items()),
        )
        return dict(rows)

    def _count(self, items: Sequence[_Item]) -> None:
        self._counts.add(Count.SEEN_ITEMS, len(items))
        if not self._limits.count_fields:
            return
        filled: dict[str, int] = {}
        for item in items:
            for name, has_value in item.filled.items():
                filled[name] = filled.get(name, 0) + has_value
        for name, count in filled.items():
            if self._totals.has_field(name) or self._counts.has_field(name) or self._may_add_field(name):
                self._counts.add_filled(name, count)

    def _may_add_field(self, name: str) -> bool:
        if name in self._limits.watched_fields:
            return True
        if self._room_for_fields is None:
            self._room_for_fields = MOST_FIELDS - len(self._totals.filled)
        if self._room_for_fields <= 0 or len(name) > _LONGEST_FIELD_NAME:
            return False
        self._room_for_fields -= 1
        return True
