"""Computed start URLs, made one at a time so that `(1 to 1000000000) ! ...` costs only what is read."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterator
from typing import Any

from .budget import MAX_SECONDS, Budget
from .checks import walk
from .dialect import bounds, members
from .errors import EvaluationError

_SEEDS_IN_TIME = 256  # This many must come within `MAX_SECONDS`.


def within_time(addresses: Iterator[str]) -> Iterator[str]:
    """Each seed has a budget of its own, which many slow seeds or a loop that gives none would never pass."""
    given, spent = 0, 0.0
    resumed = time.thread_time()
    for address in addresses:
        spent += time.thread_time() - resumed
        if spent > MAX_SECONDS:
            raise EvaluationError(f"It took more than {MAX_SECONDS} seconds to give its next URLs.")
        if address.strip():
            given += 1
        if given == _SEEDS_IN_TIME:
            given, spent = 0, 0.0
        yield address
        resumed = time.thread_time()


def lazily(token: Any, context: Any) -> Iterator[Any]:
    """The items of `token.select`, with None between them so that a loop which gives nothing can be left."""
    symbol = token.symbol
    if symbol == "(" and len(token) == 1:
        yield from lazily(token[0], context)
    elif symbol == ",":
        for member in members(token):
            yield from lazily(member, context)
    elif symbol == "to":
        yield from bounds(token, _afresh(context))
    elif (symbol == "for" and len(token) == 3) or (symbol == "!" and not _needs_focus(token[1])):
        for item in lazily(token[-2], context):
            yield None
            if item is not None:
                inner = _afresh(context)
                if symbol == "!":
                    inner.item = item
                else:
                    inner.variables = {**inner.variables, token[0].value: item}
                yield from lazily(token[-1], inner)
    else:
        yield from list(token.select(_afresh(context)))


def _afresh(context: Any) -> Any:
    """The crawl runs between two seeds, and its time must not count against them."""
    context.budget = Budget()
    return copy.copy(context)


def _needs_focus(token: Any) -> bool:
    return any(each.symbol in ("position", "last") for each, _ in walk(token))
