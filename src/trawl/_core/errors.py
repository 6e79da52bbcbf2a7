"""The exception tree."""

from __future__ import annotations

from typing import Literal, TypeAlias

Cause: TypeAlias = Literal[
    "blocked",
    "browser",
    "callback",
    "connection",
    "crashed",
    "decode",
    "dns",
    "file",
    "item",
    "logged_out",
    "private_address",
    "protocol",
    "proxy",
    "redirect",
    "refused",
    "robots",
    "status",
    "timeout",
    "tls",
    "too_large",
    "too_many_files",
    "url",
]


class TrawlError(Exception):
    """The base of every error that trawl raises."""


class ConfigError(TrawlError, ValueError):
    """A value that trawl was given cannot be used: a URL, a setting, a callback or a file."""


class StateError(TrawlError):
    """The crawl directory, the store or an output file cannot be used. What was kept is intact."""


class FetchError(TrawlError):
    """One attempt at a page failed. A crawl turns this into a retry or a `Failure`."""

    def __init__(self, cause: Cause, message: str, *, transient: bool = False, sent: bool = True) -> None:
        super().__init__(message)
        self.cause: Cause = cause
        self._transient = transient  # another attempt may succeed
        self._sent = sent  # the server may have acted on the request


def missing_extra(feature: str, extra: str) -> ConfigError:
    return ConfigError(f'{feature} needs the {extra} extra. In trawl\'s checkout: pip install ".[{extra}]"')
