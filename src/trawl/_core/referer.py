"""The Referer header, by the default policy of browsers: strict-origin-when-cross-origin."""

from __future__ import annotations

from . import urls

_MAX_LENGTH = 4096


def referer_for(source_url: str, target_url: str) -> str | None:
    """The Referer for a request to `target_url` that the page at `source_url` led to, if it has one.

    The same origin is told the page's URL, without its fragment and credentials. Other origins are told
    only the page's origin, and so is the same origin when the URL is longer than 4,096 characters.
    Nothing is sent from https to http. Both URLs must be in the form that `urls.resolve` gives.
    """
    if source_url.startswith("https:") and not target_url.startswith("https:"):
        return None
    source_url = urls.bare(source_url)
    origin = urls.origin_of(source_url) + "/"
    if len(source_url) <= _MAX_LENGTH and urls.bare(target_url).startswith(origin):
        return source_url
    return origin
