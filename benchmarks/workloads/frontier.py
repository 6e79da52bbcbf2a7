"""The memory that a long queue takes, and the time to resume from it."""

import sys
from functools import partial
from pathlib import Path

from .. import checks, commands, processes
from ..errors import BenchmarkError
from ..figures import Figures
from ..servers.generated import Hosts
from ..servers.latency_server import LEAVES_PER_INDEX
from .base import Entry, Workload


def fill_and_resume(urls: int, site: Hosts, directory: Path) -> Figures:
    origin, count = site.origins[0], urls // LEAVES_PER_INDEX
    start = f"{origin}/indexes/{count}.html"
    command: processes.Command = [sys.executable, commands.SCRIPTS / "trawl_frontier.py", start]

    with site.serve() as hits:
        fill = processes.run(command, directory)
    fetched = [hit.url for hit in hits if hit.is_page]
    indexes = {start, *(f"{origin}/index/{index}.html" for index in range(count))}
    checks.each_once("The index pages", (url for url in fetched if "/leaf/" not in url), indexes)
    # The pool runs out of index pages just before the pause, and takes a few leaves.
    leaves = len(fetched) - len(indexes)
    if leaves > urls // 100:
        raise BenchmarkError(f"{leaves:,} leaves were fetched before the pause, so the queue was never full")

    with site.serve() as hits:
        resume = processes.run(command, directory)
    resumed = [hit for hit in hits if hit.is_page]
    if not resumed:
        raise BenchmarkError("The resumed crawl fetched no page")
    if again := {hit.url for hit in resumed}.intersection(fetched):
        raise BenchmarkError(f"The resumed crawl fetched {len(again)} pages again, such as {min(again)}")

    return {
        "queued": urls - leaves,
        "fill_seconds": fill.ended - fill.started,
        "peak_mib": fill.peak_mib,
        # A request for robots.txt does not show that the queue has been read.
        "resume_seconds": min(hit.started for hit in resumed) - resume.started,
        "resume_peak_mib": resume.peak_mib,
    }


WORKLOAD = Workload(
    "frontier",
    "Index pages of 1,000 links each fill the queue, and the spider pauses. "
    "A resume is timed from the start of its process to its first request for a page.",
    lambda scratch: Hosts(scratch, 1, 0),
    [
        Entry(f"trawl, {urls:,} URLs", "trawl-spider", partial(fill_and_resume, urls), slow=True)
        for urls in (100_000, 1_000_000)
    ],
)
