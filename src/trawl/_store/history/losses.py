"""The pages that a crawl could not read, and what earlier good crawls knew about them.

`known_hosts` has the hosts that answered in the last good crawl. `known_pages` has the pages that failed in
it and, for a job with an `item_key`, its *listings*: the pages that led to others or gave several items.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs

from ..._core.records.details import RequestDetails, fingerprint, unpack
from ..._core.records.queued import State
from ..._core.results import Failure, is_gone
from ..database import Database, key_range, run_over, scan
from .jobs import THIS_JOB

_BATCH = 2000


class KnownPage(NamedTuple):
    """A row of `known_pages`."""

    is_listing: bool = False
    has_failed: bool = False  # in the last good crawl
    is_excused: bool = False  # It failed in a crawl that was accepted, and has failed ever since.


@attrs.frozen
class FailedPage:
    """A request that has failed for good."""

    id: int
    failure: Failure
    details: RequestDetails
    known: KnownPage | None
    host_answers: bool  # Its host has answered in this crawl or in the last good one.

    @property
    def key(self) -> str:
        return fingerprint(self.failure.url)

    @property
    def is_excused(self) -> bool:
        return self.known is not None and self.known.is_excused

    @property
    def is_dead_link(self) -> bool:
        """Whether there is no such page, as far as anyone can tell."""
        failure = self.failure
        return is_gone(failure) or failure.cause in ("url", "private_address") or not self.host_answers

    @property
    def is_lost(self) -> bool:
        """Whether the page is there, and the crawl wanted it."""
        failure = self.failure
        is_unfollowed_redirect = failure.cause == "status" and 300 <= (failure.status or 0) < 400
        is_disallowed = failure.cause == "robots" and not _robots_txt_failed(failure)
        return not (self.is_dead_link or is_unfollowed_redirect or is_disallowed)


def failed_pages(db: Database) -> Iterator[FailedPage]:
    """The stored crawl's failures, in the order in which their requests were queued."""
    if not db.rows(f"SELECT 1 FROM requests WHERE state = {State.FAILED} LIMIT 1"):
        return
    answering = _answering_hosts(db)
    answering.update(host for (host,) in db.rows(f"SELECT name FROM known_hosts WHERE job = {THIS_JOB}"))
    columns = ("id", "detail", "host", "extra")
    for number, detail, host, extra in scan(db, "requests", columns, f"state = {State.FAILED}"):
        failure = Failure(**json.loads(detail))
        known = known_page(db, fingerprint(failure.url))
        yield FailedPage(number, failure, unpack(extra), known, host in answering)


def known_page(db: Database, key: str) -> KnownPage | None:
    sql = f"SELECT is_listing, has_failed, is_excused FROM known_pages WHERE job = {THIS_JOB} AND key = ?"
    return next((KnownPage(*map(bool, row)) for row in db.rows(sql, key)), None)


def advance(db: Database, *, accepted: bool, keeps_listings: bool, saw_everything: bool) -> None:
    """With `saw_everything`, a known listing that the crawl did not find to be one is forgotten."""
    failed = []
    for page in failed_pages(db):
        if not page.is_dead_link:
            is_listing = page.known is not None and page.known.is_listing
            is_excused = page.is_lost and (accepted or page.is_excused)
            failed.append((page.key, int(is_listing), int(is_excused)))
    hosts = [[host] for host in _answering_hosts(db)]
    db.run(f"DELETE FROM known_hosts WHERE job = {THIS_JOB}")
    run_over(db, f"INSERT INTO known_hosts SELECT {THIS_JOB}, name FROM ({db.table('name')}) given", hosts)

    db.run(
        f"DELETE FROM known_pages WHERE job = {THIS_JOB} AND {'true' if saw_everything else 'is_listing = 0'}"
    )
    db.run(f"UPDATE known_pages SET has_failed = 0, is_excused = 0 WHERE job = {THIS_JOB}")
    if keeps_listings:
        _add_listings(db, _listing_keys(db))
    run_over(
        db,
        f"""INSERT INTO known_pages SELECT {THIS_JOB}, key, max(is_listing), 1, max(is_excused)
        FROM ({db.table("key, is_listing:int, is_excused:int")}) given GROUP BY key
        ON CONFLICT (job, key) DO UPDATE SET has_failed = 1, is_excused = excluded.is_excused""",
        failed,
    )


def _listing_keys(db: Database) -> Iterator[str]:
    yield from (page for (page,) in db.rows("SELECT page FROM item_keys GROUP BY page HAVING count(*) > 1"))
    for (url,) in db.rows("SELECT DISTINCT parent FROM requests WHERE parent IS NOT NULL"):
        key = fingerprint(url)
        yield key
        # A listing that is reached through a redirect fails under the URL that was asked for.
        sql = "SELECT extra FROM requests WHERE key >= ? AND key < ? LIMIT 50"
        for (extra,) in db.rows(sql, *key_range(key)):
            yield from map(fingerprint, unpack(extra).redirected_from[:1])


def _add_listings(db: Database, keys: Iterable[str]) -> None:
    keys = iter(keys)
    while batch := [[key] for key in set(itertools.islice(keys, _BATCH))]:
        run_over(
            db,
            f"""INSERT INTO known_pages SELECT {THIS_JOB}, key, 1, 0, 0 FROM ({db.table("key")}) given
            WHERE true ON CONFLICT (job, key) DO UPDATE SET is_listing = 1""",
            batch,
        )


def _answering_hosts(db: Database) -> set[str]:
    """The hosts that have answered in the stored crawl."""
    answered = f"state IN ({State.DONE}, {State.REDIRECTED})"
    hosts = {host for (host,) in db.rows(f"SELECT DISTINCT host FROM requests WHERE {answered}")}
    hosts.update(name for (name,) in db.rows("SELECT name FROM hosts WHERE probe <> ''"))
    for _, detail, host in scan(db, "requests", ("id", "detail", "host"), f"state = {State.FAILED}"):
        failure = Failure(**json.loads(detail))
        if failure.status is not None or failure.cause == "robots":
            hosts.add(host)
    return hosts


def _robots_txt_failed(failure: Failure) -> bool:
    return "robots.txt could not be read" in failure.message
