"""Outputs that grow as the crawl goes: JSON Lines and WARC."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from .._core.serialise import Record
from .sink import Remember, Sink, Source


class JsonLines(Sink):
    """The file is always a prefix of `content`. Opening checks that, and adds the rest."""

    _file: BinaryIO | None = None
    _size = 0
    _count = 0

    def encode(self, record: Record) -> bytes:
        return record.text.encode() + b"\n"

    def content(self, source: Source) -> Iterator[bytes]:
        return map(self.encode, source(self.channel))

    def open(self, source: Source, note: Any, remember: Remember) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if note is None and self.path.exists():
            self.path.write_bytes(b"")
        if note is None or not self.path.exists():
            remember(note := 0)
            self.path.touch()
        self._file = self.path.open("r+b")
        if os.fstat(self._file.fileno()).st_size < note:
            raise self.changed()
        self._catch_up(self.content(source))

    def _catch_up(self, pieces: Iterator[bytes]) -> None:
        assert self._file is not None
        level = False
        for piece in pieces:
            there = b"" if level else self._file.read(len(piece))
            if not piece.startswith(there):
                raise self.changed()
            if level := len(there) < len(piece):
                self._file.write(piece[len(there) :])
            self._size += len(piece)
            self._count += 1
        self._file.flush()
        self._check_size()

    def write(self, records: Sequence[Record]) -> None:
        assert self._file is not None
        self._check_size()
        self._size += self._file.write(b"".join(map(self.encode, records)))
        self._count += len(records)
        self._file.flush()

    def _check_size(self) -> None:
        assert self._file is not None
        if os.fstat(self._file.fileno()).st_size != self._size:
            raise self.changed()

    def finish(self, source: Source, remember: Remember) -> None:
        assert self._file is not None
        self._catch_up(map(self.encode, source(self.channel, skip=self._count)))
        if not self.path.exists() or not os.path.samestat(self.path.stat(), os.fstat(self._file.fileno())):
            raise self.changed()
        os.fsync(self._file.fileno())
        remember(self._size)

    def close(self) -> None:
        if self._file is not None:
            with contextlib.suppress(OSError):  # whatever it could not write is still in the store
                self._file.close()


class Warc(JsonLines):
    """Each record's blob is whole WARC records, each its own gzip member if the file is compressed."""

    def encode(self, record: Record) -> bytes:
        assert record.blob is not None
        return record.blob
