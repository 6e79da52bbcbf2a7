"""The first few pages on which a crawl went wrong, with all that is needed to run their callbacks again."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from .._core import urls
from .._core.compression import packed
from .._core.records.details import fingerprint
from .._core.serialise import dumps, quick_dumps
from .commits import KeptPage
from .database import Database
from .recordings import entry_with_digests, unpack


class Evidence(NamedTuple):
    """A page that was kept."""

    url: str  # without its secrets
    problem: str  # "failed", "nothing" or "empty"
    request: int  # the id of its request
    detail: str  # the failure's message, or the empty field
    callback: str
    is_known_by_url: bool  # If not, other requests may have its URL.


class KeptAnswers(NamedTuple):
    """What was kept of a page."""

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
        request, details = page.request, page.request.details
        is_known_by_url = (
            request.key == fingerprint(request.url) and urls.mask_secrets(page.url) == request.url
        )
        about = dumps([page.detail, details.callback, is_known_by_url])
        db.run(
            """INSERT INTO evidence (url, problem, request, about, data) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO NOTHING""",
            *(page.url, page.problem, request.id, about, packed(quick_dumps([entries, encoded]).encode())),
        )


def list_evidence(db: Database) -> list[Evidence]:
    rows = db.rows("SELECT url, problem, request, about FROM evidence ORDER BY seq")
    return [Evidence(url, problem, request, *json.loads(about)) for url, problem, request, about in rows]


def read_evidence(db: Database, request: int) -> KeptAnswers | None:
    for (data,) in db.rows("SELECT data FROM evidence WHERE request = ?", request):
        entries, bodies = json.loads(unpack(db, data))
        return KeptAnswers(entries, {digest: base64.b64decode(text) for digest, text in bodies.items()})
    return None


def forget_failures(db: Database) -> None:
    """The failed pages are about to be fetched again."""
    db.run("DELETE FROM evidence WHERE problem = 'failed'")
