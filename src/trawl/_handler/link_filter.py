"""A front end's own rules about links, beside those that the settings give."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._page.response import Response


class Watched(NamedTuple):
    """Some of a page's links that a filter keeps an eye on."""

    links: frozenset[str]
    meta: Mapping[str, Any]  # Their requests carry this, so that the filter can judge the pages.
    are_barred: bool = False


class LinkFilter:
    """Each method lets every link pass, unless a subclass overrides it. A filter must be picklable."""

    # Why a link was skipped, as it is stored for `trawl why`.
    reason = ""

    def refuses(self, url: str) -> bool:
        """Whether a URL is never requested, be it a link, a redirect's target or a file."""
        return False

    def barred_links(self, page: Response) -> Sequence[str]:
        """The links that are not followed because of how this page shows them."""
        return ()

    def watched_links(self, page: Response, links: Sequence[str]) -> Watched | None:
        """Those of `links` that can only be judged by the pages which they lead to."""
        return None

    def alias_of(self, url: str) -> str | None:
        """Where a URL may redirect to. If that is in scope and the URL is not, it is requested to see."""
        return None

    def leads_on_to(self, start_page: Response) -> str | None:
        """Where a start page sends its visitors at once. That then counts as a start URL too."""
        return None
