"""The documents that gave no text: noting each, naming them in the summary, and judging their loss."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .._core import urls
from .._core.messages import counted
from .._core.serialise import Record, dumps
from .._handler.builder import PageBuilder
from .._page.text.documents.problems import NEEDS_PDF_EXTRA, NO_CONVERTER
from .._store.reader import CrawlReader
from .history import PageHistory
from .text import why_unread

_CHANNEL = "unread_documents"
_LEFT_OUT = "pdf_left_out"  # an event's name, which is stored
_MOST_NAMED = 20  # for each reason


def note(history: PageHistory, page: PageBuilder) -> None:
    """Note a document for the summary, if it gave no text."""
    if why := why_unread(history):
        page.add_records(Record(_CHANNEL, dumps([history["url"], why])))
        if _lacks_converter(why):
            page.counts.add_event(_LEFT_OUT)


def summary_lines(reader: CrawlReader) -> Iterator[str]:
    for why, found in _by_reason(reader).items():
        for url in found[:_MOST_NAMED]:
            yield f"{urls.shown(url)} gave no text. {why}"
        if others := found[_MOST_NAMED:]:
            yield f"{counted(len(others), 'more document')} gave no text for the same reason."


def faults(reader: CrawlReader) -> Iterator[str]:
    """A bad document costs only itself. A converter that cannot be run costs every document of its kind."""
    if count := reader.counts().events.get(_LEFT_OUT):
        why = next(filter(_lacks_converter, _by_reason(reader)), NEEDS_PDF_EXTRA)
        yield f"The text of {counted(count, 'document')} is missing. {why}"


def _lacks_converter(why: str) -> bool:
    return why.startswith((NEEDS_PDF_EXTRA, NO_CONVERTER))


def _by_reason(reader: CrawlReader) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for url, why in sorted(json.loads(record.text) for record in reader.records(_CHANNEL)):
        found.setdefault(why, []).append(url)
    return found
