"""Choosing the few pages that are kept to show what went wrong."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence

import orjson

from .._core import urls
from .._core.disguise import disguised_text
from .._core.records.queued import DEAD_END, PageResult, State
from .._core.redaction import replace_in_url
from .._core.serialise import ITEMS
from .._fetch.attempt import Attempt
from .._fetch.layers.companions import Companions
from .._fetch.outgoing import http_request_for
from .._page.kinds import BINARY_KINDS
from .._recording.entries import written
from .._recording.fields import with_stars
from .._recording.redactor import Redactor
from .._store.commits import Commit, KeptPage
from .._store.history.items import is_filled
from .storage.base import CrawlStorage
from .verdict.figures import CALLBACK_CAUSES

_PAGES_FOR_A_PROBLEM = 3
_MOST_PROBLEMS = 10  # of one kind
_LARGEST_BODY = 2**24
_LONGEST_MESSAGE = 300


class EvidenceKeeper:
    """Keeps the first pages on which a callback has failed, has given nothing, or has left a field empty.

    Each callback and each of the checked fields has its own few pages, so a common fault hides no other.
    """

    def __init__(self, companions: Companions, redactor: Redactor, storage: CrawlStorage) -> None:
        self._companions = companions
        self._redactor = redactor
        self._keeps_answers = not storage.is_dry  # A replay only names its pages.
        fields, earlier = storage.checked_fields, storage.evidence
        self._counts = Counter(_topic(each.problem, each.detail, each.callback) for each in earlier)
        self._fields = [field for field in fields if self._has_room("empty", field)]
        self._unsaved: list[KeptPage] = []

    def look_at(self, attempt: Attempt, result: PageResult) -> None:
        request, response = attempt.request, attempt.http_response
        fetched = self._companions.take(request)
        if response is None or len(response.body) > _LARGEST_BODY:
            return
        problem, detail = next(self._problems(attempt, result), ("", ""))
        if not problem:
            return
        sent, redactor = http_request_for(request, None), self._redactor
        exchanges = [*self._companions.of_logins, redactor.exchanged(sent, response, {}), *fetched]
        redactor.read_sessions()
        redactor.read_successors(result.successors)
        disguises = redactor.with_known(*(each.secrets for each in exchanges))
        url = replace_in_url(disguised_text(request.url, disguises), with_stars)
        answers = [written(each, disguises) for each in exchanges] if self._keeps_answers else []
        self._unsaved.append(KeptPage(answers, request, url, problem, disguised_text(detail, disguises)))
        self._counts[_topic(problem, detail, request.details.callback)] += 1
        self._fields = [field for field in self._fields if self._has_room("empty", field)]

    def add_to(self, commit: Commit) -> None:
        commit.evidence, self._unsaved = self._unsaved, []

    def _problems(self, attempt: Attempt, result: PageResult) -> Iterator[tuple[str, str]]:
        """The page's problems for which there is still room, each with its detail."""
        if result.state == State.FAILED and result.cause in CALLBACK_CAUSES:
            if self._has_room("failed", result.request.details.callback):
                yield "failed", urls.mask_secrets(json.loads(result.detail)["message"])[:_LONGEST_MESSAGE]
        elif result.cause == DEAD_END:
            has_room = self._has_room("nothing", result.request.details.callback)
            if has_room and attempt.response is not None and attempt.response.kind not in BINARY_KINDS:
                yield "nothing", ""
        elif self._fields:
            yield from (("empty", field) for field in _empty_fields(result, self._fields))

    def _has_room(self, problem: str, subject: str) -> bool:
        if count := self._counts[problem, subject]:
            return count < _PAGES_FOR_A_PROBLEM
        return sum(kind == problem for kind, _ in self._counts) < _MOST_PROBLEMS


def _topic(problem: str, detail: str, callback: str) -> tuple[str, str]:
    return problem, detail if problem == "empty" else callback


def _empty_fields(result: PageResult, fields: Sequence[str]) -> Iterator[str]:
    # Most pages give dicts whose fields are all filled, and their JSON need not be read again.
    if result.items and all(type(item) is dict and all(map(item.get, fields)) for item in result.items):
        return
    for record in result.records:
        if record.channel != ITEMS:
            continue
        try:
            item = orjson.loads(record.text)
        except orjson.JSONDecodeError:  # It has a lone surrogate.
            item = json.loads(record.text)
        if isinstance(item, dict):
            yield from (field for field in fields if not is_filled(item.get(field)))
