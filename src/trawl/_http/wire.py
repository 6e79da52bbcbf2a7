"""Reading an HTTP/1.x response from bytes, as forgivingly as a browser. No I/O happens here."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._model.errors import FetchError

MAX_HEAD = 256 * 1024
_MAX_CHUNK_LINE = 16 * 1024
_BLANK_LINE = re.compile(rb"\n\r?\n")
# A browser lets up to four stray bytes, the tail of an earlier body, stand before the status line.
_START = re.compile(rb"[\r\n]*.{0,4}?(?=http)", re.I | re.S)
_STATUS = re.compile(rb"http(?:[ \t]*/[ \t]*(\d)(?:\.(\d))?)?\S*(?:[ \t]+(\d*)[ \t]*([^\r\n]*))?", re.I)
_FOLD = re.compile(rb"\r?\n[ \t]+")
_FIELD = re.compile(rb"\n([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:[ \t]*([^\r\n]*)")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?", re.S)
_FRAMING = frozenset({b"content-length", b"transfer-encoding", b"connection"})


class Head(NamedTuple):
    version: bytes
    status: int
    reason: bytes
    fields: list[tuple[bytes, bytes]]


class ResponseReader:
    """Give `read_head` bytes until it returns a head, then `read_body` until `done`.

    For both, empty bytes mean that the connection has closed.
    """

    def __init__(self, method: str) -> None:
        self._method = method
        self._buffer = b""
        self._head_bytes = 0
        self._chunked = False
        self._in_trailer = False
        self._left: int | None = None  # of the body or the chunk; None runs until the close
        self.done = False
        self.reusable = False

    def read_head(self, data: bytes) -> Head | None:
        if not data:
            what = "in the middle of the response head" if self._buffer else "without an answer"
            raise FetchError("connection", f"The server closed the connection {what}.", passing=True)
        searched = max(0, len(self._buffer) - 2)
        self._buffer += data
        while start := _START.match(self._buffer):
            end = _BLANK_LINE.search(self._buffer, max(start.end(), searched))
            if end is None:
                break
            self._head_bytes += end.end()
            self._check_size(self._head_bytes)
            head = _parse(self._buffer[start.end() : end.start()])
            self._buffer, searched = self._buffer[end.end() :], 0
            if head.status == 101 or not 100 <= head.status < 200:
                self._frame(head)
                return head
        else:
            if len(self._buffer.lstrip(b"\r\n")) >= 8:
                raise FetchError("protocol", f"The answer is not HTTP: it starts {self._buffer[:16]!r}.")
        self._check_size(self._head_bytes + len(self._buffer))
        return None

    def first_bytes(self) -> bytes:
        """The part of the body that came with the head."""
        data, self._buffer = self._buffer, b""
        return self.read_body(data) if data else b""

    def read_body(self, data: bytes) -> bytes:
        if not data:
            if self._left is not None and not self._in_trailer:
                raise FetchError("connection", "The connection closed before the body ended.", passing=True)
            self.done, self.reusable = True, False
            return b""
        if self._chunked:
            return self._read_chunks(self._buffer + data)
        if self._left is None:
            return data
        if len(data) > self._left:
            data, self.reusable = data[: self._left], False
        self._left -= len(data)
        self.done = not self._left
        return data

    def _check_size(self, size: int) -> None:
        if size > MAX_HEAD:
            raise FetchError("too_large", f"The response head is larger than {MAX_HEAD // 1024} KiB.")

    def _frame(self, head: Head) -> None:
        values: dict[bytes, list[bytes]] = {}
        for name, value in head.fields:
            if (name := name.lower()) in _FRAMING:
                values.setdefault(name, []).extend(piece.strip() for piece in value.lower().split(b","))
        modern = head.version == b"HTTP/1.1"
        connection = values.get(b"connection", ())
        self.reusable = b"close" not in connection and (modern or b"keep-alive" in connection)
        if self._method == "HEAD" or head.status in (101, 204, 304):
            self._left = 0
            self.reusable &= head.status != 101
        elif modern and b"chunked" in values.get(b"transfer-encoding", ()):
            self._chunked, self._left = True, 0
        else:
            lengths = {each.lstrip(b"0") or each[:1] for each in values.get(b"content-length", ())}
            if len(lengths) > 1:
                raise FetchError("protocol", "The response gives two different values of Content-Length.")
            length = lengths.pop() if lengths else b""
            self._left = int(length) if length.isdigit() and len(length) < 19 else None
        self.done = self._left == 0 and not self._chunked

    def _read_chunks(self, data: bytes) -> bytes:
        pieces, at = [], 0
        while at < len(data) and not self.done:
            if self._left:
                pieces.append(piece := data[at : at + self._left])
                at += len(piece)
                self._left -= len(piece)
                continue
            end = data.find(b"\n", at, at + _MAX_CHUNK_LINE)
            if end < 0:
                if len(data) - at >= _MAX_CHUNK_LINE:
                    raise FetchError("protocol", "A chunk's size line is too long.")
                break
            line, at = data[at:end], end + 1
            if self._in_trailer:
                self._head_bytes += len(line) + 1
                self._check_size(self._head_bytes)
                self.done = line in (b"", b"\r")
            elif size := _CHUNK_SIZE.fullmatch(line):
                self._left = int(size[1], 16)
                self._in_trailer = not self._left
            elif line not in (b"", b"\r"):
                raise FetchError("protocol", f"{line[:16]!r} stands where a chunk's size should be.")
        self._buffer = data[at:]
        if self.done and self._buffer:
            self.reusable = False
        return b"".join(pieces)


def _parse(block: bytes) -> Head:
    line = _STATUS.match(block)
    assert line is not None  # the block starts with "http"
    major, minor, digits, reason = line.groups(b"")
    if len(digits) > 3 or (digits and int(digits) < 100):
        raise FetchError("protocol", f"{digits[:8].decode()} is not an HTTP status.")
    if b"\n " in block or b"\n\t" in block:
        block = _FOLD.sub(b" ", block)
    fields = [(name, value.rstrip(b" \t")) for name, value in _FIELD.findall(block)]
    version = b"HTTP/1.1" if (major, minor) >= (b"1", b"1") else b"HTTP/1.0"
    return Head(version, int(digits or 200), reason.rstrip(), fields)
