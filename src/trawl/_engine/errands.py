"""Fetches that are not pages. Each attempt and hop takes its turn in the frontier, like any other."""

from __future__ import annotations

from collections.abc import Callable

import attrs
import trio

from .._core import urls
from .._core.errors import FetchError
from .._http.messages import HttpRequest, HttpResponse
from .._store.protocol import Admission, QueuedRequest
from .fetcher import Fetcher, redirect_target
from .hosts import Errand, Ticket
from .rules import (
    back_off,
    becomes_get,
    harmless_headers,
    is_transient,
    retry_after,
    was_not_acted_on,
    without_body_headers,
)


async def run_errand(fetcher: Fetcher, ticket: Ticket) -> None:
    """The worker's half."""
    errand = ticket.errand
    assert errand is not None
    try:
        errand.answer = await fetcher.fetch(ticket, errand.call)
    except FetchError as error:
        errand.answer = error
    errand.done.set()


async def fetch_following(
    fetcher: Fetcher,
    call: HttpRequest,
    *,
    hops: int,
    trusts: Callable[[str], bool],
    behalf: QueuedRequest | None = None,
) -> tuple[str, HttpResponse]:
    """The last URL and its reply, which is still a redirect if there were more than `hops`."""
    for _ in range(hops + 1):
        call.trusted = trusts(call.url)
        reply = await _fetch_retrying(fetcher, call, behalf)
        url = call.url
        if (target := redirect_target(url, reply.status, reply.headers)) is None:
            break
        call = attrs.evolve(call, url=target)
        if becomes_get(reply.status, call.method):
            call.method, call.body, call.idempotent = "GET", b"", True
            call.headers = without_body_headers(call.headers)
        if not urls.same_party(urls.origin_of(url), urls.origin_of(target)):
            call.headers = harmless_headers(call.headers)
    return url, reply


async def _fetch_retrying(fetcher: Fetcher, call: HttpRequest, behalf: QueuedRequest | None) -> HttpResponse:
    attempt = 0
    while True:
        job = QueuedRequest("", urls.host_of(call.url), call.url, admitted=Admission.EXEMPT)
        if behalf is not None:
            job.priority, job.id = behalf.priority, behalf.id
        errand, now = Errand(call), trio.current_time()
        fetcher.frontier.put(Ticket(job, fetcher.frontier.host(job.host), errand), now, now)
        fetcher.wake()
        await errand.done.wait()
        answer = errand.answer
        assert answer is not None
        if isinstance(answer, FetchError):
            again = answer._transient and (call.idempotent or not answer._sent)
        else:
            again = is_transient(answer.status) and (call.idempotent or was_not_acted_on(answer.status))
        if not again or attempt >= fetcher.config.max_retries:
            if isinstance(answer, FetchError):
                raise answer
            return answer
        if isinstance(answer, FetchError) or not retry_after(answer.headers):
            await trio.sleep(back_off(attempt, call.url))
        attempt += 1
