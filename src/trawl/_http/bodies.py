"""Reading a response's body, into memory or into a file."""

from __future__ import annotations

import contextlib
import math
import mmap
import os
import secrets
from collections.abc import AsyncIterable
from pathlib import Path
from typing import BinaryIO

import trio

from .._core.errors import FetchError
from .._core.threads import Threads
from .decode import decoded, too_large

_INLINE_BYTES = 2**20


class BodyReader:
    def __init__(self, max_bytes: int | None) -> None:
        self.limit = math.inf if max_bytes is None else max_bytes
        # One at a time, so that many bombs at once take no more memory than one.
        self._decoder = Threads(1)
        self._disk = Threads(8)

    def check(self, size: int, codings: list[str]) -> None:
        # A coding can make a body slightly larger than it is.
        if size > (self.limit * 1.01 + 1024 if codings else self.limit):
            raise too_large(self.limit)

    async def receive(self, stream: AsyncIterable[bytes], codings: list[str]) -> bytes:
        pieces, size = [], 0
        async for piece in stream:
            if (size := size + len(piece)) > self.limit:
                self.check(size, codings)
            pieces.append(piece)
        return b"".join(pieces)

    async def decode(self, raw: bytes, codings: list[str]) -> bytes:
        if len(raw) < _INLINE_BYTES:
            try:
                return b"".join(decoded(raw, codings, min(self.limit, _INLINE_BYTES)))
            except FetchError as error:
                if error.cause != "too_large" or self.limit <= _INLINE_BYTES:
                    raise
        return await self._decoder.run(self._decode_whole, raw, codings)

    def _decode_whole(self, raw: bytes, codings: list[str]) -> bytes:
        try:
            return b"".join(decoded(raw, codings, self.limit))
        except FetchError as error:
            # The traceback would keep what was decoded alive.
            raise error.with_traceback(None) from None

    @staticmethod
    def start_of(raw: bytes, codings: list[str], size: int) -> bytes:
        """The first `size` bytes of a body, of which `raw` may itself be only the start."""
        if not codings:
            return raw
        found = bytearray()
        try:
            for piece in decoded(raw, codings, size + _INLINE_BYTES):
                found += piece
        except FetchError:
            if len(found) < size and len(raw) < size:
                raise
        return bytes(found[:size])

    async def save(self, stream: AsyncIterable[bytes], codings: list[str], path: Path) -> int:
        """The file appears whole or not at all. Returns the bytes received."""
        part = path.with_name(f".{secrets.token_hex(8)}.part")
        size = 0
        try:
            with await self._disk.run(_create, part) as file:
                async for piece in stream:
                    self.check(size := size + len(piece), codings)
                    await self._disk.run(file.write, piece)
                await self._disk.run(self._finish, file, codings if size else [], part, path)
        except OSError as error:
            raise FetchError("file", f"{path} could not be written: {error.strerror}.") from None
        finally:
            with trio.CancelScope(shield=True), contextlib.suppress(OSError):
                await self._disk.run(part.unlink)
        return size

    def _finish(self, file: BinaryIO, codings: list[str], part: Path, path: Path) -> None:
        file.flush()
        if codings:
            with mmap.mmap(file.fileno(), 0) as raw:
                part.unlink()
                with _create(part) as plain:
                    plain.writelines(decoded(raw, codings, self.limit))
                    return self._finish(plain, [], part, path)
        os.fsync(file.fileno())
        part.replace(path)
        return None


def _create(path: Path) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("x+b")
