"""trawl status: counts, hosts and failures by cause."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

import attrs

from .._core.results import Stats, read_failure
from .._store.directory import CHECKPOINT, is_running
from .._store.notes import Notes
from .._store.protocol import State
from .._store.reader import CrawlReader
from .crawls import add_crawl, directory_of, reading
from .running import failure_lines
from .terminal import counted, say

_HOSTS_SHOWN = 20
_COLUMNS = {
    "fetched": (State.DONE,),
    "pending": (State.PENDING, State.WAITING, State.PARKED),
    "failed": (State.FAILED,),
    "skipped": (State.SKIPPED, State.CAPPED),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_crawl(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every host")


def main(options: argparse.Namespace) -> int:
    with reading(options) as reader:
        stats = reader.counts().fill(Stats())
        notes = reader.notes()
        report: dict[str, Any] = {"name": notes.name, "state": _state(options, reader, notes)}
        hosts = {
            host: {
                column: sum(counts.get(state, 0) for state in states) for column, states in _COLUMNS.items()
            }
            for host, counts in reader.hosts().items()
        }
        failures = failure_lines(stats.failures, map(read_failure, reader.failures()))
        workers = f", with {counted(reader.live_workers(), 'worker')}" if options.store else ""
    if options.json:
        say(json.dumps({**report, "stats": attrs.asdict(stats), "hosts": hosts}), sys.stdout)
        return 0
    statuses = ", ".join(f"{status} ({count:,})" for status, count in sorted(stats.statuses.items()))
    lines = [
        f"{report['name']} is {report['state']}{workers}.",
        f"  {counted(stats.pages, 'page')}, {stats.pending:,} pending, {counted(stats.items, 'item')}, "
        f"{sum(stats.failures.values()):,} failed",
        f"  {counted(stats.requests, 'request')}, {stats.retries:,} retried, {stats.blocked:,} blocked, "
        f"{stats.offsite:,} out of scope, {stats.robots_denied:,} refused by robots.txt",
        f"  statuses: {statuses or 'none'}",
        *failures,
        "",
        "".join(f"{column:>9}" for column in _COLUMNS) + "  host",
    ]
    for host in sorted(hosts, key=lambda host: -sum(hosts[host].values()))[:_HOSTS_SHOWN]:
        lines.append("".join(f"{count:>9,}" for count in hosts[host].values()) + f"  {host}")
    if len(hosts) > _HOSTS_SHOWN:
        lines.append(f"and {len(hosts) - _HOSTS_SHOWN:,} more; --json lists them all")
    say("\n".join(lines), sys.stdout)
    return 0


def _state(options: argparse.Namespace, reader: CrawlReader, notes: Notes) -> str:
    if notes.finished is not None:
        return "finished"
    if options.store is not None:
        return "running" if reader.live_workers() else "paused"
    path = directory_of(options)
    return "running" if is_running(path) else "paused" if (path / CHECKPOINT).exists() else "interrupted"
