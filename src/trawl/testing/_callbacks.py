"""Calling one callback on one made-up response."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from .._core import urls
from .._core.request import Request
from .._page.response import Links, Response
from .._spider.callbacks import flattened, produced
from ._web import Reply, run


def fake_response(
    url: str,
    body: str | bytes | dict[str, Any] | list[Any] = "",
    *,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    meta: Mapping[str, Any] | None = None,
    depth: int = 0,
) -> Response:
    """Text is HTML and a dict or list is JSON, unless `headers` says otherwise."""
    fields, content = Reply(body, status, headers or {})._encoded()
    request = Request(url, meta=meta)
    return Response(
        urls.bare(request.url), status=status, headers=fields, body=content, request=request, depth=depth
    )


def run_callback(callback: Callable[[Response], Any], response: Response) -> list[Any]:
    """The items and Requests that a callback gives, in order. Call it from a test that is not async."""

    async def gather() -> list[Any]:
        found: list[Any] = []
        async with contextlib.aclosing(produced(callback, response)) as values:
            async for yielded in values:
                for value in flattened(yielded, getattr(callback, "__name__", "The callback")):
                    found += value if isinstance(value, Links) else [value]
        return found

    return run(gather)
