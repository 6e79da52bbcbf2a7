"""From a host name to a connected stream: DNS, the private-address rule, TCP and TLS."""

from __future__ import annotations

import errno
import ipaddress
import os
import socket
import ssl

import trio

from .._core.errors import FetchError
from .._core.suffixes import is_address
from .streams import SocketStream

_DNS_SECONDS = 60.0
_DNS_ENTRIES = 10_000
_NEXT_ADDRESS_AFTER = 0.25  # RFC 8305
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_private(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return True
        embeds = ip in _NAT64 or int(ip) < 2**32
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) % 2**32) if embeds else ip)
    return not ip.is_global or ip.is_multicast


def refuse_private(name: str, addresses: list[str]) -> None:
    for address in addresses:
        if is_private(address):
            message = f"{name} is at {address}, and block_private_addresses is on."
            raise FetchError("private_address", message, sent=False)


def network_fault(error: BaseException, where: str, *, sent: bool) -> FetchError:
    """Name what lies under an error from a socket, trio or httpx."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, ssl.SSLCertVerificationError):
            return FetchError(
                "tls", f"The certificate of {where} was refused: {cause.verify_message}.", sent=sent
            )
        if isinstance(cause, ssl.SSLError):
            cut = isinstance(cause, ssl.SSLEOFError | ssl.SSLSyscallError)
            return FetchError(
                "tls", f"TLS with {where} failed: {cause.reason or cause}.", transient=cut, sent=sent
            )
        if isinstance(cause, socket.gaierror):
            transient = cause.errno == socket.EAI_AGAIN
            return FetchError(
                "dns", f"{where} could not be looked up: {cause.strerror}.", transient=transient, sent=sent
            )
        if isinstance(cause, OSError) and cause.errno:
            if cause.errno in (errno.EMFILE, errno.ENFILE):
                message = "The process is out of file descriptors. Lower concurrency, or raise ulimit -n."
                return FetchError("too_many_files", message, transient=True, sent=sent)
            if cause.errno == errno.ECONNREFUSED:
                return FetchError("refused", f"{where} refused the connection.", transient=True, sent=sent)
            message = f"The connection to {where} failed: {os.strerror(cause.errno)}."
            return FetchError("connection", message, transient=True, sent=sent)
        cause = cause.__cause__ or cause.__context__
    message = f"The connection to {where} failed: {type(error).__name__}."
    return FetchError("connection", message, transient=True, sent=sent)


class Dialer:
    def __init__(self) -> None:
        self._known: dict[str, tuple[float, list[str]]] = {}

    async def addresses(self, name: str) -> list[str]:
        """`name` is a host name as a URL spells it."""
        if is_address(name):
            return [name.strip("[]")]
        expires, found = self._known.get(name, (0.0, []))
        if not found or expires < trio.current_time():
            try:
                answers = await trio.socket.getaddrinfo(name.encode(), 80, type=socket.SOCK_STREAM)
            except OSError as error:
                raise network_fault(error, name, sent=False) from None
            if not (found := list(dict.fromkeys(str(answer[4][0]) for answer in answers))):
                raise FetchError("dns", f"{name} has no address.", sent=False)
            if len(self._known) >= _DNS_ENTRIES:
                self._known.clear()
            self._known[name] = (trio.current_time() + _DNS_SECONDS, found)
        return found

    async def connect(self, name: str, port: int, *, public_only: bool) -> SocketStream:
        addresses = await self.addresses(name)
        if public_only:
            refuse_private(name, addresses)
        try:
            return await (
                SocketStream.connect(addresses[0], port) if len(addresses) == 1 else _race(addresses, port)
            )
        except OSError as error:
            raise network_fault(error, f"{name}:{port}", sent=False) from None


async def _race(addresses: list[str], port: int) -> SocketStream:
    """trio's own version of this would look the name up again, after it has been judged."""
    streams: list[SocketStream] = []
    errors: list[OSError] = []

    async def attempt(address: str, failed: trio.Event) -> None:
        try:
            streams.append(await SocketStream.connect(address, port))
            nursery.cancel_scope.cancel()
        except OSError as error:
            errors.append(error)
            failed.set()

    try:
        async with trio.open_nursery() as nursery:
            for address in addresses:
                nursery.start_soon(attempt, address, failed := trio.Event())
                with trio.move_on_after(_NEXT_ADDRESS_AFTER):
                    await failed.wait()
        if not streams:
            raise errors[0]
        return streams.pop()
    finally:
        for stream in streams:
            stream.close()


async def secure(stream: SocketStream, context: ssl.SSLContext, name: str) -> trio.abc.Stream:
    """Start TLS on `stream`, or inside the TLS that it has to a proxy."""
    expected = name.strip("[]").rstrip(".")
    try:
        if not stream.is_secure:
            await stream.start_tls(context, expected)
            return stream
        inner = trio.SSLStream(stream, context, server_hostname=expected, https_compatible=True)
        await inner.do_handshake()
    except (OSError, trio.BrokenResourceError, ValueError) as error:
        raise network_fault(error, name, sent=False) from None
    return inner
