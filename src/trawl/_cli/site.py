"""trawl site: a whole site, with no code."""

from __future__ import annotations

import argparse
import sys

import attrs

from .._core.errors import ConfigError
from .._site.handler import SiteHandler
from .._site.options import CHUNK_SIZE, FIELDS, SiteOptions
from .options import add_crawling, add_removed, crawl
from .session_options import sessions_from
from .settings import config_from
from .url_list import read_url_list

_STANDARD_INPUT = 0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("roots", nargs="*", metavar="URL", help="where to start")
    add = parser.add_argument_group("which pages").add_argument
    add("--urls", metavar="FILE", help="start URLs, one a line or in a CSV; - is standard input")
    add("--sitemap", action="store_true", help="also start from the sitemaps in robots.txt")
    add("--sitemap-url", action="append", metavar="URL", help="also start from this sitemap")
    add("--dedupe", action="store_true", help="give pages with the same main content once")
    add("--changes", action="store_true", help="leave out the pages that are unchanged")
    add("--compare", choices=("bytes", "text"), default="bytes", help="what makes a page changed (bytes)")

    add = parser.add_argument_group("text and archives").add_argument
    add("--markdown", metavar="DIR", help="keep each page's main content here as Markdown")
    add("--chunks", metavar="FILE", help="write the main content in pieces, as JSON Lines")
    add("--chunk-size", type=int, metavar="N", help=f"characters in a piece at most ({CHUNK_SIZE})")
    add("--content", metavar="CSS", help="where the main content is, if trawl should not find it")
    add("--content-exclude", metavar="CSS", help="what to drop from the main content")
    add(
        "--markdown-links",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="keep the targets of links in the Markdown (on)",
    )
    add(
        "--fields",
        action="extend",
        type=lambda text: text.split(","),
        metavar="NAME,...",
        help=f"add to each page's record: {', '.join(FIELDS)}",
    )
    add("--warc", metavar="FILE", help="archive the responses in a .warc or .warc.gz file")
    add("--warc-assets", action="store_true", help="also archive style sheets, scripts, images and fonts")
    add_removed(parser)
    add_crawling(parser)


def main(options: argparse.Namespace) -> int:
    listed = options.urls or (None if options.roots or options.sitemap_url else "-")
    if listed == "-" and not options.urls and (sys.stdin is None or sys.stdin.isatty()):
        raise ConfigError("trawl site needs a URL, --urls FILE, or URLs on standard input.")
    roots = [*options.roots, *(read_url_list(listed) if listed else ())]
    site_options = SiteOptions(**{name: getattr(options, name) for name in attrs.fields_dict(SiteOptions)})
    sessions = sessions_from(options)
    sitemaps = [*([True] if options.sitemap else []), *(options.sitemap_url or ())]
    config = config_from(options)
    handler = SiteHandler(roots, config, sessions, sitemaps, site_options, keeps_bodies=False)
    inputs = [_STANDARD_INPUT if listed == "-" else listed] if listed else []
    return crawl(options, handler, sessions, repeatable=listed != "-", inputs=inputs)
