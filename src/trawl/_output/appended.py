"""Outputs that grow as the crawl goes: JSON Lines and WARC."""

from __future__ import annotations

import abc
import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from .._core.serialise import Record
from .file import FileSink
from .sink import Outcome, SaveNote, Source
from .streams import ContentMismatch, GzipStream, PlainStream

# A commit's records should go out in one write, since the GIL has to be won back after each.
_BUFFER_SIZE = 1 << 18


class AppendedFile(FileSink):
    """A file to which each record is added when it is committed.

    On resume, the file is checked against the first stored records, and the others are appended. The note
    is the file's size when the last run ended, which shows whether someone has shortened it since.

    If the previous file cannot be kept aside, it is not touched until the crawl is known to be good.
    """

    _file: BinaryIO
    _stream: PlainStream | GzipStream
    _is_open = False
    _count = 0  # The records that the file holds.

    @abc.abstractmethod
    def _encode(self, record: Record) -> bytes:
        """The bytes that stand for a record, before any compression."""

    def _stream_for(self, file: BinaryIO) -> PlainStream | GzipStream:
        return PlainStream(file)

    def _encoded(self, source: Source, skip: int = 0) -> Iterator[bytes]:
        return map(self._encode, source(self.channel, skip=skip))

    def _write_all(self, source: Source, file: BinaryIO) -> None:
        self._stream_for(file).append(self._encoded(source))

    def open(self, source: Source, note: Any, save_note: SaveNote) -> None:
        self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
        if note is not None:
            self._start(source, note, save_note)
        elif self._previous.can_be_saved():
            self._previous.save()
            self._start(source, note, save_note)

    def _start(self, source: Source, note: Any, save_note: SaveNote) -> None:
        if note is None or not self.path.exists():
            if self.path.exists():
                self.path.write_bytes(b"")
            note = 0
            save_note(note)
            self.path.touch()
        self._file, self._is_open = self.path.open("r+b", _BUFFER_SIZE), True
        self._stream = self._stream_for(self._file)
        if self._size_on_disk() < note:
            raise self._changed_error()
        try:
            self._count = self._stream.resume(self._encoded(source))
        except ContentMismatch:
            raise self._changed_error() from None
        if self._file.tell() < note:
            save_note(self._file.tell())
        if self._file.tell() < self._size_on_disk():
            self._file.truncate(self._file.tell())
        self._append(self._encoded(source, skip=self._count))

    def write(self, records: Sequence[Record]) -> None:
        if self._is_open:
            self._append(self._encode_next(records))

    def _encode_next(self, records: Sequence[Record]) -> Iterator[bytes]:
        return map(self._encode, records)

    def _append(self, records: Iterable[bytes]) -> None:
        if self._size_on_disk() != self._file.tell():
            raise self._changed_error()
        self._count += self._stream.append(records)
        self._file.flush()

    def _size_on_disk(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def finish(self, source: Source, save_note: SaveNote, outcome: Outcome) -> None:
        if not self._is_open:
            if outcome != "good":
                return
            self._start(source, None, save_note)
        self._append(self._encoded(source, skip=self._count))
        if not self.path.exists() or not os.path.samestat(self.path.stat(), os.fstat(self._file.fileno())):
            raise self._changed_error()
        previous = self._previous
        if outcome == "unmet" and previous.is_saved():
            self.close()
            # Without a note, a later run of this crawl starts the file again, whether or not we get further.
            save_note(None)
            previous.restore_by_copy()
            return
        os.fsync(self._file.fileno())
        save_note(self._file.tell())
        if outcome != "paused":
            previous.discard()

    def close(self) -> None:
        if self._is_open:
            with contextlib.suppress(OSError):  # Whatever could not be written is still in the store.
                self._file.close()


class JsonLines(AppendedFile):
    """A file with one JSON value on each line. It is compressed if its name ends in .gz."""

    def _encode(self, record: Record) -> bytes:
        return record.text.encode() + b"\n"

    def _stream_for(self, file: BinaryIO) -> PlainStream | GzipStream:
        return GzipStream(file) if self.path.suffix.lower() == ".gz" else PlainStream(file)


class Warc(AppendedFile):
    """A web archive. Each record's blob is whole WARC records, already compressed if the file is."""

    def _encode(self, record: Record) -> bytes:
        assert record.blob is not None
        return record.blob
