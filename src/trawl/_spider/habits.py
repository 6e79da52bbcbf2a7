"""What a Scrapy user writes by habit, and trawl does not read.

A name is refused if ignoring it would change how polite a crawl is, who it appears to be, or what it fetches.
The others only earn a warning, because a spider may use them for a purpose of its own.
"""

from __future__ import annotations

import inspect
import logging
import secrets
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from .._core.config import checked_config
from .._core.errors import ConfigError
from .spider import Spider

_REFUSED_ATTRIBUTES = {
    "custom_settings": "config = trawl.CrawlConfig(...)",
    "download_delay": "CrawlConfig(host_delay=...)",
    "handle_httpstatus_list": "CrawlConfig(allowed_response_codes=...)",
    "http_user": "Session(auth=...)",
    "max_concurrent_requests": "CrawlConfig(per_host=...)",
    "sitemap_follow": "the method wants_sitemap(url, lastmod) of a SitemapSpider",
    "sitemap_rules": "rules = [trawl.Rule(allow=..., callback=...)] in a SitemapSpider",
    "user_agent": "CrawlConfig(user_agent=...)",
}
# A spider may have one of these beside a config that says the same, as in CrawlConfig(user_agent=user_agent).
_SETTINGS = {
    "download_delay": "host_delay",
    "max_concurrent_requests": "per_host",
    "user_agent": "user_agent",
}
_IGNORED_ATTRIBUTES = {
    "download_maxsize": "CrawlConfig(max_bytes=...)",
    "download_timeout": "CrawlConfig(timeout=...)",
}
_REFUSED_METHODS = {
    "parse_start_url": "parse(response), which reads a LinkSpider's start pages",
    "sitemap_filter": "the method wants_page(url, lastmod) of a SitemapSpider",
    "start": "start_requests(), which may be async",
    "update_settings": "config = trawl.CrawlConfig(...)",
}
_IGNORED_METHODS = {
    "closed": "on_close(result)",
    "from_crawler": "__init__ or on_start(resuming)",
}
_REFUSED_META_KEYS = {
    "allow_offsite": "allowed_domains, or self.fetch(url) for one page elsewhere",
    "bindaddress": "Session(transport=...)",
    "cookiejar": "a named Session for each set of cookies, and Request(session=...)",
    "dont_merge_cookies": "another named Session, and Request(session=...)",
    "dont_obey_robotstxt": "CrawlConfig(respect_robots=False)",
    "dont_redirect": "CrawlConfig(allow_redirects=False), or compare response.url with response.request.url",
    "dont_retry": "CrawlConfig(max_retries=0)",
    "download_slot": "CrawlConfig(per_host=..., host_delay=...), which apply to each host",
    "handle_httpstatus_all": "CrawlConfig(allowed_response_codes=...), or Request(errback=...)",
    "handle_httpstatus_list": "CrawlConfig(allowed_response_codes=...), or Request(errback=...)",
    "max_retry_times": "CrawlConfig(max_retries=...)",
    "playwright": "a BrowserSession, and Request(session=...)",
    "playwright_page_methods": "Request(actions=...)",
    "proxy": "Session(proxy=...)",
    "referrer_policy": 'CrawlConfig(referer=False), or headers={"Referer": ...}',
    "splash": "a BrowserSession, and Request(session=...)",
}
_IGNORED_META_KEYS = {
    "dont_cache": "CrawlConfig(dev_cache=False)",
    "download_maxsize": "CrawlConfig(max_bytes=...)",
    "download_timeout": "CrawlConfig(timeout=...)",
    "download_warnsize": "CrawlConfig(max_bytes=...)",
}
_IF_YOUR_OWN = "If the name is your own, choose another."

log = logging.getLogger("trawl")


def refuse_habits(spider: Spider) -> None:
    """Raise ConfigError if the spider relies on something that trawl would pass over."""
    config = checked_config(spider.config)
    for name, instead in _REFUSED_ATTRIBUTES.items():
        value = inspect.getattr_static(spider, name, None)
        agrees = name in _SETTINGS and value == getattr(config, _SETTINGS[name])
        if value and not agrees:
            raise ConfigError(f"trawl does not read {name}. Use {instead}. {_IF_YOUR_OWN}")
    for name, instead in _REFUSED_METHODS.items():
        if _has_method(spider, name) and not _is_callback_called_start(spider, name):
            raise ConfigError(f"trawl does not call {name}(). Use {instead}. {_IF_YOUR_OWN}")
    if _has_method(spider, "on_commit") and _looks_like_a_callback(spider.on_commit):
        raise ConfigError(
            "on_commit is the hook that is given committed items. It takes no response, and does not yield. "
            "If yours is a callback, give it another name."
        )


def warn_of_habits(spider: Spider, warn: WarnOnce) -> None:
    for name, instead in _IGNORED_ATTRIBUTES.items():
        if inspect.getattr_static(spider, name, None) is not None:
            warn(f"trawl does not read {name}. Use {instead}.")
    for name, instead in _IGNORED_METHODS.items():
        if _has_method(spider, name):
            warn(f"trawl does not call {name}(). Use {instead}.")
    if _yields(spider.on_error):
        warn(
            "on_error yields, so trawl does not run it. "
            "Use Request(errback=...), which may yield items and requests."
        )


def check_meta(meta: Mapping[str, Any] | None, warn: WarnOnce) -> None:
    if not meta or not isinstance(meta, Mapping):
        return
    for key, value in meta.items():
        # None and False ask for nothing, but 0 names a cookie jar, or forbids retries.
        if key in _REFUSED_META_KEYS and value is not None and value is not False:
            raise ConfigError(
                f"trawl does not read meta[{key!r}]. Use {_REFUSED_META_KEYS[key]}. {_IF_YOUR_OWN}"
            )
        if key in _IGNORED_META_KEYS:
            warn(f"trawl does not read meta[{key!r}]. Use {_IGNORED_META_KEYS[key]}.")


def _has_method(spider: Spider, name: str) -> bool:
    return inspect.isroutine(inspect.getattr_static(spider, name, None))


def _is_callback_called_start(spider: Spider, name: str) -> bool:
    """Scrapy's `start` takes no argument, so one that takes any is the spider's own."""
    return name == "start" and bool(inspect.signature(getattr(spider, name)).parameters)


def _looks_like_a_callback(method: Callable[..., Any]) -> bool:
    return _yields(method) or "response" in inspect.signature(method).parameters


def _yields(method: object) -> bool:
    return inspect.isgeneratorfunction(method) or inspect.isasyncgenfunction(method)


class WarnOnce:
    """Logs each different message once. Child processes get copies of this object."""

    def __init__(self) -> None:
        self._run = secrets.token_hex(8)
        self._given: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            log.warning("%s", message, extra={"trawl_run": self._run})

    def drop_repeats_from_children(self) -> None:
        """Call this in the parent, through whose logger the warnings of all the copies pass."""
        run, seen = self._run, set[str]()

        def is_new(record: logging.LogRecord) -> bool:
            if getattr(record, "trawl_run", None) != run:
                return True
            is_repeat = record.getMessage() in seen
            seen.add(record.getMessage())
            return not is_repeat

        log.addFilter(is_new)
        weakref.finalize(self, log.removeFilter, is_new)
