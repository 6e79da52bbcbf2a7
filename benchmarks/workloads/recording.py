"""What it costs to record a crawl, and how fast the recording replays."""

from pathlib import Path

from .. import checks, commands, processes
from ..figures import Figures
from ..servers.nginx import Manual
from .base import Entry, Workload, checked_crawl


def crawl(site: Manual, directory: Path, *flags: str) -> Figures:
    figures = checked_crawl([*commands.trawl_spider(), *flags], site, directory, job="fields")
    del figures["crawl_rate"]  # A replay is in no server's log, so all rows go by the whole process.
    size = sum(path.stat().st_size for path in (directory / "crawl").rglob("*") if path.is_file())
    return figures | {"directory_mib": size / 2**20}


def record(site: Manual, directory: Path) -> Figures:
    return crawl(site, directory, "--record")


def record_again(site: Manual, directory: Path) -> Figures:
    record(site, directory)
    (directory / commands.ITEMS).unlink()
    return record(site, directory)


def replay(site: Manual, directory: Path) -> Figures:
    record(site, directory)
    (directory / commands.ITEMS).unlink()
    # No server is running, so any request would fail.
    command = [*commands.trawl_spider(), "--replay", "last"]
    usage = processes.run(command, directory, env={"BENCH_JOB": "fields"})
    checks.items(directory / commands.ITEMS, site.titles)
    checks.fields(directory / commands.ITEMS, site.fields)
    pages = len(site.titles)
    return {
        "pages": pages,
        "rate": pages / (usage.ended - usage.started),
        "cpu_ms": 1000 * usage.cpu_seconds / pages,
        "peak_mib": usage.peak_mib,
    }


ENTRIES = [
    Entry("trawl run", "trawl-spider", crawl),
    Entry("with --record", "trawl-spider", record),
    Entry("with --record, again", "trawl-spider", record_again),
    Entry("with --replay", "trawl-spider", replay),
]
SMALL = Workload(
    "record",
    "The spider of the small pages, with and without a recording, and its replay.",
    lambda scratch: Manual(scratch, "postgresql-doc-15", [""]),
    ENTRIES,
    packages=["nginx", "postgresql-doc-15"],
)
LARGE = Workload(
    "record_large",
    "The same on the large pages.",
    lambda scratch: Manual(scratch, "python3.11-doc", [""]),
    ENTRIES,
    packages=["nginx", "python3.11-doc"],
)
