"""trawl site: a whole site, with no code."""

from __future__ import annotations

import argparse
import sys

from .._core.errors import ConfigError
from .._site.handler import SiteHandler
from .._site.products import CHUNK_SIZE, Products
from .options import add_crawling, config_from, crawl
from .session_options import sessions_from
from .terminal import say
from .url_list import read_url_list


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("roots", nargs="*", metavar="URL", help="where to start")
    parser.add_argument(
        "--urls", metavar="FILE", help="start URLs, one a line or in a CSV; - is standard input"
    )
    parser.add_argument("--changes", action="store_true", help="leave out the pages that are unchanged")
    parser.add_argument("--sitemap", action="store_true", help="also start from the sitemaps in robots.txt")
    parser.add_argument("--sitemap-url", action="append", metavar="URL", help="also start from this sitemap")
    parser.add_argument("--markdown", metavar="DIR", help="keep each page's main content here as Markdown")
    parser.add_argument("--chunks", metavar="FILE", help="write that content in pieces, as JSON Lines")
    parser.add_argument(
        "--chunk-size", type=int, metavar="N", help=f"characters in a piece at most ({CHUNK_SIZE})"
    )
    parser.add_argument("--content", metavar="CSS", help="the main content (main, else the body)")
    parser.add_argument("--warc", metavar="FILE", help="archive the responses in a .warc or .warc.gz file")
    add_crawling(parser)


def main(options: argparse.Namespace) -> int:
    listed = options.urls or (None if options.roots or options.sitemap_url else "-")
    if listed == "-" and not options.urls and (sys.stdin is None or sys.stdin.isatty()):
        raise ConfigError("trawl site needs a URL, --urls FILE, or URLs on standard input.")
    roots = [*options.roots, *(read_url_list(listed) if listed else ())]
    products = Products.checked(
        options.changes, options.markdown, options.chunks, options.chunk_size, options.content, options.warc
    )
    sessions = sessions_from(options)
    sitemaps = [*([True] if options.sitemap else []), *(options.sitemap_url or ())]
    handler = SiteHandler(roots, config_from(options), sessions, sitemaps, products, keeps_bodies=False)
    status = crawl(options, handler, sessions, repeatable=listed != "-")
    if not options.quiet and any(count for change, count in handler.changes.items() if change != "new"):
        counts = ", ".join(f"{count:,} {change}" for change, count in handler.changes.items())
        say(f"Since the last crawl: {counts}.")
    return status
