"""Where `trawl parse` and `trawl shell` get their page: the network, a file, or a crawl's recording."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import attrs

from .._core import urls
from .._core.errors import ConfigError, StateError
from .._core.records.queued import Admission, QueuedRequest
from .._engine.options import checked_replay
from .._recording.answers import Answers
from .._recording.recorded import RecordedAnswers, answers_of
from .._recording.saved_page import SavedPage
from .._store import recordings
from .._store.evidence import read_evidence
from .._store.reader import CrawlReader
from .crawls import reading
from .options import add_place, add_replay

# For a saved page whose address is not known. No such name can exist (RFC 2606).
NO_HOST = "saved.invalid"


@attrs.frozen
class PageSource:
    """A page, and what answers for it in place of the network."""

    url: str
    answers: Answers | None = None
    stored: QueuedRequest | None = None  # the request by which the last crawl came to it
    has_login: bool = True  # If not, the answers lack the login's.


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="the page's URL, or a file that it was saved to")
    parser.add_argument("--url", metavar="URL", help="the address that a saved page had, for its links")
    offline = parser.add_argument_group("a page that a crawl has kept")
    add_replay(offline)
    add_place(offline)
    offline.add_argument("--name", help="the crawl's name, in .trawl/ or the store")


@contextlib.contextmanager
def page_source(options: argparse.Namespace, home_page: str, max_bytes: int | None) -> Iterator[PageSource]:
    """`home_page` is the address of a saved page, unless --url gives one."""
    if os.path.exists(options.source):
        if options.replay is not None:
            raise ConfigError("With --replay, give the page's URL, and not a file.")
        yield PageSource(urls.absolute(options.url or home_page), SavedPage(Path(options.source)))
        return
    if "://" not in options.source:
        raise ConfigError(f"There is no file {options.source}, and a URL starts with https:// or http://.")
    url = urls.absolute(options.source)
    replay = None if options.replay is None else checked_replay(options.replay)
    with contextlib.ExitStack() as stack:
        if replay is None:
            source = PageSource(url)
        elif isinstance(replay, Path):
            from .._recording.archive import ArchivedAnswers

            source = PageSource(url, ArchivedAnswers(replay, max_bytes))
        else:
            source = _kept_page(stack.enter_context(reading(options)), url, replay)
        if source.answers is not None:
            stack.callback(source.answers.close)
        yield source


def _kept_page(reader: CrawlReader, url: str, which: recordings.Which) -> PageSource:
    db, notes, bare = reader.db, reader.notes(), urls.bare(url)
    evidence = read_evidence(db, urls.without_secrets(bare))
    stored = reader.request_for(bare) if evidence is None else evidence.request
    stored = None if stored is None else _as_new(stored)
    if evidence is not None and which == "last" and notes.recording is None:
        answers = RecordedAnswers("The evidence", evidence.entries, evidence.bodies.__getitem__)
        return PageSource(url, answers, stored, has_login=evidence.has_login)
    if recordings.find_recording(db, notes.job, "last") is None:
        raise StateError(
            f"The crawl in {db.name} was not recorded, and has not kept this page. trawl status names those "
            "that it has, and with --record it keeps them all."
        )
    return PageSource(url, answers_of(db, recordings.chosen_recording(db, notes.job, which)), stored)


def _as_new(request: QueuedRequest) -> QueuedRequest:
    """The request as it was when it was queued."""
    admitted = Admission.EXEMPT if request.admitted == Admission.EXEMPT else Admission.NOT_YET
    return QueuedRequest(
        *(request.key, request.host, request.url, request.depth, request.priority),
        *(request.parent, request.extra, admitted),
    )
