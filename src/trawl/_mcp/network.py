"""Which addresses the server's tools may reach."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError, FetchError
from .._http.session import SessionManager
from .._http.transport import addresses as address_rules

_HOST = re.compile(r"(?P<name>\w[\w.-]*|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?", re.I)
_HIGHEST_PORT = 65_535


class PublicWeb(SessionManager):
    """Sessions that hold no secrets, and reach a private address only on a host that is allowed.

    The engine usually trusts a start URL, because its user wrote it. Here a page may have dictated it.
    The rule holds for a crawl whose settings come from `guarded_config`.
    """

    def __init__(self, allowed_hosts: Iterable[str]) -> None:
        super().__init__()
        self._allowed = set(map(_name_and_port, allowed_hosts))

    def _refuse_private(self, name: str, port: int, addresses: list[str]) -> None:
        # This goes by the name, so a stranger's name that points at an allowed address is still refused.
        if self._allowed & {(name.rstrip("."), port), (name.rstrip("."), None)}:
            return
        if any(map(address_rules.is_private, addresses)):
            # The address is left out, so that the caller cannot map the network by asking for names.
            raise FetchError(
                "private_address",
                f"{name} has a private address. Only the person who starts this server can allow it, "
                f"with --allow-host {name}:{port}.",
                sent=False,
            )


def guarded_config(**settings: Any) -> CrawlConfig:
    """The settings of any crawl that a tool makes."""
    return CrawlConfig(block_private_addresses=True, respect_robots=True, **settings)


def _name_and_port(text: str) -> tuple[str, int | None]:
    """Without a port, every port of the host is allowed."""
    match = _HOST.fullmatch(text)
    if match is None or int(match["port"] or 0) > _HIGHEST_PORT:
        raise ConfigError(
            "--allow-host takes one host, such as wiki.internal, localhost:8000 or [::1], "
            f"not {urls.shown(text)!r}."
        )
    return urls.domain(match["name"]), None if match["port"] is None else int(match["port"])
