"""The cookies that a user has given to a session, in its `cookies` or in a Cookie header."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping

from .cookies import CookieJar


def split_cookies(header: bytes) -> list[bytes]:
    """The `name=value` pairs of a Cookie header."""
    return [pair for piece in header.split(b";") if (pair := piece.strip())]


def name_of(pair: bytes) -> str:
    """A pair's name, as the jar spells it."""
    return pair.partition(b"=")[0].strip().decode("latin-1")


class GivenCookies:
    """They have no domain or path, so they are not in the jar. Each is sent until the site replaces it."""

    def __init__(self) -> None:
        self._pairs: dict[str, list[bytes]] = {}  # by name

    def __bool__(self) -> bool:
        return bool(self._pairs)

    def add(self, pairs: Iterable[bytes]) -> list[str]:
        """These replace any of the same names. Returns the names whose values are new."""
        added: dict[str, list[bytes]] = {}
        for pair in pairs:
            added.setdefault(name_of(pair), []).append(pair)
        changed = [name for name in added if self._pairs.get(name) != added[name]]
        self._pairs |= added
        return changed

    def pairs(self) -> list[bytes]:
        return [pair for pairs in self._pairs.values() for pair in pairs]

    def to_send(self, url: str, jar: CookieJar) -> list[bytes]:
        """Those that the site has neither renewed nor deleted."""
        replaced = jar.names_set_for(url)
        return [pair for name, pairs in self._pairs.items() if name not in replaced for pair in pairs]

    def digests(self) -> dict[str, str]:
        """By these, a later run can tell which cookies it was given anew."""
        return {
            name: hashlib.sha256(b";".join(pairs)).hexdigest()[:16] for name, pairs in self._pairs.items()
        }

    def changed_since(self, digests: Mapping[str, str]) -> list[str]:
        return [name for name, digest in self.digests().items() if digests.get(name) != digest]
