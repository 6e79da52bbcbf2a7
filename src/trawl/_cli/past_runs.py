"""The last crawls' figures, side by side, for `trawl status`."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any

import attrs

from .._core.records.counts import Counts
from .._core.results import Stats
from .._store.history.runs import PastRun

_MOST_FIELDS = 30


def filled_shares(counts: Counts) -> dict[str, float]:
    """For each field, the share of the items in which it is not empty."""
    return {field: count / counts.seen_items for field, count in counts.filled.items() if counts.seen_items}


def percent(share: float) -> str:
    """Rounded down, so that 100% means every item."""
    return f"{math.floor(100 * share + 1e-9)}%"


def run_json(run: PastRun) -> dict[str, Any]:
    return {
        "started": run.started,
        "ended": run.ended,
        "reason": run.reason,
        "unmet": list(run.unmet),
        "stats": attrs.asdict(run.counts.fill(Stats())),
        "filled": filled_shares(run.counts),
    }


def run_table(runs: Sequence[PastRun]) -> list[str]:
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
    return figures | {f"{field[:30]} filled": percent(share) for field, share in shares}
