"""The flags that the crawling commands share, and what they become."""

from __future__ import annotations

import argparse
import os
import re
from typing import Any

import attrs

from .._core.config import AutoThrottle, CrawlConfig
from .._core.scope import CrawlScope
from .._engine.options import RunOptions
from .._handler.protocols import Handler
from .._http.session import SessionManager
from .._store.directory import home_of
from .running import run_crawl
from .session_options import add_session

STORE_PLACEHOLDER = "--store=?"
_SCOPES = {
    "prefix": CrawlScope.PATH_PREFIX,
    "host": CrawlScope.SAME_HOST,
    "subdomains": CrawlScope.SAME_HOST_AND_SUBDOMAINS,
}


def limit(text: str) -> int | str:
    return "none" if text.lower() == "none" else int(text)


def size(text: str) -> int | str:
    match = re.fullmatch(r"(\d+) ?([kmg])(?:i?b)?", text.lower())
    if not (match or text.isdecimal() or text.lower() == "none"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 5000, 300K or 2G, or none")
    return int(match[1]) * 1024 ** ("kmg".index(match[2]) + 1) if match else limit(text)


def statuses(text: str) -> list[int]:
    if not re.fullmatch(r"\d+( *, *\d+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of statuses such as 200,404")
    return [int(each) for each in text.split(",")]


def comma_list(text: str) -> list[str]:
    return text.split(",")


_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_SECONDS: dict[str, Any] = {"type": float, "metavar": "SECONDS"}
_COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
_LIMIT: dict[str, Any] = {"type": limit, "metavar": "N"}
_PART: dict[str, Any] = {"action": "append", "metavar": "TEXT"}
_FIELDS: dict[str, tuple[dict[str, Any], str]] = {
    "max_depth": (_LIMIT, "links to follow from the start"),
    "max_pages": (_LIMIT, "pages to request at most"),
    "max_items": (_LIMIT, "stop after this many items"),
    "scope": ({"choices": _SCOPES}, "how far from the start URLs to go"),
    "require_path_contains": (_PART, "follow only links whose path holds this"),
    "index_path_contains": (_PART, "give results only from paths that hold this"),
    "accept_extensions": (
        {"action": "extend", "type": comma_list, "metavar": "EXT,..."},
        "give results only from paths with these endings",
    ),
    "concurrency": (_COUNT, "fetches in flight (16)"),
    "per_host": (_COUNT, "fetches in flight on one host (8)"),
    "min_delay": (_SECONDS, "gap between any two requests (0)"),
    "host_delay": (_SECONDS, "gap between requests to one host (0)"),
    "autothrottle": (_SWITCH, "pace each host by how fast it answers (off)"),
    "timeout": (_SECONDS, "deadline for one attempt (30)"),
    "max_bytes": ({"type": size, "metavar": "SIZE"}, "largest body, or none (50M)"),
    "max_retries": (_COUNT, "retries after a transient fault (3)"),
    "max_blocked_retries": (_COUNT, "retries after a blocked response (3)"),
    "allowed_response_codes": (
        {"action": "extend", "type": statuses, "metavar": "STATUS,..."},
        "statuses that count as pages, in place of 2xx",
    ),
    "allow_redirects": (_SWITCH, "follow redirects (on)"),
    "respect_robots": (_SWITCH, "obey robots.txt (on)"),
    "user_agent": ({"metavar": "TEXT"}, "the User-Agent header"),
    "dev_cache": (_SWITCH, "keep responses and replay them (off)"),
    "block_private_addresses": (_SWITCH, "refuse loopback and private addresses (off)"),
    "patience": (_SECONDS, "how long to wait for a host that has gone down (600)"),
    "max_time": (_SECONDS, "pause the run after this long"),
    "referer": (_SWITCH, "send Referer as a browser does (on)"),
    "retry_posts": (_SWITCH, "send a POST again after a fault (off)"),
    "deny": ({"action": "append", "metavar": "REGEX"}, "never request a link or redirect that matches"),
    "ignore_params": (
        {"action": "extend", "type": comma_list, "metavar": "NAME,..."},
        "query parameters, by name or glob, that make no different page",
    ),
    "ignore_tracking_params": (
        _SWITCH,
        "also ignore well-known tracking and session parameters (on for site and links)",
    ),
    "respect_meta_robots": (_SWITCH, "obey noindex and nofollow (off)"),
    "processes": (_COUNT, "child processes for parsing and callbacks"),
    "callback_timeout": (_SECONDS, "fail a page whose parsing and callback take longer"),
    "item_key": (
        {"action": "extend", "type": comma_list, "metavar": "FIELD,..."},
        "drop an item if these fields repeat an earlier item's",
    ),
}


def add_place(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--crawl-dir", metavar="DIR", help="where the state is kept (.trawl/NAME)")
    parser.add_argument("--store", metavar="URL", help="a postgresql:// database that workers share")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        help="a .jsonl, .json, .csv or .xml file (or .gz of one), a .parquet or .xlsx file, or an s3:// URL; "
        "repeatable (JSON Lines on standard output)",
    )


def add_settings(parser: argparse.ArgumentParser, names: tuple[str, ...] = tuple(_FIELDS)) -> None:
    group = parser.add_argument_group("settings")
    for name in names:
        flags = [f"--{name.replace('_', '-')}", *(["--depth"] if name == "max_depth" else [])]
        group.add_argument(*flags, dest=name, help=_FIELDS[name][1], **_FIELDS[name][0])


def add_crawling(parser: argparse.ArgumentParser) -> None:
    add_output(parser)
    add_place(parser)
    parser.add_argument("--name", help="the crawl's name, in .trawl/ or the store")
    parser.add_argument("--fresh", action="store_true", help="discard the stored crawl and start over")
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress line and no summary")
    add_session(parser)
    add_settings(parser)


def config_from(options: argparse.Namespace, base: CrawlConfig | None = None) -> CrawlConfig:
    base = base or CrawlConfig()
    given = {name: value for name in _FIELDS if (value := getattr(options, name, None)) is not None}
    given.update({name: None for name, value in given.items() if name.startswith("max_") and value == "none"})
    if "scope" in given:
        given["scope"] = _SCOPES[given["scope"]]
    if "autothrottle" in given:
        given["autothrottle"] = base.autothrottle or AutoThrottle() if given["autothrottle"] else None
    return attrs.evolve(base, **given)


def crawl(
    options: argparse.Namespace, handler: Handler, sessions: SessionManager, *, repeatable: bool = True
) -> int:
    """Run a crawl as the flags say. Returns the exit status."""
    name = options.name or handler.spec.name
    crawl_dir = options.crawl_dir or (None if options.store else home_of(name))
    command = _command(options) if repeatable else None
    run_options = RunOptions.checked(
        crawl_dir, options.output, options.store, options.fresh, name=name, command=command
    )
    return run_crawl(handler, sessions, run_options, quiet=options.quiet)


def _command(options: argparse.Namespace) -> list[str] | None:
    """The folder and the arguments that `trawl retry` runs again."""
    arguments = [each for each in options.arguments if each != "--fresh"]
    if options.store is not None:
        # Others can read a shared store, so a command that may hold a secret is not kept there.
        arguments = [
            each for each in arguments if each not in ("--store", options.store, f"--store={options.store}")
        ]
        secret = options.header or options.proxy or getattr(options, "argument", None)
        if secret or any(re.search("//[^/]*@", each) for each in arguments):
            return None
        arguments.append(STORE_PLACEHOLDER)
    return [os.getcwd(), *arguments]
