"""The first few pages on which a crawl went wrong, with all that is needed to run their callbacks again."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from .._core.compression import packed
from .._core.records.queued import QueuedRequest
from .._core.serialise import dumps
from .commits import KeptPage
from .database import Database
from .queue import REQUEST_COLUMNS, read_request
from .recordings import entry_with_digests, unpack


class Evidence(NamedTuple):
    """A page that was kept."""

    url: str  # without its secrets
    problem: str  # "failed", "nothing" or "empty"
    detail: str  # the failure's message, or the empty field
    callback: str


class KeptAnswers(NamedTuple):
    """What was kept of a page."""

    request: QueuedRequest
    entries: list[Any]  # as in a recording
    bodies: dict[str, bytes]  # by their digests

    @property
    def has_login(self) -> bool:
        return any(entry.get("login") for entry in self.entries)


def add_evidence(db: Database, pages: Iterable[KeptPage]) -> None:
    for page in pages:
        bodies: dict[str, bytes] = {}
        entries = [entry_with_digests(answer, bodies) for answer in page.answers]
        encoded = {digest: base64.b64encode(body).decode() for digest, body in bodies.items()}
        about = dumps([page.problem, page.detail, page.request.details.callback])
        db.run(
            "INSERT INTO evidence (url, request, about, data) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            *(page.url, page.request.id, about, packed(dumps([entries, encoded]).encode())),
        )


def list_evidence(db: Database) -> list[Evidence]:
    return [
        Evidence(url, *json.loads(about))
        for url, about in db.rows("SELECT url, about FROM evidence ORDER BY seq")
    ]


def read_evidence(db: Database, url: str) -> KeptAnswers | None:
    sql = f"""SELECT e.data, {REQUEST_COLUMNS} FROM evidence e
        JOIN requests r ON r.id = e.request WHERE e.url = ?"""
    for data, *request in db.rows(sql, url):
        entries, bodies = json.loads(unpack(db, data))
        decoded = {digest: base64.b64decode(text) for digest, text in bodies.items()}
        return KeptAnswers(read_request(request), entries, decoded)
    return None


def forget_failures(db: Database) -> None:
    """The failed pages are about to be fetched again."""
    db.run("DELETE FROM evidence WHERE about LIKE ?", '["failed"%')
