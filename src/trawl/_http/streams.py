"""A trio stream with as few trips through the scheduler as a fetch allows.

trio's own streams yield at every send, receive and TLS record, which was a fifth of a small page's cost.
This one yields only to wait, and every receive waits, so a fast server cannot starve other tasks.
"""

from __future__ import annotations

import select
import socket
import ssl

import trio

_READ_SIZE = 64 * 1024
_MOST_AT_ONCE = 4 * _READ_SIZE


class SocketStream(trio.abc.Stream):
    """Errors come out as they are, as `OSError`. One task uses it at a time."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock

    @classmethod
    async def connect(cls, address: str, port: int) -> SocketStream:
        with trio.socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as sock:
            await sock.connect((address, port))
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            plain = socket.socket(sock.family, fileno=sock.detach())
        plain.setblocking(False)
        return cls(plain)

    @property
    def is_secure(self) -> bool:
        return isinstance(self._socket, ssl.SSLSocket)

    async def start_tls(self, context: ssl.SSLContext, name: str) -> None:
        self._socket = secured = context.wrap_socket(
            self._socket, server_hostname=name, do_handshake_on_connect=False
        )
        while True:
            try:
                return secured.do_handshake()
            except ssl.SSLWantReadError:
                await trio.lowlevel.wait_readable(secured)
            except ssl.SSLWantWriteError:
                await trio.lowlevel.wait_writable(secured)

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        while data:
            try:
                sent = self._socket.send(data)
                data = b"" if sent == len(data) else memoryview(data)[sent:]
            except (BlockingIOError, ssl.SSLWantWriteError):
                await trio.lowlevel.wait_writable(self._socket)
            except ssl.SSLWantReadError:
                await trio.lowlevel.wait_readable(self._socket)

    async def wait_send_all_might_not_block(self) -> None:
        await trio.lowlevel.wait_writable(self._socket)

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        sock, size = self._socket, max_bytes or _READ_SIZE
        pieces: list[bytes] = []
        secure = isinstance(sock, ssl.SSLSocket)
        while not pieces:
            if secure and sock.pending():  # type: ignore[attr-defined]
                await trio.lowlevel.checkpoint()
            else:
                await trio.lowlevel.wait_readable(sock)
            try:
                pieces.append(sock.recv(size))
                # TLS gives one record at a time, and a plain read that filled the buffer has more behind it.
                total = len(pieces[0])
                while max_bytes is None and 0 < total < _MOST_AT_ONCE and len(pieces[-1]) in (size, 16_384):
                    pieces.append(sock.recv(size))
                    total += len(pieces[-1])
            except (BlockingIOError, ssl.SSLWantReadError):
                pass
            except ssl.SSLWantWriteError:
                await trio.lowlevel.wait_writable(sock)
        return b"".join(pieces)

    def is_readable(self) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))

    def close(self) -> None:
        if self._socket.fileno() != -1:
            trio.lowlevel.notify_closing(self._socket)
            self._socket.close()

    async def aclose(self) -> None:
        self.close()
        await trio.lowlevel.checkpoint()
