"""The exception tree."""

from __future__ import annotations

import math
from datetime import timedelta
from typing import Any, Literal, TypeAlias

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
    "not_recorded",
    "private_address",
    "protocol",
    "proxy",
    "redirect",
    "refused",
    "retry",
    "robots",
    "stalled",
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

    def __init__(
        self, cause: Cause, message: str, *, transient: bool = False, sent: bool = True, gave_up: bool = False
    ) -> None:
        super().__init__(message)
        self.cause: Cause = cause
        self._transient = transient  # Another attempt may succeed.
        self._gave_up = gave_up  # The host has been down for longer than `patience`.
        self._sent = sent  # The server may have acted on the request.

    def __reduce__(self) -> tuple[Any, ...]:
        return FetchError, (self.cause, str(self)), vars(self)


class Retry(TrawlError):
    """Raise this in a callback to fetch its page again, within `max_retries`.

    What the callback has yielded is discarded. `after` is the wait in seconds, in place of the back-off.
    """

    def __init__(
        self, message: str = "The callback asked for a retry.", after: float | timedelta | None = None
    ) -> None:
        super().__init__(message)
        seconds = after.total_seconds() if isinstance(after, timedelta) else after
        if not (seconds is None or (isinstance(seconds, int | float) and 0 <= seconds < math.inf)):
            raise ConfigError(f"after must be a number of seconds or a timedelta, 0 or more, not {after!r}.")
        self.after = seconds


def is_page_error(error: BaseException) -> bool:
    """Whether an exception should cost only the page that raised it."""
    # A panic in a Rust library arrives as a BaseException, of a class that each library makes for itself.
    is_panic = type(error).__name__ == "PanicException"
    return is_panic or (isinstance(error, Exception) and not isinstance(error, StateError))


def missing_extra(feature: str, extra: str) -> ConfigError:
    return ConfigError(f'{feature} needs the {extra} extra. In trawl\'s checkout: pip install ".[{extra}]"')
