"""A crawl's failures, by their cause."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import attrs

from .._core.results import Failure

# Each of these is worth naming, and not only the first.
_NAMED_CAUSES = ("stalled", "crashed")
_MOST_NAMED = 10


@attrs.frozen
class FailureGroup:
    """The failures that have one cause."""

    cause: str
    count: int
    examples: list[Failure] = attrs.Factory(list)


def group_failures(counts: Mapping[str, int], failures: Iterable[Failure]) -> list[FailureGroup]:
    """The commonest cause comes first. `failures` is read only until every cause has its examples."""
    groups = {cause: FailureGroup(cause, count) for cause, count in counts.items()}
    lacking = {
        cause: min(count, _MOST_NAMED if cause in _NAMED_CAUSES else 1) for cause, count in counts.items()
    }
    for failure in failures:
        if lacking.get(failure.cause):
            groups[failure.cause].examples.append(failure)
            lacking[failure.cause] -= 1
        if not any(lacking.values()):
            break
    return sorted(groups.values(), key=lambda group: -group.count)
