"""Outputs that grow as the crawl goes: JSON Lines and WARC."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from .._core.serialise import Record
from .file import FileSink
from .sink import Ending, SaveNote, Source


class AppendedFile(FileSink):
    """A file to which each record is added when it is committed.

    On resume, the file is checked against the first stored records, and the others are appended. The note
    is the file's size when the last run ended, which shows whether someone has shortened it since.
    """

    _file: BinaryIO
    _is_open = False
    _size = 0  # The bytes that the file should have.
    _count = 0  # The records that the file holds.

    def _encode(self, record: Record) -> bytes:
        return record.text.encode() + b"\n"

    def _pieces(self, source: Source, skip: int = 0) -> Iterator[bytes]:
        return map(self._encode, source(self.channel, skip=skip))

    def _write_all(self, source: Source, file: BinaryIO) -> None:
        file.writelines(self._pieces(source))

    def open(self, source: Source, note: Any, save_note: SaveNote) -> None:
        self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
        if note is None:
            self._previous.save()
        if note is None or not self.path.exists():
            if self.path.exists():
                self.path.write_bytes(b"")
            save_note(note := 0)
            self.path.touch()
        self._file, self._is_open = self.path.open("r+b"), True
        if self._size_on_disk() < note:
            raise self._changed_error()
        self._check_content(source, save_note)
        self._append(self._pieces(source, skip=self._count))

    def _check_content(self, source: Source, save_note: SaveNote) -> None:
        """Count the records that the file holds, and complete the last one if a kill has cut it short."""
        for piece in self._pieces(source):
            found = self._file.read(len(piece))
            if not piece.startswith(found):
                raise self._changed_error()
            self._size += len(piece)
            self._count += 1
            if len(found) < len(piece):
                self._file.write(piece[len(found) :])
                self._file.flush()
                return

    def write(self, records: Sequence[Record]) -> None:
        self._append(map(self._encode, records))

    def _append(self, pieces: Iterable[bytes]) -> None:
        if self._size_on_disk() != self._size:
            raise self._changed_error()
        self._write_pieces(pieces)
        self._file.flush()

    def _write_pieces(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            self._size += self._file.write(piece)
            self._count += 1

    def _size_on_disk(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def finish(self, source: Source, save_note: SaveNote, ending: Ending) -> None:
        self._append(self._pieces(source, skip=self._count))
        if not self.path.exists() or not os.path.samestat(self.path.stat(), os.fstat(self._file.fileno())):
            raise self._changed_error()
        previous = self._previous
        if ending == "unmet" and previous.is_saved():
            self.close()
            # Without a note, a later run of this crawl starts the file again, whether or not we get further.
            save_note(None)
            previous.restore_by_copy()
            return
        os.fsync(self._file.fileno())
        save_note(self._size)
        if ending != "paused":
            previous.discard()

    def close(self) -> None:
        if self._is_open:
            with contextlib.suppress(OSError):  # Whatever could not be written is still in the store.
                self._file.close()


class JsonLines(AppendedFile):
    """A file with one JSON value on each line."""


class Warc(AppendedFile):
    """A web archive. Each record's blob is whole WARC records, already compressed if the file is."""

    def _encode(self, record: Record) -> bytes:
        assert record.blob is not None
        return record.blob
