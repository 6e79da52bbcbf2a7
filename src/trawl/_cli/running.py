"""A crawl as a process: signals, standard output, the summary and the exit status."""

from __future__ import annotations

import contextlib
import gc
import os
import resource
import signal
import stat
import sys
from collections.abc import AsyncIterator, Iterable
from typing import Any

import attrs
import trio

from .._core.errors import StateError
from .._core.results import CrawlResult
from .._core.serialise import Record
from .._core.threads import Threads
from .._core.urls import shown
from .._engine.exceptions import without_exception_group
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._engine.storage import RunReport
from .._handler.protocols import Handler
from .._http.session import SessionManager
from .terminal import counted, harmless, say

FAULTY, UNUSABLE, PAUSED = 1, 2, 130
_MOST_FILES = 65_536
_ENDINGS = {
    "finished": "Finished",
    "max_pages": "Reached max_pages",
    "max_items": "Reached max_items",
    "robots": "Stopped by robots.txt",
}


def run_crawl(handler: Handler, sessions: SessionManager | None, options: RunOptions, *, quiet: bool) -> int:
    _prepare_process()
    runner = Runner(sessions, attrs.evolve(options, keeps_items=False, replays=_prints_to_empty_file()))
    result = trio.run(_supervised, runner, handler, quiet)
    if result is None:
        return PAUSED
    if not quiet:
        say(summary(result, "broken link" if handler.spec.items_are_faults else "item", runner.report))
    stats, counts = result.stats, runner.report.counts
    if result.paused:
        return PAUSED
    if stats.failures.keys() & {"callback", "item"}:
        return FAULTY
    if not counts.starts and (stats.failures or stats.offsite):
        say("No start URL could be fetched.")
        return FAULTY
    return FAULTY if counts.hook_errors or (handler.spec.items_are_faults and stats.items) else 0


def _prints_to_empty_file() -> bool:
    """`> items.jsonl` has just emptied what the last run printed, so a resume must print that again."""
    if sys.stdout is None:
        return False
    found = os.fstat(sys.stdout.fileno())
    return stat.S_ISREG(found.st_mode) and not found.st_size


def _prepare_process() -> None:
    """What a library must leave alone, and a program may set."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    if 0 <= soft < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    # A crawl makes many objects and few cycles, so most of the collector's passes find nothing.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


async def _supervised(runner: Runner, handler: Handler, quiet: bool) -> CrawlResult[Any] | None:
    result = None
    with (
        without_exception_group(deep=False),
        trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals,
    ):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_pause_on, signals, runner, nursery.cancel_scope)
            progress = not quiet and sys.stderr.isatty()
            result = await (
                runner.crawl(handler, progress)
                if runner.options.outputs
                else _to_standard_output(runner, handler, progress)
            )
            nursery.cancel_scope.cancel()
    return result


async def _pause_on(signals: AsyncIterator[int], runner: Runner, everything: trio.CancelScope) -> None:
    count = 0
    async for _ in signals:
        if not runner.is_running:
            everything.cancel()
        runner.request_pause()
        if (count := count + 1) == 1:
            say("Pausing once the fetches in flight end. Ctrl-C again cancels them.")
        else:
            # A third ends the process at once, which loses nothing either.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_DFL)


async def _to_standard_output(runner: Runner, handler: Handler, progress: bool) -> CrawlResult[Any] | None:
    threads = Threads(1)
    async with runner.stream(handler, progress and not sys.stdout.isatty(), raw=True) as run:
        while records := await run._take(1000):
            await threads.run(print_records, records)
    return run.result


def print_records(records: Iterable[Record]) -> None:
    lines = (record.text + "\n" for record in records)
    try:
        sys.stdout.buffer.writelines(map(str.encode, map(harmless, lines) if sys.stdout.isatty() else lines))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StateError(
            f"Standard output cannot be written: {error.strerror}. trawl export has the items."
        ) from None


def summary(result: CrawlResult[Any], noun: str, report: RunReport) -> str:
    stats = result.stats
    lines = [
        f"{_ENDINGS.get(result.reason, 'Paused')}: {counted(stats.pages, 'page')} "
        f"and {counted(stats.items, noun)} in {stats.elapsed:.1f} s "
        f"({stats.rate:,.1f} pages/s, {stats.bytes / 1e6:,.2f} MB)."
    ]
    others = {
        "retried": stats.retries,
        "blocked": stats.blocked,
        "from the cache": stats.cache_hits,
        "dropped by on_scraped_item": stats.dropped,
        "rendered": report.counts.events.get("rendered"),
        "out of scope": stats.offsite,
        "beyond --depth": report.beyond_depth,
        "refused by robots.txt": stats.robots_denied,
    }
    if any(others.values()):
        lines.append("  " + ", ".join(f"{count:,} {what}" for what, count in others.items() if count))
    lines += failure_lines(stats.failures, result.failures)
    lines += report.lines
    if result.paused:
        lines.append(f"{stats.pending:,} pending. " * bool(stats.pending) + "The same command resumes.")
    return "\n".join(lines)


def failure_lines(counts: dict[str, int], failures: Iterable[Any]) -> list[str]:
    """Each cause, with its count and its first page."""
    examples: dict[str, str] = {}
    for failure in failures:
        examples.setdefault(failure.cause, f"{shown(failure.url)}: {' '.join(failure.message.split())[:300]}")
        if len(examples) == len(counts):
            break
    ranked = sorted(counts.items(), key=lambda entry: -entry[1])
    return [f"  {count:,} failed ({cause}), first {examples.get(cause)}" for cause, count in ranked]
