"""Where a stored crawl stands: its counts, its hosts, its failures and the job's last crawls."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, TypeAlias

import attrs

from .._core.records.counts import Counts
from .._core.records.queued import State
from .._core.results import Stats
from .._store.evidence import Evidence, list_evidence
from .._store.history.runs import PastRun, last_runs
from .._store.notes import Notes
from .._store.reader import CrawlReader, read_failure
from .._store.sqlite.directory import CHECKPOINT, is_running
from .evidence import worth_showing
from .failures import FailureGroup, group_failures

CrawlState: TypeAlias = Literal["running", "paused", "interrupted", "finished"]

HOST_COLUMNS = {
    "fetched": (State.DONE,),
    "pending": (State.PENDING, State.WAITING, State.PARKED),
    "failed": (State.FAILED,),
    "skipped": (State.SKIPPED, State.CAPPED),
}
_RUNS = 5


@attrs.frozen(kw_only=True)
class Status:
    """One moment of a crawl, which may be running."""

    name: str | None
    state: CrawlState
    stats: Stats
    hosts: dict[str, dict[str, int]]  # each with its `HOST_COLUMNS`
    hosts_down: dict[str, float]  # each with the seconds that it has been waited for
    unmet: list[str]
    accepted: bool
    trial: bool
    filled: dict[str, float]
    failures: list[FailureGroup]
    workers: int | None  # None for a crawl in a directory
    runs: list[PastRun]  # newest first, and this crawl among them once it has finished
    has_earlier_runs: bool
    is_recorded: bool
    evidence: list[Evidence]
    spider: list[str] | None  # the words by which `trawl parse` makes the crawl's spider

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "state": self.state,
            "stats": attrs.asdict(self.stats),
            "hosts": self.hosts,
            "hosts_down": self.hosts_down,
            "unmet": self.unmet,
            "accepted": self.accepted,
            "trial": self.trial,
            "filled": self.filled,
            "recorded": self.is_recorded,
            "evidence": [page._asdict() for page in self.evidence],
            "runs": [_run_as_json(run) for run in self.runs],
        }


def read_status(reader: CrawlReader, directory: Path | None) -> Status:
    """`directory` is None for a crawl in PostgreSQL. This blocks."""
    counts, notes = reader.counts(), reader.notes()
    stats = counts.fill(Stats(counters=reader.counters()))
    workers = reader.live_workers() if directory is None else None
    state = state_of(notes, directory, workers)
    runs = last_runs(reader.db, _RUNS)
    own_runs = 0 if notes.run is None else 1
    return Status(
        name=notes.name,
        state=state,
        stats=stats,
        hosts={host: _columns(by_state) for host, by_state in reader.hosts().items()},
        hosts_down=reader.hosts_down() if state == "running" else {},
        unmet=list(notes.unmet),
        accepted=notes.accepted,
        trial=bool(notes.trial),
        filled=filled_shares(counts),
        failures=group_failures(stats.failures, map(read_failure, reader.failures())),
        workers=workers,
        runs=runs,
        has_earlier_runs=len(runs) > own_runs,
        is_recorded=notes.recording is not None,
        evidence=worth_showing(list_evidence(reader.db), notes.unmet),
        spider=notes.spider,
    )


def filled_shares(counts: Counts) -> dict[str, float]:
    """For each field, the share of the items in which it is not empty."""
    return {field: count / counts.seen_items for field, count in counts.filled.items() if counts.seen_items}


def state_of(notes: Notes, directory: Path | None, workers: int | None) -> CrawlState:
    if notes.finished is not None:
        return "finished"
    if directory is None:
        return "running" if workers else "paused"
    if is_running(directory):
        return "running"
    return "paused" if (directory / CHECKPOINT).exists() else "interrupted"


def _columns(by_state: dict[State, int]) -> dict[str, int]:
    return {column: sum(by_state.get(each, 0) for each in states) for column, states in HOST_COLUMNS.items()}


def _run_as_json(run: PastRun) -> dict[str, Any]:
    return {
        "started": run.started,
        "ended": run.ended,
        "reason": run.reason,
        "unmet": list(run.unmet),
        "stats": attrs.asdict(run.counts.fill(Stats())),
        "filled": filled_shares(run.counts),
    }
