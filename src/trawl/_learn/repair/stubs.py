"""Keeping a broken callback going.

One that raises, or drops its item, gives nothing to compare until all the selectors that it depends on are
mended. So each of those first gets a stub: any answer with which the callback gets further.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import attrs
from lxml import html

from ..._core import urls
from ..site import request_key
from .candidates import Candidates
from .group import Group, Past, Patch, calls_by_literal
from .harness import Run
from .queries import without_ending
from .source import StringLiteral
from .tracing import Call

_MOST_STUBS = 12
_MOST_PAGES = 3
_MOST_SUSPECTS = 4


def with_stubs(group: Group, patch: Patch, candidates: Candidates, others: set[StringLiteral]) -> Patch:
    """`others` are the literals for rows and links, which get no stub."""
    runs = group.run(patch.swaps)
    for _ in range(_MOST_STUBS):
        stuck = [run for run in runs if run.error is not None or not (run.items or run.requests)]
        if len(stuck) <= len(runs) / 2:
            break
        stubs = _stubs(group, patch, candidates, calls_by_literal(runs), _suspects(stuck[0], others))
        trials = (attrs.evolve(patch, stubs={**patch.stubs, **stub}) for stub in stubs)
        further = next((each for each in trials if _helps(group, each, stuck[:_MOST_PAGES])), None)
        if further is None:
            break
        patch, runs = further, group.run(further.swaps)
    return patch


def with_guards(group: Group, patch: Patch) -> Patch:
    """A stub that is left may be a test for a field's element, such as `if not response.css(".price")`."""
    calls = {literal.number: each for literal, each in calls_by_literal(group.run(patch.swaps)).items()}
    mended = {
        without_ending(calls[number][0].query): (calls[number][0], change)
        for number, change in patch.changes.items()
        if change.part == "field" and number in calls
    }
    for guard in (calls[number][0] for number in patch.stubs if number in calls):
        old = without_ending(guard.query)
        if old in mended and guard.literal is not None:
            call, change = mended[old]
            assert call.literal is not None
            new = without_ending(call.query.replace(call.literal.text, change.text, 1))
            if (text := guard.text_for(guard.query.replace(old, new, 1))) is not None:
                patch = patch.changed(guard.literal, change._replace(text=text))
    return patch


def placeholder(call: Call, text: str = "1") -> tuple[Any, ...]:
    """An answer for a selector. A number passes most conversions."""
    if call.form.gives != "element" or call.form.wrapper:
        return (text,)
    element = html.Element("p")
    element.text = "".join(filter(str.isprintable, text))
    return (element,)


def _suspects(run: Run, others: set[StringLiteral]) -> list[StringLiteral]:
    """The selector that was run last is the likeliest cause, above all if it found nothing."""
    latest = run.calls[::-1]
    latest.sort(key=lambda call: bool(call.found))
    return list(dict.fromkeys(call.literal for call in latest if call.literal and call.literal not in others))


def _stubs(
    group: Group,
    patch: Patch,
    candidates: Candidates,
    by_literal: dict[StringLiteral, list[Call]],
    suspects: list[StringLiteral],
) -> Iterator[dict[int, Any]]:
    for literal in [each for each in suspects if each.number not in patch.swaps][:_MOST_SUSPECTS]:
        calls = by_literal[literal]
        for name in candidates.names_for(literal):
            texts = (each.text_for(calls) for each in candidates.of(calls, name)[:3])
            yield from ({literal.number: text} for text in texts if text is not None)
        once_given = [
            text for texts in group.pasts.get(literal.number, Past()).texts.values() for text in texts
        ]
        yield from ({literal.number: placeholder(calls[0], text)} for text in [*once_given[:1], "1"])


def _helps(group: Group, patch: Patch, before: list[Run]) -> bool:
    after = group.run(patch.swaps, [run.page for run in before])
    return _progress(after) > _progress(before) and not any(map(_makes_up_requests, before, after))


def _progress(runs: list[Run]) -> tuple[int, int, int]:
    given = sum(len(run.items) + len(run.requests) for run in runs)
    return -sum(run.error is not None for run in runs), given, sum(len(run.calls) for run in runs)


def _makes_up_requests(before: Run, after: Run) -> bool:
    """A stub's value is most likely wrong, so it must never be sent to the site."""
    known = set(map(request_key, before.requests))
    links = {node.link for node in after.page.tree.links} if after.page.tree else set()
    new = [request for request in after.requests if request_key(request) not in known]
    return any(request.method != "GET" or urls.bare(request.url) not in links for request in new)
