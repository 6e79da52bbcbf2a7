"""The three chains of hooks that a page and its values pass through."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, Self

import attrs

from .._core.errors import ConfigError
from .._handler.extension import call_hook, is_overridden

_NAMES = ("post_fetch", "post_parse", "post_extract")
_PARENT_ONLY = ("_crawler", "_runner", "_block", "_nursery", "seen_urls")  # attributes of WXPathEngine


@attrs.define
class CrawlTask:
    """One page of an expression's crawl, as its hooks see it.

    `url` is where the page was found, after redirects. `backlink` is None for a start page. `segments` is
    what is left to run, for reading only. `user_data` is the hooks' own, and lasts for the page.
    """

    url: str
    depth: int = 0
    backlink: str | None = None
    segments: tuple[object, ...] = ()
    user_data: dict[str, Any] = attrs.Factory(dict)


class HookedEngineBase:
    """Runs hooks in order, each on what the last returned. None ends a chain, and drops the page or value.

    A hook is an object with any of `post_fetch(ctx, body)`, `post_parse(ctx, elem)` and
    `post_extract(value)`, sync or async.
    """

    _hooks: tuple[object, ...] = ()

    def __init__(self, hooks: Iterable[object] = ()) -> None:
        self._hooks = tuple(hooks) if isinstance(hooks, Iterable) else (hooks,)
        for hook in self._hooks:
            if isinstance(hook, type):
                raise ConfigError(f"A hook must be an instance. Write {hook.__name__}().")
            if not any(callable(getattr(hook, name, None)) for name in _NAMES):
                raise ConfigError(f"The hook {hook!r} needs one of the methods {', '.join(_NAMES)}.")

    async def post_fetch_hooks(self, body: bytes, task: CrawlTask) -> bytes | None:
        result: bytes | None = await self._chain("post_fetch", body, task)
        return result

    async def post_parse_hooks(self, elem: Any, task: CrawlTask) -> Any:
        return await self._chain("post_parse", elem, task)

    async def post_extract_hooks(self, value: Any) -> Any:
        return await self._chain("post_extract", value)

    @property
    def _sees_trees(self) -> bool:
        """Whether a hook, or a subclass, is given each page's lxml tree."""
        overridden = is_overridden(self, "post_parse_hooks", HookedEngineBase)
        return overridden or any(getattr(hook, "post_parse", None) is not None for hook in self._hooks)

    def _for_child_process(self) -> Self:
        """A copy with the hooks and a subclass's own attributes, but without what runs the crawl."""
        copied = copy.copy(self)
        for name in _PARENT_ONLY:
            vars(copied).pop(name, None)
        return copied

    async def _chain(self, name: str, value: Any, *leading: CrawlTask) -> Any:
        for hook in self._hooks:
            if value is not None and (method := getattr(hook, name, None)) is not None:
                value = await call_hook(method, *leading, value)
        return value
