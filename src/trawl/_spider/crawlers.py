"""Spiders that find their pages by rules: from links, or from sitemaps."""

from __future__ import annotations

import contextlib
import datetime
import itertools
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from .._core import urls
from .._core.errors import ConfigError
from .._core.request import Request
from .._handler.extension import call_hook
from .._page.data.dates import parse_lastmod
from .._page.data.sitemap import read_sitemap
from .._page.response import Links, Response, matching
from .callbacks import method_name, produced
from .rules import Route, Rule, route_after_redirect
from .spider import Spider, listed, overrides

SITEMAP_CALLBACK = "_read_sitemap"  # This name is stored with a sitemap's request.


def _check_rules(spider: LinkSpider | SitemapSpider) -> None:
    for rule in listed(spider, "rules", Rule):
        if not isinstance(rule, Rule):
            raise ConfigError(f"rules must be a list of Rule, and holds {rule!r}.")
        if rule.callback is not None:
            method_name(spider, rule.callback)


class LinkSpider(Spider):
    """Follows the links that its `rules` match. They apply to every request that names no callback.

    `parse`, if defined, reads those pages too, unless it was a rule that led to them.
    """

    rules: Sequence[Rule] = (Rule(),)

    def parse(self, response: Response) -> Any:
        return None

    def _check(self) -> list[str]:
        _check_rules(self)
        return []

    def _routes(self) -> list[tuple[Rule, Route]]:
        routes = []
        for rule in listed(self, "rules", Rule):
            method = None if rule.callback is None else method_name(self, rule.callback)
            routes.append((rule, Route(method, method is None if rule.follow is None else bool(rule.follow))))
        return routes

    async def _apply_rules(self, response: Response, route: Route | None = None) -> AsyncIterator[Any]:
        """Read a page by the route of the rule that led to it, which is None if no rule did."""
        if route is None:
            route = Route("parse", follow=True)
        elif response.url != response.request.url:
            route = route_after_redirect(response.url, route, self._routes())
        if route.method is not None:
            values = produced(getattr(self, route.method), response, **response.request.cb_kwargs)
            async with contextlib.aclosing(values):
                async for value in values:
                    yield value
        for rule, onward in self._routes() if route.follow else ():
            yield response.follow_all(
                rule.css, onward.callback_name, allow=rule.allow, deny=rule.deny, priority=rule.priority
            )


class SitemapSpider(Spider):
    """Reads the pages that `sitemap_urls` list: sitemaps, indexes, or a robots.txt that names them.

    `rules` choose among the pages by `allow` and `deny`. A rule with no callback uses `parse`.
    `wants_sitemap` and `wants_page` choose further, by URL and date.
    """

    sitemap_urls: str | Sequence[str] = ()
    rules: Sequence[Rule] = (Rule(),)

    def start_requests(self) -> Any:
        yield from (Request(url, callback=SITEMAP_CALLBACK) for url in listed(self, "sitemap_urls"))
        yield from super().start_requests()

    def wants_sitemap(self, url: str, lastmod: datetime.datetime | None) -> Any:
        """Whether to read a sitemap that an index or a robots.txt lists."""
        return True

    def wants_page(self, url: str, lastmod: datetime.datetime | None) -> Any:
        """Whether to fetch a listed page that a rule matches. `lastmod` is None if the entry has no date."""
        return True

    def _check(self) -> list[str]:
        """Check the rules, and return the home pages of the sitemaps' sites, which stand as start URLs."""
        _check_rules(self)
        rules = listed(self, "rules", Rule)
        if any(rule.callback is None for rule in rules) and type(self).parse is Spider.parse:
            raise ConfigError(f"{type(self).__name__} has no parse method to read the sitemaps' pages.")
        if any(rule.css is not None or rule.follow is not None for rule in rules):
            raise ConfigError("css and follow have no meaning in the rules of a SitemapSpider.")
        sitemaps = (urls.bare(urls.absolute(url)) for url in listed(self, "sitemap_urls"))
        return [urls.origin_of(url) + "/" for url in sitemaps]

    async def _read_sitemap(self, response: Response) -> AsyncIterator[Links]:
        level = response.meta.get("level", 0)
        sitemap = read_sitemap(response.url, response.body, asked=response.request.url, level=level)
        sitemaps = await self._wanted("wants_sitemap", sitemap.sitemaps, sitemap.lastmod)
        yield Links(sitemaps, {"callback": SITEMAP_CALLBACK, "meta": {"level": level + 1}})
        left = sitemap.pages
        for rule in listed(self, "rules", Rule):
            taken = matching(left, rule.allow, rule.deny)
            pages = await self._wanted("wants_page", taken, sitemap.lastmod)
            yield Links(pages, {"callback": rule.callback, "priority": rule.priority})
            left = list(itertools.filterfalse(set(taken).__contains__, left))

    async def _wanted(self, hook: str, found: list[str], dates: Mapping[str, str]) -> list[str]:
        if not overrides(self, hook, SitemapSpider):
            return found
        wants = getattr(self, hook)
        return [url for url in found if await call_hook(wants, url, parse_lastmod(dates.get(url, "")))]
