"""Writing to a terminal. Text from a page stays text there."""

from __future__ import annotations

import logging
import re
import sys
from typing import TextIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Control characters as escapes, which JSON reads back the same."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(text: str, file: TextIO | None = None) -> None:
    file = file or sys.stderr
    over_progress = "\r\x1b[K" if file is sys.stderr and file.isatty() else ""
    print(over_progress + harmless(text), file=file, flush=True)


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class LogToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))
