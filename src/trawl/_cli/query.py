"""trawl query: a whole crawl in one expression."""

from __future__ import annotations

import argparse

import attrs

from .._core.config import CrawlConfig
from .options import add_crawling, crawl
from .session_options import sessions_from
from .settings import config_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "expression", metavar="EXPRESSION", help="it follows links one deep, unless --depth is given"
    )
    parser.add_argument("--yield-errors", action="store_true", help="give a result for each page that fails")
    add_crawling(parser)


def main(options: argparse.Namespace) -> int:
    from .._wxpath.handler import ExpressionHandler

    config = config_from(options, CrawlConfig(max_depth=1, allowed_response_codes=[200]))
    depth, config = config.max_depth, attrs.evolve(config, max_depth=None)
    handler = ExpressionHandler(options.expression, depth, config, yield_errors=options.yield_errors)
    return crawl(options, handler, sessions_from(options))
