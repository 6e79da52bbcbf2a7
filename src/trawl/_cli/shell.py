"""trawl shell: a Python prompt with one page loaded."""

from __future__ import annotations

import argparse
import code
import contextlib
import secrets
import sys
from collections.abc import Iterator
from typing import Any

import attrs
import trio

from .._model.errors import FetchError
from .._model.request import Request
from .._model.response import Response
from .._spider.engine import CrawlerEngine
from .._spider.spider import Spider
from .options import add_session, add_settings, config_from, sessions_from
from .running import FAULTY
from .terminal import say

_HELP = "response is {}. Try response.css('title::text').get(). fetch(url) loads another page."


class _OnePage(Spider):
    request: Request
    response: Response | None = None

    def start_requests(self) -> Iterator[Request]:
        yield self.request

    def parse(self, response: Response) -> None:
        self.response = response


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    parser.add_argument("-c", dest="code", metavar="EXPRESSION", help="print this and exit")
    add_session(parser)
    add_settings(parser, ("timeout", "max_bytes", "respect_robots", "user_agent", "block_private_addresses"))


def main(options: argparse.Namespace) -> int:
    config = attrs.evolve(config_from(options), allowed_response_codes=range(100, 1000), max_retries=1)
    sessions = sessions_from(options)
    names: dict[str, Any] = {"Request": Request}

    def fetch(target: str | Request) -> Response:
        request = Request(target) if isinstance(target, str) else attrs.evolve(target, callback=None)
        spider = _OnePage(name=f"shell-{secrets.token_hex(4)}", config=config, request=request)
        result = trio.run(CrawlerEngine(spider, sessions).crawl)
        if spider.response is None:
            raise FetchError(result.failures[0].cause, result.failures[0].message)
        names["response"] = spider.response
        return spider.response

    names["fetch"] = fetch
    try:
        fetch(options.url)
    except FetchError as error:
        say(f"trawl: The page could not be fetched. {error}")
        return FAULTY
    if options.code is not None:
        say(str(eval(options.code, names)), sys.stdout)
        return 0
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  importing it gives the prompt its history and editing
    code.interact(_HELP.format(names["response"]), local=names, exitmsg="")
    return 0
