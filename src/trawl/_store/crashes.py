"""Setting aside a page that keeps killing or freezing the process which handles it."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from .._core import urls
from .._core.records.counts import Count, Counts
from .._core.records.queued import PageResult, QueuedRequest, State
from .._core.results import Failure
from .._core.serialise import dumps
from .database import Database, run_over
from .queue import REQUEST_COLUMNS, read_request
from .writing import ResultWriter

MOST_CRASHES = 5  # in a crawl directory
MOST_FLEET_CRASHES = 3  # Each of these costs a worker and a lease's time.
# A worker's windows share a bounded number of requests, so with many hosts each window is small.
_SUSPECTS_IN_ALL = 32_000
_FEWEST_SUSPECTS, _MOST_SUSPECTS = 8, 512  # on one host


def count_crash(
    db: Database, writer: ResultWriter, request_id: int, *, limit: int, event: str
) -> Failure | None:
    """Count a crash against a pending request. At `limit`, fail the request and return its failure.

    `event` begins the failure's message, as in "The process died".
    """
    is_pending = f"id = ? AND state = {State.PENDING}"
    rows = db.rows(
        f"UPDATE requests SET crashes = crashes + 1 WHERE {is_pending} RETURNING crashes", request_id
    )
    if not rows or (crashes := rows[0][0]) < limit:
        return None
    request = read_request(db.rows(f"SELECT {REQUEST_COLUMNS} FROM requests r WHERE id = ?", request_id)[0])
    failure = _failure(request, f"{event} {crashes} times while it read this page, so the page is set aside.")
    detail = dumps(attrs.asdict(failure))
    page = PageResult(request, State.FAILED, "crashed", detail, counts=Counts({Count.GAPS: 1}))
    return failure if writer.settle([page]) else None


def _failure(request: QueuedRequest, message: str) -> Failure:
    url = request.url
    if chain := request.details.redirected_from:
        url, message = chain[0], f"{message} (After a redirect to {urls.shown(url)}.)"
    return Failure(url, "crashed", message, None, request.parent, request.depth)


def mark_suspects(db: Database, hosts: Sequence[str]) -> None:
    """Mark the requests that a lost worker may have held in memory, since one of them may be the cause."""
    if not hosts:
        return
    window = max(_FEWEST_SUSPECTS, min(_MOST_SUSPECTS, _SUSPECTS_IN_ALL // len(hosts)))
    ids = db.best_pending("r.id", dumps([[host, []] for host in hosts]), window)
    run_over(
        db,
        f"""UPDATE requests SET suspect = 1 FROM ({db.table("id:int")}) given
        WHERE requests.id = given.id AND suspect = 0""",
        ids,
    )
