"""A second crawl of a site that has not changed."""

from pathlib import Path

from .. import checks, commands, processes
from ..figures import Figures, crawl_figures
from ..servers.nginx import Manual
from .base import Entry, Workload, small_manual
from .one_host import trawl_site


def again(site: Manual, directory: Path) -> Figures:
    trawl_site(site, directory)
    # Or the first crawl's items could pass for the second's.
    (directory / commands.ITEMS).unlink()
    with site.serve() as hits:
        usage = processes.run(commands.trawl("site", *site.start_urls), directory)
    checks.served(hits, site.titles, status=304)
    checks.served(hits, (), status=200)
    checks.items(directory / commands.ITEMS, site.titles)
    return crawl_figures(len(site.titles), [usage], hits)


WORKLOAD = Workload(
    "recrawl",
    "`trawl site` on the small pages again with the same crawl directory, where every answer is a 304.",
    small_manual,
    [Entry("trawl site, again", "trawl-site", again), Entry("trawl site, first", "trawl-site", trawl_site)],
    packages=["nginx", "postgresql-doc-15"],
)
