"""An expression as a plan.

lxml and elementpath take long to import, so the modules that need them are imported by the first plan.
"""

from __future__ import annotations

import copy
from collections.abc import AsyncGenerator
from typing import Any

import attrs
import trio

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError, FetchError
from .._core.request import Request
from .._core.results import Failure
from .._engine.harvest import Harvest
from .._engine.plan import Plan, digest, refuse_recrawl_settings
from .._page.response import Response
from .errors import EvaluationError, fault
from .hooks import CrawlTask, HookedEngineBase
from .page import Page
from .values import placed, record_of

_BREATHE_EVERY = 256
_REASONS = {"status": "bad_status", "blocked": "bad_status", "callback": "page_error", "item": "page_error"}


class ExpressionPlan(Plan):
    """A request's step is the position of the segment that asked for it."""

    kind = "an expression"

    def __init__(
        self,
        expression: str,
        max_depth: int | None,
        config: CrawlConfig,
        *,
        yield_errors: bool = False,
        hooks: HookedEngineBase | None = None,
        seen: set[str] | None = None,
    ) -> None:
        """`seen` gathers the keys of the URLs that are requested."""
        from .syntax import Seeds, Start, parse

        if not isinstance(expression, str):
            raise ConfigError(f"An expression must be a string, not {type(expression).__name__}.")
        refuse_recrawl_settings(config, self.kind)
        self._expression = expression
        self._parsed = parse(expression)
        self._yield_errors = yield_errors
        self._hooks = hooks or HookedEngineBase()
        self._seen = seen
        self.name = f"query-{digest(expression)[:8]}"
        self.config = _with_depth(config, max_depth, self._parsed.depth)
        first = self._parsed.segments[0]
        self.starts = [first.url] if isinstance(first, Start) else []
        self._computed = first.addresses if isinstance(first, Seeds) else None
        self.lazy_seeds = self._computed is not None
        self._try_seeds()

    def _try_seeds(self) -> None:
        """A fault in the first few is a fault in the expression, found before anything is fetched."""
        if self._computed is None:
            return
        try:
            for _, address in zip(range(_BREATHE_EVERY), self._computed.seeds(), strict=False):
                if address.strip():
                    urls.absolute(address)
        except (EvaluationError, ConfigError) as error:
            raise fault(self._expression, self._computed.start, str(error)) from None

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "expression text": digest(self._expression)}

    async def seeds(self) -> AsyncGenerator[Request]:
        addresses = self.starts if self._computed is None else self._computed.seeds()
        try:
            for count, address in enumerate(addresses, 1):
                if address.strip():
                    yield Request(address, callback=str(self._parsed.entry))
                if not count % _BREATHE_EVERY:
                    await trio.lowlevel.checkpoint()
        except EvaluationError as error:
            raise ConfigError(f"A start URL could not be computed. {error}") from None

    async def handle(self, response: Response, harvest: Harvest) -> None:
        from .intents import CrawlIntent, effects

        self._note(response.request.url, response.url)
        segments, position = self._parsed.segments, int(harvest.step)
        task = CrawlTask(response.url, response.depth, harvest.job.parent, segments[position + 1 :])
        if (page := await self._read(response, task, harvest)) is None:
            return
        try:
            for intent in effects(segments, position, page, gives_results=harvest.indexed):
                if isinstance(intent, CrawlIntent):
                    harvest.follow(intent.urls, callback=str(intent.position))
                else:
                    await self._give(intent.values, response, harvest)
        except EvaluationError as error:
            # The fault is in the expression, so a traceback would tell nothing.
            raise FetchError("callback", str(error)) from None

    async def _read(self, response: Response, task: CrawlTask, harvest: Harvest) -> Page | None:
        from .._page.trees import html_tree

        body = await self._hooks.post_fetch_hooks(response.body, task)
        if body is None:
            return None
        if not isinstance(body, bytes):
            raise FetchError("callback", f"post_fetch must return bytes or None, not {type(body).__name__}.")
        if body is not response.body:
            response = Response(response.url, status=response.status, headers=response.headers, body=body)
        encoding, text = response._markup()
        root = await self._hooks.post_parse_hooks(html_tree(text, response.url), task)
        if root is None:
            return None
        elapsed = 0.0 if harvest.reply is None else harvest.reply.elapsed
        return Page(_rooted(root, response.url), task, response.status, elapsed, encoding)

    async def _give(self, values: list[Any], response: Response, harvest: Harvest) -> None:
        for found in values:
            value = await self._hooks.post_extract_hooks(placed(found, response.url, response.depth))
            if value is None:
                harvest.counts.append("dropped")
            else:
                harvest.item(value, record_of(value))

    async def missed(self, failure: Failure, response: Response | None, harvest: Harvest) -> None:
        self._note(failure.url)
        if not (self._yield_errors and harvest.indexed):
            return
        error = {
            "__type__": "error",
            "url": failure.url,
            "reason": _REASONS.get(failure.cause, "network_error"),
            "status": failure.status,
            "body": b"" if response is None else response.body,
        }
        if error["reason"] != "bad_status":
            error["exception"] = failure.message
        harvest.item(error, record_of({**error, "body": "" if response is None else response.text}))

    def _note(self, *requested: str) -> None:
        if self._seen is not None:
            self._seen.update(urls.key_of(urls.bare(url)) for url in requested)


def _with_depth(config: CrawlConfig, max_depth: int | None, written: int | None) -> CrawlConfig:
    asked = attrs.evolve(config, max_depth=max_depth)  # which checks it
    name, depth = ("max_depth", asked.max_depth) if written is None else ("the expression's depth=", written)
    if depth is None:
        return config
    if config.max_depth not in (None, depth):
        raise ConfigError(
            f"The config's max_depth is {config.max_depth}, but {name} is {depth}. Give only one."
        )
    return attrs.evolve(config, max_depth=depth)


def _rooted(element: Any, url: str) -> Any:
    """What post_parse returned, as part of a document that knows the page's URL."""
    if not (hasattr(element, "getroottree") and isinstance(element.tag, str)):
        kind = type(element).__name__
        raise FetchError("callback", f"post_parse must return an lxml element or None, not {kind}.")
    if element.getroottree().getroot() not in (element, *element.iterancestors()):
        element = copy.deepcopy(element)  # it was cut out, and lxml would still search its old document
    if (about := element.getroottree().docinfo).URL is None:
        about.URL = url
    return element
