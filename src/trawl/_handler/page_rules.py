"""What a page itself says about being given as a result, and about its links."""

from __future__ import annotations

import re
from collections.abc import Iterator

import attrs

from .._core import urls
from .._page.document import Document
from .._page.links import refresh_target
from .._page.response import Response
from .logout import is_logout_label
from .spec import CrawlSpec

# These take a value after a colon. Any other name before a colon is a crawler's.
_DIRECTIVES_WITH_VALUES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_ADDRESSED = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)", re.S)
_PRODUCT = re.compile(r"[\w-]*")
_INSTANT = re.compile(r"\s*(?:0+(?:\.\d*)?|\.\d+)\s*[;,\s]")


@attrs.frozen
class PageRules:
    """The rules that one page sets. A site crawl stores them in the page's history, under these names."""

    noindex: bool = False
    nofollow: bool = False
    # Single links that are not to be followed from this page, each with the reason for `trawl why`.
    barred: dict[str, str] = attrs.Factory(dict)
    # Where a start page sends a browser at once.
    refresh: str | None = None


NO_RULES = PageRules()


def read_rules(response: Response, spec: CrawlSpec, *, is_start: bool) -> PageRules:
    """The rules that the crawl's settings ask for. Without any such setting, the page is not parsed."""
    obeys_robots, follows_refresh = spec.config.respect_meta_robots, is_start and spec.follows_aliases
    if not (obeys_robots or follows_refresh or spec.avoids_logout):
        return NO_RULES
    document = response.document
    directives: set[str] = set()
    barred: dict[str, str] = {}
    if obeys_robots:
        directives = set(_robots_directives(response, spec.config.user_agent))
        barred = dict.fromkeys(_nofollow_links(document), "nofollow")
    if spec.avoids_logout:
        labelled = [link for link in document.tree.select("a[href]") if is_logout_label(link.text)]
        barred |= dict.fromkeys(_resolved(document, [each.attr("href") or "" for each in labelled]), "logout")
    return PageRules(
        noindex=not directives.isdisjoint(("noindex", "none")),
        nofollow=not directives.isdisjoint(("nofollow", "none")),
        barred=barred,
        refresh=_instant_refresh(response) if follows_refresh else None,
    )


def _robots_directives(response: Response, user_agent: str) -> Iterator[str]:
    """The directives of X-Robots-Tag and the meta elements that are meant for all crawlers, or for this."""
    our_names = ("robots", *_PRODUCT.findall(user_agent.lower())[:1])
    values = response.headers.get_list("x-robots-tag")
    for meta in response.document.tree.select("meta[name][content]"):
        if (meta.attr("name") or "").strip().lower() in our_names:
            values.append(meta.attr("content") or "")
    for value in values:
        is_for_us = True
        for directive in re.split("[,;]", value.lower()):
            if (addressed := _ADDRESSED.match(directive)) and addressed[1] not in _DIRECTIVES_WITH_VALUES:
                is_for_us, directive = addressed[1] in our_names, addressed[2]
            if is_for_us and ":" not in directive:
                yield from directive.split()


def _nofollow_links(document: Document) -> list[str]:
    """The URLs to which every link on the page has rel=nofollow."""

    def linked(condition: str) -> list[str]:
        links = document.tree.select(f":is(a, area)[href]{condition}")
        return _resolved(document, [link.attr("href") or "" for link in links])

    if not (marked := linked("[rel~=nofollow i]")):
        return []
    unmarked = set(linked(":not([rel~=nofollow i])"))
    return [url for url in marked if url not in unmarked]


def _resolved(document: Document, hrefs: list[str]) -> list[str]:
    return urls.resolve_all(hrefs, document.base, document.encoding)


def _instant_refresh(response: Response) -> str | None:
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
