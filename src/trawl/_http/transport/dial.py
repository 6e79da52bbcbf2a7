"""Opening a TCP connection to a host name, without being led into a private network."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable

import trio

from ..._core.errors import FetchError
from .addresses import is_private, led_inside, looks_private
from .faults import network_fault
from .resolver import Resolver, has_custom_resolver
from .streams import SocketStream

_NEXT_ADDRESS_AFTER = 0.25  # seconds, as RFC 8305 recommends
_MOST_PUBLIC_NAMES = 10_000


class Dialer:
    """Connects to hosts by name. All the sessions of a crawl share one, and so share its DNS cache.

    A hostile site can point its own name at a private address once the crawl has begun, which is known as DNS
    rebinding. So with `resists_rebinding`, a name that has been public is connected to only in public.

    With `block_private_addresses=True`, `refuse_private` gets each name, its port and its addresses.
    """

    def __init__(
        self, refuse_private: Callable[[str, int, list[str]], None], *, resists_rebinding: bool
    ) -> None:
        self._resolver = Resolver()
        self._refuse_private = refuse_private
        self._resists_rebinding = resists_rebinding
        self._public_names: dict[str, None] = {}  # The one that was used last is at the end.

    async def require_public(self, name: str, port: int) -> None:
        """Refuse a private host that a proxy, or a user's transport, is about to connect to."""
        self._refuse_private(name, port, await self._resolver.addresses(name))

    async def is_private(self, name: str, *, is_direct: bool) -> bool:
        """Whether a host has a private address. If it is found to have none, it will not be dialled at one.

        Without `is_direct`, a proxy or a user's transport connects. The system's resolver is then not asked,
        since it would learn every host that the crawl visits, and its answer may not be the one that is used.
        """
        if not is_direct:
            if looks_private(name):
                return True
            with contextlib.suppress(FetchError):
                return has_custom_resolver() and any(map(is_private, await self._resolver.addresses(name)))
            return False
        if name not in self._public_names and any(map(is_private, await self._resolver.addresses(name))):
            return True
        self._remember_as_public(name)
        return False

    async def require_public_address(self, name: str, *, is_direct: bool) -> None:
        """For a host that `is_private`: dial only its public addresses, or raise if it has none."""
        if not is_direct or all(map(is_private, await self._resolver.addresses(name))):
            raise led_inside(name)
        self._remember_as_public(name)

    async def connect(self, name: str, port: int, *, public_only: bool) -> SocketStream:
        addresses = await self._resolver.addresses(name)
        if public_only:
            self._refuse_private(name, port, addresses)
        elif name in self._public_names:
            addresses = _still_public(name, addresses)
        try:
            if len(addresses) == 1:
                address, stream = addresses[0], await SocketStream.connect(addresses[0], port)
            else:
                address, stream = await _connect_to_first(_alternate_families(addresses), port)
        except OSError as error:
            raise network_fault(error, f"{name}:{port}", sent=False) from None
        if self._resists_rebinding and not is_private(address):
            self._remember_as_public(name)
        return stream

    def _remember_as_public(self, name: str) -> None:
        self._public_names.pop(name, None)
        self._public_names[name] = None
        if len(self._public_names) > _MOST_PUBLIC_NAMES:
            del self._public_names[next(iter(self._public_names))]


def _still_public(name: str, addresses: list[str]) -> list[str]:
    if public := [address for address in addresses if not is_private(address)]:
        return public
    raise FetchError(
        "private_address",
        f"{name} had a public address, and has moved to {addresses[0]}, which is private. To allow that, "
        "set block_private_addresses=False.",
        sent=False,
    )


def _alternate_families(addresses: list[str]) -> list[str]:
    """Interleave IPv6 and IPv4, so that a family with no route delays the connection by one attempt only."""
    families: dict[bool, list[str]] = {}
    for address in addresses:
        families.setdefault(":" in address, []).append(address)
    return [address for pair in itertools.zip_longest(*families.values()) for address in pair if address]


async def _connect_to_first(addresses: list[str], port: int) -> tuple[str, SocketStream]:
    """Start an attempt for each address in turn, and keep the first that succeeds (Happy Eyeballs).

    `trio.open_tcp_stream` does this too, but it would look the name up again. The second answer could
    hold a private address that the first did not.
    """
    streams: list[tuple[str, SocketStream]] = []
    errors: list[OSError] = []

    async def attempt(address: str, failed: trio.Event) -> None:
        try:
            streams.append((address, await SocketStream.connect(address, port)))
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
        for _, stream in streams:
            stream.close()
