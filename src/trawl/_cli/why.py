"""trawl why: what became of a URL, and how the crawl came to it."""

from __future__ import annotations

import argparse
import sys

from .._core import urls
from .._reports.why import Fate, fates_of
from .crawls import add_crawl, reading
from .terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="the URL to look for")
    add_crawl(parser)


def main(options: argparse.Namespace) -> int:
    url = urls.absolute(options.url)
    with reading(options) as reader:
        fates = fates_of(reader, urls.bare(url), urls.route_of(url))
    say(urls.mask_secrets("\n".join(line for fate in fates for line in _lines(fate))), sys.stdout)
    return 0


def _lines(fate: Fate) -> list[str]:
    method = "" if fate.method == "GET" else f"{fate.method} "
    outcome = "is unknown" if fate.outcome == "unknown" else fate.outcome
    cause = f" ({fate.cause})" if fate.outcome == "failed" else ""
    explanation = f": {fate.explanation}" if fate.explanation else "."
    lines = [f"{method}{fate.url} {outcome}{cause}{explanation}"]
    if fate.traceback:
        lines.append(fate.traceback)
    lines += [f"  redirected from {each}" for each in fate.redirected_from]
    if fate.is_start:
        lines.append("  a start URL")
    return lines + [f"  reached from {each}" for each in fate.reached_from]
