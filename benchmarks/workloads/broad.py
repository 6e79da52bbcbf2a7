"""Many slow hosts at once."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from .. import commands
from ..figures import Figures, against_bound
from ..processes import Command
from ..servers.generated import Hosts
from .base import Entry, Workload, checked_crawl

HOSTS, PAGES_PER_HOST, LATENCY = 1000, 30, 0.1


class Sites(NamedTuple):
    """The same pages on many hosts, and on one."""

    spread: Hosts
    together: Hosts


def prepare(scratch: Path) -> Sites:
    # The one host answers at once. A crawler that idles spends more CPU on each page,
    # and that would flatter the comparison.
    return Sites(
        spread=Hosts(scratch, HOSTS, LATENCY, sites=HOSTS, pages=PAGES_PER_HOST),
        together=Hosts(scratch, 1, 0, sites=HOSTS, pages=PAGES_PER_HOST),
    )


def spread(name: str, contestant: str, command: Command, in_flight: int) -> Entry:
    def run(sites: Sites, directory: Path) -> Figures:
        return against_bound(checked_crawl(command, sites.spread, directory), in_flight, LATENCY)

    return Entry(f"{name}, {in_flight:,} in flight", contestant, run)


def together(command: Command, sites: Sites, directory: Path) -> Figures:
    return checked_crawl(command, sites.together, directory)


WORKLOAD = Workload(
    "broad",
    "1,000 hosts of 30 pages at 100 ms latency, where the bound is requests in flight over latency; "
    "and the same pages on one host with no latency.",
    prepare,
    [
        spread("trawl", "trawl-spider", commands.trawl_spider(in_flight=1024), 1024),
        spread("trawl", "trawl-spider", commands.trawl_spider(in_flight=256), 256),
        Entry("trawl, 16 on one host", "trawl-spider", partial(together, commands.trawl_spider())),
        # A control: it shows what the server and the machine allow.
        spread("aiohttp", "aiohttp", commands.peer("aiohttp", in_flight=1024), 1024),
        spread("aiohttp", "aiohttp", commands.peer("aiohttp", in_flight=256), 256),
        Entry("aiohttp, 16 on one host", "aiohttp", partial(together, commands.peer("aiohttp"))),
    ],
)
