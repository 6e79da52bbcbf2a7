"""Choosing which of a crawl's recordings is meant."""

from __future__ import annotations

import logging

from .._core.errors import StateError
from .._core.messages import NOTICE
from .._store import recordings
from .._store.database import Database
from .._store.recordings import Recording, Which
from .recorded import name_of

log = logging.getLogger("trawl")


def choose_recording(db: Database, job: int | None, kind: str, which: Which) -> Recording:
    """The job's recording, or else one of another job of its `kind`. It logs what could surprise its user."""
    if recordings.find_recording(db, job, "last") is None:
        # A copy of the spider in another file is another job, and may well be meant for this recording.
        job = next(iter(recordings.recorded_jobs(db, kind)), None)
        if job is None:
            raise StateError(f"No crawl in {db.name} was recorded. Run it with --record.")
        log.log(NOTICE, "The recorded crawl had another spider file, or other arguments.")
    if (recording := recordings.find_recording(db, job, which)) is None:
        raise StateError(f"No good crawl in {db.name} was recorded. --replay last takes the last one.")
    if recording.items is None:
        log.log(NOTICE, "The recorded crawl has not ended, so its recording lacks the pending pages.")
    if recordings.has_unrecorded_successor(db, recording, which):
        log.log(NOTICE, "A later crawl was not recorded. This is %s.", name_of(recording).lower())
    return recording
