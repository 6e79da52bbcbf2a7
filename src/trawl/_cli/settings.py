"""The flags that set a CrawlConfig."""

from __future__ import annotations

import argparse
import re
from collections.abc import Collection
from typing import Any

import attrs

from .._core.config import AutoThrottle, CrawlConfig, Expect
from .._core.scope import SCOPES_BY_NAME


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


def duration(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) ?([smhd]?)", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90, 45m, 12h or 2d")
    return float(match[1]) * {"m": 60, "h": 3600, "d": 86_400}.get(match[2], 1)


def share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 0.9 or 90%") from None


def field_share(text: str) -> tuple[str, float]:
    field, _, least = text.rpartition("=")
    if not field:
        raise argparse.ArgumentTypeError(f"{text!r} must be written FIELD=SHARE, as in price=0.9")
    return field, share(least)


DURATION: dict[str, Any] = {"type": duration, "metavar": "DURATION"}
_SHARE: dict[str, Any] = {"type": share, "metavar": "SHARE"}
_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_SECONDS: dict[str, Any] = {"type": float, "metavar": "SECONDS"}
_COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
_LIMIT: dict[str, Any] = {"type": limit, "metavar": "N"}
_PART: dict[str, Any] = {"action": "append", "metavar": "TEXT"}
# The flags of CrawlConfig's fields, by the task that they serve.
_GROUPS: dict[str, dict[str, tuple[dict[str, Any], str]]] = {
    "which pages to crawl": {
        "max_depth": (_LIMIT, "links to follow from the start"),
        "scope": ({"choices": SCOPES_BY_NAME}, "how far from the start URLs to go"),
        "deny": ({"action": "append", "metavar": "REGEX"}, "never request a link or redirect that matches"),
        "require_path_contains": (_PART, "follow only links whose path holds this"),
        "ignore_params": (
            {"action": "extend", "type": comma_list, "metavar": "NAME,..."},
            "query parameters, by name or glob, that make no different page",
        ),
        "ignore_tracking_params": (
            _SWITCH,
            "also ignore well-known tracking and session parameters (on for site and links)",
        ),
        "respect_meta_robots": (_SWITCH, "obey noindex and nofollow (off)"),
        "index_path_contains": (_PART, "give results only from paths that hold this"),
        "accept_extensions": (
            {"action": "extend", "type": comma_list, "metavar": "EXT,..."},
            "give results only from paths with these endings",
        ),
        "allow_redirects": (_SWITCH, "follow redirects (on)"),
    },
    "when to stop": {
        "max_pages": (_LIMIT, "pages to request at most"),
        "max_items": (_LIMIT, "stop after this many items"),
        "max_time": (DURATION, "pause the run after this long"),
    },
    "politeness": {
        "respect_robots": (_SWITCH, "obey robots.txt (on)"),
        "user_agent": ({"metavar": "TEXT"}, "the User-Agent header"),
        "per_host": (_COUNT, "fetches in flight on one host (8)"),
        "host_delay": (_SECONDS, "gap between requests to one host (0)"),
        "min_delay": (_SECONDS, "gap between any two requests (0)"),
        "autothrottle": (_SWITCH, "pace each host by how fast it answers (off)"),
        "referer": (_SWITCH, "send Referer as a browser does (on)"),
    },
    "speed": {
        "concurrency": (_COUNT, "fetches in flight (16)"),
        "processes": (_COUNT, "child processes for parsing and callbacks"),
        "dev_cache": (_SWITCH, "keep responses and replay them (off)"),
    },
    "faults": {
        "patience": (_SECONDS, "how long to wait for a host that has gone down (600)"),
        "timeout": (_SECONDS, "deadline for one attempt (30)"),
        "max_retries": (_COUNT, "retries after a transient fault (3)"),
        "max_blocked_retries": (_COUNT, "retries after a blocked response (3)"),
        "retry_posts": (_SWITCH, "send a POST again after a fault (off)"),
        "allowed_response_codes": (
            {"action": "extend", "type": statuses, "metavar": "STATUS,..."},
            "statuses that count as pages, in place of 2xx",
        ),
        "max_bytes": ({"type": size, "metavar": "SIZE"}, "largest body, or none (50M)"),
        "callback_timeout": (_SECONDS, "fail a page whose parsing and callback take longer"),
        "block_private_addresses": (
            _SWITCH,
            "refuse private addresses (only where a public page leads to one)",
        ),
    },
    "checking the items": {
        "item_key": (
            {"action": "extend", "type": comma_list, "metavar": "FIELD,..."},
            "drop an item if these fields repeat an earlier item's",
        ),
    },
}
_FIELDS = tuple(name for group in _GROUPS.values() for name in group)
ONE_FETCH = ("timeout", "max_bytes", "respect_robots", "user_agent", "block_private_addresses")


_EXPECT: dict[str, tuple[dict[str, Any], str]] = {
    "min_items": (_COUNT, "fail the run if it finds fewer items"),
    "max_failed_share": (_SHARE, "fail the run if a larger share of its pages fail"),
    "filled": (
        {"action": "append", "type": field_share, "metavar": "FIELD=SHARE"},
        "fail the run if a field is filled in a smaller share of the items",
    ),
    "max_drop": (_SHARE, "fail the run if its items fall by a larger share since the last good crawl"),
}


def add_settings(parser: argparse.ArgumentParser, names: Collection[str] = _FIELDS) -> None:
    for title, fields in _GROUPS.items():
        group = parser.add_argument_group(title)
        for name, (keywords, text) in fields.items():
            if name in names:
                aliases = ["--depth"] if name == "max_depth" else []
                group.add_argument(_flag(name), *aliases, dest=name, help=text, **keywords)
        if "item_key" in fields and "item_key" in names:
            for name, (keywords, text) in _EXPECT.items():
                group.add_argument(_flag(f"expect_{name}"), help=text, **keywords)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def config_from(options: argparse.Namespace, base: CrawlConfig | None = None) -> CrawlConfig:
    base = base or CrawlConfig()
    given = {name: value for name in _FIELDS if (value := getattr(options, name, None)) is not None}
    given.update({name: None for name, value in given.items() if name.startswith("max_") and value == "none"})
    if "scope" in given:
        given["scope"] = SCOPES_BY_NAME[given["scope"]]
    if "autothrottle" in given:
        given["autothrottle"] = base.autothrottle or AutoThrottle() if given["autothrottle"] else None
    expected: dict[str, Any] = {
        name: value for name in _EXPECT if (value := getattr(options, f"expect_{name}", None)) is not None
    }
    if expected:
        expect = base.expect or Expect()
        expected["filled"] = {**expect.filled, **dict(expected.get("filled", ()))}
        given["expect"] = attrs.evolve(expect, **expected)
    return attrs.evolve(base, **given)
