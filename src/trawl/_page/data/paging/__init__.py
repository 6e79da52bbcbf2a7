"""The next page of a listing.

- `header` reads the Link header.
- `links` lists the links that may belong to a pager.
- `numbers` finds the link after the current page in a row of page numbers.
- `labels` finds the links that say "next" in words, with an arrow or in their markup.
- `addresses` compares a link's URL with the page's own.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ...._core import urls
from ...document import Document
from ..declarations import Declarations, has_type
from .addresses import Step, step_to
from .header import next_in_header
from .labels import Hint, hinted_links
from .links import short_links
from .numbers import read_pager


def next_page(document: Document, link_headers: list[str]) -> str | None:
    found = itertools.chain(next_in_header(link_headers, document.url), _next_in_page(document))
    own = urls.key_of(document.url)
    return next((url for url in found if urls.key_of(url) != own), None)


def _next_in_page(document: Document) -> Iterator[str]:
    """The candidates, with the most trusted first."""
    links = short_links(document)
    hinted = [(hint, url, step_to(document.url, url)) for hint, url in hinted_links(document, links)]
    pager = read_pager(document, links)
    if pager is not None and pager.next_url is not None:
        yield pager.next_url
    is_article = bool(hinted) and _is_article(document)
    for hint, url, step in sorted(hinted, key=lambda each: each[0]):
        leads_back = step is Step.BACK or (pager is not None and url in pager.earlier_urls)
        # After the last of the numbered pages, a manual's "next" leads on to its next section.
        leads_away = pager is not None and pager.next_url is None and step in (Step.UNRELATED, Step.ELSEWHERE)
        if not (leads_back or leads_away) and _is_enough(hint, step, is_article=is_article):
            yield url


def _is_enough(hint: Hint, step: Step, *, is_article: bool) -> bool:
    """The vaguer a link's label is, the more its URL must look like that of the next page."""
    if step is Step.NEXT:
        return True
    if hint is Hint.VAGUE or step is Step.UNRELATED:
        return False
    if hint is Hint.ARROW:
        return step is Step.SIMILAR and not is_article
    return step is Step.SIMILAR or hint is Hint.NEXT_PAGE or not is_article


def _is_article(document: Document) -> bool:
    """On an article, "next" leads to another article. WordPress calls the page of one post "single"."""
    declared, body = Declarations(document), document.tree.find("body")
    if "article" in declared.meta("og:type") or (body is not None and body.has_class("single")):
        return True
    return sum(has_type(item, "Article", "BlogPosting") for item in declared.json_ld) == 1
