"""The two ways in which a growing file holds its records: as they are, or compressed with gzip."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Iterable
from typing import BinaryIO, cast

GZIP_LEVEL = 6
# The start and the end of a gzip member.
_FIRST_BYTE = b"\x1f"
_TRAILER_BYTES = 8


class ContentMismatch(Exception):
    """The file holds something other than the first of the expected records."""


class PlainStream:
    """Records that follow each other in a file. Each method returns a number of records."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def resume(self, expected: Iterable[bytes]) -> int:
        """Check the file, count the records to keep, and leave the file's position after the last one."""
        count = 0
        for record in expected:
            found = self._file.read(len(record))
            if not record.startswith(found):
                raise ContentMismatch
            if len(found) < len(record):  # A kill may leave the start of a record.
                self._file.seek(-len(found), os.SEEK_CUR)
                return count
            count += 1
        if self._file.read(1):
            raise ContentMismatch
        return count

    def append(self, records: Iterable[bytes]) -> int:
        count = 0
        for record in records:
            self._file.write(record)
            count += 1
        return count


class GzipStream:
    """Records in a gzip file that is complete after every `append`. It has PlainStream's methods.

    Each run adds one gzip member. A member for each commit would be simpler, but a commit often holds a
    single item, which hardly compresses. So `append` cuts off the member's end, and writes a new one.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._compressor = zlib.compressobj(GZIP_LEVEL, wbits=16 + zlib.MAX_WBITS)  # 16 selects gzip.
        self._end = b""

    def resume(self, expected: Iterable[bytes]) -> int:
        """A file that was cut short cannot be continued, so none of its records are kept."""
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(0, size - _TRAILER_BYTES))
        tail = self._file.read()
        self._file.seek(0)
        try:
            with gzip.GzipFile(fileobj=self._file, mode="rb") as content:
                count = PlainStream(cast(BinaryIO, content)).resume(expected)
                ends_within_a_record = bool(content.read(1))
            # A power cut can leave zeros at the end. Python skips them, but other readers stop there.
            is_whole = any(tail) and not ends_within_a_record
        except EOFError:
            is_whole = False
        except (gzip.BadGzipFile, zlib.error):
            if not tail.endswith(_FIRST_BYTE):  # Python rejects a member that is cut after one byte.
                raise ContentMismatch from None
            is_whole = False
        self._file.seek(size if is_whole else 0)
        return count if is_whole else 0

    def append(self, records: Iterable[bytes]) -> int:
        count = 0
        for record in records:
            if self._end:
                # Overwriting would not do: a kill could then leave new bytes followed by old ones.
                self._file.truncate(self._file.seek(-len(self._end), os.SEEK_CUR))
                self._end = b""
            self._file.write(self._compressor.compress(record))
            count += 1
        if count or self._file.tell() == 0:  # An empty file is not valid gzip.
            self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            self._end = self._compressor.copy().flush()
            self._file.write(self._end)
        return count
