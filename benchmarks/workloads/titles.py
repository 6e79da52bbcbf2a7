"""The race on one host: small pages, large pages, and small pages over TLS."""

from functools import partial
from pathlib import Path

from .. import checks, commands, processes
from ..figures import Figures, crawl_figures
from ..servers.nginx import Manual
from .base import Entry, Workload, checked_crawl, small_manual


def trawl_site(site: Manual, directory: Path) -> Figures:
    return checked_crawl(commands.trawl("site", *site.start_urls), site, directory)


def wget2(site: Manual, directory: Path) -> Figures:
    # wget2 skips a page whose ETag it has met, which would spare it the manual's copies.
    with site.serve(etags=False) as hits:
        # It exits with 8 after any 404, and both manuals have dead links.
        usage = processes.run(commands.wget2(site.start_urls, site.ca_file), directory, ok=(0, 8))
    checks.served(hits, site.titles, encoding="gzip" if site.ca_file else None)
    return crawl_figures(len(site.titles), [usage], hits)


ENTRIES = [
    Entry("trawl Spider", "trawl-spider", partial(checked_crawl, commands.trawl_spider())),
    Entry("trawl site", "trawl-site", trawl_site),
    Entry("Scrapy", "scrapy", partial(checked_crawl, commands.peer("scrapy"))),
    Entry("Crawlee", "crawlee", partial(checked_crawl, commands.peer("crawlee"))),
    Entry("Scrapling", "scrapling", partial(checked_crawl, commands.peer("scrapling"))),
    Entry("aiohttp by hand", "aiohttp", partial(checked_crawl, commands.peer("aiohttp"))),
    Entry("wget2", "wget2", wget2),
]

SMALL = Workload(
    "small",
    "The PostgreSQL 15 manual under three prefixes: each page's URL and title, every link, 16 in flight.",
    small_manual,
    ENTRIES,
    packages=["nginx", "postgresql-doc-15"],
)
LARGE = Workload(
    "large",
    "The Python 3.11 manual: each page's URL and title, every link, 16 in flight.",
    lambda scratch: Manual(scratch, "python3.11-doc", [""]),
    ENTRIES,
    packages=["nginx", "python3.11-doc"],
)
HTTPS = Workload(
    "https",
    "The small pages over verified TLS, with gzip.",
    partial(small_manual, tls=True),
    ENTRIES,
    packages=["nginx", "postgresql-doc-15"],
    modules=["trustme"],
)
