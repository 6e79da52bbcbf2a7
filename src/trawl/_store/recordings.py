"""The recordings of a job's crawls.

A recording is a log, with one compressed row for each commit. The row has the answers that have come, and
the pages whose results the commit kept. So the recording is as durable as the crawl, and costs no index.
Bodies lie apart, by their digest, and all recordings share them.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from .._core.compression import packed, packed_each, unpacked
from .._core.disguise import Disguises, disguised_text
from .._core.records.queued import Admission, PageResult, QueuedRequest, State
from .._core.serialise import ITEMS, Record, quick_dumps
from .._core.urls import without_secrets
from .commits import DamagedError, RecordedAnswer
from .database import Database, select_over
from .history.jobs import THIS_JOB

Which: TypeAlias = Literal["last", "good"]

_SLOWEST_PACKING = 20_000_000  # bytes in a second, on a busy worker
_ROWS_AT_ONCE = 64
_LONGEST_ITEMS_IN_LOG = 1000  # characters, for one page


class Recording(NamedTuple):
    """One crawl's recording."""

    id: int
    job: int
    started: float  # a wall time
    items: int | None  # how many the crawl gave, once it has ended


class RecordedPage(NamedTuple):
    """A page whose result a recorded crawl has kept. The fields are stored in this order."""

    way: str  # See `way_to`. It is empty for the items that only the whole crawl could give.
    url: str
    # Its items as JSON Lines, before `item_key`, `changes` and `max_items` have left any out. A long text is
    # stored as a body, so that it too is kept once, and `items` is then None.
    items: str | None
    digest: str  # of that text, or empty if there are no items
    was_cut: bool = False  # With this page, the crawl reached max_items.
    was_refused: bool = False  # It ended without being sent, and so did not count towards max_pages.
    came_second: bool = False  # It is a redirect to a URL for which another request was queued first.


def way_to(request: QueuedRequest) -> str:
    """A digest of a request and of how the crawl came to it."""
    key, chain = request.key, ""
    if request.extra:
        key, chain = request.details.key(request.url), " ".join(request.details.redirected_from)
    text = f"{key} {request.parent} {chain}"
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


class RecordingWriter:
    """Adds to one recording, inside the caller's transaction."""

    def __init__(self, db: Database, recording: int) -> None:
        self._db = db
        self._recording = recording
        self.disguises: Disguises = {}  # for the items and their URLs

    def add(self, answers: Sequence[RecordedAnswer], pages: Sequence[PageResult], *, is_full: bool) -> None:
        """`is_full` says that the last of the pages has brought the crawl to max_items."""
        if (seconds := sum(len(body) for each in answers for body in each.bodies) / _SLOWEST_PACKING) > 1:
            self._db.allow_pauses(seconds)
        bodies: dict[str, bytes] = {}
        entries = [entry_with_digests(answer, bodies) for answer in answers]
        kept = [
            self._result(page, bodies) for page in pages if page.state not in (State.PENDING, State.DUPLICATE)
        ]
        if is_full and kept:
            kept[-1] = kept[-1]._replace(was_cut=True)
        self._append(entries, kept, bodies)

    def add_closing_records(self, records: Sequence[Record]) -> None:
        bodies: dict[str, bytes] = {}
        if (page := self._page("", "", records, bodies)).digest:
            self._append([], [page], bodies)

    def _result(self, result: PageResult, bodies: dict[str, bytes]) -> RecordedPage:
        request = result.request
        page = self._page(way_to(request), request.url, result.records, bodies)
        was_refused = request.admitted == Admission.NOT_YET
        return page._replace(was_refused=was_refused, came_second=request.target is not None)

    def _page(self, way: str, url: str, records: Sequence[Record], bodies: dict[str, bytes]) -> RecordedPage:
        url = disguised_text(without_secrets(url), self.disguises)
        items = disguised_text(
            "\n".join(each.text for each in records if each.channel == ITEMS), self.disguises
        )
        encoded = items.encode()
        digest = body_digest(encoded) if items else ""
        if len(items) <= _LONGEST_ITEMS_IN_LOG:
            return RecordedPage(way, url, items, digest)
        bodies[digest] = encoded
        return RecordedPage(way, url, None, digest)

    def _append(self, entries: list[Any], pages: list[RecordedPage], bodies: dict[str, bytes]) -> None:
        if entries or pages:
            self._store_bodies(bodies)
            data = quick_dumps({"answers": entries, "pages": list(map(tuple, pages))}).encode()
            sql = "INSERT INTO recording_log (recording, data) VALUES (?, ?)"
            self._db.run(sql, self._recording, packed(data))

    def _store_bodies(self, bodies: dict[str, bytes]) -> None:
        """A body is kept for as long as any recording from its first to its last one is."""
        db, recording = self._db, self._recording
        known = select_over(
            db,
            f"""UPDATE recorded_bodies SET last_recording = {recording:d}
            WHERE digest IN (SELECT digest FROM ({db.table("digest")}) given) RETURNING digest""",
            [[digest] for digest in sorted(bodies)],
        )
        if new := sorted(bodies.keys() - {digest for (digest,) in known}):
            frames = packed_each(map(bodies.__getitem__, new))
            db.run_many(
                "INSERT INTO recorded_bodies VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(digest, recording, recording, data) for digest, data in zip(new, frames, strict=True)],
            )


def entry_with_digests(answer: RecordedAnswer, bodies: dict[str, bytes]) -> dict[str, Any]:
    """The entry as it is stored. Its bodies are added to `bodies`."""
    digests = list(map(body_digest, answer.bodies))
    bodies.update(zip(digests, answer.bodies, strict=True))
    return {**answer.entry, "bodies": digests}


def body_digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]


# Reading


def find_recording(db: Database, job: int | None, which: Which) -> Recording | None:
    """The job's newest recording that has any answer, or that of its newest good crawl."""
    rows = db.rows(
        f"""SELECT id, job, started, items FROM recordings r
        WHERE job = ? AND {"is_good = 1" if which == "good" else "true"}
        AND EXISTS (SELECT 1 FROM recording_log l WHERE l.recording = r.id) ORDER BY id DESC LIMIT 1""",
        job,
    )
    return next(map(Recording._make, rows), None)


def recorded_jobs(db: Database, kind: str) -> list[int]:
    """The jobs of this kind that have a recording, the most recent first."""
    sql = "SELECT j.id, j.identity FROM recordings r JOIN jobs j ON j.id = r.job ORDER BY r.id DESC"
    return [job for job, identity in db.rows(sql) if json.loads(identity)["kind"] == kind]


def has_unrecorded_successor(db: Database, recording: Recording, which: Which) -> bool:
    """Whether the job's last crawl, or its last good one, is a later one than this."""
    is_good = "unmet = '[]'" if which == "good" else "true"
    sql = f"SELECT 1 FROM runs WHERE job = ? AND started > ? AND {is_good} LIMIT 1"
    return bool(db.rows(sql, recording.job, recording.started))


def previous_recording(db: Database, recording: int) -> Recording | None:
    sql = f"SELECT id, job, started, items FROM recordings WHERE job = {THIS_JOB} AND id < ? ORDER BY id DESC"
    return next(map(Recording._make, db.rows(sql, recording)), None)


def read_answers(db: Database, recording: int) -> Iterator[Any]:
    return (entry for row in _log(db, recording) for entry in row["answers"])


def read_pages(db: Database, recording: int) -> Iterator[RecordedPage]:
    return (RecordedPage(*page) for row in _log(db, recording) for page in row["pages"])


def read_items(pages: Iterable[RecordedPage], *holders: Database) -> Iterator[tuple[str, str]]:
    """Each item as JSON, after the URL of its page. Any of the `holders` may have a page's long text."""
    for page in pages:
        if page.digest:
            lines = read_body(page.digest, *holders).decode() if page.items is None else page.items
            yield from ((page.url, line) for line in lines.split("\n"))


def read_body(digest: str, *holders: Database) -> bytes:
    rows = (
        row for db in holders for row in db.rows("SELECT data FROM recorded_bodies WHERE digest = ?", digest)
    )
    return unpack(holders[-1], next((data for (data,) in rows if data), b"?"))


def read_small_bodies(db: Database, digests: Iterable[str], largest: int) -> dict[str, bytes]:
    """Those that take up to `largest` bytes, still packed."""
    sql = f"""SELECT b.digest, b.data FROM ({db.table("digest")}) given
        JOIN recorded_bodies b ON b.digest = given.digest WHERE {db.length}(b.data) <= {largest:d}"""
    return dict(select_over(db, sql, [[digest] for digest in digests]))


def unpack(db: Database, data: bytes) -> bytes:
    try:
        return unpacked(data)
    except ValueError:
        raise DamagedError(
            f"The recording in {db.name} is damaged. Restore a copy, or record anew."
        ) from None


def _log(db: Database, recording: int) -> Iterator[Any]:
    after = 0
    sql = f"SELECT seq FROM recording_log WHERE recording = ? AND seq > ? ORDER BY seq LIMIT {_ROWS_AT_ONCE}"
    while numbers := db.rows(sql, recording, after):
        for (after,) in numbers:
            # A row with a commit's items may be large, so only one is read at a time.
            for (data,) in db.rows("SELECT data FROM recording_log WHERE seq = ?", after):
                yield json.loads(unpack(db, data))


# The life of a recording. These run inside the caller's transaction.


def start_recording(db: Database) -> int:
    """The last recording stays until this one has ended, in case that never happens."""
    _delete_older(db)
    ((number,),) = db.rows("SELECT coalesce(max(id), 0) + 1 FROM recordings")
    db.run(f"INSERT INTO recordings VALUES (?, {THIS_JOB}, {db.now}, NULL, 0)", number)
    return int(number)


def end_recording(db: Database, recording: int, items: int, *, is_good: bool) -> None:
    db.run("UPDATE recordings SET items = ? WHERE id = ?", items, recording)
    if is_good:
        db.run("UPDATE recordings SET is_good = 1 WHERE id = ?", recording)
    _delete_older(db)


def forget_recordings(db: Database) -> None:
    _delete(db, "true")


def _delete_older(db: Database) -> None:
    """Keep the job's last recording and that of its last good crawl."""
    ((job,),) = db.rows(f"SELECT {THIS_JOB}")
    kept = [find_recording(db, job, "last"), find_recording(db, job, "good")]
    _delete(db, f"id NOT IN ({', '.join(str(0 if each is None else each.id) for each in kept)})")


def _delete(db: Database, condition: str) -> None:
    deleted = db.rows(f"DELETE FROM recordings WHERE job = {THIS_JOB} AND {condition} RETURNING id")
    for (number,) in deleted:
        db.run("DELETE FROM recording_log WHERE recording = ?", number)
        db.run("DELETE FROM earlier_history WHERE recording = ?", number)
    if deleted:
        db.run(
            """DELETE FROM recorded_bodies WHERE NOT EXISTS (
            SELECT 1 FROM recordings WHERE id BETWEEN first_recording AND last_recording)"""
        )
