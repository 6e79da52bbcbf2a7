"""Decompressing bodies. It is done in small pieces, so that decoding stops as soon as a limit is passed."""

from __future__ import annotations

import functools
import mmap
import re
import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeAlias

from .errors import FetchError

ACCEPTED = "gzip, deflate, br, zstd"
MAX_CODINGS = 4
_INPUT_STEP = 16 * 1024
_OUTPUT_STEP = 256 * 1024
_ZSTD_WINDOW_LOG = 23  # RFC 9659
_PACKING_LEVEL = 1  # On HTML, the usual 3 takes longer and saves little.
_GZIP = b"\x1f\x8b"
_GZIP_HEADER_CRC, _GZIP_EXTRA, _GZIP_NAME, _GZIP_COMMENT = 2, 4, 8, 16
_GZIP_TRAILER_SIZE = 8
_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
Source: TypeAlias = bytes | mmap.mmap


def codings(header: str | None) -> list[str]:
    """The codings in a Content-Encoding header, in the order in which they must be undone."""
    if not header:
        return []
    names = [name for piece in header.lower().split(",") if (name := piece.strip()) not in ("", "identity")]
    if len(names) > MAX_CODINGS:
        raise FetchError("too_large", f"The body has more than {MAX_CODINGS} content codings.")
    # Some servers put a charset or "none" in this header. Browsers then take the body as it is.
    return names[::-1] if all(name in _DECODERS for name in names) else []


def too_large(limit: float) -> FetchError:
    return FetchError("too_large", f"The body is larger than max_bytes ({limit:,.0f}).")


def decoded(data: Source, names: list[str], limit: float) -> Iterator[bytes]:
    """The decoded body, in pieces. `limit` applies to the output of each coding."""
    for name in names[:-1]:
        data = b"".join(_limited(data, name, limit))
    return _limited(data, names[-1], limit)


def _limited(data: Source, name: str, limit: float) -> Iterator[bytes]:
    size = 0
    try:
        for piece in _DECODERS[name](data) if len(data) else ():
            if (size := size + len(piece)) > limit:
                raise too_large(limit)
            yield piece
    except EOFError:
        raise FetchError("decode", f"The {name} stream is cut short.", transient=True) from None
    except (ValueError, zlib.error) as error:
        raise FetchError("decode", f"The body is not valid {name}: {error}.") from None


def _inflate(data: Source, start: int) -> Generator[bytes, None, int]:
    """Yield the output of the raw deflate stream at `start`, and return the offset at which it ends."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    while not inflater.eof:
        if not (pending := inflater.unconsumed_tail):
            pending = data[start : start + _INPUT_STEP]
            start += len(pending)
        piece = inflater.decompress(pending, _OUTPUT_STEP)
        if not (piece or pending or inflater.eof):
            raise EOFError
        yield piece
    return start - len(inflater.unused_data)


def _gzip(data: Source) -> Iterator[bytes]:
    # We parse the gzip header ourselves (RFC 1952). If zlib did, it would report a missing checksum, which
    # browsers forgive, in the same way as a stream that is cut short.
    start = 0
    if data[:2] != _GZIP:
        raise ValueError("it lacks the gzip header")
    while data[start : start + 2] == _GZIP:
        flags = int.from_bytes(data[start + 3 : start + 4])
        start += 10
        if flags & _GZIP_EXTRA:
            start += 2 + int.from_bytes(data[start : start + 2], "little")
        for text_field in (_GZIP_NAME, _GZIP_COMMENT):
            if flags & text_field:
                start = data.find(b"\0", start) + 1 or len(data)
        if flags & _GZIP_HEADER_CRC:
            start += 2
        start = (yield from _inflate(data, start)) + _GZIP_TRAILER_SIZE


def _deflate(data: Source) -> Iterator[bytes]:
    # Servers send both the zlib format, which has a two-byte header, and raw deflate.
    wrapped = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    return _inflate(data, 2 if wrapped else 0)


def _brotli(data: Source) -> Iterator[bytes]:
    import brotli

    yielded, bytewise_from = 0, len(data)
    while True:
        decoder, start, last, produced, piece = brotli.Decompressor(), 0, 0, 0, b""
        try:
            while not decoder.is_finished():
                pending = b""
                if not piece and decoder.can_accept_more_data():
                    if not (pending := data[start : start + (_INPUT_STEP if start < bytewise_from else 1)]):
                        raise EOFError
                    last, start = start, start + len(pending)
                piece = decoder.process(pending, output_buffer_limit=_OUTPUT_STEP)
                if (produced := produced + len(piece)) > yielded:
                    yield piece[yielded - produced :]
                    yielded = produced
            return
        except brotli.error as error:
            if bytewise_from < len(data):
                raise ValueError(error) from None
            # Browsers ignore bytes after the end of the stream. This decoder fails on them and loses its
            # last output. So we decode again, and feed it the piece that failed one byte at a time.
            bytewise_from = last


def packed(data: bytes) -> bytes:
    """Data as trawl stores it, in one frame of Zstandard."""
    return packed_each([data])[0]


def packed_each(pieces: Iterable[bytes]) -> list[bytes]:
    """To set up a compressor costs as much as to compress a small page, so these share one."""
    compressor = _zstd_module().ZstdCompressor(_PACKING_LEVEL)
    return [compressor.compress(piece, compressor.FLUSH_FRAME) for piece in pieces]


def unpacked(frame: bytes) -> bytes:
    """Raises ValueError if the frame is damaged."""
    zstd = _zstd_module()
    try:
        data: bytes = zstd.decompress(frame)
    except zstd.ZstdError as error:
        raise ValueError(error) from None
    return data


@functools.cache
def _zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd(data: Source) -> Iterator[bytes]:
    zstd = _zstd_module()
    options: Any = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG}
    start = 0
    try:
        while not start or _ZSTD_FRAME.match(data[start : start + 4]):
            frame = zstd.ZstdDecompressor(options=options)
            while not frame.eof:
                pending = data[start : start + _INPUT_STEP] if frame.needs_input else b""
                if frame.needs_input and not pending:
                    raise EOFError
                start += len(pending)
                yield frame.decompress(pending, _OUTPUT_STEP)
            start -= len(frame.unused_data)
    except zstd.ZstdError as error:
        raise ValueError(error) from None


_DECODERS: dict[str, Callable[[Source], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
