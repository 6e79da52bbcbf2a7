"""Which of the pages that a crawl has kept are worth showing."""

from __future__ import annotations

from collections.abc import Sequence

from .._store.evidence import Evidence

_ORDER = ("failed", "empty", "nothing")


def worth_showing(evidence: Sequence[Evidence], unmet: Sequence[str]) -> list[Evidence]:
    """The pages in groups by their problem. A page that gives nothing is ordinary in a good crawl."""
    shown = [page for page in evidence if unmet or page.problem != "nothing"]
    return sorted(shown, key=lambda page: (_ORDER.index(page.problem), page.detail))
