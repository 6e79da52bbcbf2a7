"""`Extension`, by which users add to any crawl."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from .._core.errors import ConfigError
from .._core.results import CrawlResult, Stats

if TYPE_CHECKING:
    import httpx

HookName: TypeAlias = Literal["send", "on_scraped_item", "on_commit", "on_removed", "on_close", "on_stats"]
# A user's function, which may be sync or async.
Hook: TypeAlias = Callable[..., Any]


# A Scrapy user writes these by habit, and the extension would then silently do nothing.
_NEVER_CALLED = {
    "process_request": "send(request, send)",
    "process_response": "send(request, send)",
    "process_item": "on_scraped_item(item)",
    "on_start": "__init__, or the spider's on_start",
    "on_error": "the spider's on_error, or result.failures in on_close",
}


class Extension:
    """Code that many crawls can share. Override any of the methods. All but `send` may be sync or async.

    Extensions run in the order of their list, after a spider's own hooks of the same names.
    """

    async def send(
        self, request: httpx.Request, send: Callable[[httpx.Request], Awaitable[httpx.Response]]
    ) -> httpx.Response:
        """Runs around every HTTP exchange, in the parent process. If it raises, that page fails."""
        return await send(request)

    def on_scraped_item(self, item: Any) -> Any:
        """Return the item to keep, or None to drop it."""
        return item

    def on_commit(self, items: list[Any]) -> Any:
        """Is given each batch of items after it is committed, in order and in their JSON form."""

    def on_removed(self, keys: list[dict[str, Any]]) -> Any:
        """Is given the `item_key` fields of the last good crawl's items that a good crawl has found gone."""

    def on_close(self, result: CrawlResult[Any]) -> Any:
        """Runs when a run finishes, pauses or is left, but not when it is cancelled."""

    def on_stats(self, stats: Stats) -> Any:
        """Runs after commits, at most once a second, and when the run ends."""


def checked_extensions(given: Extension | Iterable[Extension] | None) -> tuple[Extension, ...]:
    if given is None:
        return ()
    extensions = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    for each in extensions:
        if isinstance(each, type) and issubclass(each, Extension):
            raise ConfigError(f"An extension must be an instance. Write {each.__name__}().")
        if not isinstance(each, Extension):
            raise ConfigError(f"extensions must hold instances of trawl.Extension, not {each!r:.80}.")
        for name, instead in _NEVER_CALLED.items():
            if callable(getattr(each, name, None)):
                raise ConfigError(f"trawl does not call {name}() on {type(each).__name__}. Use {instead}.")
    return extensions


def is_overridden(instance: object, name: str, base: type) -> bool:
    """Whether an object has its own version of one of the methods of `base`."""
    return getattr(getattr(instance, name), "__func__", None) is not getattr(base, name)


def has_hook(extension: Extension, name: HookName) -> bool:
    return is_overridden(extension, name, Extension)


def hooks_of(extensions: Iterable[Extension], name: HookName) -> list[Hook]:
    """The methods of this name that have been overridden. So a hook that nobody has costs nothing."""
    return [getattr(each, name) for each in extensions if has_hook(each, name)]


async def call_hook(hook: Hook, *arguments: Any) -> Any:
    result = hook(*arguments)
    # Most hooks return None, and that is much quicker to test for.
    if result is not None and inspect.isawaitable(result):
        return await result
    return result


async def through_hooks(hooks: Iterable[Hook], item: Any) -> Any:
    """Pass an item through `on_scraped_item` hooks, in order. The result is None if one has dropped it."""
    for hook in hooks:
        if item is not None:
            item = await call_hook(hook, item)
    return item
