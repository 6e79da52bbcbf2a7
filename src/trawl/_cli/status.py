"""trawl status: counts, hosts and failures by cause."""

from __future__ import annotations

import argparse
import json
import sys

import attrs

from .._core.records.queued import State
from .._core.results import Stats
from .._core.urls import mask_secrets
from .._store.history.runs import last_runs
from .._store.notes import Notes
from .._store.reader import CrawlReader, read_failure
from .._store.sqlite.directory import CHECKPOINT, is_running
from .crawls import add_crawl, directory_of, reading
from .past_runs import filled_shares, percent, run_json, run_table
from .summary import counter_lines, failure_lines
from .terminal import counted, say

_HOSTS_SHOWN = 20
_RUNS_SHOWN = 5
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
        counts, notes = reader.counts(), reader.notes()
        stats, state = counts.fill(Stats()), _state(options, reader, notes)
        hosts = {
            host: {
                column: sum(by_state.get(each, 0) for each in states) for column, states in _COLUMNS.items()
            }
            for host, by_state in reader.hosts().items()
        }
        hosts_down = reader.hosts_down() if state == "running" else {}
        failures = failure_lines(stats.failures, map(read_failure, reader.failures()))
        workers = f", with {counted(reader.live_workers(), 'worker')}" if options.store else ""
        runs = last_runs(reader.db, _RUNS_SHOWN)
    if options.json:
        report = {
            "name": notes.name,
            "state": state,
            "stats": attrs.asdict(stats),
            "hosts": hosts,
            "hosts_down": hosts_down,
            "unmet": list(notes.unmet),
            "accepted": notes.accepted,
            "trial": bool(notes.trial),
            "filled": filled_shares(counts),
            "runs": [run_json(run) for run in runs],
        }
        say(json.dumps(report), sys.stdout)
        return 0
    statuses = ", ".join(f"{status} ({count:,})" for status, count in sorted(stats.statuses.items()))
    filled = ", ".join(f"{field} {percent(share)}" for field, share in filled_shares(counts).items())
    lines = [
        f"{notes.name} is {state}{', but fell short' if notes.unmet else ''}{workers}.",
        *(["  It is a trial with the dev cache, and changes no history."] if notes.trial else []),
        *(f"  {sentence}" for sentence in notes.unmet),
        *(
            f"  waiting for {host}, which has been down for {seconds:.0f} s"
            for host, seconds in hosts_down.items()
        ),
        f"  {counted(stats.pages, 'page')}, {stats.pending:,} pending, {counted(stats.items, 'item')}, "
        f"{sum(stats.failures.values()):,} failed",
        f"  {counted(stats.requests, 'request')}, {stats.retries:,} retried, {stats.blocked:,} blocked, "
        f"{stats.offsite:,} out of scope, {stats.robots_denied:,} refused by robots.txt",
        f"  statuses: {statuses or 'none'}",
        *([f"  filled: {filled}"] if filled else []),
        *counter_lines(stats.counters),
        *failures,
        "",
        *_host_table(hosts),
    ]
    if len(runs) > (notes.run is not None):
        lines += ["", *run_table(runs)]
    say(mask_secrets("\n".join(lines)), sys.stdout)
    return 0


def _host_table(hosts: dict[str, dict[str, int]]) -> list[str]:
    lines = ["".join(f"{column:>9}" for column in _COLUMNS) + "  host"]
    for host in sorted(hosts, key=lambda host: -sum(hosts[host].values()))[:_HOSTS_SHOWN]:
        lines.append("".join(f"{count:>9,}" for count in hosts[host].values()) + f"  {host}")
    if len(hosts) > _HOSTS_SHOWN:
        lines.append(f"and {len(hosts) - _HOSTS_SHOWN:,} more; --json lists them all")
    return lines


def _state(options: argparse.Namespace, reader: CrawlReader, notes: Notes) -> str:
    if notes.finished is not None:
        return "finished"
    if options.store is not None:
        return "running" if reader.live_workers() else "paused"
    path = directory_of(options)
    return "running" if is_running(path) else "paused" if (path / CHECKPOINT).exists() else "interrupted"
