"""The handler that runs an expression.

lxml and elementpath take long to import, so the modules that need them are imported by the first handler.
"""

from __future__ import annotations

import copy
import re
from collections.abc import AsyncGenerator, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import trio

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError, FetchError
from .._core.messages import counted
from .._core.records.queued import PageResult, State
from .._core.request import Request
from .._core.results import Failure
from .._handler.builder import PageBuilder
from .._handler.extension import Extension, Hook, HookName
from .._handler.handler import Handler
from .._handler.spec import CrawlSpec, digest, refuse_recrawl_settings
from .._page.response import Response
from .._store.history.jobs import Job
from .._store.reader import CrawlReader
from .depth import MaxDepth, is_same_site, reach_of
from .errors import EvaluationError, NeedsLxmlError, fault
from .hooks import CrawlTask, HookedEngineBase
from .page import QueriedPage, TurbohtmlPage, unlink_templates
from .values import placed, record_of

if TYPE_CHECKING:
    from .intents import CrawlIntent, Effect

_SEEDS_AT_A_TIME = 256
_WRITTEN_URL = re.compile(r"""(?<=['"])https?://[^'"]+""", re.I)
_STRING = re.compile(r"""(['"])(.*?)\1""", re.S)
_LEFT_SITE = "left_site"  # the event of a page on another site, where a deep crawl has stopped
_REASONS = {"status": "bad_status", "blocked": "bad_status", "callback": "page_error", "item": "page_error"}


def _without_passwords(expression: str) -> str:
    return _STRING.sub(lambda string: string[1] + urls.without_passwords(string[2]) + string[1], expression)


class ExpressionHandler(Handler):
    """Runs an expression on each page. A request's callback is the position of the segment that made it."""

    def __init__(
        self,
        expression: str,
        max_depth: MaxDepth,
        config: CrawlConfig,
        *,
        yield_errors: bool = False,
        hooks: HookedEngineBase | None = None,
        extensions: Sequence[Extension] = (),
        seen: set[str] | None = None,
    ) -> None:
        """`seen` gathers the keys of the URLs that are requested."""
        from .syntax import Seeds, Start, parse

        if not isinstance(expression, str):
            raise ConfigError(f"An expression must be a string, not {type(expression).__name__}.")
        refuse_recrawl_settings(config, "an expression")
        self._expression = expression
        self._parsed = parse(expression)
        self._yield_errors = yield_errors
        self._hooks = hooks or HookedEngineBase()
        self._seen = seen
        self.extensions = extensions
        first = self._parsed.segments[0]
        self._computed = first.addresses if isinstance(first, Seeds) else None
        config, self._stays_on_site = reach_of(self._parsed, config, max_depth)
        self._digest, former = digest(_without_passwords(expression)), digest(expression)
        self.spec = CrawlSpec(
            kind="an expression",
            name=f"query-{self._digest[:8]}",
            config=config,
            start_urls=[first.url] if isinstance(first, Start) else [],
            written_addresses=_WRITTEN_URL.findall(expression),
            lazy_start=self._computed is not None,
            reports_removed=bool(self.hooks("on_removed")),
            extra_bounds=["one site"] if self._stays_on_site else [],
            extra_identity={"expression text": self._digest},
            former_digests={former: self._digest},
            former_name=None if former == self._digest else f"query-{former[:8]}",
        )
        self._try_seeds()

    def __getstate__(self) -> dict[str, Any]:
        """What a child process needs. A parsed expression cannot be pickled, so the child parses it again."""
        left_out = dict.fromkeys(("_parsed", "_computed", "_seen"))
        return vars(self) | left_out | {"_hooks": self._hooks._for_child_process()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from .syntax import parse

        vars(self).update(state)
        self._parsed = parse(self._expression)

    def hooks(self, name: HookName) -> list[Hook]:
        own: list[Hook] = [self._hooks.post_extract_hooks] if name == "on_scraped_item" else []
        return own + super().hooks(name)

    def job(self) -> Job:
        return Job(self.spec.kind, arguments={"expression": self._digest})

    def _try_seeds(self) -> None:
        """A fault in the first few is a fault in the expression, found before anything is fetched."""
        if self._computed is None:
            return
        try:
            for _, address in zip(range(_SEEDS_AT_A_TIME), self._computed.seeds(), strict=False):
                if address.strip():
                    urls.absolute(address)
        except (EvaluationError, ConfigError) as error:
            raise fault(self._expression, self._computed.start, str(error)) from None

    async def start_requests(self) -> AsyncGenerator[Request]:
        addresses = self.spec.start_urls if self._computed is None else self._computed.seeds()
        try:
            for count, address in enumerate(addresses, 1):
                if address.strip():
                    yield Request(address, callback=str(self._parsed.entry))
                if not count % _SEEDS_AT_A_TIME:
                    await trio.lowlevel.checkpoint()
        except EvaluationError as error:
            raise ConfigError(f"A start URL could not be computed. {error}") from None

    async def handle_response(self, response: Response, builder: PageBuilder) -> None:
        from .intents import CrawlIntent

        self._note(response.request.url, response.url)
        rest = self._parsed.segments[int(builder.callback) + 1 :]
        task = CrawlTask(response.url, response.depth, builder.request.parent, rest)
        if (hooked := await self._after_fetch(response, task)) is None:
            return
        try:
            intents = self._on_turbohtml(hooked, task, builder)
            for intent in await self._on_lxml(hooked, task, builder) if intents is None else intents:
                if isinstance(intent, CrawlIntent):
                    self._follow(intent, builder)
                else:
                    await self._give(intent.values, response, builder)
        except EvaluationError as error:
            # The fault is in the expression, so a traceback would tell nothing.
            raise FetchError("callback", str(error)) from None

    def _follow(self, intent: CrawlIntent, builder: PageBuilder) -> None:
        request = builder.request
        # Only a deep crawl runs again on a page that it has fetched itself.
        goes_deeper = bool(intent.urls) and str(intent.position) == builder.callback
        if (
            self._stays_on_site
            and goes_deeper
            and not is_same_site(request.url, request.parent or request.url)
        ):
            builder.counts.add_event(_LEFT_SITE)
        else:
            builder.follow(intent.urls, callback=str(intent.position))

    def summary_lines(self, reader: CrawlReader, finished: bool) -> list[str]:
        if not (count := reader.counts().events.get(_LEFT_SITE)):
            return []
        return [
            f"The links of {counted(count, 'page')} on other sites were not followed. "
            "To follow them, pass --depth with a number, or --depth none."
        ]

    async def _after_fetch(self, response: Response, task: CrawlTask) -> Response | None:
        body = await self._hooks.post_fetch_hooks(response.body, task)
        if body is None:
            return None
        if not isinstance(body, bytes):
            raise FetchError("callback", f"post_fetch must return bytes or None, not {type(body).__name__}.")
        if body is response.body:
            return response
        return Response(response.url, status=response.status, headers=response.headers, body=body)

    def _on_turbohtml(self, response: Response, task: CrawlTask, builder: PageBuilder) -> list[Effect] | None:
        """What the expression does on the page, or None if that takes lxml's tree."""
        from .intents import effects, needs_lxml
        from .trees import turbohtml_tree

        segments, position = self._parsed.segments, int(builder.callback)
        if self._hooks._sees_trees or needs_lxml(segments, position):
            return None
        if (tree := turbohtml_tree(response)) is None:
            return None
        page = TurbohtmlPage(tree, response, task, _elapsed(builder))
        try:
            return list(effects(segments, position, page, gives_results=builder.gives_results))
        except NeedsLxmlError:
            return None

    async def _on_lxml(self, response: Response, task: CrawlTask, builder: PageBuilder) -> Iterable[Effect]:
        from .intents import effects
        from .trees import lxml_root

        root = await self._hooks.post_parse_hooks(lxml_root(response), task)
        if root is None:
            return ()
        root = _rooted(root, response.url)
        unlink_templates(root)
        page = QueriedPage(root, task, response.status, _elapsed(builder), response.document.as_markup()[0])
        return effects(
            self._parsed.segments, int(builder.callback), page, gives_results=builder.gives_results
        )

    async def _give(self, values: list[Any], response: Response, builder: PageBuilder) -> None:
        for found in values:
            value = await builder.clean_item(placed(found, response.url, response.depth), builder.counts)
            if value is not None:
                builder.add_item(value, record_of(value))

    async def handle_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        self._note(failure.url)
        if not (self._yield_errors and builder.gives_results):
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
        builder.add_item(error, record_of({**error, "body": "" if response is None else response.text}))

    def handled_in_child(self, result: PageResult) -> None:
        """Note the URLs that `handle_response` or `handle_failure` would have noted in this process."""
        request = result.request
        if result.state in (State.DONE, State.FAILED):
            self._note(request.details.first_url(request.url))
        if result.state == State.DONE:
            self._note(request.url)

    def _note(self, *requested: str) -> None:
        if self._seen is not None:
            self._seen.update(urls.key_of(urls.bare(url)) for url in requested)


def _elapsed(builder: PageBuilder) -> float:
    return 0.0 if builder.http_response is None else builder.http_response.elapsed


def _rooted(element: Any, url: str) -> Any:
    """What post_parse returned, as part of a document that knows the page's URL."""
    if not (hasattr(element, "getroottree") and isinstance(element.tag, str)):
        kind = type(element).__name__
        raise FetchError("callback", f"post_parse must return an lxml element or None, not {kind}.")
    if element.getroottree().getroot() not in (element, *element.iterancestors()):
        element = copy.deepcopy(element)  # It was cut out, and lxml would still search its old document.
    if (about := element.getroottree().docinfo).URL is None:
        about.URL = url
    return element
