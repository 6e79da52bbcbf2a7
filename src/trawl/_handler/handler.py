"""What a front end is to the engine."""

from __future__ import annotations

import abc
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from typing import Any

from .._core.headers import Headers
from .._core.records.queued import PageResult, QueuedRequest
from .._core.request import Callback, Request
from .._core.results import CrawlResult, Failure, read_json
from .._core.serialise import Record
from .._fetch.blocks import is_blocked
from .._fetch.login import LoginHooks
from .._fetch.policy import FetchRules
from .._fetch.purpose import Purpose
from .._output.sink import Sink
from .._page.response import Response
from .._store.commits import SpiderData
from .._store.history.jobs import Job
from .._store.reader import CrawlReader
from .builder import PageBuilder
from .extension import Extension, Hook, HookName, has_hook, hooks_of
from .source import code_digest
from .spec import CrawlSpec


class Handler(abc.ABC):
    """Gives the start requests, and says what each page yields. Every other method has a default.

    A handler holds no engine object, and must be picklable, since child processes get a copy of it.
    """

    spec: CrawlSpec
    extensions: Sequence[Extension] = ()

    @abc.abstractmethod
    def start_requests(self) -> AsyncGenerator[Request | QueuedRequest]:
        """The first requests, in the same order each time. One that a crawl has stored is taken as it is."""

    def hooks(self, name: HookName) -> list[Hook]:
        """The users' functions for one of the methods of `Extension`, in the order in which they run."""
        return hooks_of(self.extensions, name)

    # One page

    @abc.abstractmethod
    async def handle_response(self, response: Response, page: PageBuilder) -> None:
        """Add a page's items and links to `page`. An exception fails the page."""

    @abc.abstractmethod
    async def handle_failure(self, failure: Failure, response: Response | None, page: PageBuilder) -> None:
        """A page has failed for good. What is added to `page` is committed with the failure."""

    async def handle_redirect(self, target: str, page: PageBuilder) -> None:
        """A page has answered with a redirect, which the engine then follows if it is in scope."""

    async def handle_disallowed(self, page: PageBuilder) -> None:
        """robots.txt disallows a link."""

    def callback_name(self, callback: Callback, role: str = "callback") -> str:
        """The name under which a callback or an errback is stored."""
        return callback if isinstance(callback, str) else ""

    def check_callback(self, name: str) -> None:
        """Raise StateError if a stored request could not be handled. It is called before the fetch."""

    # Fetching

    def wants_body(self, request: QueuedRequest, status: int, headers: Headers) -> bool:
        return True

    def conditional_headers(self, request: QueuedRequest) -> Mapping[str, str]:
        """Headers such as If-None-Match. With any, a 304 reaches `handle_response`."""
        return {}

    async def is_blocked(self, response: Response) -> bool:
        return is_blocked(response, self.spec.config)

    def login_hooks(self) -> LoginHooks:
        return LoginHooks()

    # One run

    def job(self) -> Job:
        """Whose history the crawl uses. Runs in a thread."""
        return Job(self.spec.kind)

    def code_digest(self) -> str:
        """Changes when the user's code does, and the items with it. Runs in a thread."""
        classes = self.users_classes()
        return code_digest(classes) if classes else ""

    def users_classes(self) -> list[type]:
        """The classes whose code decides what the items are."""
        return [type(each) for each in self.extensions if has_hook(each, "on_scraped_item")]

    async def run_started(self, resuming: bool, saved: SpiderData) -> None:
        """`saved` is what `gathered_data` gave for the last page that was committed."""

    def gathered_data(self) -> SpiderData:
        """What must be committed with the pages that are done, or what a resume would lack."""
        return SpiderData()

    def lost_data(self) -> str | None:
        """After `run_started`, a sentence about any data of earlier runs that this one does not have."""
        return None

    def run_ended(self, result: CrawlResult[Any]) -> None:
        """It is not called if the run was cancelled from outside."""

    def entered_child_process(self) -> None:
        """This object is the copy in a child process."""

    def handled_in_child(self, result: PageResult) -> None:
        """A copy in a child process has handled this page."""

    # The whole crawl

    def sinks(self) -> list[Sink]:
        """New sinks for one run, for the files that the handler writes from its own records."""
        return []

    def own_faults(self, reader: CrawlReader) -> Iterable[str]:
        """The front end's own reasons not to trust a crawl that has ended. Runs in a thread."""
        return ()

    def closing_records(
        self, reader: CrawlReader, complete: bool
    ) -> Iterable[tuple[str | None, Sequence[Record]]]:
        """Results that only the whole crawl can give, such as removed pages. Runs in a thread.

        They come in groups, each with the key of a page history to forget, or None.
        """
        return ()

    def read_item(self, record: Record) -> Any:
        return read_json(record)

    def extend_result(self, result: CrawlResult[Any], reader: CrawlReader) -> CrawlResult[Any]:
        """Runs in a thread."""
        return result

    def summary_lines(self, reader: CrawlReader, finished: bool) -> list[str]:
        """Whole sentences for the command line's summary. Runs in a thread."""
        return []


def page_purpose(handler: Handler) -> Purpose:
    spec = handler.spec
    return Purpose(
        FetchRules.for_pages(spec.config),
        is_page=True,
        is_blocked=handler.is_blocked,
        renders=lambda request: spec.is_page(request.details.callback),
        wants_body=handler.wants_body,
        conditional_headers=handler.conditional_headers,
    )
