"""What a handler gathers from one page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._core import urls
from .._core.request import DEFAULT_SESSION, Request
from .._core.serialise import ITEMS, Record, item_json
from .._http.messages import HttpResponse
from .._store.details import RequestDetails, pack
from .._store.protocol import Admission, PageResult, QueuedRequest, Skip, State
from .._store.writing import unique_key
from .jobs import Jobs
from .reach import indexes


class Harvest:
    """Nothing here takes effect until the committer keeps it, whole."""

    def __init__(
        self, jobs: Jobs, job: QueuedRequest, detail: RequestDetails, reply: HttpResponse | None
    ) -> None:
        self._jobs = jobs
        self._detail = detail
        self.job = job
        self.reply = reply
        self.step = detail.step
        self.indexed = indexes(job.url, jobs.plan.config)  # whether the page may give results
        self.memory: str | None = None  # for the next crawl; the last one's is `job.memory`
        self.counts: list[str] = []
        self.records: list[Record] = []
        self._values: list[Any] = []
        self._children: list[QueuedRequest] = []
        self._skips: list[Skip] = []
        self._seen: list[str] = []

    def item(self, value: Any, record: Record | None = None) -> None:
        """Give `value` to a stream, and `record`, or else the value's JSON, to the store."""
        self.records.append(record or Record(ITEMS, item_json(value)))
        self._values.append(value)

    def request(self, request: Request) -> None:
        detail = self._jobs.detail(request, self._detail)
        self._add([urls.bare(request.url)], detail, request.priority, self.job.depth + 1)

    def follow(
        self,
        links: Sequence[str],
        *,
        starts: bool = False,
        only: Callable[[str], bool] | None = None,
        **options: Any,
    ) -> None:
        """Queue `bare` URLs with the same Request `options`.

        `starts` puts them at this page's depth, as a sitemap does. `only` is a further filter.
        """
        options.setdefault("session", self._detail.session)
        if options["session"] == DEFAULT_SESSION and not (starts or options.get("dont_filter")):
            links = self._unseen(links)
        if only is not None:
            links = list(filter(only, links))
        if not links:
            return
        # With a change of session each link's origin becomes that session's own.
        for group in [links] if options["session"] == self._detail.session else ([link] for link in links):
            request = Request(group[0], **options)
            detail = self._jobs.detail(request, self._detail)
            self._add(group, detail, request.priority, self.job.depth + (not starts))

    def _unseen(self, links: Sequence[str]) -> list[str]:
        """What is out of one start URL's scope may be in another's, so each root has its own marks."""
        root = self._detail.root
        marks = self._jobs.seen.unseen(links if root is None else [f"{link} {root}" for link in links])
        self._seen += marks
        return marks if root is None else [mark.partition(" ")[0] for mark in marks]

    def _add(self, links: Sequence[str], detail: RequestDetails, priority: int, depth: int) -> None:
        plan, parent, extra = self._jobs.plan, self.job.url, pack(detail)
        max_depth, page = plan.config.max_depth, plan.is_page(detail.step)
        too_deep = "depth" if page and max_depth is not None and depth > max_depth else None
        state = State.WAITING if max_depth is not None and depth > self.job.depth else State.PENDING
        admitted = Admission.NOT_YET if page else Admission.EXEMPT
        for url in links:
            if reason := (self._jobs.reach.refusal(url, detail.root) if page else None) or too_deep:
                self._skips.append(Skip(url, reason, parent))
                continue
            key = unique_key(detail.key(url)) if detail.dont_filter else detail.key(url)
            self._children.append(
                QueuedRequest(
                    key, urls.host_of(url), url, depth, priority, parent, extra, admitted, None, state
                )
            )

    def outcome(self, state: State, cause: str = "", detail: str = "") -> PageResult:
        return PageResult(
            self.job,
            state,
            cause,
            detail,
            counts=self.counts,
            children=self._children,
            skips=self._skips,
            records=self.records,
            values=self._values,
            memory=self.memory,
            seen=self._seen,
        )
