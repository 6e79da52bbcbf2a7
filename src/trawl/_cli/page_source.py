"""Where `trawl parse` and `trawl shell` get their page: the network, a file, or a crawl's recording."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import attrs

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError, StateError
from .._core.records.queued import Admission, QueuedRequest
from .._engine.options import checked_replay
from .._handler.handler import Handler
from .._recording.answers import Answers
from .._recording.choosing import choose_recording
from .._recording.recorded import RecordedAnswers, StoredAnswers
from .._recording.saved_page import SavedPage
from .._store import recordings
from .._store.evidence import list_evidence, read_evidence
from .._store.history.jobs import find_job
from .._store.reader import CrawlReader
from .._store.recordings import Which
from .crawls import reading
from .options import add_place, add_replay

# For a saved page whose address is not known. No such name can exist (RFC 2606).
_NO_HOST = "saved.invalid"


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
    offline.add_argument(
        "--request", type=int, metavar="N", help="which of a URL's requests, as a summary says"
    )
    add_place(offline)
    offline.add_argument("--name", help="the crawl's name, in .trawl/ or the store")


@contextlib.contextmanager
def page_source(
    options: argparse.Namespace, handler: Handler | None, config: CrawlConfig
) -> Iterator[PageSource]:
    """`handler` is that of the spider which is to read the page."""
    with contextlib.ExitStack() as stack:
        if os.path.exists(options.source):
            source = _saved_page(options, handler)
        elif "://" not in options.source:
            raise ConfigError(
                f"There is no file {options.source}, and a URL starts with https:// or http://."
            )
        elif options.replay is None:
            source = PageSource(urls.absolute(options.source))
        elif isinstance(replay := checked_replay(options.replay), Path):
            from .._recording.archive import ArchivedAnswers

            source = PageSource(urls.absolute(options.source), ArchivedAnswers(replay, config.max_bytes))
        else:
            source = _kept_page(stack.enter_context(reading(options)), options, handler, replay)
        if source.answers is not None:
            stack.callback(source.answers.close)
        yield source


def _saved_page(options: argparse.Namespace, handler: Handler | None) -> PageSource:
    if options.replay is not None:
        raise ConfigError("With --replay, give the page's URL, and not a file.")
    page = SavedPage(Path(options.source))
    if options.url is None:
        start_urls, domains = (
            ((), ()) if handler is None else (handler.spec.start_urls, handler.spec.allowed_domains)
        )
        return PageSource(next(iter(start_urls), f"http://{min(domains, default=_NO_HOST)}/"), page)
    url, stored = urls.absolute(options.url), None
    # If the last crawl came to that URL, the callback gets its `meta` and `cb_kwargs`.
    with contextlib.suppress(StateError), reading(options) as reader:
        stored = None if handler is None else _stored_request(reader, url, options)
    return PageSource(url, page, None if stored is None else _as_new(stored))


def _kept_page(
    reader: CrawlReader, options: argparse.Namespace, handler: Handler | None, which: Which
) -> PageSource:
    db, notes, url = reader.db, reader.notes(), urls.absolute(options.source)
    own_job = None if handler is None else find_job(db, handler.job())
    job = notes.job if own_job is None else own_job
    # The stored requests and the evidence are those of the last crawl, whichever job's that was.
    stored = _stored_request(reader, url, options) if job == notes.job else None
    evidence = None if stored is None else read_evidence(db, stored.id)
    request = None if stored is None else _as_new(stored)
    if evidence is not None and which == "last" and notes.recording is None:
        answers = RecordedAnswers("The evidence", evidence.entries, evidence.bodies.__getitem__)
        return PageSource(url, answers, request, has_login=evidence.has_login)
    if not recordings.recorded_jobs(db, notes.kind):
        raise StateError(
            f"The crawl in {db.name} was not recorded, and has not kept this page. trawl status names those "
            "that it has, and with --record it keeps them all."
        )
    return PageSource(url, StoredAnswers(db, choose_recording(db, job, notes.kind, which)), request)


def _stored_request(reader: CrawlReader, url: str, options: argparse.Namespace) -> QueuedRequest | None:
    """Of a URL's requests, this prefers one for the wanted callback, and then one that was kept."""
    if options.request is not None:
        request = reader.request(options.request)
        if request is None or urls.host_of(request.url) != urls.host_of(urls.bare(url)):
            raise ConfigError(f"The last crawl has no such request {options.request}. See trawl status.")
        return request
    kept, callback = {page.request for page in list_evidence(reader.db)}, getattr(options, "callback", None)
    requests = reader.requests_for(urls.bare(url))
    return min(
        requests, key=lambda each: (each.details.callback != callback, each.id not in kept), default=None
    )


def _as_new(request: QueuedRequest) -> QueuedRequest:
    """The request as it was when it was queued."""
    admitted = Admission.EXEMPT if request.admitted == Admission.EXEMPT else Admission.NOT_YET
    return QueuedRequest(
        *(request.key, request.host, request.url, request.depth, request.priority),
        *(request.parent, request.extra, admitted),
    )
