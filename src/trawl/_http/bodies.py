"""Reading a response's body, into memory or into a file."""

from __future__ import annotations

import contextlib
import math
import mmap
import os
import secrets
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable
from pathlib import Path
from typing import BinaryIO

import trio

from .._core.compression import decoded, too_large
from .._core.errors import FetchError
from .._core.threads import Threads

# A body that decodes to less than this is decoded on trio's thread. A larger one would block it too long.
_INLINE_BYTES = 2**20
_SMALL_FILE_BYTES = 2**22


class BodyReader:
    """Reads and decodes bodies, and fails those that are larger than `max_bytes`."""

    def __init__(self, max_bytes: int | None) -> None:
        self.limit = math.inf if max_bytes is None else max_bytes
        # There is one thread, so that many decompression bombs at once take no more memory than one.
        self._decoder = Threads(1)
        self._disk = Threads(8)

    def check(self, size: int, codings: list[str]) -> None:
        """Fail if `size` bytes in these content codings are certain to be too many."""
        # Compressing data that is already dense makes it slightly larger.
        if size > (self.limit * 1.01 + 1024 if codings else self.limit):
            raise too_large(self.limit)

    async def receive(self, stream: AsyncIterable[bytes], codings: list[str]) -> bytes:
        """The whole body, not yet decoded."""
        pieces, size = [], 0
        async for piece in stream:
            size += len(piece)
            if size > self.limit:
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
            # The traceback's frames would keep the decoded data in memory.
            raise error.with_traceback(None) from None

    async def save(
        self,
        stream: AsyncIterable[bytes],
        codings: list[str],
        path: Path,
        keep: Callable[[Path], Awaitable[None]],
    ) -> int:
        """Write the decoded body beside `path`, and give it to `keep`. Returns the bytes received."""
        received, decoded_part = _part_beside(path), _part_beside(path)
        size = 0
        try:
            with await self._disk.run(_create, received) as file:
                async for piece in stream:
                    size += len(piece)
                    self.check(size, codings)
                    await self._disk.run(file.write, piece)
                if is_encoded := bool(codings and size):
                    await self._disk.run(self._decode_file, file, codings, decoded_part)
                else:
                    await self._disk.run(_sync, file)
            await keep(decoded_part if is_encoded else received)
        except OSError as error:
            raise FetchError("file", f"{path} could not be written: {error.strerror}.") from None
        finally:
            with trio.CancelScope(shield=True):
                await self._disk.run(_remove, received, decoded_part)
        return size

    async def save_whole(self, body: bytes, path: Path, keep: Callable[[Path], Awaitable[None]]) -> None:
        """`save` for a body that has been read and decoded."""

        async def pieces() -> AsyncGenerator[bytes]:
            yield body

        async with contextlib.aclosing(pieces()) as stream:
            await self.save(stream, [], path, keep)

    async def read_if_small(self, path: Path) -> bytes | None:
        return await self._disk.run(_read_if_small, path)

    def _decode_file(self, encoded: BinaryIO, codings: list[str], part: Path) -> None:
        encoded.flush()
        with mmap.mmap(encoded.fileno(), 0) as raw, _create(part) as file:
            file.writelines(decoded(raw, codings, self.limit))
            _sync(file)


async def read_start(stream: AsyncIterable[bytes], size: int) -> bytes:
    """The first `size` bytes of a body, not yet decoded."""
    received = bytearray()
    async for piece in stream:
        received += piece
        if len(received) >= size:
            break
    return bytes(received[:size])


def decode_start(raw: bytes, codings: list[str], size: int) -> bytes:
    """The first `size` decoded bytes of a body, given what `read_start` returned."""
    if not codings:
        return raw
    start = bytearray()
    try:
        for piece in decoded(raw, codings, size + _INLINE_BYTES):
            start += piece
    except FetchError:
        # An error is expected if we cut the data short ourselves, or have more than we need.
        if len(start) < size and len(raw) < size:
            raise
    return bytes(start[:size])


def _read_if_small(path: Path) -> bytes | None:
    return path.read_bytes() if path.stat().st_size <= _SMALL_FILE_BYTES else None


def _part_beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(8)}.part")


def _create(path: Path) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("x+b")


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _remove(*paths: Path) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            path.unlink()
