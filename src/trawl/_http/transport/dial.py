"""Opening a TCP connection to a host name, within the rule on private addresses."""

from __future__ import annotations

import ipaddress
import itertools

import trio

from ..._core.errors import FetchError
from .faults import network_fault
from .resolver import Resolver
from .streams import SocketStream

_NEXT_ADDRESS_AFTER = 0.25  # seconds, as RFC 8305 recommends
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_private(address: str) -> bool:
    """Whether an IP address is not public. An IPv6 address that wraps an IPv4 one is judged as that."""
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


class Dialer:
    """Connects to hosts by name. All the sessions of a crawl share one, and so share its DNS cache."""

    def __init__(self) -> None:
        self._resolver = Resolver()

    async def require_public(self, name: str) -> None:
        """Refuse a private host that a proxy, or a user's transport, is about to connect to."""
        refuse_private(name, await self._resolver.addresses(name))

    async def connect(self, name: str, port: int, *, public_only: bool) -> SocketStream:
        addresses = await self._resolver.addresses(name)
        if public_only:
            refuse_private(name, addresses)
        try:
            if len(addresses) == 1:
                return await SocketStream.connect(addresses[0], port)
            return await _connect_to_first(_alternate_families(addresses), port)
        except OSError as error:
            raise network_fault(error, f"{name}:{port}", sent=False) from None


def _alternate_families(addresses: list[str]) -> list[str]:
    """Interleave IPv6 and IPv4, so that a family with no route delays the connection by one attempt only."""
    families: dict[bool, list[str]] = {}
    for address in addresses:
        families.setdefault(":" in address, []).append(address)
    return [address for pair in itertools.zip_longest(*families.values()) for address in pair if address]


async def _connect_to_first(addresses: list[str], port: int) -> SocketStream:
    """Start an attempt for each address in turn, and keep the first that succeeds (Happy Eyeballs).

    `trio.open_tcp_stream` does this too, but it would look the name up again. The second answer could
    hold a private address that the first did not.
    """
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
                failed = trio.Event()
                nursery.start_soon(attempt, address, failed)
                with trio.move_on_after(_NEXT_ADDRESS_AFTER):
                    await failed.wait()
        if not streams:
            raise errors[0]
        return streams.pop()
    finally:
        for stream in streams:
            stream.close()
