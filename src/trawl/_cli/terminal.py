"""Writing to a terminal. Text from a page stays text there."""

from __future__ import annotations

import io
import logging
import os
import re
import sys
from typing import TextIO

from .._core import urls

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Control characters as escapes, which JSON reads back the same."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(text: str, file: TextIO | None = None) -> None:
    """Print a message, by default on standard error, with secrets in its URLs masked."""
    if file is not None:
        print(harmless(text), file=file, flush=True)
        return
    try:
        over_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(over_progress + harmless(urls.mask_secrets(text)), file=sys.stderr, flush=True)
    except OSError:  # Nobody reads the messages any more, which is no reason to stop the crawl.
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Send a stream to nowhere from now on. Python would otherwise complain when it flushes it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def prepare_streams() -> None:
    if sys.stderr is None:  # It was closed before the program started.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The console's encoding may lack a character that a page has, as often on Windows.
        sys.stdout.reconfigure(errors="backslashreplace")


class LogToTerminal(logging.Handler):
    """Prints log records above the progress line."""

    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))
