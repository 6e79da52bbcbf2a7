"""Which of the pages that a crawl has kept are worth showing."""

from __future__ import annotations

from collections.abc import Sequence

from .._store.evidence import Evidence

_ORDER = ("failed", "empty", "nothing")


def worth_showing(evidence: Sequence[Evidence], unmet: Sequence[str]) -> list[Evidence]:
    """The pages in groups by their problem. In a good crawl, a page that gives nothing is ordinary."""
    shown = [page for page in evidence if unmet or page.problem != "nothing"]
    return sorted(shown, key=lambda page: (_ORDER.index(page.problem), page.detail))


def for_a_summary(evidence: Sequence[Evidence], unmet: Sequence[str]) -> list[Evidence]:
    """A field that is empty now and then is ordinary too, so one page will do unless the verdict names it."""
    shown, fields = [], set()
    for page in worth_showing(evidence, unmet):
        is_named = any(repr(page.detail) in sentence for sentence in unmet)
        if page.problem != "empty" or is_named or page.detail not in fields:
            shown.append(page)
            fields.add(page.detail)
    return shown
