"""Recognising links that lead to ever longer URLs and to nothing new.

A link is doubtful if it makes the page's own query longer, or if it is a relative link on a page that also
links to its own name one level further down. Real sites have such links too, so they are followed, but each
carries a `Trail`. A page adds to the trail's score by how closely it repeats the page before it. Once the
score reaches a limit, that page's doubtful links are not followed.
"""

from __future__ import annotations

import hashlib
import html
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ..._core import urls
from ..._handler.link_filter import LinkFilter, Watched
from ..._page.response import Response

_TRAIL = "trawl.trail"  # the key of a request's `Trail` in its meta
_LIMIT = 12
_UNSEEN = re.compile(r"<(script|style)\b(?:[^<]++|<(?!/\1))*+|<[^<>]*+>", re.I)
_DIGITS = re.compile(r"\d+")
_NOT_FOUND = re.compile(r"\b404\b|not found|nicht gefunden|introuvable|no encontrad", re.I)
_NOT_RELATIVE = re.compile(r"\s*(?:[/\\?#]|[a-z][a-z\d+.-]*:)", re.I)
_NAME = re.compile(r"(?:^|[?&;])([^?&;=]*)=")
_MOST_ENCODINGS = 20
_SLASHES_IN_A_FOLDER = 4  # as in https://a.example/tea/


class Trail(NamedTuple):
    """Digests of the page that held a doubtful link, and the score up to and including that page."""

    text: str
    wording: str  # the text without numbers and without the page's own address
    hrefs: str
    score: int = 0


class Traps(LinkFilter):
    """Ends the chains of links that never end by themselves."""

    reason = "trap"

    def watched_links(self, page: Response, links: Sequence[str]) -> Watched | None:
        if (doubtful := _doubtful_links(page, links)) is None:
            return None
        found, trail = doubtful
        return Watched(found, {_TRAIL: list(trail)}, are_barred=trail.score >= _LIMIT)


def _doubtful_links(page: Response, links: Sequence[str]) -> tuple[frozenset[str], Trail] | None:
    """Those of a page's `links` that may be the next step into a trap. Most pages have none."""
    url, carried = urls.bare(page.url), page.meta.get(_TRAIL)
    before = None if carried is None else Trail(*carried)
    repeats_links = before is not None and "?" not in url and before.hrefs == _hrefs_digest(page)
    below = _relative_links(page, url) if repeats_links or _nests_in_itself(page, url, links) else []
    longer = _longer_queries(url, links)
    if not (below or longer):
        return None
    trail = _trail_of(page, url)
    score = 0
    if before is not None:
        score = before.score + (_path_score(before, trail) if below else _query_score(before, trail, url))
    if below and _NOT_FOUND.search(page.document.title or ""):
        score = _LIMIT
    return (frozenset((*below, *longer)), trail._replace(score=score))


def _path_score(before: Trail, page: Trail) -> int:
    if page.text == before.text:
        return _LIMIT
    # The folders of a real tree may differ only in their names, so this takes several levels.
    return 4 if page.wording == before.wording else 2 if page.hrefs == before.hrefs else 0


def _query_score(before: Trail, page: Trail, url: str) -> int:
    # A sort order or a filter often changes nothing, so one repeat is not enough.
    if page.text == before.text:
        return 6
    names = Counter(_NAME.findall(_decoded(url.partition("?")[2])))
    return 4 if page.wording == before.wording or max(names.values(), default=0) > 1 else 1


def _nests_in_itself(page: Response, url: str, links: Sequence[str]) -> bool:
    """Whether a page such as /a/b/ has a relative link to /a/b/b/."""
    address = url.partition("?")[0]
    if (depth := address.count("/")) < _SLASHES_IN_A_FOLDER:
        return False
    ending = "/" + "/".join(address.rsplit("/", 2)[1:])

    def is_among(found: Sequence[str]) -> bool:
        paths = (link.partition("?")[0] for link in found if ending in link)
        return any(path.endswith(ending) and path.count("/") > depth for path in paths)

    return is_among(links) and is_among(_relative_links(page, url))


def _relative_links(page: Response, url: str) -> list[str]:
    """The links that are written relative to the page's folder, and that do not lead upwards."""
    document, depth = page.document, url.partition("?")[0].count("/")
    hrefs = [href for href in document.hrefs() if not _NOT_RELATIVE.match(href)]
    found = urls.resolve_all(hrefs, document.base, document.encoding)
    return [link for link in found if link.partition("?")[0].count("/") >= depth]


def _longer_queries(url: str, links: Sequence[str]) -> list[str]:
    """The links whose query holds all of the page's, and more."""
    if not (query := url.partition("?")[2]):
        return []
    pieces = _decoded(query).split("&")

    def is_longer(link: str) -> bool:
        other = link.partition("?")[2]
        return len(other) > len(query) and all(map(_decoded(other).__contains__, pieces))

    return list(filter(is_longer, links))


def _decoded(text: str) -> str:
    """A URL that is nested in a parameter is encoded once more at each step."""
    for _ in range(_MOST_ENCODINGS):
        if "%" not in text:
            break
        text = unquote(text)
    return text


def _trail_of(page: Response, url: str) -> Trail:
    text = " ".join(_UNSEEN.sub(" ", page.document.markup).split())
    wording = _decoded(html.unescape(text))
    path, _, query = _decoded(urls.target_of(url)).partition("?")
    values = sorted((piece.rpartition("=")[2] for piece in query.split("&")[:10]), key=len, reverse=True)
    for own in filter(None, (query, path, path.strip("/"), *(each for each in values if len(each) > 3))):
        wording = wording.replace(own, "")
    return Trail(_digest(text), _digest(_DIGITS.sub("", wording)), _hrefs_digest(page))


def _hrefs_digest(page: Response) -> str:
    return _digest(" ".join(page.document.hrefs()))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
