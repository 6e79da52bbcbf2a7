"""The other addresses of a site: with or without `www.`, and where its start page sends a browser."""

from __future__ import annotations

import re

from ..._core import urls
from ..._core.scope import www_twin
from ..._handler.link_filter import LinkFilter
from ..._page.links import refresh_target
from ..._page.response import Response

_INSTANT = re.compile(r"\s*(?:0+(?:\.\d*)?|\.\d+)\s*[;,\s]")


class Aliases(LinkFilter):
    """Keeps a crawl from ending early because its site goes by another address."""

    def alias_of(self, url: str) -> str:
        return www_twin(url)

    def leads_on_to(self, start_page: Response) -> str | None:
        return instant_refresh(start_page)


def instant_refresh(response: Response) -> str | None:
    """The target of a refresh that has no delay."""
    document = response.document
    written = [(urls.from_header(value), response.url) for value in response.headers.get_list("refresh")]
    # A refresh inside noscript leads to a page that asks for scripts, and the real page is this one.
    for meta in document.tree.select("meta[http-equiv=refresh i]:not(noscript *)"):
        written.append((meta.attr("content") or "", document.base))
    for content, base in written:
        if _INSTANT.match(content) and (target := refresh_target(content)):
            url = urls.resolve(target, base, document.encoding)
            return None if url is None else urls.bare(url)
    return None
