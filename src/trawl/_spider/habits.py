"""Warnings about what a Scrapy user writes by habit, and trawl does not read.

They are only warnings, because a spider may use any of these names for a purpose of its own.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from .spider import Spider
from .warn_once import WarnOnce

_ATTRIBUTES = {
    "custom_settings": "config = trawl.CrawlConfig(...)",
    "download_delay": "CrawlConfig(host_delay=...)",
    "download_maxsize": "CrawlConfig(max_bytes=...)",
    "download_timeout": "CrawlConfig(timeout=...)",
    "handle_httpstatus_list": "CrawlConfig(allowed_response_codes=...)",
    "http_user": "Session(auth=...)",
    "max_concurrent_requests": "CrawlConfig(per_host=...)",
    "sitemap_follow": "the method wants_sitemap(url, lastmod) of a SitemapSpider",
    "sitemap_rules": "rules = [trawl.Rule(allow=..., callback=...)] in a SitemapSpider",
    "user_agent": "CrawlConfig(user_agent=...)",
}
_METHODS = {
    "closed": "on_close(result)",
    "from_crawler": "__init__ or on_start(resuming)",
    "parse_start_url": "parse(response), which reads a LinkSpider's start pages",
    "sitemap_filter": "the method wants_page(url, lastmod) of a SitemapSpider",
    "start": "start_requests(), which may be async",
}
_META_KEYS = {
    "allow_offsite": "allowed_domains, or self.fetch(url) for one page elsewhere",
    "bindaddress": "Session(transport=...)",
    "cookiejar": "a named Session for each set of cookies, and Request(session=...)",
    "dont_cache": "CrawlConfig(dev_cache=False)",
    "dont_merge_cookies": "another named Session, and Request(session=...)",
    "dont_obey_robotstxt": "CrawlConfig(respect_robots=False)",
    "dont_redirect": "response.url and response.request.url to notice a redirect, which is always followed",
    "dont_retry": "CrawlConfig(max_retries=0)",
    "download_maxsize": "CrawlConfig(max_bytes=...)",
    "download_slot": "CrawlConfig(per_host=..., host_delay=...), which apply to each host",
    "download_timeout": "CrawlConfig(timeout=...)",
    "download_warnsize": "CrawlConfig(max_bytes=...)",
    "handle_httpstatus_all": "CrawlConfig(allowed_response_codes=...), or Request(errback=...)",
    "handle_httpstatus_list": "CrawlConfig(allowed_response_codes=...), or Request(errback=...)",
    "max_retry_times": "CrawlConfig(max_retries=...)",
    "playwright": "a BrowserSession, and Request(session=...)",
    "playwright_page_methods": "Request(actions=...)",
    "proxy": "Session(proxy=...)",
    "referrer_policy": 'CrawlConfig(referer=False), or headers={"Referer": ...}',
    "splash": "a BrowserSession, and Request(session=...)",
}


def check_spider(spider: Spider, warn: WarnOnce) -> None:
    for name in dir(spider):
        if name in _ATTRIBUTES:
            warn(f"trawl does not read {name}. Use {_ATTRIBUTES[name]}.")
        elif name in _METHODS and inspect.isroutine(inspect.getattr_static(spider, name, None)):
            warn(f"trawl does not call {name}(). Use {_METHODS[name]}.")
    if inspect.isgeneratorfunction(spider.on_error) or inspect.isasyncgenfunction(spider.on_error):
        warn(
            "on_error yields, so trawl does not run it. "
            "Use Request(errback=...), which may yield items and requests."
        )


def check_meta(meta: Mapping[str, Any] | None, warn: WarnOnce) -> None:
    for key in meta if isinstance(meta, Mapping) else ():
        if key in _META_KEYS:
            warn(f"trawl does not read meta[{key!r}]. Use {_META_KEYS[key]}.")
