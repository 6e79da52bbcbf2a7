"""A crawl as a process: signals, standard output, the summary and the exit status."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs
import trio

from .._core.errors import StateError
from .._core.results import CrawlResult
from .._core.serialise import Record
from .._core.threads import Threads
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._engine.storage.base import RunReport
from .._engine.tuning import tune_process
from .._handler.handler import Handler
from .._http.session import SessionManager
from .._reports.summary import summarise
from .findings import evidence_lines
from .signals import pausing_on_signals
from .summary import summary_text, unmet_text
from .terminal import harmless, say

FAULTY, UNUSABLE, PAUSED = 1, 2, 130
_MOST_FILES = 65_536
PrintItems: TypeAlias = Callable[[list[Record]], None]


class Hints(NamedTuple):
    """The words by which the commands that a summary suggests find a crawl."""

    place: str = ""
    spider: Sequence[str] | None = None
    replay_flags: Sequence[str] = ()  # Without these, the crawl's pages are not kept.
    repair: Sequence[str] = ()


def run_crawl(
    handler: Handler,
    sessions: SessionManager | None,
    options: RunOptions,
    *,
    quiet: bool,
    print_items: PrintItems | None = None,
    hints: Hints = Hints(),  # noqa: B008
) -> int:
    """Run a crawl, and return the exit status. Without an output file, `print_items` gets the items."""
    result, report = run_to_end(handler, sessions, options, quiet=quiet, print_items=print_items)
    if result is None:
        return PAUSED
    finds_faults = handler.spec.items_are_faults
    summary = summarise(result, report, is_replay=options.is_dry)
    if not quiet:
        say(summary_text(summary, "broken link" if finds_faults else "item", is_fresh=options.fresh))
    if result.unmet and not result.paused:
        say(unmet_text(summary, hints.place, hints.repair))
    if summary.evidence and (result.unmet or not quiet):
        say("\n".join(evidence_lines(summary.evidence, hints.spider, hints.replay_flags)))
    if result.paused:
        return FAULTY if options.is_dry and result.reason == "login" else PAUSED
    return FAULTY if result.unmet or (finds_faults and result.stats.items) else 0


def run_to_end(
    handler: Handler,
    sessions: SessionManager | None,
    options: RunOptions,
    *,
    quiet: bool,
    print_items: PrintItems | None = None,
) -> tuple[CrawlResult[Any] | None, RunReport]:
    _prepare_process()
    runner = Runner(sessions, attrs.evolve(options, keeps_items=False, streams_all=_prints_to_empty_file()))
    try:
        result = trio.run(_run, runner, handler, quiet, print_items or print_records)
    except StateError as error:
        if options.fresh and not (runner.options.fresh or options.is_dry):
            raise StateError(f"{error} Leave out --fresh next time, or the crawl starts over.") from None
        raise
    return result, runner.report


def _prints_to_empty_file() -> bool:
    """`> items.jsonl` has just emptied what the last run printed, so a resume must print that again."""
    if sys.stdout is None:
        return False
    found = os.fstat(sys.stdout.fileno())
    return stat.S_ISREG(found.st_mode) and not found.st_size


def _prepare_process() -> None:
    """Change the settings of the process that a library must leave alone, but a program may set."""
    if sys.platform != "win32":
        with contextlib.suppress(ImportError, OSError, ValueError):
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
            if 0 <= soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    tune_process()


async def _run(
    runner: Runner, handler: Handler, quiet: bool, print_items: PrintItems
) -> CrawlResult[Any] | None:
    progress = not quiet and sys.stderr.isatty()
    with pausing_on_signals(runner):
        if runner.options.outputs:
            return await runner.crawl(handler, progress)
        threads = Threads(1)
        items_fill_terminal = print_items is print_records and sys.stdout.isatty()
        async with runner.stream(handler, progress and not items_fill_terminal, raw=True) as run:
            while records := await run._take(1000):
                await threads.run(print_items, records)
        return run.result
    return None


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
