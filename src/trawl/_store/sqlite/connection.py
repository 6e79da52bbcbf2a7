"""The default database: one SQLite file, with one connection that writes."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..._core.errors import StateError
from ..._core.files import PRIVATE
from ..._core.records.queued import State
from ..commits import DamagedError
from ..database import parse_columns
from ..migrations import FORMAT, check_format, create_tables, upgrade

_APPLICATION_ID = int.from_bytes(b"trwl")
# Checking a larger file would hold up a resume. Its damage shows when the damaged part is read.
_CHECKED_UP_TO = 64 * 2**20
_TYPES = {"text": "TEXT", "serial": "INTEGER", "blob": "BLOB"}


class SqliteDatabase:
    """A `Database` in one file. An older format is upgraded: in place, or with `read_only` in a copy.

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
        self._held = contextlib.ExitStack()
        self._unlocked_since: tuple[int, int] | None = None  # the file's stamp, if it is read without locks
        # Before 3.36, RETURNING gives no rows for a temporary table.
        if sqlite3.sqlite_version_info < (3, 36):
            raise StateError(
                f"trawl needs SQLite 3.36 or later, and this Python has {sqlite3.sqlite_version}."
            )
        with self._errors():
            if not read_only and not path.exists():
                self._create(durable=durable)
            # Only a connection that may write removes the two files that WAL mode has made for it. If they
            # are there already, they are a crawl's, and a reader must leave them as they are.
            has_log = Path(f"{path.resolve()}-wal").exists()
            self._connection = _connect(_uri(path, "mode=ro" if read_only and has_log else "mode=rw"))
        try:
            if read_only:
                self.run("PRAGMA query_only = ON")
                with self._errors():
                    self._allow_for_read_only_folder()
            found = self._verify(thorough=not read_only and path.stat().st_size < _CHECKED_UP_TO)
            if not read_only:
                self.run("PRAGMA journal_mode = WAL")
                self._set_durability(durable)
                self.run("PRAGMA cache_size = -16000")
                self.run("PRAGMA wal_autocheckpoint = 8000")
            if found < FORMAT:
                if read_only:
                    self._switch_to_a_copy()
                with self.transaction():
                    self._upgrade(found)
        except BaseException:
            self.close()
            raise

    def _allow_for_read_only_folder(self) -> None:
        """In WAL mode even a reader needs two more files, and in a read-only folder it cannot make them.

        See https://sqlite.org/wal.html#read_only_databases. If they are missing, no crawl is running.
        """
        try:
            self._connection.execute("PRAGMA user_version").fetchall()
            return
        except sqlite3.OperationalError as error:
            if _code_of(error) not in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                raise
        self._connection.close()
        self._unlocked_since = _stamp(self._path)
        log = Path(f"{self._path.resolve()}-wal")
        if not log.exists():
            self._connection = _connect(_uri(self._path, "immutable=1"))
            return
        # The log holds a killed crawl's last commits, and `immutable` would leave those out.
        copy = Path(self._held.enter_context(tempfile.TemporaryDirectory(prefix="trawl-")), "copy")
        shutil.copyfile(self._path, copy)
        shutil.copyfile(log, f"{copy}-wal")
        self._connection = _connect(_uri(copy, "mode=ro"))

    def _create(self, *, durable: bool) -> None:
        """A new database gets its name only when it is whole, so an empty file always means damage."""
        path = self._path
        part = path.with_name(path.name + ".part")
        for leftover in (part, *(path.with_name(path.name + suffix) for suffix in ("-wal", "-shm"))):
            leftover.unlink(missing_ok=True)
        os.close(os.open(part, os.O_CREAT | os.O_WRONLY, PRIVATE))
        self._connection = _connect(_uri(part, "mode=rw"))
        with contextlib.closing(self._connection):
            self.run("PRAGMA journal_mode = OFF")
            self._set_durability(durable)
            with self.transaction():
                self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
                create_tables(self, _TYPES)
                self._upgrade(1)
            self.run("PRAGMA journal_mode = WAL")
        part.replace(path)

    def _set_durability(self, durable: bool) -> None:
        self.run(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
        self.run("PRAGMA fullfsync = ON")

    def _verify(self, *, thorough: bool) -> int:
        """Returns the file's format."""
        if self.rows("PRAGMA application_id")[0][0] != _APPLICATION_ID:
            raise self._damaged("it is not a crawl's state")
        found: int = self.rows("PRAGMA user_version")[0][0]
        check_format(str(self._path), found)
        if thorough and (verdict := self.rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise self._damaged(verdict.splitlines()[-1])
        return found

    def _switch_to_a_copy(self) -> None:
        # Without a name, SQLite makes a private file and deletes it when the connection is closed.
        original, self._connection = self._connection, _connect("")
        with contextlib.closing(original), self._errors():
            original.backup(self._connection)

    def _upgrade(self, found: int) -> None:
        upgrade(self, found, _TYPES)
        self.run(f"PRAGMA user_version = {FORMAT}")

    def _damaged(self, why: str) -> StateError:
        return DamagedError(
            f"{self._path} is damaged ({why}). Restore a copy, or pass --fresh to start over."
        )

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.Error | OSError) -> StateError:
        code = _code_of(error)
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

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        with self.transaction("BEGIN"):
            yield
        # A folder that is read-only to us may be writable to another user, who may have started the crawl.
        with self._errors():
            if self._unlocked_since is not None and self._unlocked_since != _stamp(self._path):
                raise StateError(f"{self._path} changed while it was being read. Run this command again.")

    def close(self) -> None:
        with self._held:
            self._connection.close()


def _uri(path: Path, query: str) -> str:
    # `as_uri` would give the server of a Windows UNC path as the URI's host, and SQLite refuses a host.
    return f"file:{urllib.parse.quote(os.fsencode(path.absolute()), safe='')}?{query}"


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _code_of(error: sqlite3.Error | OSError) -> int:
    """SQLite's primary result code."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, uri=True, timeout=10, isolation_level=None, check_same_thread=False)
