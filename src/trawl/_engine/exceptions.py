"""Keeping the engine's nurseries out of the exceptions that users see."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .._core.errors import TrawlError


@contextlib.contextmanager
def without_exception_group(*, deep: bool) -> Iterator[None]:
    """Raise a lone exception without its group, so that a plain `except` catches it.

    Around a user's block, only trawl's own nursery is undone. With `deep`, as inside a crawl, all are.
    """
    try:
        yield
        return
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            # Several tasks may meet the same full disk, and one report of it is enough.
            alike = deep and all(isinstance(each, TrawlError) for each in error.exceptions)
            if len(error.exceptions) > 1 and not alike:
                break
            error = error.exceptions[0]
            if not deep:
                break
    raise error
