"""A structured-concurrency crawl framework on trio."""

import importlib
import logging
from typing import TYPE_CHECKING

from . import actions
from ._browser.session import BrowserSession
from ._core.config import AutoThrottle, CrawlConfig, Expect
from ._core.errors import ConfigError, FetchError, Retry, StateError, TrawlError
from ._core.request import Request
from ._core.results import CrawlResult, Failure, Stats
from ._core.scope import CrawlScope
from ._core.urls import url_key
from ._core.version import __version__
from ._engine.streams.run import Run
from ._fetch.login import LoginSession
from ._handler.extension import Extension
from ._http.session import Session, SessionManager
from ._page.forms import Form
from ._page.response import Response
from ._spider.crawlers import LinkSpider, SitemapSpider
from ._spider.engine import CrawlerEngine
from ._spider.rules import Rule
from ._spider.spider import Spider

# These front ends are imported when one of their names is first used, so that a spider starts sooner.
_LAZY_NAMES = {
    "Page": "._site.page",
    "SiteResult": "._site.page",
    "CrawlSource": "._site.source",
    "Crawler": "._wxpath.crawler",
    "WXPathEngine": "._wxpath.engine",
    "ExpressionError": "._wxpath.errors",
    "CrawlTask": "._wxpath.hooks",
    "HookedEngineBase": "._wxpath.hooks",
    "WxStr": "._wxpath.values",
}

if TYPE_CHECKING:
    from ._site.page import Page, SiteResult
    from ._site.source import CrawlSource
    from ._wxpath.crawler import Crawler
    from ._wxpath.engine import WXPathEngine
    from ._wxpath.errors import ExpressionError
    from ._wxpath.hooks import CrawlTask, HookedEngineBase
    from ._wxpath.values import WxStr
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY_NAMES[name], __name__), name)

    def __dir__() -> list[str]:
        return [*globals(), *_LAZY_NAMES]


__all__ = [
    "AutoThrottle",
    "BrowserSession",
    "ConfigError",
    "CrawlConfig",
    "CrawlResult",
    "CrawlScope",
    "CrawlSource",
    "CrawlTask",
    "Crawler",
    "CrawlerEngine",
    "Expect",
    "ExpressionError",
    "Extension",
    "Failure",
    "FetchError",
    "Form",
    "HookedEngineBase",
    "LinkSpider",
    "LoginSession",
    "Page",
    "Request",
    "Response",
    "Retry",
    "Rule",
    "Run",
    "Session",
    "SessionManager",
    "SiteResult",
    "SitemapSpider",
    "Spider",
    "StateError",
    "Stats",
    "TrawlError",
    "WXPathEngine",
    "WxStr",
    "__version__",
    "actions",
    "url_key",
]

logging.getLogger("trawl").addHandler(logging.NullHandler())
