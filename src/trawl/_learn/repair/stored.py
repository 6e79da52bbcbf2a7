"""What a crawl directory or a store has kept that a repair can go by."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..._core.errors import StateError
from ..._core.request import Request
from ..._handler.handler import Handler
from ..._recording.answers import Answers
from ..._recording.recorded import StoredAnswers
from ..._store import recordings
from ..._store.database import Database
from ..._store.evidence import list_evidence
from ..._store.history.jobs import find_job
from ..._store.history.runs import last_good_end
from ..._store.notes import OUTPUT_PREFIX, Notes, read_notes
from ..._store.reader import CrawlReader
from ..._store.recordings import Recording
from ..item_files import ENDINGS, read_items
from .baseline import MOST_ITEMS, Baseline, OldItem, flat

_MOST_TROUBLED = 8


class Stored(NamedTuple):
    """The last good crawl's items, and the recordings if there are any."""

    baseline: Baseline
    origin: str  # where the items are from, for a message
    good: Answers | None = None
    bad: Answers | None = None  # of the last crawl, if that was not good
    troubled: Sequence[Request] = ()  # the pages on which that crawl went wrong, or stopped


def from_file(path: Path) -> Stored:
    baseline = Baseline((None, item) for item in read_items(path, MOST_ITEMS))
    if not baseline.items:
        raise StateError(f"{path} has no item to go by.")
    return Stored(baseline, str(path))


@contextlib.contextmanager
def from_crawl(db: Database, handler: Handler, items: Path | None) -> Iterator[Stored]:
    """A file of `items` stands in for those of the last good crawl."""
    notes = read_notes(db)
    job = find_job(db, handler.job())
    good, last = (recordings.find_recording(db, job, which) for which in ("good", "last"))
    if items is not None:
        stored, good = from_file(items), None if last == good else good
    elif good is not None:
        found = itertools.islice(recordings.read_items(recordings.read_pages(db, good.id), db), MOST_ITEMS)
        stored = Stored(
            Baseline((url or None, json.loads(text)) for url, text in found),
            "the last good crawl's recording",
        )
    else:
        stored = _unrecorded(db, notes, job)
    if not stored.baseline.items:
        raise StateError("The last good crawl had no item, so there is nothing to go by.")
    # The pages of a crawl that was good, or that a later one has followed, are not today's.
    has_failed = job == notes.job and bool(notes.unmet)
    is_current = has_failed and last is not None and notes.recording == last.id
    with contextlib.ExitStack() as stack:
        old, new = (
            None if each is None else stack.enter_context(contextlib.closing(StoredAnswers(db, each)))
            for each in (good, last if is_current else None)
        )
        troubled = _troubled(db, stored.baseline, last if is_current else None) if has_failed else []
        yield stored._replace(good=old, bad=new, troubled=troubled)


def _troubled(db: Database, baseline: Baseline, recording: Recording | None) -> list[Request]:
    reader = CrawlReader(db)
    kept = [reader.request(page.request) for page in list_evidence(db)]
    found = reader.deepest_urls()
    if recording is not None:
        items = recordings.read_items(recordings.read_pages(db, recording.id), db)
        lacking = (url for url, text in items if url and _has_lost_a_field(baseline.at(url), text))
        found += itertools.islice(lacking, _MOST_TROUBLED)
    queued = [*filter(None, kept), *(each for url in found for each in reader.requests_for(url)[:1])]
    requests = [each.details.as_request(each.url, each.priority) for each in queued[: 2 * _MOST_TROUBLED]]
    return [each for each in requests if each.save_to is None]


def _has_lost_a_field(old: OldItem | None, new: str) -> bool:
    return old is not None and not old.fields.keys() <= flat(json.loads(new)).keys()


def _unrecorded(db: Database, notes: Notes, job: int | None) -> Stored:
    if job is None or job != notes.job or last_good_end(db) is None:
        raise StateError(
            f"This spider has had no good crawl in {db.name}, so there is nothing to go by. "
            "If a file has items from when it worked, pass that as --items."
        )
    if notes.finished is not None and not notes.unmet:
        records = itertools.islice(CrawlReader(db).records(blobs=False), MOST_ITEMS)
        return Stored(Baseline((None, json.loads(each.text)) for each in records), "the stored crawl")
    # A bad crawl leaves the good one's output in place.
    for path in (Path(json.loads(name.removeprefix(OUTPUT_PREFIX))) for name in notes.outputs):
        if path.name.lower().removesuffix(".gz").endswith(ENDINGS) and path.is_file():
            return from_file(path)
    raise StateError(
        "The last good crawl was not recorded, and has left no JSON or CSV file here. Pass a file of its "
        "items as --items. With --record, later crawls keep all that a repair needs."
    )
