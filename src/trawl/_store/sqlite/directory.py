"""A crawl's directory: its lock, its files, and the scratch space that stands in for one."""

from __future__ import annotations

import contextlib
import mmap
import os
import shutil
import struct
import tempfile
import time
from pathlib import Path
from typing import BinaryIO

import filelock

from ..._core.errors import StateError
from ..._core.files import PRIVATE
from ..commits import DamagedError
from ..migrations import OBSOLETE_FILES
from ..reader import CrawlReader
from .connection import SqliteDatabase
from .privacy import keep_from_git, keep_from_other_users, remove_unused

HOME = Path(".trawl")
DATABASE = "state.sqlite3"
CHECKPOINT = "checkpoint.json"
CACHE = "cache"
PAUSED = "paused"  # the subfolder for a paused scratch crawl whose home holds a finished one
_LOCK = "lock"
_PROBE_SECONDS = 0.1
_STATE_FILES = (CHECKPOINT, DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm")
_KEY = "[0-9a-f]" * 32  # Each name in the dev cache is built on a request's key.
_OWN_FILES = (
    *_STATE_FILES,
    *OBSOLETE_FILES,
    _LOCK,
    f"{DATABASE}.part",
    f"{DATABASE}.finished",  # Format 2 set a finished crawl aside under this name.
    f"{CHECKPOINT}.part",
    f".{CHECKPOINT}.part",
    f"{CACHE}/{_KEY}",
    f"{CACHE}/{_KEY}-*",
    f"{CACHE}/robots-{_KEY}*",
    f"{CACHE}/.*{_KEY}*.part",
)
_MARK = struct.Struct("<q")


def is_unfinished(path: Path) -> bool:
    if not (path / DATABASE).exists():
        return (path / CHECKPOINT).exists()
    with contextlib.closing(SqliteDatabase(path / DATABASE, read_only=True)) as database:
        notes = CrawlReader(database).notes()
    return notes.identity is not None and notes.finished is None


def is_running(path: Path) -> bool:
    try:
        with open(path / _LOCK, "rb") as file:
            return not filelock.lock_descriptor(file.fileno(), blocking=False)
    except OSError:
        return False


def keep_private(path: Path) -> None:
    """Keep a crawl directory's state and dev cache, which may hold secrets, from git and from other users.

    The directory may also hold its user's files, and may be the root of a repository. So this goes by the
    names of trawl's own files.
    """
    keep_from_git(path, _OWN_FILES, hides_itself=_holds_only_state(path))
    keep_from_other_users(path, _OWN_FILES)
    if path.parent.name == HOME.name:
        # This covers the other crawls there, which may never run again.
        keep_from_git(path.parent, [f"*/{name}" for name in _OWN_FILES], hides_itself=True)


def _holds_only_state(path: Path) -> bool:
    """In any other folder, a user may come to add rules to the .gitignore, so git must see that file."""
    try:
        return not path.samefile(os.curdir) and set(os.listdir(path)) <= {*_OWN_FILES, CACHE}
    except OSError:
        return False


def _lock(file: BinaryIO) -> None:
    """Lock the file until it is closed, which even a kill does. Raises BlockingIOError if it is locked."""
    if not filelock.lock_descriptor(file.fileno(), blocking=False):
        # `is_running` holds the lock for a moment, and that must not turn a crawl away.
        time.sleep(_PROBE_SECONDS)
        if not filelock.lock_descriptor(file.fileno(), blocking=False):
            raise BlockingIOError


def _create_private(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_CREAT, PRIVATE)


class Directory:
    """A crawl's directory, locked from construction to `close`. Without a path it is a temporary one.

    The file `lock` also holds the id of the request whose callback is running, so that the next run knows
    which page killed this one. The file is mapped into memory, so marking costs no system call.
    """

    def __init__(self, path: Path | None) -> None:
        self.scratch = path is None
        try:
            self.path = Path(tempfile.mkdtemp(prefix="trawl-")) if path is None else path
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            with contextlib.ExitStack() as held:
                file = held.enter_context(open(self.path / _LOCK, "r+b", buffering=0, opener=_create_private))
                _lock(file)
                if not self.scratch:
                    keep_private(self.path)
                # Writing the bytes now finds a full disk, which through the map would kill the process.
                last_mark = file.read(_MARK.size).ljust(_MARK.size, b"\0")
                file.seek(0)
                file.write(last_mark)
                self._mark = held.enter_context(mmap.mmap(file.fileno(), _MARK.size))
                self._held = held.pop_all()
        except BlockingIOError:
            raise StateError(
                f"{path} is in use by a crawl that is running. Stop it, or wait for it."
            ) from None
        except OSError as error:
            raise StateError(
                f"The crawl directory {path or ''} cannot be written: {error.strerror}."
            ) from None
        self.crashed_in: int = _MARK.unpack(last_mark)[0]  # the id that the last run left marked, or 0

    def mark(self, request_id: int) -> None:
        """Record the request whose callback is starting, or with 0 that none is running."""
        _MARK.pack_into(self._mark, 0, request_id)

    def database(self) -> SqliteDatabase:
        if (self.path / CHECKPOINT).exists() and not (self.path / DATABASE).exists():
            raise DamagedError(
                f"{self.path} is damaged: it has {CHECKPOINT} but no {DATABASE}. "
                "Restore a copy, or pass --fresh to start over."
            )
        return SqliteDatabase(self.path / DATABASE, durable=not self.scratch)

    def discard(self) -> None:
        """Delete the state, and nothing else that may be in the directory."""
        self.crashed_in = 0
        for name in _STATE_FILES:
            (self.path / name).unlink(missing_ok=True)

    def move_home(self, home: Path) -> None:
        """Keep a paused scratch crawl where the next run will look. Its database must be closed."""
        self.scratch = False  # If the move fails, the state must at least stay where it is.
        try:
            # A finished crawl has its job's history and recordings, which the next night needs.
            if (home / DATABASE).exists() and not is_unfinished(home):
                home /= PAUSED
            if is_running(home) or is_unfinished(home):
                raise StateError(f"{home} holds another unfinished crawl.")
            with contextlib.closing(Directory(home)):
                for name in (f"{DATABASE}-wal", f"{DATABASE}-shm"):
                    (home / name).unlink(missing_ok=True)
                for name in (DATABASE, CHECKPOINT):
                    shutil.move(self.path / name, home / f"{name}.part")
                    (home / f"{name}.part").replace(home / name)
        except (OSError, StateError) as error:
            raise StateError(
                f"The paused crawl could not be moved to {home}: {error} "
                f"It is whole in {self.path}; give that as the crawl directory to resume it."
            ) from None
        self.scratch = True

    def remove(self) -> None:
        """Leave nothing of a scratch crawl that was paused into this directory and is now finished."""
        self.discard()
        self._held.close()  # Windows cannot delete a file that is open.
        with contextlib.suppress(OSError):
            for name in (_LOCK, *OBSOLETE_FILES):
                (self.path / name).unlink(missing_ok=True)
            remove_unused(self.path)
            remove_unused(self.path.parent)

    def close(self) -> None:
        self._held.close()
        if self.scratch:
            shutil.rmtree(self.path, ignore_errors=True)
