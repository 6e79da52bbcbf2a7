"""What a front end is to the engine: a `Handler`, with any of the optional abilities below it."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from .._core.headers import Headers
from .._core.request import Callback, Request
from .._core.results import CrawlResult, Failure
from .._core.serialise import Record
from .._fetch.login import LoginHooks
from .._output.sink import Sink
from .._page.response import Response
from .._store.protocol import QueuedRequest
from .._store.reader import CrawlReader
from .builder import PageBuilder
from .spec import CrawlSpec


class Handler(Protocol):
    """Gives the start requests, and says what each page yields. It holds no engine object."""

    @property
    def spec(self) -> CrawlSpec: ...

    def start_requests(self) -> AsyncGenerator[Request]:
        """The first requests, in the same order each time."""

    async def handle_response(self, response: Response, page: PageBuilder) -> None:
        """Add a page's items and links to `page`. An exception fails the page."""

    async def handle_failure(self, failure: Failure, response: Response | None, page: PageBuilder) -> None:
        """A page has failed for good. What is added to `page` is committed with the failure."""


@runtime_checkable
class HandlesRedirects(Protocol):
    """A handler that records redirects."""

    async def handle_redirect(self, target: str, page: PageBuilder) -> None:
        """A page has answered with a redirect, which the engine then follows if it is in scope."""


@runtime_checkable
class HandlesDisallowed(Protocol):
    """A handler that wants to know of links that robots.txt disallows."""

    async def handle_disallowed(self, page: PageBuilder) -> None: ...


@runtime_checkable
class NamesCallbacks(Protocol):
    """A handler whose callbacks are functions. Without this, a request's callback must be a string."""

    def callback_name(self, callback: Callback) -> str:
        """The name under which a callback is stored."""

    def errback_name(self, errback: Callback) -> str:
        """The name under which an errback is stored."""

    def check_callback(self, name: str) -> None:
        """Raise StateError if a stored request could not be handled. It is called before the fetch."""


@runtime_checkable
class ChoosesBodies(Protocol):
    """A handler that does not need the body of every response."""

    def wants_body(self, request: QueuedRequest, status: int, headers: Headers) -> bool: ...


@runtime_checkable
class MakesConditionalRequests(Protocol):
    """A handler that can use a page's history to avoid fetching it again."""

    def conditional_headers(self, request: QueuedRequest) -> Mapping[str, str]:
        """Headers such as If-None-Match. With any, a 304 reaches `handle_response`."""


@runtime_checkable
class DetectsBlocks(Protocol):
    """A handler with its own test for a blocked response. The default goes by the status."""

    async def is_blocked(self, response: Response) -> bool: ...


@runtime_checkable
class LogsIn(Protocol):
    """A handler that can log in, or can notice that a login has lapsed."""

    def login_hooks(self) -> LoginHooks: ...


@runtime_checkable
class HasOutputs(Protocol):
    """A handler that writes files of its own from its records."""

    def sinks(self) -> list[Sink]:
        """New sinks for one run."""


@runtime_checkable
class ClosesCrawl(Protocol):
    """A handler with results that only the whole crawl can give, such as removed pages."""

    def closing_records(
        self, reader: CrawlReader, complete: bool
    ) -> Iterable[tuple[str | None, Sequence[Record]]]:
        """Groups of records, each with the key of a page history to forget, or None. Runs in a thread."""


@runtime_checkable
class ShapesResult(Protocol):
    """A handler whose items and result are not plain JSON and a plain `CrawlResult`."""

    def read_item(self, record: Record) -> Any: ...

    def extend_result(self, result: CrawlResult[Any], reader: CrawlReader) -> CrawlResult[Any]:
        """Runs in a thread."""


@runtime_checkable
class Summarises(Protocol):
    """A handler that adds to the command line's summary."""

    def summary_lines(self, reader: CrawlReader, finished: bool) -> list[str]:
        """Whole sentences. Runs in a thread, at the end of every run of the command line."""


@runtime_checkable
class WatchesCommits(Protocol):
    """A handler that is given the items after they are committed."""

    def commit_hook(self) -> Callable[[list[Any]], Awaitable[None]] | None:
        """The function to call with each batch of items, in their JSON form."""


@runtime_checkable
class EntersChildProcess(Protocol):
    """A handler that must adapt when its pickled copy runs in a child process."""

    def entered_child_process(self) -> None: ...


@runtime_checkable
class HasLifecycle(Protocol):
    """A handler that keeps state across pauses, and is told when a run starts and ends."""

    async def run_started(self, resuming: bool, state: dict[str, Any] | None) -> None:
        """`state` is what `state_to_save` gave at the last checkpoint, if there is one."""

    def state_to_save(self) -> dict[str, Any]: ...

    async def run_ended(self, result: CrawlResult[Any]) -> None:
        """It is not called if the run was cancelled from outside."""
