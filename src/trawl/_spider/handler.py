"""The handler that runs a Spider."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import Any

from .._core import urls
from .._core.config import checked_config
from .._core.errors import ConfigError, StateError
from .._core.request import Callback, Request
from .._core.results import CrawlResult, Failure
from .._fetch.login import LoginHooks, LoginSession
from .._handler.builder import PageBuilder
from .._handler.hooks import call_hook
from .._handler.spec import CrawlSpec, digest, refuse_recrawl_settings
from .._page.response import Response
from .callbacks import method_name, produced
from .crawlers import SITEMAP_CALLBACK, LinkSpider, SitemapSpider
from .data_guard import DataGuard
from .habits import check_meta, check_spider
from .own_names import is_commit_hook
from .pages import PageReader
from .rules import Route, Rule
from .spider import Spider, argument_digests, keep_argument_digests, listed, name_of, overrides
from .warn_once import WarnOnce


class SpiderHandler:
    """Calls a spider's methods for the engine. It must stay picklable, since child processes get a copy.

    `arguments` are those of `trawl run -a`, which are part of the crawl's identity. `streams` says that the
    items will be read from a stream as the objects that were yielded.
    """

    def __init__(
        self,
        spider: Spider,
        arguments: Mapping[str, str] | None = None,
        *,
        changes: bool = False,
        streams: bool = False,
    ) -> None:
        if not isinstance(spider, Spider):
            hint = f" Write {spider.__name__}()." if isinstance(spider, type) else ""
            raise ConfigError(f"CrawlerEngine needs an instance of a Spider, not {spider!r}.{hint}")
        self._spider = spider
        name, config = name_of(spider), checked_config(spider.config)
        refuse_recrawl_settings(config, "a Spider")
        if changes and not config.item_key:
            raise ConfigError(
                "changes needs item_key, the field that identifies an item from one crawl to the next. "
                'Set it as in CrawlConfig(item_key="url"), or pass --item-key.'
            )
        allowed_domains = frozenset(map(urls.domain, listed(spider, "allowed_domains")))
        start_urls = [urls.absolute(url) for url in listed(spider, "start_urls")]
        lazy_start = overrides(spider, "start_requests")
        self._warn = WarnOnce()
        self._guard = DataGuard(spider, self._warn)
        self._pages = PageReader(spider, self._warn, self._guard, copies_items=streams)
        self._default_callback = "_apply_rules" if isinstance(spider, LinkSpider) else "parse"
        if isinstance(spider, LinkSpider | SitemapSpider):
            start_urls += spider._check()
        elif not lazy_start and start_urls and not overrides(spider, "parse"):
            hint = " For rules, subclass trawl.LinkSpider." * hasattr(spider, "rules")
            raise ConfigError(
                f"{type(spider).__name__} has start_urls, and no parse method to read them.{hint}"
            )
        self.spec = CrawlSpec(
            kind=f"the spider {name!r}",
            name=name,
            config=config,
            start_urls=start_urls,
            allowed_domains=allowed_domains,
            lazy_start=lazy_start,
            non_page_callbacks=frozenset({SITEMAP_CALLBACK}),
            changes_only=bool(changes),
            arguments=argument_digests(spider),
            extra_bounds=sorted(allowed_domains),
            extra_identity={"arguments": digest(sorted((arguments or {}).items()))},
        )

    async def start_requests(self) -> AsyncGenerator[Request]:
        async with contextlib.aclosing(produced(self._spider.start_requests)) as values:
            async for value in values:
                if not isinstance(value, str | Request):
                    raise ConfigError(
                        f"start_requests yielded a {type(value).__name__}, not a Request or a URL."
                    )
                request = Request(value) if isinstance(value, str) else value
                check_meta(request.meta, self._warn)
                yield request

    def callback_name(self, callback: Callback) -> str:
        if isinstance(callback, str) and self._route(callback) is not None:
            return callback
        name = "" if callback is None else method_name(self._spider, callback)
        return "" if name == self._default_callback else name

    def errback_name(self, errback: Callback) -> str:
        return method_name(self._spider, errback, "errback")

    def check_callback(self, name: str) -> None:
        route = self._route(name)
        method = name if route is None else route.method
        if method and not hasattr(self._spider, method):
            raise StateError(
                f"The crawl has pending requests for the callback {method!r}, which {self.spec.kind} no "
                "longer has. Put it back, or pass --fresh to start over."
            )

    def _route(self, name: str) -> Route | None:
        return Route.from_callback_name(name) if isinstance(self._spider, LinkSpider) else None

    async def handle_response(self, response: Response, builder: PageBuilder) -> None:
        await self._pages.read(response, builder)

    async def handle_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        await self._pages.read_failure(failure, response, builder)

    async def is_blocked(self, response: Response) -> bool:
        return bool(await call_hook(self._spider.is_blocked, response))

    def login_hooks(self) -> LoginHooks:
        return LoginHooks(
            self._log_in if overrides(self._spider, "login") else None,
            self._is_logged_out if overrides(self._spider, "is_logged_out") else None,
        )

    async def _log_in(self, session: LoginSession) -> None:
        await call_hook(self._spider.login, session)

    async def _is_logged_out(self, response: Response) -> bool:
        return bool(await call_hook(self._spider.is_logged_out, response))

    def commit_hook(self) -> Callable[[list[Any]], Awaitable[None]] | None:
        return self._on_commit if self._has_on_commit() and self._is_commit_hook() else None

    def _has_on_commit(self) -> bool:
        return callable(getattr(self._spider, "on_commit", None)) and overrides(self._spider, "on_commit")

    def _is_commit_hook(self) -> bool:
        spider = self._spider
        rules = listed(spider, "rules", Rule) if isinstance(spider, LinkSpider | SitemapSpider) else []
        callbacks = [method_name(spider, rule.callback) for rule in rules if rule.callback is not None]
        return "on_commit" not in callbacks and is_commit_hook(spider)

    async def _on_commit(self, items: list[Any]) -> None:
        await call_hook(self._spider.on_commit, items)

    def entered_child_process(self) -> None:
        self._guard.enter_child_process()

    def state_to_save(self) -> dict[str, Any]:
        return self._spider.state

    async def run_started(self, resuming: bool, state: dict[str, Any] | None) -> None:
        spider = self._spider
        keep_argument_digests(spider, self.spec.arguments or {})
        self._warn.drop_repeats_from_children()
        check_spider(spider, self._warn)
        if self._has_on_commit() and not self._is_commit_hook():
            self._warn(
                "on_commit is not given the committed items, because it does not look like that hook, "
                "which is written on_commit(self, items) and does not yield."
            )
        if state is not None:
            spider.state = state
        elif spider.state is getattr(type(spider), "state", None):
            spider.state = copy.deepcopy(spider.state)  # A dict on the class is shared by all instances.
        await call_hook(spider.on_start, resuming)
        # What `on_start` has loaded is not lost, since it runs again on a resume.
        self._guard.start()

    async def run_ended(self, result: CrawlResult[Any]) -> None:
        if result.paused:
            self._guard.after_pause()
        await call_hook(self._spider.on_close, result)
