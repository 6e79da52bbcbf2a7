"""What trawl sets out to reach, judged from figures of one run."""

from collections.abc import Iterator
from dataclasses import dataclass

from .figures import COLUMNS, Results

RATES = ("rate", "crawl_rate")
FRAMEWORKS = ("Scrapy", "Crawlee", "Scrapling")
AIOHTTP = ("aiohttp by hand",)
MILLION = "trawl, 1,000,000 URLs"


@dataclass(frozen=True)
class Target:
    """A limit on an entry's figure, or with `against`, on its ratio to the highest among those entries."""

    statement: str
    workload: str
    entry: str
    against: tuple[str, ...]
    limit: float
    figures: tuple[str, ...] = RATES
    ceiling: bool = False


@dataclass(frozen=True)
class Verdict:
    target: str
    figure: str
    measured: float | None
    is_ratio: bool
    result: str


# fmt: off
TARGETS = [
    Target("On small pages, a Spider is at least 2 times as fast as Scrapling",
           "small", "trawl Spider", ("Scrapling",), 2),
    Target("On small pages, a Spider is at least 3 times the fastest of the three frameworks",
           "small", "trawl Spider", FRAMEWORKS, 3),
    Target("On large pages, a Spider is at least 5 times the fastest of the three frameworks",
           "large", "trawl Spider", FRAMEWORKS, 5),
    Target("On small pages, a Spider aims to be level with aiohttp by hand",
           "small", "trawl Spider", AIOHTTP, 1),
    Target("On large pages, a Spider aims to be level with aiohttp by hand",
           "large", "trawl Spider", AIOHTTP, 1),
    Target("On small pages, `trawl site` reaches half of wget2's rate",
           "small", "trawl site", ("wget2",), 0.5),
    Target("On large pages, `trawl site` reaches half of wget2's rate",
           "large", "trawl site", ("wget2",), 0.5),
    Target("CPU a page at 1,024 in flight over 1,000 hosts is within 1.5 times that at 16 on one host",
           "broad", "trawl, 1,024 in flight", ("trawl, 16 on one host",), 1.5, ("cpu_ms",), ceiling=True),
    Target("With 1,000,000 URLs queued, peak memory is under 150 MiB",
           "frontier", MILLION, (), 150, ("peak_mib", "resume_peak_mib"), ceiling=True),
    Target("With 1,000,000 URLs queued, peak memory is within 1.5 times that at 100,000",
           "frontier", MILLION, ("trawl, 100,000 URLs",), 1.5, ("peak_mib",), ceiling=True),
    Target("With 1,000,000 URLs queued, a resume sends its first request within 2 s",
           "frontier", MILLION, (), 2, ("resume_seconds",), ceiling=True),
    Target("`trawl query` is at least 3 times as fast as wxpath, by distinct pages",
           "query", "trawl query", ("wxpath",), 3),
    Target("On a crawl bound by latency, four workers give at least 3.5 times the rate of one",
           "fleet", "trawl, 4 workers", ("trawl, 1 worker",), 3.5),
    Target("On the manual, one worker on PostgreSQL reaches at least 60% of its rate on SQLite",
           "fleet", "trawl, manual on PostgreSQL", ("trawl, manual on SQLite",), 0.6),
]
# fmt: on


def verdicts(results: Results) -> Iterator[Verdict]:
    for target in TARGETS:
        if target.workload not in results:
            continue
        entries = results[target.workload]
        if not entries.keys() >= {target.entry, *target.against}:
            yield Verdict(target.statement, "", None, bool(target.against), "not measured")
            continue
        for name in target.figures:
            base = max((entries[other][name] for other in target.against), default=1)
            value = entries[target.entry][name] / base
            met = value <= target.limit if target.ceiling else value >= target.limit
            result = "met" if met else "missed"
            yield Verdict(target.statement, COLUMNS[name][0], value, bool(target.against), result)
