"""Outputs that are written whole when a run ends or pauses."""

from __future__ import annotations

import hashlib
import io
import os
from pathlib import Path
from typing import Any, BinaryIO, cast

from .._core.errors import StateError
from .._core.files import replacing
from .file import FileSink
from .items import Writer
from .sink import Outcome, SaveNote, Source


class WholeFile(FileSink):
    """A file that is written whole, under another name, and then renamed.

    The note holds the file's digests before and after the last rename, since a kill may leave either.
    """

    def __init__(self, path: Path, writer: Writer, channel: str) -> None:
        super().__init__(path, channel)
        self._writer = writer
        self._note: list[str | None] | None = None

    def check(self) -> None:
        super().check()
        if (folder := self.path.resolve().parent).exists() and not os.access(folder, os.W_OK):
            raise StateError(f"{self.path} cannot be written: its folder is read-only.")

    def open(self, source: Source, note: Any, save_note: SaveNote) -> None:
        self._note = note
        self._checked_digest()

    def _checked_digest(self) -> str | None:
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if self._note is not None and digest not in self._note:
            raise self._changed_error()
        return digest

    def finish(self, source: Source, save_note: SaveNote, outcome: Outcome) -> None:
        path, previous, before = self.path.resolve(), self._previous, self._checked_digest()
        is_ours = self._note is not None and before == self._note[-1]
        if outcome == "unmet" and (previous.is_saved() or (previous.is_in_place() and not is_ours)):
            # Without a note, a later run of this crawl accepts whichever file it finds.
            save_note(None)
            if previous.is_saved():
                previous.restore_by_rename()
            previous.discard()
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if outcome == "paused" and not is_ours:
            previous.save()
        with replacing(path) as file:
            hashed = _HashedFile(file)
            self._write_all(source, cast(BinaryIO, hashed))
            save_note([before, hashed.digest.hexdigest()])
        if outcome != "paused":
            previous.discard()

    def _write_all(self, source: Source, file: BinaryIO) -> None:
        self._writer(self._items(source), file)


class _HashedFile(io.RawIOBase):
    """Passes bytes on to a file, and computes their digest."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.digest = hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.digest.update(data)
        return self._file.write(data)
