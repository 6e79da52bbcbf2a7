"""A Spider as a plan."""

from __future__ import annotations

import contextlib
import copy
import logging
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from .._core import urls
from .._core.config import checked_config
from .._core.errors import ConfigError, StateError
from .._core.request import Callback, Request
from .._core.results import CrawlResult, Failure
from .._engine.harvest import Harvest
from .._engine.login import LoginSession
from .._engine.plan import Plan, called, digest, refuse_recrawl_settings
from .._page.response import Links, Response
from .callbacks import flattened, method_name, produced
from .crawlers import SITEMAP_STEP, LinkSpider, SitemapSpider
from .spider import Spider, listed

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


class SpiderPlan(Plan):
    def __init__(self, spider: Spider, arguments: Mapping[str, str] | None = None) -> None:
        if not isinstance(spider, Spider):
            hint = f" Write {spider.__name__}()." if isinstance(spider, type) else ""
            raise ConfigError(f"CrawlerEngine needs an instance of a Spider, not {spider!r}.{hint}")
        self._spider = spider
        self._arguments = sorted((arguments or {}).items())
        self.name = name_of(spider)
        self.kind = f"the spider {self.name!r}"
        self.config = checked_config(spider.config)
        refuse_recrawl_settings(self.config, "a Spider")
        self.allowed_domains = frozenset(map(urls.domain, listed(spider, "allowed_domains")))
        self.starts = [urls.absolute(url) for url in listed(spider, "start_urls")]
        self.lazy_seeds = self._overrides("start_requests")
        self.logs_in = self._overrides("login")
        self.notices_logout = self._overrides("is_logged_out")
        self._filters_items = self._overrides("on_scraped_item")
        self._default_step = "_apply_rules" if isinstance(spider, LinkSpider) else "parse"
        if isinstance(spider, LinkSpider | SitemapSpider):
            self.starts += spider._check()
        elif not self.lazy_seeds and self.starts and not self._overrides("parse"):
            hint = " For rules, subclass trawl.LinkSpider." * hasattr(spider, "rules")
            raise ConfigError(
                f"{type(spider).__name__} has start_urls, and no parse method to read them.{hint}"
            )

    def _overrides(self, name: str) -> bool:
        return getattr(getattr(self._spider, name), "__func__", None) is not getattr(Spider, name)

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "arguments": digest(self._arguments)}

    def bounds(self) -> list[object]:
        return [*super().bounds(), *sorted(self.allowed_domains)]

    async def seeds(self) -> AsyncGenerator[Request]:
        async with contextlib.aclosing(produced(self._spider.start_requests)) as values:
            async for value in values:
                if not isinstance(value, str | Request):
                    raise ConfigError(
                        f"start_requests yielded a {type(value).__name__}, not a Request or a URL."
                    )
                yield Request(value) if isinstance(value, str) else value

    def step(self, callback: Callback) -> str:
        name = "" if callback is None else method_name(self._spider, callback)
        return "" if name == self._default_step else name

    def check_step(self, step: str) -> None:
        if step and not hasattr(self._spider, step):
            raise StateError(
                f"The crawl has pending requests for the callback {step!r}, which {self.kind} no longer "
                "has. Put it back, or pass --fresh to start over."
            )

    def is_page(self, step: str) -> bool:
        return step != SITEMAP_STEP

    async def handle(self, response: Response, harvest: Harvest) -> None:
        name = harvest.step or self._default_step
        async with contextlib.aclosing(produced(getattr(self._spider, name), response)) as values:
            async for yielded in values:
                for value in flattened(yielded, name):
                    if isinstance(value, Links):
                        harvest.follow(value.urls, starts=name == SITEMAP_STEP, **value.options)
                    elif isinstance(value, Request):
                        harvest.request(value)
                    elif harvest.indexed:
                        if self._filters_items:
                            value = await called(self._spider.on_scraped_item, value)
                        if value is None:
                            harvest.counts.append("dropped")
                        else:
                            harvest.item(value)

    async def missed(self, failure: Failure, response: Response | None, harvest: Harvest) -> None:
        try:
            await called(self._spider.on_error, failure)
        except Exception:
            log.exception("on_error raised for %s.", failure.url)
            harvest.counts.append("hook_errors")

    async def is_blocked(self, response: Response) -> bool:
        return bool(await called(self._spider.is_blocked, response))

    async def login(self, session: LoginSession) -> None:
        await called(self._spider.login, session)

    async def is_logged_out(self, response: Response) -> bool:
        return bool(await called(self._spider.is_logged_out, response))

    def save_state(self) -> dict[str, Any]:
        return self._spider.state

    async def started(self, resuming: bool, state: dict[str, Any] | None) -> None:
        spider = self._spider
        for name in filter(_SCRAPY_NAMES.__contains__, dir(spider)):
            log.warning("trawl does not read %s. Use %s.", name, _SCRAPY_NAMES[name])
        if state is not None:
            spider.state = state
        elif spider.state is getattr(type(spider), "state", None):
            spider.state = copy.deepcopy(spider.state)  # a dict on the class is every instance's
        await called(spider.on_start, resuming)

    async def closed(self, result: CrawlResult[Any]) -> None:
        await called(self._spider.on_close, result)
