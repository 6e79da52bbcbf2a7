"""The first half of a commit: keeping the pages' results."""

from __future__ import annotations

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence

import attrs

from .._core.records.counts import Count, Counts
from .._core.records.queued import PageResult, State
from .._core.serialise import ITEMS, REMOVED, Record
from .commits import HISTORY, Commit, CommitResult, Limits
from .database import Database, are_long, json_batches, put, run_over, select_over
from .evidence import add_evidence
from .history import once
from .history import pages as page_history
from .history.items import ItemFilter, read_item
from .notes import set_notes, set_positions
from .queue import RequestQueue
from .recordings import RecordingWriter

_LARGE_RECORD = 100_000  # characters
_SLOWEST_READING = 1_000_000  # the characters of JSON that a busy worker can still parse in a second


def _with_chosen_items(page: PageResult, decisions: Iterator[bool]) -> PageResult:
    """Takes one decision for each of the page's items."""
    records, chosen = [], []
    for record in page.records:
        if record.channel == ITEMS:
            chosen.append(next(decisions))
        if record.channel != ITEMS or chosen[-1]:
            records.append(record)
    return attrs.evolve(page, records=records, items=list(itertools.compress(page.items, chosen)))


class ResultWriter:
    """Writes the results of one transaction. `counts` gathers what that adds to the crawl's `totals`.

    It never changes what it is given, since a transaction that was undone is tried again. In a fleet, each
    record is stored with the name of its `worker`.
    """

    def __init__(
        self,
        db: Database,
        limits: Limits,
        totals: Counts,
        worker: str | None,
        recording: RecordingWriter | None,
    ) -> None:
        self._recording = recording
        self._unfiltered: list[PageResult] = []  # the pages that are kept, with all of their items
        self._db = db
        self._worker = worker
        self._limits = limits
        self._totals = totals
        self.counts = Counts()
        self.queue = RequestQueue(db, limits, self.counts)
        self._items = ItemFilter(db, limits, totals, self.counts)

    def write(self, commit: Commit, epoch: int, result: CommitResult) -> None:
        result.kept = kept = self.settle(self._still_pending(commit.results, epoch))
        self.queue.add([*commit.seeds, *(child for page in kept for child in page.children)])
        for page in kept:
            if (hop := page.queued_redirect) is not None:
                self.queue.add_redirect(hop)
                result.queues_changed |= self._limits.by_depth
        self.queue.skip([*commit.skips, *(skip for page in kept for skip in page.skips)])
        self.add_records([record for page in kept for record in page.records])
        page_history.stage(
            self._db,
            {
                page.request.target or page.request.key: page.history
                for page in kept
                if page.history is not None
            },
        )
        notes = {"seeded": commit.seeded or None, "login": commit.login, "delivered": commit.delivered}
        set_notes(self._db, **{name: value for name, value in notes.items() if value is not None})
        set_positions(self._db, commit.positions)
        put(self._db, "cookies", commit.cookies)
        if self._limits.max_pages is not None:
            result.admitted = commit.admit[: self.pages_left()]
            self.queue.admit(result.admitted)
            if self.pages_left() == 0:
                result.out_of_pages = True
                self.queue.cap()
        result.out_of_items = self.items_left() == 0
        self.counts.merge(commit.counts)
        add_evidence(self._db, commit.evidence)
        if self._recording is not None:
            self._recording.disguises = commit.disguises
            # Another worker fetches the pages of a lost lease, and its answers are the ones that count.
            answers = [each for each in commit.answers if each.epoch in (0, epoch)]
            self._recording.add(answers, self._unfiltered, is_full=result.out_of_items)

    def pages_left(self) -> int | None:
        limit = self._limits.max_pages
        return None if limit is None else max(0, limit - self._totals.pages - self.counts.pages)

    def items_left(self) -> int | None:
        limit = self._limits.max_items
        return None if limit is None else max(0, limit - self._totals.items - self.counts.items)

    def _still_pending(self, pages: list[PageResult], epoch: int) -> list[PageResult]:
        """The results that belong to the present lease, and whose request nothing else has settled."""
        pages = [page for page in pages if page.request.epoch == epoch]
        if not pages:
            return []
        rows = select_over(
            self._db,
            f"""SELECT r.id FROM ({self._db.table("id:int")}) given JOIN requests r ON r.id = given.id
            WHERE r.state <> {State.PENDING}""",
            [[page.request.id] for page in pages],
        )
        settled = {row[0] for row in rows}
        return [page for page in pages if page.request.id not in settled]

    def settle(self, pages: list[PageResult]) -> list[PageResult]:
        """Give each request its new state and count it. Returns the results as they are kept."""
        kept: list[PageResult] = []
        limited = self._limits.max_items is not None
        done = {page.request.key for page in pages if page.state == State.DONE}
        for page in pages:
            if self.items_left() == 0:
                break
            request = page.request
            is_redirected_page = page.state == State.DONE and request.target
            if is_redirected_page and (request.target in done or not self.queue.claim_target(request)):
                page = PageResult(request, State.DUPLICATE, counts=Counts({Count.PAGES: page.counts.pages}))
            page = self._after_claim(page)
            self._count(page)
            self._unfiltered.append(page)
            # Under max_items, each page's items decide whether the next page is kept at all.
            kept += self._filter_items([page]) if limited else [page]
        if not limited:
            kept = self._filter_items(kept)
        self._save_states(kept)
        self._credit_files(kept)
        return kept

    def _after_claim(self, page: PageResult) -> PageResult:
        """The page as it is kept once its claim, if it makes one, has been decided."""
        if (claim := page.claim) is None:
            return page
        # A page that is retried after the crawl has closed would wait for ever.
        waits = claim.waits and not self._db.rows("SELECT 1 FROM notes WHERE name = 'closed' AND value = ''")
        if not waits and self._db.run("INSERT INTO claims VALUES (?) ON CONFLICT DO NOTHING", claim.key):
            return page
        counts = page.counts.copy()
        counts.merge(claim.counts)
        return attrs.evolve(page, cause="claim", records=claim.records, items=(), history=None, counts=counts)

    def _count(self, page: PageResult) -> None:
        self.counts.merge(page.counts)
        if page.state != State.PENDING:
            self.counts.add(Count.PENDING, -1)
        if page.state == State.FAILED:
            self.counts.add_failure(page.cause)
            if gaps := page.counts.gaps:
                self.counts.add(Count.FAILED_GAPS, gaps)

    def _credit_files(self, pages: list[PageResult]) -> None:
        """A `once` page that saves a file and gives no item still stands for something."""
        files = Counter[str]()
        for page in pages:
            if page.counts.files and not page.items and (mark := page.request.once_owner):
                files[mark] += page.counts.files
        once.stage(self._db, files)

    def _save_states(self, pages: list[PageResult]) -> None:
        db, ended = self._db, []
        for page in pages:
            request = page.request
            if page.state != State.PENDING:
                ended.append((request.id, page.state, request.admitted, page.cause, page.detail))
                continue
            db.run(
                f"""UPDATE requests SET retries = ?, blocked = ?, admitted = ?, longest_wait = ?,
                not_before = {db.now} + ? WHERE id = ?""",
                *(request.retries, request.blocked, int(request.admitted), page.wait, page.wait, request.id),
            )
        run_over(
            db,
            f"""UPDATE requests SET state = given.state, admitted = given.admitted, cause = given.cause,
            detail = given.detail FROM ({db.table("id:int, state:int, admitted:int, cause, detail")}) given
            WHERE requests.id = given.id AND requests.state <> {State.DONE}""",
            ended,
        )

    def _filter_items(self, pages: list[PageResult]) -> list[PageResult]:
        """The pages, without their items that are duplicates, unchanged or beyond max_items."""
        texts = [
            (record.text, page.request)
            for page in pages
            for record in page.records
            if record.channel == ITEMS
        ]
        if (seconds := sum(len(text) for text, _ in texts) / _SLOWEST_READING) > 1:
            self._db.allow_pauses(seconds)
        items = [read_item(text, request, self._limits) for text, request in texts]
        chosen = self._items.choose(items, self.items_left())
        given = sum(chosen)
        self.counts.add(Count.ITEMS, given)
        if given == len(texts):
            return pages
        if len(chosen) < len(texts) and (mark := pages[-1].request.once_owner):
            once.withhold(self._db, [mark])  # max_items has cut off some of its items.
        decisions = itertools.chain(chosen, itertools.repeat(False))
        return [_with_chosen_items(page, decisions) for page in pages]

    def add_closing_records(self, records: Sequence[Record]) -> None:
        histories = dict(json.loads(record.text) for record in records if record.channel == HISTORY)
        page_history.stage(self._db, histories)
        self.add_records([record for record in records if record.channel != HISTORY])
        self.counts.add(Count.ITEMS, sum(record.channel == ITEMS for record in records))
        if self._recording is not None:
            self._recording.add_closing_records(records)

    def add_records(self, records: Sequence[Record]) -> None:
        if removed := sum(record.channel == REMOVED for record in records):
            self.counts.add(Count.REMOVED, removed)
        # JSON cannot hold a blob, and a long text is sent faster as a parameter of its own.
        has_own_parameter = (each.blob is not None or len(each.text) > _LARGE_RECORD for each in records)
        if any(has_own_parameter) or are_long([record.text for record in records]):
            sql = "INSERT INTO records (channel, text, blob, worker) VALUES (?, ?, ?, ?)"
            self._db.run_many(sql, [(*record, self._worker) for record in records])
            return
        for batch in json_batches([record[:2] for record in records]):
            self._db.run(
                f"""INSERT INTO records (channel, text, worker)
                SELECT channel, text, ? FROM ({self._db.table("channel, text")}) given ORDER BY position""",
                self._worker,
                batch,
            )
