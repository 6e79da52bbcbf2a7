"""trawl links: broken links, images, scripts and anchors."""

from __future__ import annotations

import argparse
import sys

from .._links.handler import LinkCheckHandler
from .link_report import LinkReport
from .options import add_crawling, crawl
from .session_options import sessions_from
from .settings import config_from
from .terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("roots", nargs="+", metavar="URL", help="where to start")
    parser.add_argument("--external", action="store_true", help="also check links to other hosts")
    add_crawling(parser)


def main(options: argparse.Namespace) -> int:
    config, sessions = config_from(options), sessions_from(options)
    handler = LinkCheckHandler(options.roots, config, sessions, external=options.external)
    report = LinkReport()
    print_items = report.add if sys.stdout is not None and sys.stdout.isatty() else None
    status = crawl(options, handler, sessions, print_items=print_items)
    for line in report.lines():
        say(line, sys.stdout)
    return status
