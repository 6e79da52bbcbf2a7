"""The base class of spiders."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from .._core.config import CrawlConfig, checked_config
from .._core.errors import ConfigError
from .._core.results import CrawlResult, Failure
from .._fetch.login import LoginSession
from .._fetch.policy import is_blocked_status
from .._http.session import SessionManager
from .._page.response import Response
from .attributes import digests, instance_attributes

# Keys in a spider's __dict__, each for a dict of digests.
_GIVEN = "_trawl_given"  # the arguments of the call that made the spider
_AT_FIRST_RUN = "_trawl_at_first_run"


class Spider:
    """A crawl written as code. Every method may be sync or async.

    Callbacks yield items (dicts, attrs classes, dataclasses), Requests, or what `follow_all` returns.
    Keyword arguments become attributes.
    """

    name: str = ""  # the class's name in lower case, if left empty
    start_urls: str | Iterable[str] = ()
    allowed_domains: str | Iterable[str] = ()
    config: CrawlConfig = CrawlConfig()
    sessions: SessionManager | None = None  # unless the engine is given a session_manager

    def __new__(cls, /, *positional: Any, **named: Any) -> Self:
        # A subclass's own __init__ need not call ours, so this is the only place that sees every argument.
        spider = super().__new__(cls)
        numbered = {f"argument {number}": value for number, value in enumerate(positional, 1)}
        vars(spider)[_GIVEN] = digests(numbered | named)
        return spider

    def __init__(self, **attributes: Any) -> None:
        for name, value in attributes.items():
            setattr(self, name, value)

    @functools.cached_property
    def state(self) -> dict[str, Any]:
        """A JSON dict that is saved with the checkpoint, and restored before `on_start`."""
        return {}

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
        return is_blocked_status(response.status, checked_config(self.config))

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

    def on_close(self, result: CrawlResult[Any]) -> Any:
        """Runs when a run finishes, pauses or is left, but not when it is cancelled."""


def argument_digests(spider: Spider) -> dict[str, str]:
    """The plain data that the spider was made with, as it was before its first run."""
    own = vars(spider)
    if _AT_FIRST_RUN in own:
        return dict(own[_AT_FIRST_RUN])
    return {**own.get(_GIVEN, {}), **digests(instance_attributes(spider))}


def keep_argument_digests(spider: Spider, found: Mapping[str, str]) -> None:
    """Hooks are about to change the spider's attributes, and that must not make it another spider."""
    vars(spider)[_AT_FIRST_RUN] = found


def listed(spider: Spider, name: str, single: type = str) -> list[Any]:
    """An attribute that holds one value or several."""
    value = getattr(spider, name)
    if isinstance(value, single):
        return [value]
    if not isinstance(value, Iterable):
        raise ConfigError(f"{name} must be a list, not {type(value).__name__}.")
    values = list(value)
    if isinstance(value, Iterator):  # it is spent now, for this spider and any other that shares it
        for owner in (spider, *type(spider).__mro__):
            if vars(owner).get(name) is value:
                setattr(owner, name, values)
    return values
