"""Numbers in the sentences that users read."""

from __future__ import annotations


def counted(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
