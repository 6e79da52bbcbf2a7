"""The seam between a front end and the engine."""

from __future__ import annotations

import abc
import hashlib
import inspect
import json
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._core.headers import Headers
from .._core.request import Callback, Request
from .._core.results import CrawlResult, Failure, read_json
from .._core.scope import CrawlScope
from .._core.serialise import Record
from .._output.sink import Sink
from .._page.response import Response
from .._store.reader import CrawlReader

if TYPE_CHECKING:
    from .harvest import Harvest
    from .login import LoginSession

_BLOCKED_STATUSES = frozenset({401, 403, 407, 429, 444})


def blocked_by_status(response: Response, config: CrawlConfig) -> bool:
    return response.status in _BLOCKED_STATUSES and response.status not in config.allowed_response_codes


async def called(hook: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's hook, which may be sync or async."""
    result = hook(*arguments)
    return await result if result is not None and inspect.isawaitable(result) else result


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).hexdigest()[:32]


def refuse_recrawl_settings(config: CrawlConfig, kind: str) -> None:
    for name in ("validators", "known_edges"):
        if getattr(config, name):
            raise ConfigError(f"{name} has no meaning for {kind}, which needs every body. Use CrawlSource.")


class Plan(abc.ABC):
    """Seeds, a handler and an identity. A plan writes no state; what it gives is kept by the committer."""

    kind: str  # as in "a crawl of ..."
    name: str
    config: CrawlConfig
    starts: Sequence[str] = ()  # the start URLs that are known beforehand
    allowed_domains: frozenset[str] = frozenset()
    default_scope: CrawlScope | None = None
    lazy_seeds = False  # the seeds may never end, so they are read only a little ahead
    remembers = False  # pages leave a memory for the next crawl
    items_are_faults = False  # so a command that gives any exits with 1
    logs_in = False
    notices_logout = False

    def identity(self) -> dict[str, Any]:
        """What must be the same to resume. Each key completes "a crawl with other ..."."""
        return {"kind": self.kind, "start URLs": digest(sorted(self.starts)), "bounds": digest(self.bounds())}

    def bounds(self) -> list[object]:
        """The settings that decide which pages are in the crawl."""
        config = self.config
        filters = (config.require_path_contains, config.index_path_contains, config.accept_extensions)
        return [config.scope or self.default_scope, config.max_depth, *map(sorted, filters)]

    @abc.abstractmethod
    def seeds(self) -> AsyncGenerator[Request]:
        """The start requests, in the same order each time."""

    def sinks(self) -> list[Sink]:
        """New outputs for the plan's own channels."""
        return []

    def step(self, callback: Callback) -> str:
        """The name under which a callback is stored. It comes back as `response.request.callback`."""
        return callback if isinstance(callback, str) else ""

    def check_step(self, step: str) -> None:  # noqa: B027
        """Raise StateError if a stored request could not be handled, before it is fetched."""

    def is_page(self, step: str) -> bool:
        """Sitemaps and the like are not: they lie outside the scope and do not count as pages."""
        return True

    @abc.abstractmethod
    async def handle(self, response: Response, harvest: Harvest) -> None: ...

    async def missed(self, failure: Failure, response: Response | None, harvest: Harvest) -> None:  # noqa: B027
        """A page failed. What goes into `harvest` is kept with the failure."""

    async def redirected(self, target: str, harvest: Harvest) -> None:  # noqa: B027
        """A page has answered with a redirect, which the engine follows if it may."""

    async def refused(self, harvest: Harvest) -> None:  # noqa: B027
        """robots.txt disallows a page."""

    def conditions(self, url: str, memory: str | None) -> Mapping[str, str]:
        """Headers that make a request conditional. With any, a 304 reaches `handle`."""
        return {}

    def wants_body(self, url: str, step: str, status: int, headers: Headers) -> bool:
        return True

    async def is_blocked(self, response: Response) -> bool:
        return blocked_by_status(response, self.config)

    async def login(self, session: LoginSession) -> None:
        raise NotImplementedError

    async def is_logged_out(self, response: Response) -> bool:
        return False

    def closing(self, reader: CrawlReader, complete: bool) -> Iterable[tuple[str | None, Sequence[Record]]]:
        """Records that only the whole crawl can tell, each with a memory to forget. Runs in a thread."""
        return ()

    def revive(self, record: Record) -> Any:
        """An item from the store."""
        return read_json(record)

    def result(self, result: CrawlResult[Any], reader: CrawlReader) -> CrawlResult[Any]:
        """Add to the result. Runs in a thread."""
        return result

    def save_state(self) -> dict[str, Any]:
        return {}

    async def started(self, resuming: bool, state: dict[str, Any] | None) -> None:  # noqa: B027
        """`state` is what `save_state` gave at the last checkpoint, if there is one."""

    async def closed(self, result: CrawlResult[Any]) -> None:  # noqa: B027
        """The run is over, and was not cancelled from outside."""
