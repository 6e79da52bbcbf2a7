"""Collecting what a handler makes of one page."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

import attrs

from .._core import urls
from .._core.request import DEFAULT_SESSION, Request
from .._core.serialise import ITEMS, Record, item_json
from .._fetch.attempt import Attempt
from .._page.response import Response
from .._store.counts import Counts
from .._store.details import RequestDetails
from .._store.protocol import PageResult, QueuedRequest, Skip, State
from .requests import RequestFactory
from .seen_links import SeenLinks
from .url_filter import gives_results

# Fetches a URL with these details for a callback. It gives the delivered attempt, or raises FetchError.
ExtraFetch: TypeAlias = Callable[[str, RequestDetails], Awaitable[Attempt]]
# The options of a Request that make it a different request from a plain GET of the same URL.
_DISTINGUISHING = ("dont_filter", "method", "body", "data", "json", "save_to", "actions")


class PageBuilder:
    """A handler adds a page's items, links and counts to this, and `build` makes the `PageResult`.

    Nothing takes effect until that result is committed, so a handler that raises leaves no trace.
    """

    def __init__(self, factory: RequestFactory, seen: SeenLinks, attempt: Attempt, fetch: ExtraFetch) -> None:
        self.request = request = attempt.request
        self.http_response = attempt.http_response
        self.callback = request.details.callback
        self.gives_results = gives_results(request.url, factory.spec.config)
        self._fetch = fetch
        self.counts = Counts()
        self._factory = factory
        self._seen = seen
        self._history: str | None = None
        self._records: list[Record] = []
        self._items: list[Any] = []
        self._children: list[QueuedRequest] = []
        self._skips: list[Skip] = []
        self._new_links: list[str] = []

    def add_item(self, item: Any, record: Record | None = None) -> None:
        """A stream gets `item` itself. The store gets `record`, which by default is the item as JSON."""
        self._records.append(record or Record(ITEMS, item_json(item)))
        self._items.append(item)

    def add_records(self, *records: Record) -> None:
        """Store records that are not items, such as a page's Markdown."""
        self._records += records

    def set_history(self, history: str) -> None:
        """Set what the next crawl will find in this page's `request.history`."""
        self._history = history

    def add_request(self, request: Request) -> None:
        details = self._factory.details(request, self.request.details)
        self._add([urls.bare(request.url)], details, request.priority, self.request.depth + 1)

    def follow(
        self,
        links: Sequence[str],
        *,
        same_depth: bool = False,
        only: Callable[[str], bool] | None = None,
        scope_root: str | None = None,
        **options: Any,
    ) -> None:
        """Queue URLs that have no fragment or credentials, each with the same `Request` options.

        `same_depth` puts them at this page's depth, as a sitemap does. `only` is a further filter, and
        `scope_root` replaces the one that they would inherit.
        """
        parent = self.request.details
        if scope_root is not None:
            parent = attrs.evolve(parent, scope_root=scope_root)
        session = options.setdefault("session", parent.session)
        is_plain = session == DEFAULT_SESSION and all(options.get(name) is None for name in _DISTINGUISHING)
        if is_plain and not same_depth:
            links = self._unseen(links, parent.scope_root)
        if only is not None:
            links = list(filter(only, links))
        if not links:
            return
        # With a change of session, each link's own origin is trusted, so the links cannot share details.
        for group in [links] if session == parent.session else ([link] for link in links):
            request = Request(group[0], **options)
            details = self._factory.details(request, parent)
            self._add(group, details, request.priority, self.request.depth + (not same_depth))

    async def fetch(self, request: Request) -> Response:
        """Fetch another page now. It is as polite as any other, but is neither deduplicated nor stored."""
        details = self._factory.details(request, self.request.details)
        attempt = await self._fetch(urls.bare(request.url), details)
        return attempt.response_to(request, self.request.depth)

    def build(
        self, state: State, cause: str = "", detail: str = "", redirect: QueuedRequest | None = None
    ) -> PageResult:
        return PageResult(
            self.request,
            state,
            cause,
            detail,
            counts=self.counts,
            children=self._children,
            skips=self._skips,
            records=self._records,
            items=self._items,
            history=self._history,
            redirect=redirect,
            seen_links=self._new_links,
        )

    def _unseen(self, links: Sequence[str], scope_root: str | None) -> list[str]:
        # A link that is out of one start URL's scope may be in another's, so each root is remembered apart.
        marks = links if scope_root is None else [f"{link} {scope_root}" for link in links]
        self._new_links += (unseen := self._seen.unseen(marks))
        return unseen if scope_root is None else [mark.partition(" ")[0] for mark in unseen]

    def _add(self, links: Sequence[str], details: RequestDetails, priority: int, depth: int) -> None:
        for each in self._factory.links(self.request, links, details, priority, depth):
            if isinstance(each, Skip):
                self._skips.append(each)
            else:
                self._children.append(each)
