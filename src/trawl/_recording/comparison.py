"""How a replay's items differ from those of the recorded crawl."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from .._store.history.items import digest_of, is_filled
from .._store.recordings import RecordedPage
from .._store.sqlite.scratch import ScratchTables

_EXAMPLES = 2
_MOST_FIELDS = 200
_NEIGHBOURS = 20  # An item is paired with the most alike among this many of its page's next ones.
_OLD, _NEW = 0, 1


class Example(NamedTuple):
    """One difference. For an item that is new or gone, the other value is None."""

    url: str
    before: Any
    after: Any


@attrs.define
class Tally:
    """The differences of one kind."""

    count: int = 0
    examples: list[Example] = attrs.Factory(list)

    def add(self, example: Example) -> None:
        self.count += 1
        if len(self.examples) < _EXAMPLES:
            self.examples.append(example)


@attrs.define
class Differences:
    """The items of a replay, by how they compare with the recorded ones."""

    # How many the crawl and the replay gave, after `item_key`, `changes` and `max_items`. The rest is before.
    given: tuple[int, int] | None = None
    same: int = 0
    changed: int = 0
    new: Tally = attrs.Factory(Tally)
    gone: Tally = attrs.Factory(Tally)
    fields: dict[str, Tally] = attrs.Factory(dict)  # of the changed items. "" is one that has no fields.


class _Item(NamedTuple):
    url: str
    value: Any


def have_same_items(old: Iterable[RecordedPage], new: Iterable[RecordedPage]) -> bool:
    """A quick test, which reads no item. A sum does not depend on the order of the pages."""
    old_sum, new_sum = (sum(int(page.digest or "0", 16) for page in pages) for pages in (old, new))
    return old_sum == new_sum


def compare(
    old: Iterable[tuple[str, str]], new: Iterable[tuple[str, str]], key: Sequence[str]
) -> Differences:
    """An item that has no equal is paired with the one that has its `key`, or else with one of its page."""
    found = Differences()
    with contextlib.closing(ScratchTables(_TABLES)) as tables:
        for side, items in ((_OLD, old), (_NEW, new)):
            tables.run_many("INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)", _rows(side, items, key))
        tables.run_script(_PREPARE)
        for place, condition in _WAYS_TO_BE_EQUAL:
            tables.rows(_NUMBER.format(place=place, condition=condition))
            found.same += tables.rows("SELECT count(*) / 2 FROM numbered WHERE has_equal")[0][0]
            tables.run_script(_LEAVE_OUT_EQUALS)
        for _, rows in itertools.groupby(tables.stream(_UNEQUAL_ITEMS), lambda row: row[0]):
            sides: list[list[_Item]] = [[], []]
            for _, side, url, text in rows:
                sides[side].append(_Item(url, json.loads(text)))
            _add_group(found, sides[_OLD], sides[_NEW])
    return found


_TABLES = "CREATE TABLE items (seq INTEGER PRIMARY KEY, side, key, digest, url, text)"
# Items that are equal and have a key count once.
_PREPARE = """
DELETE FROM items WHERE key <> '' AND seq NOT IN (SELECT min(seq) FROM items GROUP BY side, digest);
CREATE INDEX by_key ON items (key, side);
CREATE INDEX by_url ON items (url, side)
"""
# First within a key or a page. Then between pages, for the items that have nothing to be paired with there.
_WAYS_TO_BE_EQUAL = (
    ("CASE WHEN key = '' THEN url END", "true"),
    ("NULL", "NOT EXISTS (SELECT 1 FROM items o WHERE o.url = items.url AND o.side = 1 - items.side)"),
)
# The third copy on one side is the equal of the third on the other.
_NUMBER = """
CREATE TABLE numbered AS SELECT seq, count(*) OVER (PARTITION BY digest, place, copy) = 2 AS has_equal FROM (
    SELECT seq, digest, {place} AS place,
    row_number() OVER (PARTITION BY side, digest, {place} ORDER BY seq) AS copy FROM items WHERE {condition})
"""
_LEAVE_OUT_EQUALS = (
    "DELETE FROM items WHERE seq IN (SELECT seq FROM numbered WHERE has_equal); DROP TABLE numbered"
)
# An item whose key the other side lacks may still be on the same page there.
_UNEQUAL_ITEMS = """
SELECT CASE
    WHEN key <> '' AND EXISTS (SELECT 1 FROM items o WHERE o.key = items.key AND o.side = 1 - items.side)
    THEN key ELSE url END AS owner, side, url, text FROM items ORDER BY owner, seq
"""


def _rows(side: int, items: Iterable[tuple[str, str]], key: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for url, text in items:
        value = json.loads(text)
        has_key = key and isinstance(value, dict) and all(is_filled(value.get(name)) for name in key)
        own_key = digest_of([value[name] for name in key]) if has_key else ""
        yield side, own_key, digest_of(value), url, text


def _add_group(found: Differences, old: list[_Item], new: list[_Item]) -> None:
    """Pair the items of one key or page. The longer side has those that are new or gone."""
    has_grown = len(new) > len(old)
    fewer, more = (old, new) if has_grown else (new, old)
    more.reverse()  # so that taking one of the next items costs little
    for item in fewer:
        nearby = range(len(more) - 1, max(len(more) - _NEIGHBOURS, 0) - 1, -1)
        other = more.pop(max(nearby, key=lambda at: _likeness(item.value, more[at].value)))
        before, after = (item, other) if has_grown else (other, item)
        _add_change(found, before, after)
    for item in reversed(more):
        if has_grown:
            found.new.add(Example(item.url, None, item.value))
        else:
            found.gone.add(Example(item.url, item.value, None))


def _likeness(one: Any, other: Any) -> int:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return 0
    return sum(name in other and other[name] == value for name, value in one.items())


def _add_change(found: Differences, before: _Item, after: _Item) -> None:
    found.changed += 1
    has_fields = isinstance(before.value, dict) and isinstance(after.value, dict)
    old, new = (before.value, after.value) if has_fields else ({"": before.value}, {"": after.value})
    for name in {**old, **new}:
        is_same = name in old and name in new and digest_of(old[name]) == digest_of(new[name])
        if not is_same and (name in found.fields or len(found.fields) < _MOST_FIELDS):
            found.fields.setdefault(name, Tally()).add(Example(after.url, old.get(name), new.get(name)))
