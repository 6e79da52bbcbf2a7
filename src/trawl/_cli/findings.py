"""The lines about the pages that a crawl has kept, and about how a replay's items differ."""

from __future__ import annotations

import itertools
import json
import os
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from .._core.messages import counted
from .._core.urls import shown
from .._recording.comparison import Differences
from .._store.evidence import Evidence

_LONGEST_VALUE = 100
_MOST_FIELDS = 20


def evidence_lines(
    evidence: Sequence[Evidence], spider: Sequence[str] | None, where: Sequence[str]
) -> Iterator[str]:
    """`spider` has the words that make the spider, and `where` the flags that find the kept pages.

    Without those flags the pages are only named, as for a replay, which keeps nothing.
    """
    if evidence and where:
        yield "These pages are kept. Each command tries one again, and sends no request."
    for title, pages in itertools.groupby(evidence, _title):
        yield f"  {title}"
        for page in pages:
            yield f"    {shlex.join([*_command(page, spider), *where]) if where else shown(page.url)}"


def _title(page: Evidence) -> str:
    if page.problem == "empty":
        return f"The field {page.detail!r} is empty:"
    if page.problem == "nothing":
        return "The page gives no item and no link:"
    return f"The callback fails with {' '.join(page.detail.split())}"


def _command(page: Evidence, spider: Sequence[str] | None) -> list[str]:
    source = [page.url] if page.is_known_by_url else [page.url, "--request", str(page.request)]
    if spider is None:
        return ["trawl", "shell", *source]
    callback = ["--callback", page.callback] if page.callback.isidentifier() else []
    return ["trawl", "parse", from_here(spider[0]), *source, *callback, *spider[1:]]


def from_here(reference: str) -> str:
    """A spider's file is stored by its whole path, since the command may be run in another folder."""
    return reference.removeprefix(os.getcwd() + os.sep)


def difference_lines(differences: Differences) -> Iterator[str]:
    counts = {"changed": differences.changed, "new": differences.new.count, "gone": differences.gone.count}
    if not any(counts.values()):
        before, after = differences.given or (0, 0)
        if before == after:
            yield "The items are the same as the recorded ones."
        else:
            yield (
                f"The pages give the recorded items, but item_key, --changes or max_items leaves {after:,} "
                f"of them, where the crawl had {before:,}."
            )
        return
    listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    yield f"Compared with the recorded items: {listed}, {differences.same:,} the same."
    fields = sorted(differences.fields.items(), key=lambda pair: -pair[1].count)
    for name, tally in fields[:_MOST_FIELDS]:
        yield f"  {_value(name) if name else 'The value'} differs in {counted(tally.count, 'item')}, such as"
        for url, before, after in tally.examples:
            yield f"    {_value(before)} -> {_value(after)}{_on(url)}"
    if len(fields) > _MOST_FIELDS:
        yield f"  So do {counted(len(fields) - _MOST_FIELDS, 'more field')}."
    for url, _, item in differences.new.examples:
        yield f"  new: {_value(item)}{_on(url)}"
    for url, item, _ in differences.gone.examples:
        yield f"  gone: {_value(item)}{_on(url)}"


def _on(url: str) -> str:
    return f" on {shown(url)}" if url else ""


def _value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
