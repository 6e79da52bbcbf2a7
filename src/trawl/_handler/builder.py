"""Collecting what a handler makes of one page."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import attrs

from .._core import urls
from .._core.records.counts import Count, Counts
from .._core.records.details import PLAIN_GET, RequestDetails
from .._core.records.queued import Claim, PageResult, QueuedRequest, Skip, State
from .._core.referer import DEFAULT as DEFAULT_POLICY
from .._core.request import DEFAULT_SESSION, Callback, Request
from .._core.serialise import ITEMS, Record, item_json
from .._fetch.attempt import Attempt
from .._fetch.policy import MAX_REDIRECTS
from .._page.referrer import Policies, policies_of
from .._page.response import Response, all_links, form_actions
from .extension import Hook, through_hooks
from .logout import LogoutLinks
from .page_rules import NO_RULES, PageRules
from .requests import RequestFactory
from .spec import digest
from .url_filter import gives_results
from .variants import PageVariants

# Fetches a URL with these details for a callback. It gives the delivered attempt, or raises FetchError.
ExtraFetch: TypeAlias = Callable[[str, RequestDetails], Awaitable[Attempt]]
_Options: TypeAlias = dict[str, Any]  # of a `Request`
# The options of a Request that make it a different request from a plain GET of the same URL.
_DISTINGUISHING = frozenset(
    {"dont_filter", "method", "headers", "body", "data", "json", "save_to", "actions"}
)
_NO_OPTIONS = ({"session": DEFAULT_SESSION}, {"session": DEFAULT_SESSION, "callback": None})


class PageBuilder:
    """A handler adds a page's items, links and counts to this, and `build` makes the `PageResult`.

    Nothing takes effect until that result is committed, so a handler that raises leaves no trace.
    """

    def __init__(
        self,
        factory: RequestFactory,
        seen: SeenLinks,
        attempt: Attempt,
        fetch: ExtraFetch,
        item_steps: Sequence[Hook],
    ) -> None:
        self.request = request = attempt.request
        self.http_response = attempt.http_response
        self.callback = request.details.callback
        self.gives_results = gives_results(request.url, factory.spec.config)
        self.url_filter = factory.url_filter
        self.rules = NO_RULES
        self.excuse: str | None = None
        self._attempt = attempt
        self._parent = request.details  # what the page's requests inherit from
        if request.once:
            self._parent = attrs.evolve(request.details, once_root=request.once_owner)
        self._fetch = fetch
        self._item_steps = item_steps
        self.counts = Counts()
        self._factory = factory
        self._seen = seen
        self._history: str | None = None
        self._claim: Claim | None = None
        self._records: list[Record] = []
        self._items: list[Any] = []
        self._children: list[QueuedRequest] = []
        self._skips: list[Skip] = []
        self._new_links: list[str] = []
        self._fetches: dict[str, int] = {}
        self._has_links = False  # Those that were seen before count too.

    @property
    def is_dead_end(self) -> bool:
        """Whether the page has given nothing. That a site crawl gives the page itself does not count."""
        if self._has_links or self.rules.refresh:
            return False
        return self._factory.spec.keeps_history or not (
            self._records or self.counts.files or self.counts.dropped
        )

    @functools.cached_property
    def referrer_policies(self) -> Policies:
        """They are read only when needed. For a page that was not read again, the handler sets them."""
        response = self._attempt.response
        if response is None or not self._factory.spec.config.referer:
            return Policies(DEFAULT_POLICY, {})
        return policies_of(response.document, response.headers)

    async def clean_item(self, item: Any, counts: Counts) -> Any:
        """Pass a scraped item through the hooks, in order. The result is None if one has dropped it."""
        item = await through_hooks(self._item_steps, item)
        if item is None:
            counts.add(Count.DROPPED)
        return item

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

    def claim(self, key: str, otherwise: Record, *, waits: bool) -> None:
        """Claim to be the crawl's only page with `key`. See `Claim`.

        If the claim fails, `otherwise` is kept in place of the items, the history, and the records and
        changes that are added after this call.
        """
        self._claim = Claim(key, waits, [*self._records, otherwise], self.counts.copy())

    def take_links(self) -> tuple[list[QueuedRequest], list[Skip]]:
        """Remove the page's requests, so that none is made. Returns them, and the links that were skipped."""
        taken = self._children, self._skips
        self._children, self._skips = [], []
        return taken

    def excuse_failure(self, reason: str) -> None:
        """Have a request that failed count as skipped for this reason."""
        self.excuse = reason

    def obey(self, rules: PageRules) -> None:
        """Apply the rules that the page sets. The engine does so, but after a 304 the handler must."""
        self.rules = rules
        if rules.noindex:
            self.gives_results = False
        request = self.request
        may_redirect = len(request.details.redirected_from) < MAX_REDIRECTS and not rules.nofollow
        if rules.refresh and may_redirect and self._factory.is_start(request):
            self._keep(self._factory.refresh(request, rules.refresh))

    def add_request(self, request: Request) -> None:
        self._has_links = True
        details = self._factory.details(
            request, self._parent, None if request._is_one_of_links else self._is_linked
        )
        links = self._unbarred(
            [urls.bare(request.url)], details.callback, is_insistent=_is_insistent(request)
        )
        if request._is_one_of_links:
            links = self._factory.without_start_urls(links, details)
        self._add(links, details, request.priority, self.request.depth + 1)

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
        self._has_links |= bool(links)
        parent = self._parent
        if scope_root is not None:
            parent = attrs.evolve(parent, scope_root=scope_root)
        options.setdefault("session", parent.session)
        if same_depth:
            for origin, run in itertools.groupby(links, urls.origin_of):
                its_parent = self._factory.with_trust_in_twin(parent, self.request.url, origin + "/")
                self._queue(list(run), its_parent, self.request.depth, only, options)
            return
        is_plain = _DISTINGUISHING.isdisjoint(options) or all(
            options.get(name) is None for name in _DISTINGUISHING
        )
        for group, group_options in self._grouped_by_filters(links, options):
            links = self._unbarred(group, options.get("callback"))
            if is_plain and options["session"] == DEFAULT_SESSION:
                links = self._unseen(links, parent.scope_root)
            self._queue(links, parent, self.request.depth + 1, only, group_options)

    async def fetch(self, request: Request) -> Response:
        """Fetch another page now. It is as polite as any other, but is neither deduplicated nor stored."""
        details = attrs.evolve(
            self._factory.details(request, self.request.details, self._is_linked), source=self.request.url
        )
        url = urls.bare(request.url)
        details = attrs.evolve(
            details, fetch_id=self._new_fetch_id(url, details), fetched_for=self.request.id
        )
        attempt = await self._fetch(url, details)
        self.count_files(details)
        return attempt.response_to(request, self.request.depth)

    def _new_fetch_id(self, url: str, details: RequestDetails) -> str:
        """The same in every run, in whatever order the callbacks run, and different for every fetch."""
        page, own = self.request, self.request.details
        of_page = [
            own.key(page.url),
            own.meta,
            own.cb_kwargs,
            page.depth if own.dont_filter else 0,
        ]
        name = digest([of_page, details.key(url), sorted(details.headers.items())])
        self._fetches[name] = self._fetches.get(name, 0) + 1
        return f"{name[:16]}-{self._fetches[name]}"

    def count_files(self, details: RequestDetails) -> None:
        """Count what a request that has succeeded has saved."""
        screenshots = sum(action.name == "screenshot" for action in details.actions)
        if files := screenshots + (details.save_to is not None):
            self.counts.add(Count.FILES, files)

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
            claim=self._built_claim(),
        )

    def _built_claim(self) -> Claim | None:
        if (claim := self._claim) is None:
            return None
        before = claim.counts.changes
        taken_back = Counts()
        for change, count in self.counts.changes.items():
            taken_back.add_change(change, before.get(change, 0) - count)
        return claim._replace(counts=taken_back)

    def _grouped_by_filters(
        self, links: Sequence[str], options: _Options
    ) -> list[tuple[Sequence[str], _Options]]:
        """Bar what the link filters say, and give the links that they watch options with their meta."""
        groups: list[tuple[Sequence[str], _Options]] = []
        filters = self._factory.spec.link_filters
        response = self._attempt.response if filters else None
        if response is None or not response.body:
            return [(links, options)]
        for link_filter in filters:
            watched = link_filter.watched_links(response, links)
            if watched is None:
                continue
            if watched.are_barred:
                barred = dict.fromkeys(sorted(watched.links), link_filter.reason) | self.rules.barred
                self.rules = attrs.evolve(self.rules, barred=barred)
            else:
                meta = {**(options.get("meta") or {}), **watched.meta}
                groups.append(([link for link in links if link in watched.links], {**options, "meta": meta}))
                links = [link for link in links if link not in watched.links]
        return [(links, options), *groups]

    def _unbarred(
        self, links: Sequence[str], callback: Callback, *, is_insistent: bool = False
    ) -> Sequence[str]:
        """The links that the page's rules allow. The others are recorded as skipped."""
        rules = self.rules
        is_page = not isinstance(callback, str) or self._factory.spec.is_page(callback)
        if not (is_page and (rules.nofollow or rules.barred)):
            return links
        barred = dict.fromkeys(links, "nofollow") if rules.nofollow else rules.barred
        if is_insistent:
            barred = {link: reason for link, reason in barred.items() if reason != LogoutLinks.reason}
        # Another page may allow the same link, so it is remembered apart from the links that were followed.
        for link in self._unseen([link for link in links if link in barred], "barred"):
            self._skips.append(Skip(link, barred[link], self.request.url))
        return [link for link in links if link not in barred]

    def _unseen(self, links: Sequence[str], group: str | None) -> list[str]:
        # A link that is out of one start URL's scope may be in another's, so each root has its own group.
        marks = links if group is None else [f"{link} {group}" for link in links]
        self._new_links += (unseen := self._seen.unseen(marks))
        return unseen if group is None else [mark.partition(" ")[0] for mark in unseen]

    def _queue(
        self,
        links: Sequence[str],
        parent: RequestDetails,
        depth: int,
        only: Callable[[str], bool] | None,
        options: _Options,
    ) -> None:
        if only is not None:
            links = list(filter(only, links))
        if not links:
            return
        if parent is PLAIN_GET and options in _NO_OPTIONS:
            self._add(links, PLAIN_GET, 0, depth)  # These are most of a crawl's links.
            return
        # With a change of session, each link's own origin is trusted, so the links cannot share details.
        for group in [links] if options["session"] == parent.session else ([link] for link in links):
            request = Request(group[0], **options)
            details = self._factory.details(request, parent)
            self._add(self._factory.without_start_urls(group, details), details, request.priority, depth)

    def _add(self, links: Sequence[str], details: RequestDetails, priority: int, depth: int) -> None:
        for group, its_details in self._with_own_details(links, details):
            for each in self._factory.links(self.request, group, its_details, priority, depth):
                self._keep(each)

    @functools.cached_property
    def _variants(self) -> PageVariants:
        return PageVariants(self.request.details, self.request.url, self._is_linked)

    def _is_linked(self, url: str) -> bool:
        """Whether a link or a form on the page leads to this URL."""
        return url in self._linked or url.partition("?")[0] in self._form_actions

    @functools.cached_property
    def _linked(self) -> frozenset[str]:
        response = self._attempt.response
        return frozenset(() if response is None else all_links(response, with_routes=False))

    @functools.cached_property
    def _form_actions(self) -> frozenset[str]:
        response = self._attempt.response
        return frozenset(() if response is None else form_actions(response.document))

    def _with_own_details(
        self, links: Sequence[str], details: RequestDetails
    ) -> Iterator[tuple[Sequence[str], RequestDetails]]:
        """The links in their order, in runs that have the same referrer policy and account."""
        of_page, of_links = self.referrer_policies
        if not (of_page or of_links or details.headers):
            yield links, details
            return

        def own_details(link: str) -> RequestDetails:
            return attrs.evolve(
                self._variants.assign(details, link), referrer_policy=of_links.get(link, of_page)
            )

        for its_details, run in itertools.groupby(links, own_details):
            yield list(run), its_details

    def _keep(self, link: QueuedRequest | Skip) -> None:
        if isinstance(link, Skip):
            self._skips.append(link)
        else:
            self._children.append(link)


def _is_insistent(request: Request) -> bool:
    """Whether a spider really means a request, even if the page shows its URL as a logout link."""
    return request.dont_filter or request.method != "GET"


_GENERATION_SIZE = 40_000


class SeenLinks:
    """Saves sending a site's menu to the store with every page.

    When it is full, it forgets the older half. That is safe, because the store drops duplicates as well.
    """

    def __init__(self) -> None:
        self._new: set[str] = set()
        self._old: set[str] = set()

    def add(self, links: Iterable[str]) -> None:
        self._new.update(links)
        if len(self._new) > _GENERATION_SIZE:
            self._old, self._new = self._new, set()

    def unseen(self, links: Iterable[str]) -> list[str]:
        new, old = self._new, self._old
        return [link for link in links if link not in new and link not in old]
