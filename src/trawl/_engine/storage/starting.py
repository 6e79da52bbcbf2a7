"""Deciding what a run does with the crawl that it finds in its directory or store."""

from __future__ import annotations

import enum
import logging
import time
from collections.abc import Mapping
from typing import Any

import attrs

from ..._core.errors import StateError
from ..._core.messages import NOTICE
from ..._store.commits import STORE_PATIENCE
from ..._store.history.jobs import Job, find_job, same_arguments
from ..._store.lifecycle import check_has_ended
from ..._store.reader import CrawlReader
from ..options import RunOptions

_DAY = 24 * 3600
_LONGEST_BREAK = 7 * _DAY

log = logging.getLogger("trawl")


class Start(enum.Enum):
    """How a run begins."""

    NEW = enum.auto()  # It starts the job's next crawl.
    FRESH = enum.auto()  # The same, because its user has asked to start over.
    RESUME = enum.auto()
    REPORT = enum.auto()  # Its crawl is the stored one, and is finished.
    SKIP = enum.auto()  # Its crawl is finished, and a later one has replaced it.


@attrs.frozen
class WantedCrawl:
    """The crawl that a run has come for."""

    identity: Mapping[str, Any]
    job: Job
    code: str
    arguments: Mapping[str, str]
    attributes: Mapping[str, str] | None
    is_trial: bool


class StartChooser:
    """Compares the wanted crawl with the stored one. `is_alone` says that no other worker is connected."""

    def __init__(self, reader: CrawlReader, wanted: WantedCrawl, options: RunOptions, is_alone: bool) -> None:
        self._reader = reader
        self._place = reader.db.name
        self._notes = reader.notes()
        self._wanted = wanted
        self._options = options
        self._is_alone = is_alone
        self._job = find_job(reader.db, wanted.job)
        self._has_our_id, self.unmet_of_earlier_crawl = reader.crawl_id(self._job, options.crawl_id)

    def choose(self) -> Start:
        """Raises StateError if the run must not go ahead."""
        if self._options.accepts:
            return self._for_accept()
        if self.unmet_of_earlier_crawl is not None:
            return Start.SKIP
        if self._notes.identity is None:
            return Start.NEW
        return self._after_unfinished() if self._notes.finished is None else self._after_finished()

    def _for_accept(self) -> Start:
        notes = self._notes
        if notes.identity is None:
            raise StateError("There is no crawl to accept. Only a crawl with a crawl_dir or a store is kept.")
        check_has_ended(self._reader.db, notes)
        if self._difference(ignores_arguments=False) or self._job != notes.job:
            raise StateError(f"The last crawl in {self._place} is another job's. Accept it with that job.")
        return Start.REPORT if notes.finished is not None and not notes.unmet else Start.RESUME

    def _after_finished(self) -> Start:
        if self._has_our_id:
            return Start.REPORT
        # Workers that are still there long after the end are frozen, and must not hold up the next crawl.
        if not self._is_alone and time.time() - (self._notes.ended or 0) < STORE_PATIENCE:
            is_ours = self._job == self._notes.job and not self._difference(ignores_arguments=False)
            if is_ours and self._options.crawl_id is None and not self._options.fresh:
                return Start.REPORT
            raise StateError(f"Workers are still ending the last crawl in {self._place}. Wait for them.")
        if self._options.fresh:
            return Start.FRESH
        stored_kind = (self._notes.identity or {})["kind"]
        if stored_kind != self._wanted.identity["kind"]:
            raise self._other_crawl_error(f"of {stored_kind}")
        return Start.NEW

    def _after_unfinished(self) -> Start:
        options = self._options
        is_asked = options.resume or self._notes.may_change
        difference = self._difference(ignores_arguments=is_asked)
        objection = None if options.resume else self._objection()
        if self._is_alone:
            if options.fresh:
                # Its user had no other way to go on, and so did not mean to give up the history too.
                was_refused = difference or objection or self._may_be_refused_later()
                return Start.NEW if was_refused else Start.FRESH
            if self._should_start_over(difference, objection):
                return Start.NEW
        elif options.fresh:
            log.warning(
                "Workers are at the crawl in %s, so this one joins them and discards nothing.", self._place
            )
        if difference:
            raise self._other_crawl_error(difference)
        if objection:
            raise StateError(
                f"{self._place} holds an unfinished crawl, and {objection}. Pass --resume to carry on with "
                "the items that it has, or --fresh to discard it."
            )
        return Start.RESUME

    def _may_be_refused_later(self) -> bool:
        """Whether a resume could fail one of the checks that have to wait for `on_start`."""
        has_other_data = self._notes.attributes not in (None, self._wanted.attributes)
        return has_other_data or self._reader.has_lost_data()

    def _should_start_over(self, difference: str | None, objection: str | None) -> bool:
        notes, longest = self._notes, self._options.resume_within
        if notes.trial and not self._wanted.is_trial:
            log.log(NOTICE, "The unfinished crawl in %s used the dev cache, so it starts over.", self._place)
            return True
        if longest is not None and notes.started is not None and time.time() - notes.started > longest:
            log.log(
                NOTICE, "The unfinished crawl in %s is too old to resume, so it starts over.", self._place
            )
            return True
        if not self._reader.has_requests():
            # It stopped before its first request, perhaps because of the very thing that has been changed.
            return bool(difference or objection or self._job != notes.job)
        return bool(objection) and not difference and not self._reader.counts().pages

    def _difference(self, *, ignores_arguments: bool) -> str | None:
        """What makes the stored crawl another one, as the end of the phrase "a crawl ..."."""
        stored = self._notes.identity or {}
        for aspect, value in self._wanted.identity.items():
            if stored.get(aspect) != value:
                return f"of {stored['kind']}" if aspect == "kind" else f"with other {aspect}"
        # Only a crawl that was last run in format 2 has this. Later ones have `notes.arguments`.
        if not ignores_arguments and stored.get("arguments") not in (None, self._wanted.job.flags_digest):
            return "with other arguments"
        return None

    def _objection(self) -> str | None:
        """Why the stored crawl's items should not be mixed with this run's, unless its user asks for that."""
        notes, wanted = self._notes, self._wanted
        if wanted.is_trial and notes.trial is False:
            return "the dev cache would turn it into a trial"
        if notes.may_change:
            return None
        if notes.code not in (None, wanted.code):
            return "the spider's code has changed since"
        if notes.arguments is not None and not same_arguments(notes.arguments, wanted.arguments):
            return "this run has other arguments"
        if (idle := time.time() - (self._reader.last_run() or time.time())) > _LONGEST_BREAK:
            return f"it was last run {idle / _DAY:.0f} days ago"
        return None

    def _other_crawl_error(self, difference: str) -> StateError:
        state = "an unfinished" if self._notes.finished is None else "a finished"
        flag = " (--resume does so with these)" if difference == "with other arguments" else ""
        return StateError(
            f"{self._place} holds {state} crawl {difference}. Carry on with that one{flag}, "
            "give this one another name or directory, or pass --fresh to discard that one."
        )
