"""Which proxy a request takes: the session's in rotation, or the one that the environment names."""

from __future__ import annotations

import base64
import contextlib
import ipaddress
import re
import urllib.request
from collections.abc import Sequence

import attrs

from .._core import urls
from .._core.errors import ConfigError

_FIRST_REST = 30.0
_LONGEST_REST = 600.0
_SCHEMES = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@attrs.frozen
class Proxy:
    scheme: str
    name: str
    port: int
    credentials: bytes | None = attrs.field(repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.name}:{self.port}"

    @property
    def fields(self) -> list[tuple[bytes, bytes]]:
        if self.credentials is None:
            return []
        return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(self.credentials))]


def parse_proxy(text: object, source: str) -> Proxy:
    if not isinstance(text, str):
        raise ConfigError(f"{source} must be a URL or a list of URLs, not {type(text).__name__}.")
    scheme, _, rest = text.strip().rpartition("://")
    scheme = scheme.lower() or "http"
    url = urls.resolve(f"http://{rest}")
    if scheme not in _SCHEMES or url is None or urls.target_of(url) != "/":
        # A proxy has no path, so whatever stands before an @ is a credential.
        shown = urls.shown(re.sub(r"(?s)^(\w+://)?.*@", r"\1", text))
        raise ConfigError(f"{source} is {shown!r}, which is not an http, https or socks5 proxy URL.")
    port = re.search(r":(\d+)/?$", rest)
    name = urls.hostname(urls.host_of(urls.bare(url)))
    return Proxy(scheme, name, int(port[1]) if port else _SCHEMES[scheme], urls.credentials_of(url))


class Rotation:
    """Proxies in turn. One that fails rests, for twice as long each time."""

    def __init__(self, proxies: Sequence[Proxy]) -> None:
        self.proxies = list(proxies)
        self._turn = 0
        self._rests: dict[Proxy, tuple[float, float]] = {}  # until when, and for how long

    def choose(self, url: str, now: float) -> Proxy | None:
        for _ in self.proxies:
            proxy = self.proxies[self._turn % len(self.proxies)]
            self._turn += 1
            if not self._resting(proxy, now):
                return proxy
        # Going direct is never the answer.
        return min(self.proxies, key=self._rests.__getitem__, default=None)

    def any_awake(self, now: float) -> bool:
        return not all(self._resting(proxy, now) for proxy in self.proxies)

    def rest(self, proxy: Proxy, now: float) -> None:
        length = self._rests.get(proxy, (0.0, 0.0))[1]
        if not self._resting(proxy, now):
            length = min(max(2 * length, _FIRST_REST), _LONGEST_REST)
        self._rests[proxy] = (now + length, length)

    def recover(self, proxy: Proxy, now: float) -> None:
        if not self._resting(proxy, now):
            self._rests.pop(proxy, None)

    def _resting(self, proxy: Proxy, now: float) -> bool:
        return proxy in self._rests and self._rests[proxy][0] > now


class FromEnvironment(Rotation):
    """HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, in either case."""

    def __init__(self) -> None:
        super().__init__([])
        self._settings = urllib.request.getproxies_environment()
        self._by_scheme = {
            scheme: parse_proxy(value, f"{scheme.upper()}_PROXY")
            for scheme, value in self._settings.items()
            if scheme in ("http", "https", "all")
        }
        self._networks = []
        for entry in self._settings.get("no", "").split(","):
            with contextlib.suppress(ValueError):
                self._networks.append(ipaddress.ip_network(entry.strip(), strict=False))

    def choose(self, url: str, now: float) -> Proxy | None:
        if not self._by_scheme or self._bypassed(urls.host_of(url)):
            return None
        return self._by_scheme.get(url.partition(":")[0]) or self._by_scheme.get("all")

    def _bypassed(self, host: str) -> bool:
        with contextlib.suppress(ValueError):
            address = ipaddress.ip_address(urls.hostname(host).strip("[]"))
            if any(address in network for network in self._networks):
                return True
        return bool(urllib.request.proxy_bypass_environment(host, self._settings))  # type: ignore[attr-defined]
