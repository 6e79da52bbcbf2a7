"""Tables for one piece of work that may not fit in memory."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..._core.errors import StateError


class ScratchTables:
    """A SQLite database without a name. SQLite keeps it in a private file, which even a kill removes."""

    def __init__(self, script: str) -> None:
        self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self.run_script(f"PRAGMA journal_mode = OFF; BEGIN; {script}")

    def run_script(self, script: str) -> None:
        for statement in script.split(";"):
            self.rows(statement)

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with _errors():
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        with _errors():
            return self._connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str) -> Iterator[Any]:
        with _errors():
            yield from self._connection.execute(sql)

    def close(self) -> None:
        self._connection.close()


@contextlib.contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StateError(f"A temporary file cannot be used: {error}. TMPDIR names their folder.") from error
