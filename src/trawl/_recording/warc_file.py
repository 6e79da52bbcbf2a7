"""Reading the records of a WARC file (ISO 28500), in order and by their offset."""

from __future__ import annotations

import contextlib
import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from .._core.errors import ConfigError, StateError

_GZIP = b"\x1f\x8b"
_STEP = 2**20


class _CompressedWholeError(Exception):
    """Several records share one gzip member, so they have no offsets of their own."""


class WarcFile:
    """An archive that may be compressed. It closes the file that it is given."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self.name = name

    def records(self) -> Iterator[tuple[int, Any, bytes]]:
        """Each record with its offset, and with the start of its payload if it is a request.

        Raises ConfigError if the file is damaged. warcio by itself would take it to end at the damage.
        """
        with self._explained():
            self._check_start()
            try:
                # warcio notices only at the second record that the file was compressed as a whole.
                for _ in zip(range(2), self._records(), strict=False):
                    pass
            except _CompressedWholeError:
                self._decompress()
            yield from self._records()

    def record_at(self, offset: int) -> Any:
        """It can be read until the next call."""
        with self._explained():
            self._file.seek(offset)
            return next(WARCIterator(self._file))

    def close(self) -> None:
        self._file.close()

    def _check_start(self) -> None:
        start = self._file.read(len(_GZIP))
        self._file.seek(0)
        if start == b"PK":
            raise ConfigError(f"{self.name} is a zip file, as a WACZ is. Unzip it, and give its WARC file.")
        with gzip.open(self._file) if start == _GZIP else contextlib.nullcontext(self._file) as content:
            if not content.read(_STEP).startswith(b"WARC/"):
                raise ConfigError(f"{self.name} is not a WARC file.")
            while start == _GZIP and content.read(_STEP):
                pass  # This checks each member's length and checksum.

    def _decompress(self) -> None:
        self._file.seek(0)
        with self._file as compressed, gzip.open(compressed) as content:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(content, self._file, _STEP)

    def _records(self) -> Iterator[tuple[int, Any, bytes]]:
        self._file.seek(0)
        records, end = WARCIterator(self._file), 0
        records.INC_RECORD = ""  # It would print this warning, where an error is due.
        try:
            for record in records:
                sent = record.raw_stream.read(_STEP) if record.rec_type == "request" else b""
                if not (record.rec_headers.get("Content-Length") or "").strip().isdecimal():
                    raise EOFError
                offset = records.get_record_offset()  # This reads to the end of the record.
                if record.raw_stream.limit or not record.rec_type:
                    raise EOFError
                if records.err_count:
                    raise ValueError(f"the record at byte {offset:,} is longer than it says")
                yield offset, record, sent
                end = records.offset
        except ArchiveLoadFailed as error:
            if "non-chunked gzip" in str(error):
                raise _CompressedWholeError from None
            raise ValueError(f"no record starts at byte {end:,}") from None
        if end < self._file.seek(0, io.SEEK_END) and self._has_text_after(end):
            raise EOFError

    def _has_text_after(self, offset: int) -> bool:
        self._file.seek(offset)
        return bool(self._file.read(_STEP).strip(b"\0\r\n"))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ConfigError:
            raise
        except (EOFError, AttributeError):  # warcio raises the second for a record's head that is cut short.
            raise self._damaged("it ends in the middle of a record") from None
        except _CompressedWholeError:
            raise ConfigError(f"{self.name} mixes two ways of compressing. Give it unzipped.") from None
        except (gzip.BadGzipFile, zlib.error, ValueError, StatusAndHeadersParserException) as error:
            raise self._damaged(str(error)[:200]) from None
        except OSError as error:
            raise StateError(f"{self.name} cannot be read: {error.strerror}.") from None

    def _damaged(self, why: str) -> ConfigError:
        return ConfigError(f"{self.name} is damaged: {why}. Get a whole copy, or try warcio recompress.")
