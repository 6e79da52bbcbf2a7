"""The lock that keeps a second process out of a crawl's directory. Even a kill releases it.

It is an exclusive transaction on an empty SQLite file, which works the same way on every system. Releases
that wrote format 1 know only an flock on the file `lock`, so that is taken too wherever flock exists.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import sys
from pathlib import Path
from typing import BinaryIO

from ..._core.files import PRIVATE

FLOCK_FILE = "lock"
_SQLITE_FILE = "lock.sqlite3"
LOCK_FILES = (FLOCK_FILE, _SQLITE_FILE)
_PROBE_TIME = 0.1  # `is_locked` holds the lock for a moment, and that must not turn a crawl away.


def open_private(path: Path) -> BinaryIO:
    """Open a file for reading and writing. It is made if need be, for its owner only."""
    return open(
        path, "r+b", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_CREAT, PRIVATE)
    )


def _flock(file: BinaryIO, *, exclusive: bool) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ImportError):
            import fcntl

            fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)


def _connect(folder: Path, mode: str, timeout: float) -> sqlite3.Connection:
    uri = f"{(folder / _SQLITE_FILE).absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def lock_directory(folder: Path) -> contextlib.ExitStack:
    """Hold the lock until the result is closed. Raises BlockingIOError if it is held already."""
    with contextlib.ExitStack() as held:
        _flock(held.enter_context(open_private(folder / FLOCK_FILE)), exclusive=True)
        # Closing any handle on this file would drop the process's SQLite lock, so only a new one is opened.
        with contextlib.suppress(FileExistsError):
            (folder / _SQLITE_FILE).touch(PRIVATE, exist_ok=False)
        try:
            connection = held.enter_context(contextlib.closing(_connect(folder, "rw", _PROBE_TIME)))
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            raise (BlockingIOError() if _is_busy(error) else OSError(0, str(error))) from None
        return held.pop_all()


def is_locked(folder: Path) -> bool:
    try:
        with open(folder / FLOCK_FILE, "rb") as file:
            _flock(file, exclusive=False)
        with contextlib.closing(_connect(folder, "ro", 0)) as connection:
            connection.execute("PRAGMA schema_version")
    except OSError as error:
        return isinstance(error, BlockingIOError)
    except sqlite3.Error as error:
        return _is_busy(error)
    return False
