"""Keeping the previous output until a crawl is known to be good.

The backup is recorded beside the output and not in the crawl's store, because it must outlive the store.
When a crawl is abandoned, the next crawl finds the backup, and so still has the last good output.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .._core.files import PRIVATE, replacing


class PreviousFile:
    """The backup of the file that an unfinished crawl has replaced.

    While `items.csv` belongs to an unfinished crawl, one of two hidden files is beside it.
    `.items.csv.previous` is a copy of the earlier file, and `.items.csv.first` says that there was none.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        name = os.fsencode(path.name)[:180].decode(errors="ignore")  # Leaves room for our endings.
        self._backup = path.with_name(f".{name}.previous")
        self._first = path.with_name(f".{name}.first")

    def is_saved(self) -> bool:
        return self._backup.exists()

    def is_in_place(self) -> bool:
        """Whether the file at the output's path is the result of a finished crawl."""
        return self._path.exists() and not self._backup.exists() and not self._first.exists()

    def can_be_saved(self) -> bool:
        """A file may be writable in a folder that is not, and then there is no place for a backup."""
        return not self._path.exists() or self._backup.exists() or os.access(self._path.parent, os.W_OK)

    def save(self) -> None:
        """Call this before a crawl first changes the file. An earlier crawl's backup is left as it is."""
        if self._backup.exists() or self._first.exists():
            return
        if not self._path.exists():
            self._first.touch()
        else:
            # The file is copied and not renamed, so that it keeps its owner, its links and its readers.
            with self._path.open("rb") as original, replacing(self._backup, PRIVATE) as copy:
                shutil.copyfileobj(original, copy)
            shutil.copystat(self._path, self._backup)

    def note_none(self) -> None:
        """The file at the output's path is no earlier result."""
        if not self._backup.exists():
            self._first.touch()

    def restore_by_rename(self) -> None:
        """Put the previous file back in one step."""
        if self._path.exists():
            shutil.copymode(self._path, self._backup)
        self._backup.replace(self._path)
        self.discard()

    def restore_by_copy(self) -> None:
        """Put the previous content back into the same file, which other programs may have open."""
        with self._backup.open("rb") as copy, self._path.open("wb") as file:
            shutil.copyfileobj(copy, file)
            file.flush()
            os.fsync(file.fileno())
        if (saved := self._backup.stat()).st_uid == self._path.stat().st_uid:  # Only its owner may do this.
            os.utime(self._path, ns=(saved.st_atime_ns, saved.st_mtime_ns))
        self.discard()

    def discard(self) -> None:
        """Accept the file at the output's path as the one to keep."""
        # A kill inside `replacing` leaves a part file behind.
        parts = [path.with_name(f".{path.name[:200]}.part") for path in (self._path, self._backup)]
        for path in filter(os.path.exists, (*parts, self._backup, self._first)):
            path.unlink(missing_ok=True)


class PreviousFolder:
    """A log of what an unfinished crawl has changed in a folder, from which the changes can be undone.

    The log is the hidden folder `.trawl-previous`. In it, `a/b.md.old` is the earlier `a/b.md`, and
    `a/b.md.new` says that there was no such file. `first` says that the folder held no pages at all.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._log = root / ".trawl-previous"
        self._first = self._log / "first"

    def is_saved(self) -> bool:
        return self._log.exists() and not self._first.exists()

    def is_in_place(self) -> bool:
        """Whether the folder holds pages, and they are the result of a finished crawl."""
        return not self._log.exists() and self._has_pages()

    def _has_pages(self) -> bool:
        return any(self._root.glob("[!.]*/**/*.md"))

    def start(self) -> None:
        """Call this before a crawl first changes the folder. An earlier crawl's log is continued."""
        self._log.mkdir(exist_ok=True)
        if not any(self._log.iterdir()) and not self._has_pages():
            self._first.touch()

    def set_aside(self, path: Path) -> None:
        """Call this just before a file is written or removed. Only its earliest version is kept."""
        entry = self._log / path.relative_to(self._root)
        old, new = entry.with_name(f"{entry.name}.old"), entry.with_name(f"{entry.name}.new")
        if os.path.lexists(old) or new.exists():
            return
        entry.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(path):
            path.replace(old)
        else:
            new.touch()

    def restore(self) -> None:
        """Undo every change. If this is interrupted, calling it again undoes the rest."""
        for folder, _, names in os.walk(self._log):
            for entry in (Path(folder, name) for name in names):
                path = self._root / entry.relative_to(self._log).with_suffix("")
                if entry.suffix == ".old":
                    path.parent.mkdir(parents=True, exist_ok=True)
                    entry.replace(path)
                elif entry.suffix == ".new":
                    path.unlink(missing_ok=True)
                    remove_empty_folders(path, self._root)
        self.discard()

    def discard(self) -> None:
        """Accept the folder as it is."""
        # The log is renamed first, because a kill must not leave half of it to be undone later.
        discarded = self._root / ".trawl-discarded"
        if discarded.exists():
            shutil.rmtree(discarded)
        if self._log.exists():
            self._log.rename(discarded)
            shutil.rmtree(discarded)


def remove_empty_folders(path: Path, root: Path) -> None:
    """Remove the empty folders between `path` and `root`."""
    while (path := path.parent) != root:
        try:
            path.rmdir()
        except FileNotFoundError:
            continue
        except OSError:
            return
