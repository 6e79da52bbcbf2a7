"""Checking the header fields of requests, and looking up those of responses."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Iterator, Mapping

from .errors import ConfigError

TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
FRAMING = frozenset({"content-length", "transfer-encoding"})
# These describe the body as it was sent, and are wrong once it has been decoded.
WIRE_ONLY = FRAMING | {"content-encoding"}
# These hold no secrets, so a session sends them to every origin.
HARMLESS = frozenset({"user-agent", "accept", "accept-language", "accept-encoding", "from"})


def checked_value(what: str, value: object) -> str:
    # The value may be a secret, so the message never shows it.
    if not isinstance(value, str):
        raise ConfigError(f"{what} must be a string, not {type(value).__name__}.")
    if _UNSAFE.search(value):
        raise ConfigError(f"{what} holds a line break or another control character.")
    return value.strip()


def checked_headers(headers: Mapping[str, str] | None) -> dict[str, str]:
    if headers is None:
        return {}
    if not isinstance(headers, Mapping):
        raise ConfigError(f"headers must be a mapping of names to values, not {type(headers).__name__}.")
    for name in headers:
        if not isinstance(name, str) or not TOKEN.fullmatch(name):
            start = re.split(r"[:\s]", str(name))[0]
            raise ConfigError(f"The header name that starts {start!r} is not valid.")
        if name.lower() in FRAMING:
            raise ConfigError(f"The header {name} is set by trawl, from the body.")
    return {name: checked_value(f"The header {name}", value) for name, value in headers.items()}


class Headers(Mapping[str, str]):
    """A response's header fields. Names match in any case, and repeated fields are joined by commas.

    `fields` lists them in the order and the case in which they came. Their text is Latin-1, so encoding
    it as Latin-1 gives the bytes that the server sent.
    """

    __slots__ = ("_values", "fields")

    def __init__(self, fields: Iterable[tuple[str, str]] = ()) -> None:
        self.fields = list(fields)
        self._values = {name.lower(): value for name, value in self.fields}
        if len(self._values) < len(self.fields):
            grouped: dict[str, list[str]] = {}
            for name, value in self.fields:
                grouped.setdefault(name.lower(), []).append(value)
            self._values = {name: ", ".join(values) for name, values in grouped.items()}

    def get_list(self, name: str) -> list[str]:
        """The value of each field of this name."""
        name = name.lower()
        return [value for key, value in self.fields if key.lower() == name] if name in self._values else []

    def get(self, name: str, default: str | None = None) -> str | None:  # type: ignore[override]
        return self._values.get(name.lower(), default)

    def __getitem__(self, name: str) -> str:
        return self._values[name.lower()]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name.lower() in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        visible = {name: "..." if name == "set-cookie" else value for name, value in self._values.items()}
        return f"Headers({visible})"


def basic_header(credentials: bytes) -> str:
    """The Authorization value for `user:password`."""
    return "Basic " + base64.b64encode(credentials).decode()


def basic_credentials(value: str) -> bytes | None:
    """The `user:password` in an Authorization header, if its scheme is Basic."""
    scheme, _, encoded = value.partition(" ")
    try:
        return base64.b64decode(encoded) if scheme.lower() == "basic" else None
    except ValueError:
        return None
