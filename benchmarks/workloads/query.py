"""A deep crawl written as one expression."""

from pathlib import Path

from .. import checks, commands, processes
from ..figures import Figures, crawl_figures
from ..servers.nginx import Manual
from .base import Entry, Workload

DEPTH = "20"


def expression(site: Manual) -> str:
    # Only relative links are followed, which keeps both engines on the origin.
    links = "//a/@href[not(contains(., ':') or starts-with(., '//'))]"
    # wx:current-url() fails in wxpath unless the context is an element, so the map is made on the title.
    item = "map{'url': wx:current-url(), 'title': string(.)}"
    return f"url('{site.start_urls[0]}')///url({links})//title/{item}"


def crawl(command: processes.Command, site: Manual, directory: Path, *, repeats: bool) -> Figures:
    with site.serve() as hits:
        usage = processes.run(command, directory)
    # A deep crawl does not extract its starting page.
    expected = {url: title for url, title in site.titles.items() if url not in site.start_urls}
    checks.items(directory / commands.ITEMS, expected, repeats=repeats, ignore=site.start_urls)
    checks.served(hits, site.titles, repeats=repeats)
    requests = sum(hit.is_page for hit in hits)
    return crawl_figures(len(site.titles), [usage], hits) | {"requests": requests}


def trawl(site: Manual, directory: Path) -> Figures:
    return crawl(commands.trawl("query", expression(site), "--depth", DEPTH), site, directory, repeats=False)


def wxpath(site: Manual, directory: Path) -> Figures:
    # wxpath fetches a page again for each fragment that is linked to.
    return crawl(commands.peer("wxpath", expression(site), DEPTH), site, directory, repeats=True)


WORKLOAD = Workload(
    "query",
    "One expression crawls the PostgreSQL 15 manual for titles, 16 in flight. Rates count distinct pages.",
    lambda scratch: Manual(scratch, "postgresql-doc-15", [""]),
    [Entry("trawl query", "trawl-query", trawl), Entry("wxpath", "wxpath", wxpath)],
    packages=["nginx", "postgresql-doc-15"],
)
