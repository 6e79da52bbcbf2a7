"""Making a spider from its class, its `-a` arguments, the flags and the project's defaults."""

from __future__ import annotations

import argparse
import contextlib
import copy
import difflib
import inspect
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from .._browser.session import BrowserSession
from .._core import urls
from .._core.config import CrawlConfig, checked_config, chosen_settings
from .._core.errors import ConfigError
from .._core.request import DEFAULT_SESSION
from .._http.session import SessionManager, checked_sessions
from .._recording.fields import is_secret
from .._spider.spider import Spider, keep_written_arguments
from .session_options import sessions_from
from .settings import config_from
from .spider_files import FoundSpider, described, find_spider, own_frames

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_NEAR_MISS = 0.75  # difflib's ratio, which two swapped letters in a word of four have


class MadeSpider(NamedTuple):
    """A spider that is ready to run."""

    spider: Spider
    path: Path
    arguments: dict[str, str]  # as they were written
    sessions: SessionManager


def add_spider(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "spider",
        metavar="SPIDER",
        help="a name from trawl list, or a file; add :CLASS if it has several spiders",
    )
    parser.add_argument(
        "-a", "--argument", action="append", metavar="NAME=VALUE", help="a keyword argument for the spider"
    )


def make_spider(options: argparse.Namespace, found: FoundSpider | None = None) -> MadeSpider:
    """`found` stands in for the spider that the options name."""
    pairs = [each.partition("=") for each in options.argument or ()]
    if not all(name.isidentifier() and equals for name, equals, _ in pairs):
        raise ConfigError("-a must be written NAME=VALUE.")
    arguments = {name: value for name, _, value in pairs}
    kind, path = found or find_spider(options.spider, options.project)
    # The project's own arguments go to every spider, and need not suit each.
    shared = {each.partition("=")[0] for each in options.default_entries["argument"]}
    _refuse_near_misses(kind, [name for name in arguments if name not in shared])
    values = {name: _converted(kind, name, value) for name, value in arguments.items()}
    try:
        spider = kind(**values)
    except Exception as error:
        raise ConfigError(f"{kind.__name__} could not be made. {described(error, path)}") from None
    keep_written_arguments(spider, arguments)
    sessions = checked_sessions(spider.sessions)
    own_settings = _set_by_spider(spider, sessions)
    flags = copy.copy(options)
    vars(flags).update(dict.fromkeys(own_settings & options.defaulted))
    if "expect_filled" in own_settings:
        flags.expect_filled = _from_flags(options, "expect_filled") or None
    spider.config = config_from(flags, checked_config(spider.config))
    return MadeSpider(spider, path, arguments, _sessions(flags, options, sessions))


def spider_words(options: argparse.Namespace, arguments: Mapping[str, str]) -> list[str]:
    """The part of a command that makes this spider again, without any secret."""
    is_file = os.path.isfile(options.spider) or ".py:" in options.spider
    words = [os.path.abspath(options.spider) if is_file else options.spider]
    for name, value in arguments.items():
        words += ["-a", f"{name}={'***' if is_secret(name, value) else urls.mask_secrets(value)}"]
    return words


@contextlib.contextmanager
def explaining_hooks(path: Path) -> Iterator[None]:
    """If the spider's file is in a traceback, a hook that runs outside any page has raised."""
    try:
        yield
    except Exception as error:
        if not (frames := own_frames(error, path)):
            raise
        raise ConfigError(f"{frames[0].name} in {path} failed. {described(error, path)}") from None


def _converted(kind: type[Spider], name: str, text: str) -> Any:
    """The value, as the type of the attribute that it replaces."""
    replaced = getattr(kind, name, None)
    if isinstance(replaced, bool):
        if (value := _BOOLEANS.get(text.strip().lower())) is None:
            raise ConfigError(f"-a {name} must be true or false, as {kind.__name__}.{name} is, not {text!r}.")
        return value
    if type(replaced) not in (int, float):
        return text
    for number in (int, float) if isinstance(replaced, int) else (float,):
        with contextlib.suppress(ValueError):
            if not math.isnan(number(text)):
                return number(text)
    raise ConfigError(f"-a {name} must be a number, as {kind.__name__}.{name} is, not {text!r}.")


def _refuse_near_misses(kind: type[Spider], arguments: Iterable[str]) -> None:
    """Any name becomes an attribute, so a misspelt one would silently leave the real one as it is."""
    unknown = [name for name in arguments if not hasattr(kind, name)]
    if not unknown:
        return
    own = [each for each in kind.__mro__ if not each.__module__.startswith(("trawl.", "builtins"))]
    code = "\n".join(map(_source_of, own))
    known = {name for name in dir(kind) if not callable(getattr(kind, name, None))}
    known.update(re.findall(r"\bself\.(\w+)\b(?!\()", code), inspect.signature(kind.__init__).parameters)
    known.update(name for each in own for name in inspect.get_annotations(each))
    by_lower_case = {name.lower(): name for name in known if not name.startswith("_")}
    for name in unknown:
        # The code may also read it by a string, as with getattr.
        is_used = name in known or re.search(rf"""["'{{]{name}["'}}]""", code)
        close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=_NEAR_MISS)
        if close and not is_used:
            raise ConfigError(
                f"{kind.__name__} has no attribute {name!r}. Did you mean {by_lower_case[close[0]]!r}?"
            )


def _source_of(kind: type) -> str:
    try:
        return inspect.getsource(kind)
    except (OSError, TypeError):
        return ""


def _set_by_spider(spider: Spider, sessions: SessionManager) -> set[str]:
    """The options for which the spider has a setting of its own, which beats the project's default."""
    config = checked_config(spider.config)
    names = {"proxy", *chosen_settings(config)}
    for kind in type(spider).__mro__:
        if isinstance(inherited := vars(kind).get("config"), CrawlConfig):
            names.update(
                name
                for name in chosen_settings(inherited)
                if getattr(inherited, name) == getattr(config, name)
            )
    if (expect := config.expect) is not None:
        limits = ("min_items", "max_failed_share", "max_drop")
        names.update(f"expect_{name}" for name in limits if getattr(expect, name) is not None)
        names.update(["expect_filled"] if expect.filled else [])
    if isinstance(default := sessions[DEFAULT_SESSION], BrowserSession):
        names.update(["render", "render_if_needed"], ["wait_for"] if default.wait_for else [])
    return names


def _from_flags(options: argparse.Namespace, name: str) -> list[Any]:
    """The entries that the command line adds to the project's. `trawl parse` lacks some of these flags."""
    entries = getattr(options, name, None) or []
    return entries[len(options.default_entries[name]) :]


def _sessions(flags: argparse.Namespace, options: argparse.Namespace, own: SessionManager) -> SessionManager:
    """A default header or proxy only fills a gap in the spider's sessions."""
    taken = {name.lower() for name in own[DEFAULT_SESSION].headers}
    defaults = options.default_entries["header"]
    flags.header = [each for each in defaults if each.partition(":")[0].strip().lower() not in taken]
    flags.header += _from_flags(options, "header")
    if "proxy" in options.defaulted:
        lacking = {name: each for name, each in own.items() if not each.proxy and each.transport is None}
        own = SessionManager(
            {**own, **{name: attrs.evolve(each, proxy=options.proxy) for name, each in lacking.items()}}
        )
    return sessions_from(flags, own)
