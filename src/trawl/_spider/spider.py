"""The base class of spiders."""

from __future__ import annotations

import functools
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, cast

from .._core.config import CrawlConfig, checked_config
from .._core.errors import ConfigError, TrawlError
from .._core.request import Request
from .._core.results import CrawlResult, Failure
from .._fetch.blocks import is_blocked
from .._fetch.login import LoginSession
from .._handler.extension import Extension, is_overridden
from .._http.session import SessionManager
from .._page.response import Response
from .attributes import argument_digests, digests, former_digests, instance_attributes, name_positional
from .current_page import current_page

log = logging.getLogger("trawl")

# The keys of what trawl keeps in a spider's __dict__.
_GIVEN = "_trawl_given"  # the digests of the arguments of the call that made the spider
_GIVEN_DATA = "_trawl_given_data"  # the same, in the form in which attributes are compared
_FORMER = "_trawl_former"  # a map from the arguments' digests in format 2 to the present ones
_AT_FIRST_RUN = "_trawl_at_first_run"  # the digests of its arguments and attributes, before any hook ran
_UNCOUNTED = "_trawl_uncounted"  # the names of the counters that have been warned about


class _ClassName:
    """The default of a spider's `name`: that of its own class, in lower case."""

    def __get__(self, spider: object, kind: type) -> str:
        return kind.__name__.lower()


class Spider:
    """A crawl written as code. Every method may be sync or async.

    Callbacks yield items (dicts, attrs classes, dataclasses, pydantic models), Requests, or what
    `follow_all` returns. Keyword arguments become attributes.
    """

    name: str = cast(str, _ClassName())
    start_urls: str | Iterable[str] = ()
    allowed_domains: str | Iterable[str] = ()
    config: CrawlConfig = CrawlConfig()
    sessions: SessionManager | None = None  # unless the engine is given a session_manager
    extensions: Sequence[Extension] = ()  # They run before any that the engine is given.

    def __new__(cls, /, *positional: Any, **named: Any) -> Self:
        # A subclass's own __init__ need not call ours, so this is the only place that sees every argument.
        spider = super().__new__(cls)
        given = name_positional(cls.__init__, positional) | named
        data = digests(given)
        vars(spider)[_GIVEN] = argument_digests(given, data)
        vars(spider)[_GIVEN_DATA] = data
        vars(spider)[_FORMER] = former_digests(given, data)
        return spider

    def __init__(self, **attributes: Any) -> None:
        for name, value in attributes.items():
            setattr(self, name, value)

    @functools.cached_property
    def state(self) -> dict[str, Any]:
        """A JSON dict that is committed with the pages, and restored before `on_start`."""
        return {}

    @functools.cached_property
    def logger(self) -> logging.Logger:
        """The standard logger `trawl.spiders.NAME`."""
        return logging.getLogger(f"trawl.spiders.{name_of(self)}")

    def count(self, name: str, n: int | float = 1) -> None:
        """In a callback: add to a counter. It is committed with the page, and shown in `stats.counters`."""
        if not isinstance(name, str) or not name:
            raise ConfigError(f"A counter's name must be a string that is not empty, not {name!r}.")
        if not isinstance(n, int | float) or not math.isfinite(n):
            raise ConfigError(f"The counter {name!r} can only be raised by a finite number, not {n!r}.")
        if (page := current_page()) is not None:
            page.counts.add_counter(name, n)
        elif name not in (warned := vars(self).setdefault(_UNCOUNTED, set())):
            warned.add(name)
            log.warning(
                "self.count(%r) was not counted. A counter is committed with a page, so it can only be used "
                "in a callback, an errback, on_scraped_item or on_error.",
                name,
            )

    async def fetch(self, target: str | Request) -> Response:
        """In a callback: fetch another page now, or raise `FetchError`.

        A URL is read as a link on the callback's page, and uses that page's session. The request obeys
        robots.txt, limits, delays and retries, but is neither deduplicated nor stored.
        """
        if (page := current_page()) is None:
            raise TrawlError(
                "self.fetch can only be used in a callback, an errback, on_scraped_item or on_error. "
                "In start_requests, yield a Request with a callback. In login, use the session it is given."
            )
        return await page.fetch(target)

    def start_requests(self) -> Any:
        """Yield Requests or URLs, in place of `start_urls`. It is read only a little ahead of the crawl."""
        return listed(self, "start_urls")

    def parse(self, response: Response) -> Any:
        """The callback of requests that name none."""
        raise NotImplementedError(f"{type(self).__name__} has no parse method.")

    def on_scraped_item(self, item: Any) -> Any:
        """Return the item to keep, or None to drop it."""
        return item

    def is_blocked(self, response: Response) -> Any:
        """A blocked response is tried again, and is never parsed or cached."""
        return is_blocked(response, checked_config(self.config))

    def login(self, session: LoginSession) -> Any:
        """Runs before the start requests, and again when `is_logged_out` says so."""

    def is_logged_out(self, response: Response) -> Any:
        """Whether a response shows that the login has lapsed. Its request is then made again."""
        return False

    def on_start(self, resuming: bool) -> Any:
        """Runs before the first request of each run."""

    def on_error(self, failure: Failure) -> Any:
        """Runs for each page that has failed for good."""

    def on_commit(self, items: list[Any]) -> Any:
        """Is given each batch of items after it is committed, in order and in their JSON form."""

    def on_removed(self, keys: list[dict[str, Any]]) -> Any:
        """Is given the `item_key` fields of the last good crawl's items that a good crawl has found gone."""

    def on_close(self, result: CrawlResult[Any]) -> Any:
        """Runs when a run finishes, pauses or is left, but not when it is cancelled."""


def name_of(spider: Spider) -> str:
    if not isinstance(spider.name, str):
        raise ConfigError(f"A spider's name must be a string, not {spider.name!r}.")
    return spider.name or type(spider).__name__.lower()


def overrides(spider: Spider, name: str, base: type[Spider] = Spider) -> bool:
    return is_overridden(spider, name, base)


def given_arguments(spider: Spider) -> dict[str, str]:
    """A digest of each plain-data argument of the call that made the spider."""
    return dict(vars(spider).get(_GIVEN, {}))


def former_argument_digests(spider: Spider) -> dict[str, str]:
    return dict(vars(spider).get(_FORMER, {}))


def keep_written_arguments(spider: Spider, written: Mapping[str, str]) -> None:
    """A job goes by its `-a` arguments as they were typed, whatever the types that they were given as."""
    vars(spider)[_GIVEN] = argument_digests(written, digests(written))


def attribute_digests(spider: Spider) -> dict[str, str]:
    """The plain data that the spider was made with, as it was before its first run."""
    own = vars(spider)
    if _AT_FIRST_RUN in own:
        return dict(own[_AT_FIRST_RUN])
    return {**own.get(_GIVEN_DATA, {}), **digests(instance_attributes(spider))}


def keep_attribute_digests(spider: Spider, found: Mapping[str, str]) -> None:
    """Hooks are about to change the spider's attributes, and that must not make it another spider."""
    vars(spider)[_AT_FIRST_RUN] = found


def listed(spider: Spider, name: str, single: type | tuple[type, ...] = str) -> list[Any]:
    """An attribute that holds one value or several."""
    value = getattr(spider, name)
    if isinstance(value, single):
        return [value]
    if not isinstance(value, Iterable):
        raise ConfigError(f"{name} must be a list, not {type(value).__name__}.")
    values = list(value)
    if isinstance(value, Iterator):  # It is used up, so the list takes its place wherever it was set.
        for owner in (spider, *type(spider).__mro__):
            if vars(owner).get(name) is value:
                setattr(owner, name, values)
    return values
