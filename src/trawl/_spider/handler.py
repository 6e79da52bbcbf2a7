"""The handler that runs a Spider."""

from __future__ import annotations

import contextlib
import copy
import logging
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
from .._page.response import Links, Response
from .._store.counts import Count
from .callbacks import flattened, method_name, produced
from .crawlers import SITEMAP_CALLBACK, LinkSpider, SitemapSpider
from .spider import Spider, argument_digests, keep_argument_digests, listed

# A spider that is brought over with these would otherwise lose its delays without a word.
_SCRAPY_NAMES = {
    "custom_settings": "config = trawl.CrawlConfig(...)",
    "download_delay": "CrawlConfig(host_delay=...)",
    "handle_httpstatus_list": "CrawlConfig(allowed_response_codes=...)",
}

log = logging.getLogger("trawl")


def name_of(spider: Spider) -> str:
    if not isinstance(spider.name, str):
        raise ConfigError(f"A spider's name must be a string, not {spider.name!r}.")
    return spider.name or type(spider).__name__.lower()


class SpiderHandler:
    """Calls a spider's methods for the engine."""

    def __init__(
        self, spider: Spider, arguments: Mapping[str, str] | None = None, *, changes: bool = False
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
        lazy_start = self._overrides("start_requests")
        self._filters_items = self._overrides("on_scraped_item")
        self._default_callback = "_apply_rules" if isinstance(spider, LinkSpider) else "parse"
        if isinstance(spider, LinkSpider | SitemapSpider):
            start_urls += spider._check()
        elif not lazy_start and start_urls and not self._overrides("parse"):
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

    def _overrides(self, name: str) -> bool:
        return getattr(getattr(self._spider, name), "__func__", None) is not getattr(Spider, name)

    async def start_requests(self) -> AsyncGenerator[Request]:
        async with contextlib.aclosing(produced(self._spider.start_requests)) as values:
            async for value in values:
                if not isinstance(value, str | Request):
                    raise ConfigError(
                        f"start_requests yielded a {type(value).__name__}, not a Request or a URL."
                    )
                yield Request(value) if isinstance(value, str) else value

    def callback_name(self, callback: Callback) -> str:
        name = "" if callback is None else method_name(self._spider, callback)
        return "" if name == self._default_callback else name

    def errback_name(self, errback: Callback) -> str:
        return method_name(self._spider, errback)

    def check_callback(self, name: str) -> None:
        if name and not hasattr(self._spider, name):
            raise StateError(
                f"The crawl has pending requests for the callback {name!r}, which {self.spec.kind} no "
                "longer has. Put it back, or pass --fresh to start over."
            )

    async def handle_response(self, response: Response, builder: PageBuilder) -> None:
        name = builder.callback or self._default_callback
        async with contextlib.aclosing(produced(getattr(self._spider, name), response)) as values:
            async for yielded in values:
                for value in flattened(yielded, name):
                    if isinstance(value, Links):
                        builder.follow(value.urls, same_depth=name == SITEMAP_CALLBACK, **value.options)
                    elif isinstance(value, Request):
                        builder.add_request(value)
                    elif builder.gives_results:
                        if self._filters_items:
                            value = await call_hook(self._spider.on_scraped_item, value)
                        if value is None:
                            builder.counts.add(Count.DROPPED)
                        else:
                            builder.add_item(value)

    async def handle_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        try:
            await call_hook(self._spider.on_error, failure)
        except Exception:
            log.exception("on_error raised for %s.", failure.url)
            builder.counts.add(Count.HOOK_ERRORS)

    async def is_blocked(self, response: Response) -> bool:
        return bool(await call_hook(self._spider.is_blocked, response))

    def login_hooks(self) -> LoginHooks:
        return LoginHooks(
            self._log_in if self._overrides("login") else None,
            self._is_logged_out if self._overrides("is_logged_out") else None,
        )

    async def _log_in(self, session: LoginSession) -> None:
        await call_hook(self._spider.login, session)

    async def _is_logged_out(self, response: Response) -> bool:
        return bool(await call_hook(self._spider.is_logged_out, response))

    def commit_hook(self) -> Callable[[list[Any]], Awaitable[None]] | None:
        return self._on_commit if self._overrides("on_commit") else None

    async def _on_commit(self, items: list[Any]) -> None:
        await call_hook(self._spider.on_commit, items)

    def state_to_save(self) -> dict[str, Any]:
        return self._spider.state

    async def run_started(self, resuming: bool, state: dict[str, Any] | None) -> None:
        spider = self._spider
        keep_argument_digests(spider, self.spec.arguments or {})
        for name in filter(_SCRAPY_NAMES.__contains__, dir(spider)):
            log.warning("trawl does not read %s. Use %s.", name, _SCRAPY_NAMES[name])
        if state is not None:
            spider.state = state
        elif spider.state is getattr(type(spider), "state", None):
            spider.state = copy.deepcopy(spider.state)  # a dict on the class is every instance's
        await call_hook(spider.on_start, resuming)

    async def run_ended(self, result: CrawlResult[Any]) -> None:
        await call_hook(self._spider.on_close, result)
