"""trawl run: a spider from a file, or from the project."""

from __future__ import annotations

import argparse

from .._spider.handler import SpiderHandler
from .options import add_crawling, add_removed, crawl
from .spider_options import add_spider, explaining_hooks, make_spider, spider_words


def configure(parser: argparse.ArgumentParser) -> None:
    add_spider(parser)
    parser.add_argument(
        "--changes",
        action="store_true",
        help="with --item-key, give only the items that are new or differ from the last good crawl",
    )
    add_removed(parser)
    add_crawling(parser)


def main(options: argparse.Namespace) -> int:
    spider, path, arguments, sessions = make_spider(options)
    handler = SpiderHandler(spider, arguments, changes=options.changes)
    vars(spider)["name"] = options.name or handler.spec.name
    words = [*spider_words(options, arguments), *(["--name", options.name] if options.name else [])]
    with explaining_hooks(path):
        return crawl(options, handler, sessions, inputs=list(arguments.values()), spider=words)
