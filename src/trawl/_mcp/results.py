"""Paging through a job's results or failures. Everything here blocks."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._core.errors import ConfigError
from .._reports.status import state_of
from .._store.reader import CrawlReader, read_failure
from .answers import LONGEST_CONTENT, Answer, answer, as_json, message, sendable, the_rest
from .folder import StoredJob
from .reports import failure_facts


def results_answer(job: StoredJob, fields: Sequence[str], start: int, offset: int) -> Answer:
    hidden = job.plan().bulky_fields
    with job.reading() as reader:
        texts = (record.text for record in reader.records(skip=start, blobs=False))
        lines = (_with_fields(text, fields, hidden) for text in texts)
        return _page(job, reader, lines, reader.counts().items, start, offset)


def failures_answer(job: StoredJob, start: int, offset: int) -> Answer:
    with job.reading() as reader:
        lines = map(as_json, itertools.islice(_failures(reader), start, None))
        return _page(job, reader, lines, sum(reader.counts().failures.values()), start, offset)


def _failures(reader: CrawlReader) -> Iterator[dict[str, Any]]:
    for record in reader.failures():
        facts = failure_facts(read_failure(record))
        yield {name: value and message(value) for name, value in facts.items()}


def _with_fields(text: str, wanted: Sequence[str], hidden: Sequence[str]) -> str:
    if not (wanted or hidden):
        return sendable(text)
    item = json.loads(text)
    if not isinstance(item, dict):  # An expression may give plain values.
        return sendable(text)
    if wanted:
        return as_json({name: item.get(name) for name in wanted})
    return as_json({name: value for name, value in item.items() if name not in hidden})


def _page(
    job: StoredJob, reader: CrawlReader, lines: Iterable[str], total: int, start: int, offset: int
) -> Answer:
    facts = {"job": job.name, "state": state_of(reader.notes(), job.path, None), "total": total}
    content, rest = _fitting(lines, start, offset)
    return answer(facts | the_rest(**rest) if rest else facts, content)


def _fitting(lines: Iterable[str], start: int, offset: int) -> tuple[str, dict[str, int]]:
    """The lines that fit in one answer, and where the next answer starts if any are left.

    Only a line that is too long for a whole answer is cut. `offset` is how much of the first has been given.
    """
    content = ""
    for number, line in enumerate(lines, start):
        given = offset if number == start else 0
        if given > len(line):
            raise ConfigError(f"offset is {offset}, but result {start} has only {len(line)} characters.")
        line = f"{line[given:]}\n"
        if len(content) + len(line) <= LONGEST_CONTENT:
            content += line
        elif content:
            return content, {"start": number, "offset": 0}
        else:
            return line[:LONGEST_CONTENT], {"start": number, "offset": given + LONGEST_CONTENT}
    return content, {}
