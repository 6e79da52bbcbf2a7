"""Asking a server for a page only if it has changed."""

from __future__ import annotations

import json

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._core.records.queued import QueuedRequest
from .._core.scope import CrawlScope, Territory
from .._handler.url_filter import gives_results
from .fields import has_current_fields
from .history import PageHistory
from .options import SiteOptions
from .reading import is_llms_txt
from .text import has_current_text


class Conditions:
    """Decides whether a request is conditional. `crawl` is the digest that this crawl puts in histories."""

    def __init__(
        self, config: CrawlConfig, options: SiteOptions, crawl: str, *, renders: bool, gives_every_body: bool
    ) -> None:
        self._config = config
        self._options = options
        self._crawl = crawl
        # An archive needs every body, and a rendered page can change while its document does not.
        self._needs_every_body = options.warc is not None or renders
        self._gives_every_body = gives_every_body
        if config.validators and (config.dev_cache or self._needs_every_body):
            raise ConfigError(
                "validators has no meaning with dev_cache, warc or rendering, which need every body."
            )

    def headers_for(self, request: QueuedRequest) -> dict[str, str]:
        if self._config.validators and (etag := self._config.validators.get(urls.key_of(request.url))):
            return {"If-None-Match": etag}
        if request.history is None or self._needs_every_body:
            return {}
        old: PageHistory = json.loads(request.history)
        if self._needs_body(request, old):
            return {}
        if old["etag"]:
            return {"If-None-Match": old["etag"]}
        return {"If-Modified-Since": old["modified"]} if old["modified"] else {}

    def _needs_body(self, request: QueuedRequest, old: PageHistory) -> bool:
        """Whether the page's history lacks something that this crawl would need after a 304."""
        url, options = request.url, self._options
        if old["crawl"] != self._crawl and self._config.respect_meta_robots:
            return True
        if request.parent is None:
            # These start pages led nowhere, and may not have been read for a refresh or as an llms.txt.
            scope = Territory(self._config.scope or CrawlScope.PATH_PREFIX, [url])
            is_signpost = len(old["links"]) == 1 and not scope.covers(old["links"][0])
            if (is_signpost and "rules" not in old) or (is_llms_txt(url) and old["kind"] == "text"):
                return True
        return gives_results(url, self._config) and (
            not old["reported"]
            or (self._gives_every_body and "body" not in old)
            or (options.needs_text and not has_current_text(old, options))
            or not has_current_fields(old, options)
        )
