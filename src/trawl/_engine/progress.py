"""The progress line on standard error."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections.abc import Callable

import trio

from .._core.results import Stats
from .._core.threads import Threads

_BAR = 16


def progress_line(stats: Stats, depth: int) -> str:
    filled = _BAR * stats.pages // max(1, stats.pages + stats.pending)
    failed = sum(stats.failures.values())
    return (
        f"[{'#' * filled:-<{_BAR}}] {stats.pages:,} pages, {stats.pending:,} pending, depth {depth}, "
        f"{stats.items:,} items, {failed:,} failed, {stats.rate:,.0f}/s"
    )


async def show_progress(line: Callable[[], str]) -> None:
    """Redrawn in place on a terminal, and a line every ten seconds elsewhere. Ends when cancelled."""
    threads, terminal = Threads(1), sys.stderr.isatty()

    def draw(text: str, end: str) -> None:
        with contextlib.suppress(OSError):
            if terminal:
                text = "\r\x1b[K" + text[: shutil.get_terminal_size().columns - 1]
            print(text, end=end if terminal else "\n", file=sys.stderr, flush=True)

    try:
        while True:
            await trio.sleep(0.2 if terminal else 10)
            await threads.run(draw, line(), "")
    finally:
        with trio.CancelScope(shield=True):
            await threads.run(draw, line(), "\n")
