"""trawl status: counts, hosts and failures by cause, and the last crawls side by side."""

from __future__ import annotations

import argparse
import json
import math
import sys
import time
from collections.abc import Iterator, Sequence

import attrs

from .._core.messages import counted
from .._core.urls import mask_secrets
from .._reports.status import HOST_COLUMNS, Status, filled_shares, read_status
from .._store.history.runs import PastRun
from .crawls import add_crawl, crawl_names, directory_of, reading
from .findings import evidence_lines
from .options import replay_flags
from .overview import overview_lines, read_overviews
from .summary import counter_lines, failure_lines
from .terminal import say

_HOSTS_SHOWN = 20
_MOST_FIELDS = 30


def configure(parser: argparse.ArgumentParser) -> None:
    add_crawl(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every host")


def main(options: argparse.Namespace) -> int:
    is_chosen = options.name is not None or (options.crawl_dir is not None and options.store is None)
    names = [] if is_chosen else crawl_names(options)
    if len(names) > 1:
        crawls = list(read_overviews(options, names))
        text = (
            json.dumps(list(map(attrs.asdict, crawls))) if options.json else "\n".join(overview_lines(crawls))
        )
        say(text, sys.stdout)
        return 0
    with reading(options) as reader:
        status = read_status(reader, directory_of(options) if options.store is None else None)
    if options.json:
        say(json.dumps(status.as_json()), sys.stdout)
    else:
        flags = replay_flags(options, status.name or "", status.spider)
        say(mask_secrets("\n".join(_lines(status, flags))), sys.stdout)
    return 0


def _lines(status: Status, where: Sequence[str]) -> Iterator[str]:
    stats = status.stats
    verdict = ", but fell short" if status.unmet else ""
    workers = "" if status.workers is None else f", with {counted(status.workers, 'worker')}"
    yield f"{status.name} is {status.state}{verdict}{workers}."
    if status.trial:
        yield "  It is a trial with the dev cache, and changes no history."
    for sentence in status.unmet:
        yield f"  {sentence}"
    for host, seconds in status.hosts_down.items():
        yield f"  waiting for {host}, which has been down for {seconds:.0f} s"
    yield (
        f"  {counted(stats.pages, 'page')}, {stats.pending:,} pending, {counted(stats.items, 'item')}, "
        f"{sum(stats.failures.values()):,} failed"
    )
    yield (
        f"  {counted(stats.requests, 'request')}, {stats.retries:,} retried, {stats.blocked:,} blocked, "
        f"{stats.offsite:,} out of scope, {stats.robots_denied:,} refused by robots.txt"
    )
    statuses = ", ".join(f"{code} ({count:,})" for code, count in sorted(stats.statuses.items()))
    yield f"  statuses: {statuses or 'none'}"
    if status.filled:
        yield "  filled: " + ", ".join(f"{field} {_percent(share)}" for field, share in status.filled.items())
    yield from counter_lines(stats.counters)
    yield from failure_lines(status.failures)
    if status.is_recorded:
        yield "  It is recorded, for --replay last."
    yield from evidence_lines(status.evidence, status.spider, where)
    yield ""
    yield from _host_table(status.hosts)
    if status.has_earlier_runs:
        yield ""
        yield from _run_table(status.runs)


def _host_table(hosts: dict[str, dict[str, int]]) -> Iterator[str]:
    yield "".join(f"{column:>9}" for column in HOST_COLUMNS) + "  host"
    for host in sorted(hosts, key=lambda host: -sum(hosts[host].values()))[:_HOSTS_SHOWN]:
        yield "".join(f"{count:>9,}" for count in hosts[host].values()) + f"  {host}"
    if len(hosts) > _HOSTS_SHOWN:
        yield f"and {len(hosts) - _HOSTS_SHOWN:,} more; --json lists them all"


def _percent(share: float) -> str:
    """Rounded down, so that 100% means every item."""
    return f"{math.floor(100 * share + 1e-9)}%"


def _run_table(runs: Sequence[PastRun]) -> list[str]:
    """A column for each crawl, with the newest on the right. `runs` has the newest first."""
    columns = [_figures(run) for run in reversed(runs)]
    names = list(dict.fromkeys(name for column in reversed(columns) for name in column))
    width = max(map(len, names))
    return [
        f"{name:<{width}}" + "".join(f"{column.get(name, '-'):>14}" for column in columns) for name in names
    ]


def _result(run: PastRun) -> str:
    if run.unmet:
        return "fell short"
    return "accepted" if run.accepted else run.reason


def _figures(run: PastRun) -> dict[str, str]:
    counts = run.counts
    figures = {
        "ended": time.strftime("%m-%d %H:%M", time.localtime(run.ended)),
        "result": _result(run),
        "seconds": f"{counts.elapsed:,.0f}",
        "pages": f"{counts.pages:,}",
        "failed": f"{sum(counts.failures.values()):,}",
        "items": f"{counts.items:,}",
    }
    figures |= {change: f"{count:,}" for change, count in sorted(counts.changes.items())}
    shares = list(filled_shares(counts).items())[:_MOST_FIELDS]
    return figures | {f"{field[:30]} filled": _percent(share) for field, share in shares}
