"""What a job is to do, as plain data from which any later server can make the same crawl."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, TypeAlias

import attrs

from .._core.config import CrawlConfig
from .._core.scope import SCOPES_BY_NAME
from .._handler.handler import Handler
from .._links.handler import LinkCheckHandler
from .._site.handler import SiteHandler
from .._site.options import SiteOptions
from .._wxpath.depth import AS_WRITTEN
from .expressions import UntrustedExpression
from .network import PublicWeb, guarded_config

Scope: TypeAlias = Literal["prefix", "host", "subdomains"]

# A limit moves a job's parsing to a child process, so the server answers while a page is slow to read.
_SECONDS_FOR_A_PAGE = 60


@attrs.frozen(kw_only=True)
class SitePlan:
    tool: Literal["crawl_site"] = "crawl_site"
    url: str
    max_pages: int
    depth: int | None
    scope: Scope
    sitemap: bool
    fields: list[str]

    # These would fill most of an answer, so they are given only to a caller who names them.
    bulky_fields: ClassVar[tuple[str, ...]] = ("links", "etag", "change")

    @property
    def target(self) -> str:
        return self.url

    def handler(self, web: PublicWeb) -> Handler:
        config = _config(max_pages=self.max_pages, max_depth=self.depth, scope=SCOPES_BY_NAME[self.scope])
        sitemaps = [True] if self.sitemap else []
        return SiteHandler(
            [self.url], config, web, sitemaps, SiteOptions(fields=self.fields), keeps_bodies=False
        )


@attrs.frozen(kw_only=True)
class LinksPlan:
    tool: Literal["check_links"] = "check_links"
    url: str
    max_pages: int
    depth: int | None
    scope: Scope
    external: bool

    bulky_fields: ClassVar[tuple[str, ...]] = ()

    @property
    def target(self) -> str:
        return self.url

    def handler(self, web: PublicWeb) -> Handler:
        config = _config(max_pages=self.max_pages, max_depth=self.depth, scope=SCOPES_BY_NAME[self.scope])
        return LinkCheckHandler([self.url], config, web, external=self.external)


@attrs.frozen(kw_only=True)
class QueryPlan:
    tool: Literal["run_query"] = "run_query"
    expression: str
    max_pages: int
    depth: int | None

    bulky_fields: ClassVar[tuple[str, ...]] = ()

    @property
    def target(self) -> str:
        return self.expression

    def handler(self, web: PublicWeb) -> Handler:
        config = _config(max_pages=self.max_pages, allowed_response_codes=[200])
        return UntrustedExpression(self.expression, AS_WRITTEN if self.depth is None else self.depth, config)


Plan: TypeAlias = SitePlan | LinksPlan | QueryPlan


def _config(**settings: Any) -> CrawlConfig:
    return guarded_config(callback_timeout=_SECONDS_FOR_A_PAGE, **settings)
