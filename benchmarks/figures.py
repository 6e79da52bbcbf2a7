"""The figures that a run yields."""

from collections.abc import Sequence

from .processes import Usage
from .servers.common import Hit

Figures = dict[str, float]
Results = dict[str, dict[str, Figures]]  # by workload, then by entry

# Each figure's heading and format, in the order of the report's columns.
COLUMNS = {
    "requests": ("Requests", ",.0f"),
    "queued": ("URLs queued", ",.0f"),
    "crawl_rate": ("Pages/s", ",.0f"),
    "rate": ("With start-up", ",.0f"),
    "first_rate": ("In the first tenth", ",.0f"),
    "last_rate": ("In the last tenth", ",.0f"),
    "first_mib": ("MiB in the first tenth", ".0f"),
    "last_mib": ("MiB in the last tenth", ".0f"),
    "bound": ("Bound, pages/s", ",.0f"),
    "of_bound": ("Share of the bound", ".0%"),
    "fill_seconds": ("Seconds to queue", ".1f"),
    "cpu_ms": ("CPU ms a page", ".2f"),
    "peak_mib": ("Peak MiB", ".0f"),
    "directory_mib": ("MiB in the directory", ".1f"),
    "resume_seconds": ("Seconds to resume", ".2f"),
    "resume_peak_mib": ("Peak MiB on resume", ".0f"),
    "transactions": ("Transactions a page", ".2f"),
    "rows": ("Rows written a page", ".1f"),
    "wal_bytes": ("WAL bytes a page", ",.0f"),
}


def crawl_figures(pages: int, usages: Sequence[Usage], hits: Sequence[Hit]) -> Figures:
    """With several processes, CPU is their sum and memory is that of the largest."""
    whole = max(usage.ended for usage in usages) - min(usage.started for usage in usages)
    crawl = max(hit.ended for hit in hits) - min(hit.started for hit in hits)
    return {
        "pages": pages,
        "rate": pages / whole,
        "crawl_rate": pages / crawl,
        "cpu_ms": 1000 * sum(usage.cpu_seconds for usage in usages) / pages,
        "peak_mib": max(usage.peak_mib for usage in usages),
    }


def against_bound(figures: Figures, in_flight: int, latency: float) -> Figures:
    bound = in_flight / latency
    return figures | {"bound": bound, "of_bound": figures["crawl_rate"] / bound}
