"""The handler that runs a Spider."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any

from .._core import urls
from .._core.config import checked_config
from .._core.errors import ConfigError, StateError
from .._core.records.queued import QueuedRequest
from .._core.request import Callback, Request
from .._core.results import CrawlResult, Failure
from .._fetch.login import LoginHooks, LoginSession
from .._handler.builder import PageBuilder
from .._handler.extension import Extension, Hook, HookName, call_hook, checked_extensions
from .._handler.handler import Handler
from .._handler.source import file_of
from .._handler.spec import CrawlSpec, digest, refuse_recrawl_settings
from .._page.response import Response
from .._store.commits import SpiderData
from .._store.history.jobs import Job
from .callbacks import method_name, produced
from .crawlers import SITEMAP_CALLBACK, LinkSpider, SitemapSpider
from .data_guard import DataGuard
from .habits import WarnOnce, check_meta, refuse_habits, warn_of_habits
from .pages import PageReader
from .passwords import is_token_name
from .rules import Route
from .spider import (
    Spider,
    attribute_digests,
    former_argument_digests,
    given_arguments,
    keep_attribute_digests,
    listed,
    name_of,
    overrides,
)
from .written import written_addresses

_NO_MORE = object()


class SpiderHandler(Handler):
    """Calls a spider's methods for the engine.

    `arguments` are those of `trawl run -a`. `streams` says that the items will be read from a stream as the
    objects that were yielded.
    """

    def __init__(
        self,
        spider: Spider,
        arguments: Mapping[str, str] | None = None,
        *,
        changes: bool = False,
        streams: bool = False,
        extensions: Sequence[Extension] = (),
    ) -> None:
        if not isinstance(spider, Spider):
            hint = f" Write {spider.__name__}()." if isinstance(spider, type) else ""
            raise ConfigError(f"CrawlerEngine needs an instance of a Spider, not {spider!r}.{hint}")
        self._spider = spider
        self._flags_digest = digest(sorted((arguments or {}).items()))
        self.extensions = (*_own_extensions(spider), *extensions)
        refuse_habits(spider)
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
        self._guard = DataGuard(spider)
        self._pages = PageReader(spider, self._warn, self._guard, copies_items=streams)
        self._default_callback = "_apply_rules" if isinstance(spider, LinkSpider) else "parse"
        if isinstance(spider, LinkSpider | SitemapSpider):
            start_urls += spider._check()
        elif not lazy_start and start_urls and not overrides(spider, "parse"):
            hint = " For rules, subclass trawl.LinkSpider." if hasattr(spider, "rules") else ""
            raise ConfigError(
                f"{type(spider).__name__} has start_urls, and no parse method to read them.{hint}"
            )
        self.spec = CrawlSpec(
            kind=f"the spider {name!r}",
            name=name,
            config=config,
            start_urls=start_urls,
            written_addresses=written_addresses(spider),
            allowed_domains=allowed_domains,
            lazy_start=lazy_start,
            non_page_callbacks=frozenset({SITEMAP_CALLBACK}),
            changes_only=bool(changes),
            reports_removed=bool(changes or self.hooks("on_removed")),
            arguments=given_arguments(spider),
            attributes=attribute_digests(spider),
            extra_bounds=sorted(allowed_domains),
            former_digests=former_argument_digests(spider),
        )

    async def start_requests(self) -> AsyncGenerator[Request | QueuedRequest]:
        async with contextlib.aclosing(produced(self._spider.start_requests)) as values:
            with self._guard.setting_up():
                value = await anext(values, _NO_MORE)
            while value is not _NO_MORE:
                if not isinstance(value, str | Request):
                    raise ConfigError(
                        f"start_requests yielded a {type(value).__name__}, not a Request or a URL."
                    )
                request = Request(value) if isinstance(value, str) else value
                check_meta(request.meta, self._warn)
                yield request
                value = await anext(values, _NO_MORE)

    def callback_name(self, callback: Callback, role: str = "callback") -> str:
        if isinstance(callback, str) and self._route(callback) is not None:
            return callback
        name = "" if callback is None else method_name(self._spider, callback, role)
        return "" if name == self._default_callback and role == "callback" else name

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
        with self._guard.setting_up():
            await call_hook(self._spider.login, session)

    async def _is_logged_out(self, response: Response) -> bool:
        return bool(await call_hook(self._spider.is_logged_out, response))

    def hooks(self, name: HookName) -> list[Hook]:
        hooks = super().hooks(name)
        own = getattr(self._spider, name) if hasattr(Spider, name) else None
        if callable(own) and overrides(self._spider, name):
            hooks.insert(0, own)
        return hooks

    def job(self) -> Job:
        file = file_of(type(self._spider))
        path = os.path.realpath(file) if file is not None and os.path.isfile(file) else None
        arguments = {name: mark for name, mark in self.spec.arguments.items() if not is_token_name(name)}
        return Job(self.spec.kind, path, arguments, self._flags_digest)

    def users_classes(self) -> list[type]:
        return [type(self._spider), *super().users_classes()]

    def entered_child_process(self) -> None:
        self._guard.enter_child_process()

    async def run_started(self, resuming: bool, saved: SpiderData) -> None:
        spider = self._spider
        keep_attribute_digests(spider, self.spec.attributes or {})
        self._warn.drop_repeats_from_children()
        warn_of_habits(spider, self._warn)
        if self.hooks("on_removed") and not self.spec.config.item_key:
            self._warn("on_removed is not called, because it needs item_key to tell which items are gone.")
        self._guard.restore_state(saved)
        await call_hook(spider.on_start, resuming)
        self._guard.start(saved)

    def gathered_data(self) -> SpiderData:
        return self._guard.snapshot()

    def lost_data(self) -> str | None:
        return self._guard.lost_from_earlier_runs()

    def run_ended(self, result: CrawlResult[Any]) -> None:
        if result.paused and (problem := self._guard.lost_by_a_resume()):
            self._warn(problem)


def _own_extensions(spider: Spider) -> tuple[Extension, ...]:
    # A spider that downloads files may well keep their endings under this name.
    listed_there = listed(spider, "extensions", (Extension, str, type)) if spider.extensions else []
    return () if all(isinstance(each, str) for each in listed_there) else checked_extensions(listed_there)
