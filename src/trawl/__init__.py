"""A structured-concurrency crawl framework on trio."""

import logging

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
from ._site.page import Page, SiteResult
from ._site.source import CrawlSource
from ._spider.crawlers import LinkSpider, SitemapSpider
from ._spider.engine import CrawlerEngine
from ._spider.rules import Rule
from ._spider.spider import Spider
from ._wxpath.crawler import Crawler
from ._wxpath.engine import WXPathEngine
from ._wxpath.errors import ExpressionError
from ._wxpath.hooks import CrawlTask, HookedEngineBase
from ._wxpath.values import WxStr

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
