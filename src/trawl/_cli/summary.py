"""The lines that a crawling command prints when it ends."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._core.results import CrawlResult, Failure
from .._core.urls import shown
from .._engine.storage.base import RunReport
from .terminal import counted

_ENDINGS = {
    "finished": "Finished",
    "max_pages": "Reached max_pages",
    "max_items": "Reached max_items",
    "robots": "Stopped by robots.txt",
}
# Each of these is worth naming, and not only the first.
_NAMED_CAUSES = ("stalled", "crashed")
_MOST_NAMED = 10


def summary(result: CrawlResult[Any], noun: str, report: RunReport, *, is_fresh: bool) -> str:
    stats, counts = result.stats, report.counts
    ending = _ENDINGS.get(result.reason, "Paused")
    if result.unmet and result.reason != "robots":
        ending = "Fell short"
    lines = [
        f"{ending}: {counted(stats.pages, 'page')} and {counted(stats.items, noun)} in {stats.elapsed:.1f} s "
        f"({stats.rate:,.1f} pages/s, {stats.bytes / 1e6:,.2f} MB)."
    ]
    others = {
        "retried": stats.retries,
        "blocked": stats.blocked,
        "from the cache": stats.cache_hits,
        "rendered": counts.events.get("rendered"),
        "dropped by on_scraped_item": stats.dropped,
        "dropped as duplicates by item_key": counts.duplicate_items,
        "fetched by an earlier crawl": counts.already_fetched,
        "out of scope": stats.offsite,
        "beyond --depth": report.beyond_depth,
        "refused by robots.txt": stats.robots_denied,
    }
    if any(others.values()):
        lines.append("  " + ", ".join(f"{count:,} {what}" for what, count in others.items() if count))
    lines += counter_lines(stats.counters)
    lines += failure_lines(stats.failures, result.failures)
    if report.missing_items is not None:
        changes = (
            f"{counts.changes.get(change, 0):,} {change}" for change in ("new", "changed", "unchanged")
        )
        removed = (
            f", of which {counts.removed:,} removed" if report.missing_items and not result.unmet else ""
        )
        lines.append(
            f"Since the last good crawl: {', '.join(changes)}, {report.missing_items:,} missing{removed}."
        )
    lines += report.lines
    if result.paused:
        lines.append(f"{stats.pending:,} pending. " * bool(stats.pending) + _how_to_resume(report, is_fresh))
    return "\n".join(lines)


def _how_to_resume(report: RunReport, is_fresh: bool) -> str:
    if report.has_lost_data:
        return (
            "A resume would lack the spider's data. --resume carries on without it, and --fresh starts over."
        )
    return "To resume, run the command again without --fresh." if is_fresh else "The same command resumes."


def unmet_message(unmet: Iterable[str], place: str) -> str:
    return "\n".join(
        [
            "This crawl must not be trusted:",
            *(f"  {sentence}" for sentence in unmet),
            "Any earlier output is kept, and trawl export gives the new items.",
            f"If the site really has changed, this calls the crawl good: trawl accept {place}".rstrip(),
        ]
    )


def counter_lines(counters: dict[str, int | float]) -> list[str]:
    listed = ", ".join(f"{name} {count:,}" for name, count in sorted(counters.items()))
    return [f"  counters: {listed}"] if listed else []


def failure_lines(counts: dict[str, int], failures: Iterable[Failure]) -> list[str]:
    """Each cause, with its count and its first page."""
    wanted = {
        cause: min(count, _MOST_NAMED) if cause in _NAMED_CAUSES else 1 for cause, count in counts.items()
    }
    examples: dict[str, list[Failure]] = {cause: [] for cause in counts}
    for failure in failures:
        if len(examples.get(failure.cause, ())) < wanted.get(failure.cause, 0):
            examples[failure.cause].append(failure)
            if all(len(examples[cause]) == wanted[cause] for cause in wanted):
                break
    lines = []
    for cause, count in sorted(counts.items(), key=lambda entry: -entry[1]):
        for first in examples[cause][:1]:
            message = " ".join(first.message.split())[:300]
            lines.append(f"  {count:,} failed ({cause}), first {shown(first.url)}: {message}")
        lines += [f"    also {shown(other.url)}" for other in examples[cause][1:]]
    return lines
