"""trawl links: broken links, images, scripts and anchors."""

from __future__ import annotations

import argparse

from .._site.links import LinksPlan
from .options import add_crawling, config_from, crawl, sessions_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("roots", nargs="+", metavar="URL", help="where to start")
    parser.add_argument("--external", action="store_true", help="also check links to other hosts")
    add_crawling(parser)


def main(options: argparse.Namespace) -> int:
    plan = LinksPlan(options.roots, config_from(options), external=options.external)
    # Its report is made once, from the whole crawl, so there is nothing that a retry could add to.
    return crawl(options, plan, sessions_from(options), repeatable=False)
