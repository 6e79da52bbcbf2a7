"""The lines that a crawling command prints when it ends."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence

from .._core.messages import counted
from .._core.urls import shown
from .._reports.failures import FailureGroup
from .._reports.summary import Summary
from .findings import difference_lines, from_here


def summary_text(summary: Summary, noun: str, *, is_fresh: bool) -> str:
    stats = summary.stats
    lines = [
        f"{summary.ending}: {counted(stats.pages, 'page')} and {counted(stats.items, noun)} "
        f"in {stats.elapsed:.1f} s ({stats.rate:,.1f} pages/s, {stats.bytes / 1e6:,.2f} MB)."
    ]
    if summary.asides:
        lines.append(f"  {_listed(summary.asides)}")
    lines += counter_lines(stats.counters)
    lines += failure_lines(summary.failures)
    if summary.changes:
        lines.append(f"Since the last good crawl: {_listed(summary.changes)}.")
    lines += summary.remarks
    if summary.differences is not None:
        lines += difference_lines(summary.differences)
    if summary.is_replay:
        lines.append("This was a replay. It sent no request, and the stored crawl is as it was.")
    elif summary.paused:
        pending = f"{stats.pending:,} pending. " if stats.pending else ""
        lines.append(pending + _how_to_resume(summary, is_fresh))
    return "\n".join(lines)


def unmet_text(summary: Summary, place: str, repair: Sequence[str]) -> str:
    """`repair` has the arguments for `trawl repair`, if the crawl is a spider's."""
    reasons = [f"  {sentence}" for sentence in summary.unmet]
    if summary.is_replay:
        return "\n".join(["This replay must not be trusted:", *reasons, "Any earlier output is kept."])
    lines = ["This crawl must not be trusted:", *reasons]
    lines.append("Any earlier output is kept, and trawl export gives the new items.")
    if repair and summary.is_worth_repairing:
        command = shlex.join(["trawl", "repair", from_here(repair[0]), *repair[1:]])
        lines.append(f"If the site has a new design, this looks for new selectors: {command}")
    if summary.is_worth_accepting:
        command = f"trawl accept {place}".rstrip()
        lines.append(f"If the site really has changed, this calls the crawl good: {command}")
    return "\n".join(lines)


def counter_lines(counters: dict[str, int | float]) -> list[str]:
    listed = ", ".join(f"{name} {count:,}" for name, count in sorted(counters.items()))
    return [f"  counters: {listed}"] if listed else []


def failure_lines(groups: Iterable[FailureGroup]) -> list[str]:
    """Each cause, with its count and its first page."""
    lines = []
    for group in groups:
        for first in group.examples[:1]:
            message = " ".join(first.message.split())[:300]
            lines.append(f"  {group.count:,} failed ({group.cause}), first {shown(first.url)}: {message}")
        lines += [f"    also {shown(other.url)}" for other in group.examples[1:]]
    return lines


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def _how_to_resume(summary: Summary, is_fresh: bool) -> str:
    if not summary.can_resume_whole:
        return (
            "A resume would lack the spider's data. --resume carries on without it, and --fresh starts over."
        )
    return "To resume, run the command again without --fresh." if is_fresh else "The same command resumes."
