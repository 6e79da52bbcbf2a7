"""The little that differs between SQLite and PostgreSQL, and the statements that take many rows at once."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from operator import length_hint
from typing import Any, Protocol

from .._core.serialise import quick_dumps

_ROWS_AT_ONCE = 2000
# The most characters in one JSON parameter. PostgreSQL refuses a JSON value of over 256 MB.
MOST_TEXT_AT_ONCE = 4 * 2**20
_LONG_TEXT = 3000  # characters
# `scan` reads this many rows at a time, and a text longer than _INLINE by itself.
_PAGE = 256
_INLINE = 16_384


class Database(Protocol):
    """One connection. Statements use `?` for parameters, and errors come out as `StateError`."""

    name: str  # for messages
    now: str  # SQL for the wall time in seconds
    length: str  # the SQL function that most cheaply gives about the size of a text
    shared: bool  # Several workers may use it at once.

    def run(self, sql: str, *parameters: Any) -> int:
        """Returns the number of rows changed."""

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def rows(self, sql: str, *parameters: Any) -> list[Any]: ...

    def table(self, columns: str) -> str:
        """A SELECT over one parameter, a JSON list of lists. It gives `position` and these columns.

        `columns` reads like "key, depth:int, wait:float". Many rows then cost one statement.
        """

    def insert_requests(self, names: str, columns: str, rows: str) -> int:
        """Add those of the JSON `rows` whose key is new, with ids in their order. Returns how many."""

    def best_pending(self, columns: str, wants: str, limit: int) -> list[Any]:
        """For each [host, ids] in the JSON `wants`, its best pending rows `r` that are not among the ids."""

    def transaction(self) -> AbstractContextManager[None]: ...

    def allow_pauses(self, seconds: float) -> None:
        """Let the present transaction spend this much longer than usual between two statements."""

    def snapshot(self) -> AbstractContextManager[None]:
        """A transaction that only reads, and sees one moment."""

    def close(self) -> None: ...


def parse_columns(columns: str) -> list[tuple[str, str]]:
    return [(name, kind or "text") for name, _, kind in (each.partition(":") for each in columns.split(", "))]


def remaining_wait(db: Database, table: str) -> str:
    """SQL for the seconds until a row's `not_before`.

    A row also keeps the length of its wait, so that setting the clock back cannot make the wait longer.
    """
    left = f"{table}.not_before - {db.now}"
    return f"""CASE WHEN {table}.not_before = 0 THEN 0
        WHEN {left} > {table}.longest_wait THEN {table}.longest_wait ELSE {left} END"""


def key_range(key: str) -> tuple[str, str]:
    """The bounds of the keys of all requests for the same URL. A key is hex, and its first half the URL's."""
    return key[:16], key[:16] + "g"


def are_long(texts: Collection[str]) -> bool:
    """Whether a statement for each text costs less than escaping them all as JSON and reading that again."""
    return sum(map(len, texts)) > _LONG_TEXT * len(texts)


def json_batches(rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    """The rows as JSON parameters for `Database.table`, each bounded in rows and in size."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        yield from _split_by_size(rows[start : start + _ROWS_AT_ONCE])


def _split_by_size(rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    # `length_hint` gives a string's length and 0 for a number, without a Python call for each value.
    if len(rows) == 1 or sum(map(length_hint, itertools.chain.from_iterable(rows))) <= MOST_TEXT_AT_ONCE:
        yield quick_dumps(rows)
    else:
        yield from _split_by_size(rows[: len(rows) // 2])
        yield from _split_by_size(rows[len(rows) // 2 :])


def run_over(db: Database, sql: str, rows: Sequence[Sequence[Any]]) -> int:
    """Run a statement whose only parameter is a `Database.table` of `rows`. Returns the rows changed."""
    return sum(db.run(sql, batch) for batch in json_batches(rows))


def select_over(db: Database, sql: str, rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Like `run_over`, for a statement that gives rows."""
    return [row for batch in json_batches(rows) for row in db.rows(sql, batch)]


def scan(
    db: Database, table: str, columns: Sequence[str], where: str, *parameters: Any, after: int | str = 0
) -> Iterator[Any]:
    """Rows in bounded memory. `columns` are a key to order by, a text of any size, and small values."""
    key, text, *others = columns
    inline = f"CASE WHEN {db.length}({text}) <= {_INLINE} THEN {text} END"
    select = f"SELECT {', '.join([key, inline, *others])} FROM {table} WHERE {key} > ? AND {where}"
    while page := db.rows(f"{select} ORDER BY {key} LIMIT {_PAGE}", after, *parameters):
        for row in page:
            if row[1] is not None:
                yield row
                continue
            for (large,) in db.rows(
                f"SELECT {text} FROM {table} WHERE {key} = ? AND {where}", row[0], *parameters
            ):
                yield (row[0], large, *row[2:])
        after = page[-1][0]


def put(db: Database, table: str, values: Mapping[str, str], *, key: str = "name") -> None:
    """Set rows of a table that has the two columns `key` and `value`."""
    replace = f"ON CONFLICT ({key}) DO UPDATE SET value = excluded.value"
    if are_long(values.values()):
        db.run_many(f"INSERT INTO {table} VALUES (?, ?) {replace}", sorted(values.items()))
    elif values:
        given = f"SELECT name, text FROM ({db.table('name, text')}) given ORDER BY name"
        run_over(db, f"INSERT INTO {table} {given} {replace}", list(values.items()))
