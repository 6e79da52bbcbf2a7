"""Finding a request's answer in a recording."""

from __future__ import annotations

import itertools
import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .._core.records.queued import QueuedRequest
from .._core.serialise import quick_dumps
from .._http.messages import HttpRequest
from .._store import recordings
from .._store.database import Database
from .._store.recordings import Recording
from .._store.sqlite.scratch import ScratchTables
from .answers import ROBOTS_TXT, Answer, Answers, Question
from .entries import Entry, answer_in, disguises_in_headers, trouble_in

_MOST_DISGUISES = 200
_MOST_READ_AHEAD = 512  # pages
_LARGEST_READ_AHEAD = 2**16  # bytes of a packed body
# A repeat's `taker` is the request of the replay that stands for it.
_TABLES = """
CREATE TABLE answers (seq INTEGER PRIMARY KEY, exact, loose, asker, repeat, attempt, trouble, entry);
CREATE TABLE repeats (seq INTEGER PRIMARY KEY, loose, asker, repeat UNIQUE, taker)
"""
_INDEXES = """
CREATE INDEX exact_for_asker ON answers (exact, asker, repeat);
CREATE INDEX loose_for_asker ON answers (loose, asker, repeat);
CREATE INDEX best_exact ON answers (exact, trouble, seq DESC);
CREATE INDEX best_loose ON answers (loose, trouble, seq DESC);
INSERT OR IGNORE INTO repeats SELECT seq, loose, asker, repeat, NULL FROM answers
    WHERE repeat <> '' ORDER BY seq;
CREATE INDEX free_for_asker ON repeats (loose, asker, seq) WHERE taker IS NULL;
CREATE INDEX free ON repeats (loose, seq) WHERE taker IS NULL;
CREATE INDEX taken ON repeats (taker) WHERE taker IS NOT NULL
"""


class RecordedAnswers(Answers):
    """A request gets the answer that counted for it, after the same troubles that led up to that.

    Edited code may ask for a URL in a way that the recorded crawl did not. It gets the URL's best answer.
    """

    def __init__(self, name: str, entries: Iterable[Entry], read_body: Callable[[str], bytes]) -> None:
        self.name = name
        # These are limited apart, since a site may set a new cookie with every page.
        self._in_bodies: set[str] = set()
        self._in_headers: set[str] = set()
        self._read_body = read_body
        self._tables = ScratchTables(_TABLES)
        self._tables.run_many("INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", self._rows(entries))
        self._tables.run_script(_INDEXES)

    @property
    def has_disguises(self) -> bool:
        return bool(self._in_bodies or self._in_headers)

    def is_disguised(self, text: str) -> bool:
        """Whether a text holds one of the first disguises in the answers."""
        # Those in headers are often short, and 111111 is also a part of many a product's number.
        return any(each in text for each in self._in_bodies) or any(
            each in text and re.search(rf"(?<![A-Za-z0-9]){re.escape(each)}(?![A-Za-z0-9])", text)
            for each in self._in_headers
        )

    def find(self, request: HttpRequest, question: Question) -> Answer | None:
        text = self._entry_for(question)
        return None if text is None else answer_in(json.loads(text), request, self._read_body)

    def close(self) -> None:
        self._tables.close()

    def _rows(self, entries: Iterable[Entry]) -> Iterator[tuple[Any, ...]]:
        for entry in entries:
            if len(self._in_bodies) < _MOST_DISGUISES:
                self._in_bodies.update(entry.get("disguises", ()))
            if len(self._in_headers) < _MOST_DISGUISES:
                self._in_headers.update(disguises_in_headers(entry))
            yield (*entry["question"], trouble_in(entry), quick_dumps(entry))

    def _entry_for(self, question: Question) -> str | None:
        asker, repeat = self._repeat_for(question) if question.repeat else (question.asker, "")
        for column, key in (("exact", question.exact), ("loose", question.loose)):
            # Each run reads robots.txt anew. The pages that a bad answer has cost have their own faults.
            if asker != ROBOTS_TXT:
                attempts = self._tables.rows(
                    f"""SELECT attempt, trouble, entry FROM answers
                    WHERE {column} = ? AND asker = ? AND repeat = ? ORDER BY seq""",
                    *(key, asker, repeat),
                )
                if attempts:
                    return _answer_to_attempt(attempts, question.attempt)
            sql = f"SELECT entry FROM answers WHERE {column} = ? ORDER BY trouble, seq DESC LIMIT 1"
            for (entry,) in self._tables.rows(sql, key):
                return str(entry)
        return None

    def _repeat_for(self, question: Question) -> tuple[str, str]:
        """The asker and the repeat of the recorded request that this one stands for."""
        choices = (
            ("taker = ?", [question.repeat]),
            ("taker IS NULL AND loose = ? AND asker = ?", [question.loose, question.asker]),
            ("taker IS NULL AND loose = ?", [question.loose]),
        )
        for condition, values in choices:
            for asker, repeat in self._tables.rows(
                f"""UPDATE repeats SET taker = ?
                WHERE seq = (SELECT min(seq) FROM repeats WHERE {condition}) RETURNING asker, repeat""",
                *(question.repeat, *values),
            ):
                return asker, repeat
        return question.asker, ""


class StoredAnswers(RecordedAnswers):
    """A recording's answers, of which those for the pages that are about to be requested are kept in memory.

    To read each in a thread when it is wanted would cost more than to fetch it from a nearby server.
    """

    def __init__(self, db: Database, recording: Recording) -> None:
        entries = recordings.read_answers(db, recording.id)
        super().__init__(name_of(recording), entries, lambda digest: recordings.read_body(digest, db))
        self._db = db
        self._reading = threading.Lock()  # `find` and `expect` run in different threads.
        self._ready: dict[str, tuple[Entry, bytes]] = {}  # by the exact key, each with its packed body

    def find(self, request: HttpRequest, question: Question) -> Answer | None:
        with self._reading:
            return super().find(request, question)

    def expect(self, requests: Iterable[QueuedRequest]) -> None:
        """Only a page that was answered once, with a small body, is read ahead."""
        room = max(0, _MOST_READ_AHEAD - len(self._ready))
        keys = [request.details.key(request.url) for request in itertools.islice(requests, room)]
        if keys:
            with self._reading:
                self._read_ahead(keys)

    def _read_ahead(self, keys: list[str]) -> None:
        ((found,),) = self._tables.rows(
            """SELECT json_group_array(json(entry)) FROM (SELECT min(entry) AS entry FROM answers
            WHERE exact IN (SELECT value FROM json_each(?)) GROUP BY exact HAVING count(*) = 1)""",
            quick_dumps(keys),
        )
        entries: list[Entry] = [entry for entry in json.loads(found) if len(entry["bodies"]) == 1]
        digests = {entry["bodies"][0] for entry in entries}
        bodies = recordings.read_small_bodies(self._db, digests, _LARGEST_READ_AHEAD)
        for entry in entries:
            if (body := bodies.get(entry["bodies"][0])) is not None:
                self._ready[entry["question"][0]] = entry, body

    def find_at_once(self, request: HttpRequest, question: Question) -> Answer | None:
        if (ready := self._ready.pop(question.exact, None)) is None:
            return None
        entry, body = ready
        return answer_in(entry, request, lambda digest: recordings.unpack(self._db, body))


def name_of(recording: Recording) -> str:
    return time.strftime("The recording of %Y-%m-%d %H:%M", time.localtime(recording.started))


def _answer_to_attempt(recorded: list[tuple[int, int, str]], wanted: int) -> str:
    """`recorded` has each attempt's number, whether it was troubled, and its entry, in the order of time.

    A kill, an outage or a new login makes a crawl count from an earlier number again, and only the last count
    led to the page's result. A good answer before the last one was discarded, so it is left out. No trouble
    is given twice, or the replay could run out of retries where the recorded crawl did not.
    """
    *earlier, (lowest, _, last) = recorded
    counted = [last]
    for attempt, was_troubled, entry in reversed(earlier):
        if attempt < lowest and was_troubled:
            lowest = attempt
            counted.insert(0, entry)
    return counted[min(wanted, len(counted) - 1)]
