"""How a run has gone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs

from .._core.results import CrawlResult, Stats
from .._engine.storage.base import RunReport
from .._recording.comparison import Differences
from .._store.evidence import Evidence
from .evidence import for_a_summary
from .failures import FailureGroup, group_failures

_MOST_UNANSWERED = 0.05
_ENDINGS = {
    "finished": "Finished",
    "max_pages": "Reached max_pages",
    "max_items": "Reached max_items",
    "robots": "Stopped by robots.txt",
}


@attrs.frozen(kw_only=True)
class Summary:
    """What there is to say when a run has ended or paused."""

    ending: str
    stats: Stats
    asides: dict[str, int]  # the counts that are worth a mention, by what they count
    failures: list[FailureGroup]
    changes: dict[str, int]  # the items, by how they compare with the last good crawl's
    remarks: Sequence[str]  # the front end's own
    unmet: list[str]
    # To accept a crawl that has read nothing would only empty the outputs.
    is_worth_accepting: bool
    is_worth_repairing: bool  # The site answers, and a spider that once worked no longer reads it.
    paused: bool
    can_resume_whole: bool
    evidence: Sequence[Evidence]
    is_replay: bool
    differences: Differences | None  # of a replay's items from the recorded ones


def summarise(result: CrawlResult[Any], report: RunReport, *, is_replay: bool) -> Summary:
    stats, counts = result.stats, report.counts
    asides = {
        "retried": stats.retries,
        "blocked": stats.blocked,
        "from the cache": stats.cache_hits,
        "rendered": counts.events.get("rendered", 0),
        "through a proxy": counts.events.get("proxied", 0),
        "dropped by on_scraped_item": stats.dropped,
        "dropped as duplicates by item_key": counts.duplicate_items,
        "fetched by an earlier crawl": counts.already_fetched,
        "out of scope": stats.offsite,
        "beyond --depth": report.beyond_depth,
        "refused by robots.txt": stats.robots_denied,
    }
    fell_short = result.unmet and result.reason != "robots"
    return Summary(
        ending="Fell short"
        if fell_short
        else _ENDINGS.get(result.reason, "Stopped" if is_replay else "Paused"),
        stats=stats,
        asides={what: count for what, count in asides.items() if count},
        failures=group_failures(stats.failures, result.failures),
        changes=_changes(report, is_good=not result.unmet),
        remarks=report.lines,
        unmet=list(result.unmet),
        is_worth_accepting=bool(counts.starts or counts.sitemaps) and not is_replay,
        is_worth_repairing=report.has_had_good_crawl and not is_replay and _has_answered(stats),
        paused=result.paused,
        can_resume_whole=not report.has_lost_data,
        evidence=for_a_summary(report.evidence, result.unmet),
        is_replay=is_replay,
        differences=report.differences,
    )


def _has_answered(stats: Stats) -> bool:
    """Whether nearly all pages came, so that what is missing is not the network's fault."""
    unanswered = sum(count for cause, count in stats.failures.items() if cause not in ("callback", "item"))
    return stats.pages > 0 and unanswered <= _MOST_UNANSWERED * stats.pages


def _changes(report: RunReport, *, is_good: bool) -> dict[str, int]:
    counts, changes = report.counts, {}
    if report.missing_items is not None:
        changes = {change: counts.changes.get(change, 0) for change in ("new", "changed", "unchanged")}
        changes["missing"] = report.missing_items
    # A site crawl tells of its removed pages in its own remarks.
    if is_good and (report.missing_items or (counts.removed and not report.lines)):
        changes["removed"] = counts.removed
    return changes
