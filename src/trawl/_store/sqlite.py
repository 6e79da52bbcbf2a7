"""The default database: one SQLite file, with one connection that writes."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .._core.errors import StateError
from .._core.files import PRIVATE
from .database import parse_columns
from .protocol import FORMAT, State
from .reader import check_format
from .schema import FORMAT_1, UPGRADE_TO_2

_APPLICATION_ID = int.from_bytes(b"trwl")
# Checking a larger file would hold up a resume. Its damage shows when the damaged part is read.
_CHECKED_UP_TO = 64 * 2**20
_TYPES = {"text": "TEXT", "serial": "INTEGER", "blob": "BLOB"}
_UPGRADE = f"{UPGRADE_TO_2.format(**_TYPES)}; PRAGMA user_version = {FORMAT}"


class SqliteDatabase:
    """A `Database` in one file. Opening it for writing upgrades an older format.

    SQLite releases the GIL at every row, and getting it back from a busy crawl is slow. So rows go in and
    out as one JSON value wherever there may be many.
    """

    shared = False
    length = "length"
    now = "((julianday('now') - 2440587.5) * 86400.0)"

    def __init__(self, path: Path, *, durable: bool = True, read_only: bool = False) -> None:
        self.name = str(path.parent)
        self._path = path
        self._tables: dict[str, str] = {}
        if sqlite3.sqlite_version_info < (3, 35):
            raise StateError(
                f"trawl needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}."
            )
        with self._errors():
            if not read_only and not path.exists():
                _create(path, durable=durable)
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}",
                uri=True,
                timeout=10,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self._verify(thorough=not read_only and path.stat().st_size < _CHECKED_UP_TO)
            if not read_only:
                self.run("PRAGMA journal_mode = WAL")
                self.run(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
                # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
                self.run("PRAGMA fullfsync = ON")
                self.run("PRAGMA cache_size = -16000")
                self.run("PRAGMA wal_autocheckpoint = 8000")
                self._upgrade()
        except BaseException:
            self._connection.close()
            raise

    def _verify(self, *, thorough: bool) -> None:
        if self.rows("PRAGMA application_id")[0][0] != _APPLICATION_ID:
            raise self._damaged("it is not a crawl's state")
        self.format: int = self.rows("PRAGMA user_version")[0][0]
        check_format(str(self._path), self.format)
        if thorough and (verdict := self.rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self._damaged(verdict.splitlines()[-1])

    def _upgrade(self) -> None:
        if self.format < FORMAT:
            with self.transaction():
                for statement in _UPGRADE.split(";"):
                    self.run(statement)
            self.format = FORMAT

    def _damaged(self, why: str) -> StateError:
        return StateError(f"{self._path} is damaged ({why}). Restore a copy, or pass --fresh to start over.")

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.Error | OSError) -> StateError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            return self._damaged(str(error))
        why = error.strerror if isinstance(error, OSError) else str(error)
        if code == sqlite3.SQLITE_IOERR:
            why = f"{why}; the disk may be full"
        return StateError(
            f"{self._path} cannot be used: {why}. What was kept is intact; mend that and run again."
        )

    def run(self, sql: str, *parameters: Any) -> int:
        try:
            return self._connection.execute(sql, parameters).rowcount
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._errors():
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def table(self, columns: str) -> str:
        if columns not in self._tables:
            names = [name for name, _ in parse_columns(columns)]
            picks = ", ".join(f"json_extract(j.value, '$[{at}]') AS {name}" for at, name in enumerate(names))
            self._tables[columns] = f"SELECT j.key AS position, {picks} FROM json_each(?) j"
        return self._tables[columns]

    def insert_requests(self, names: str, columns: str, rows: str) -> int:
        return self.run(
            f"INSERT OR IGNORE INTO requests ({names}) SELECT {names} FROM ({self.table(columns)})", rows
        )

    def best_pending(self, columns: str, wants: str, limit: int) -> list[Any]:
        found = self.rows(
            f"""SELECT json_group_array(json_array({columns})) FROM json_each(?1) want CROSS JOIN requests r
            WHERE r.id IN (
                SELECT id FROM requests WHERE state = {State.PENDING}
                AND host = json_extract(want.value, '$[0]')
                AND id NOT IN (SELECT held.value FROM json_each(want.value, '$[1]') held)
                ORDER BY priority DESC, id LIMIT ?2)""",
            wants,
            limit,
        )
        rows: list[Any] = json.loads(found[0][0])
        return rows

    @contextlib.contextmanager
    def transaction(self, begin: str = "BEGIN IMMEDIATE") -> Iterator[None]:
        self.run(begin)
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                with contextlib.suppress(sqlite3.Error):
                    self._connection.execute("ROLLBACK")

    def allow_pauses(self, seconds: float) -> None:
        """SQLite has no limit on them."""

    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        return self.transaction("BEGIN")

    def close(self) -> None:
        self._connection.close()


def _create(path: Path, *, durable: bool) -> None:
    """Make a new database. It gets its name only when it is whole, so an empty file always means damage."""
    part = path.with_name(path.name + ".part")
    for leftover in (part, *(path.with_name(path.name + suffix) for suffix in ("-wal", "-shm"))):
        leftover.unlink(missing_ok=True)
    os.close(os.open(part, os.O_CREAT | os.O_WRONLY, PRIVATE))
    with contextlib.closing(sqlite3.connect(part, isolation_level=None)) as connection:
        connection.executescript(
            f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = {"FULL" if durable else "OFF"};
            PRAGMA fullfsync = ON; BEGIN;
            PRAGMA application_id = {_APPLICATION_ID};
            {FORMAT_1.format(**_TYPES)}; {_UPGRADE}; COMMIT;
            PRAGMA journal_mode = WAL;"""
        )
    part.replace(path)
