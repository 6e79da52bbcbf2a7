"""Spiders that find their pages by rules: from links, or from sitemaps."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

import attrs

from .._core import urls
from .._core.errors import ConfigError
from .._core.request import Callback, Request
from .._page.response import Links, Patterns, Response, compiled, matching
from .._page.sitemap import read_sitemap
from .callbacks import method_name, produced
from .spider import Spider, listed

SITEMAP_CALLBACK = "_read_sitemap"
_RULE = "trawl.rule"  # in meta: the callback of the rule that took a link, and whether to follow on


@attrs.frozen(kw_only=True)
class Rule:
    """Which links to take, and the method that reads their pages. The first rule that matches wins.

    `follow` applies the rules again on those pages. By default it is on when there is no callback.
    """

    allow: Patterns = ()
    deny: Patterns = ()
    css: str | None = None
    callback: Callback = None
    follow: bool | None = None
    priority: int = 0

    def __attrs_post_init__(self) -> None:
        compiled(self.allow, "allow")
        compiled(self.deny, "deny")


def _checked_rules(spider: LinkSpider | SitemapSpider) -> None:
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
        _checked_rules(self)
        return []

    async def _apply_rules(self, response: Response) -> AsyncIterator[Any]:
        callback, follow = response.meta.get(_RULE, ["parse", True])
        if callback is not None:
            async with contextlib.aclosing(produced(getattr(self, callback), response)) as values:
                async for value in values:
                    yield value
        for rule in listed(self, "rules", Rule) if follow else ():
            name = None if rule.callback is None else method_name(self, rule.callback)
            yield response.follow_all(
                rule.css,
                allow=rule.allow,
                deny=rule.deny,
                meta={_RULE: [name, name is None if rule.follow is None else rule.follow]},
                priority=rule.priority,
            )


class SitemapSpider(Spider):
    """Reads the pages that `sitemap_urls` list: sitemaps, indexes, or a robots.txt that names them.

    `rules` choose among the pages by `allow` and `deny`. A rule with no callback uses `parse`.
    """

    sitemap_urls: str | Sequence[str] = ()
    rules: Sequence[Rule] = (Rule(),)

    def start_requests(self) -> Any:
        yield from (Request(url, callback=SITEMAP_CALLBACK) for url in listed(self, "sitemap_urls"))
        yield from super().start_requests()

    def _check(self) -> list[str]:
        """Returns the sites of the sitemaps, which are where the crawl starts."""
        _checked_rules(self)
        rules = listed(self, "rules", Rule)
        if any(rule.callback is None for rule in rules) and type(self).parse is Spider.parse:
            raise ConfigError(f"{type(self).__name__} has no parse method to read the sitemaps' pages.")
        if any(rule.css is not None or rule.follow is not None for rule in rules):
            raise ConfigError("css and follow have no meaning in the rules of a SitemapSpider.")
        sitemaps = (urls.bare(urls.absolute(url)) for url in listed(self, "sitemap_urls"))
        return [urls.origin_of(url) + "/" for url in sitemaps]

    def _read_sitemap(self, response: Response) -> Iterator[Links]:
        level = response.meta.get("level", 0)
        sitemap = read_sitemap(response.url, response.body, asked=response.request.url, level=level)
        yield Links(sitemap.sitemaps, {"callback": SITEMAP_CALLBACK, "meta": {"level": level + 1}})
        for rule in listed(self, "rules", Rule):
            yield Links(
                matching(sitemap.pages, rule.allow, rule.deny),
                {"callback": rule.callback, "priority": rule.priority},
            )
