"""The progress line on standard error."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections.abc import Callable, Mapping

import trio

from .._core.results import Stats
from .._core.threads import Threads

_BAR = 16


def progress_line(stats: Stats, depth: int, hosts_down: Mapping[str, float], max_pages: int | None) -> str:
    if hosts_down:  # This comes first, so that a narrow terminal does not cut it off.
        host, seconds = max(hosts_down.items(), key=lambda entry: entry[1])
        others = f" and {len(hosts_down) - 1:,} more" if len(hosts_down) > 1 else ""
        start = f"Waiting for {host} (down for {seconds:.0f} s){others}."
    else:
        start = _bar(stats, max_pages)
    failed = sum(stats.failures.values())
    return (
        f"{start} {stats.pages:,} pages, {stats.pending:,} pending, depth {depth}, "
        f"{stats.items:,} items, {failed:,} failed, {stats.rate:,.0f}/s"
    )


def _bar(stats: Stats, max_pages: int | None) -> str:
    total = stats.pages + stats.pending
    if max_pages is not None:
        # A resume may come with a limit that the crawl has passed already.
        total = min(total, max(max_pages, stats.pages))
    filled = _BAR * stats.pages // max(1, total)
    return f"[{'#' * filled:-<{_BAR}}]"


async def show_progress(line: Callable[[], str]) -> None:
    """Until cancelled, redraw the line in place on a terminal, or print it every ten seconds elsewhere."""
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
