"""Links on a rendered page, where a fragment such as #/prices leads to a page of its own."""

from __future__ import annotations

from collections.abc import Iterable

from .._core import urls
from .document import Document

# These routes show an application's first page, as the URL without a fragment does.
_HOME_ROUTES = ("#/", "#!/")


def page_route(url: str) -> str:
    """A URL's route, if that makes it a different page from the URL without it."""
    route = urls.route_of(url)
    return "" if route in _HOME_ROUTES else route


def resolve_with_routes(hrefs: Iterable[str], document: Document) -> list[str]:
    """Each page that `hrefs` lead to, once and in order. A route is kept, and any other fragment is not."""
    found: dict[str, None] = {}
    for url in filter(None, map(document.resolve, dict.fromkeys(hrefs))):
        found[urls.bare(url) + page_route(url)] = None
    return list(found)
