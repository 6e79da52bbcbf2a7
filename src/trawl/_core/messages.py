"""What the messages that users read have in common."""

from __future__ import annotations

import logging

# The log level of messages that are not warnings, but that the command line shows without --verbose.
NOTICE = logging.INFO + 5


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
