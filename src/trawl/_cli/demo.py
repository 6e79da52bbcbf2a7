"""trawl demo: serve a small site on loopback, and crawl it. The site is in demo_site.py."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from typing import Any

import trio

from .._core.errors import ConfigError
from .._engine.options import RunOptions
from .._page.response import Response
from .._spider.handler import SpiderHandler
from .._spider.spider import Spider
from .running import run_crawl
from .terminal import say


class Teas(Spider):
    """A spider for the shop's listing."""

    name = "demo"

    def parse(self, response: Response) -> Iterator[Any]:
        for tea in response.css(".tea"):
            yield {"name": tea.css("a::text").get(), "price": tea.css(".price::text").get()}
        yield response.follow_all("a.next")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--serve", type=int, metavar="PORT", help="only serve the site, until Ctrl-C")


def main(options: argparse.Namespace) -> int:
    from .demo_site import serving

    os.environ["no_proxy"] = "127.0.0.1"  # a proxy could not reach this machine's loopback
    try:
        with serving(options.serve or 0) as origin:
            say(f"The demo site is at {origin}/")
            if options.serve is not None:
                trio.run(trio.sleep_forever)
            return run_crawl(
                SpiderHandler(Teas(start_urls=origin)), None, RunOptions(fresh=True), quiet=False
            )
    except (OSError, OverflowError) as error:
        raise ConfigError(f"The demo site cannot listen on port {options.serve or 0}: {error}.") from None
