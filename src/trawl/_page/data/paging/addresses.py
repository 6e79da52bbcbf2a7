"""What a link's URL, compared with the page's own, says about where it leads."""

from __future__ import annotations

import enum
import re
from urllib.parse import parse_qsl, urlsplit

from ...._core import urls

_PAGE_WORD = (
    r"(?:page|paged|pg|pagina|seite|strona|sayfa|pagen|pagenum|pagenumber|pageno|pageindex|currentpage)"
)
_PAGE_PARAMETER = re.compile(
    rf"(?:\w*[_\[-])?(?:{_PAGE_WORD}|p)(?:[_-]?(?:\d|no|num|number|index))?\]?", re.I
)
_OFFSET_PARAMETER = re.compile(r"start|offset|skip|limitstart|from|st", re.I)
_PAGE_IN_PATH = re.compile(rf"(?:(?<![a-z]){_PAGE_WORD}[/_=-]?|/p|/index[_-]?)(\d{{1,5}})(?:\.\w+|/)?$", re.I)
_NUMBER = re.compile(r"(\d{1,9})", re.A)
_ADDED_TWO = re.compile(r"[/_,-]2")
_TITLE = re.compile(r"(?<![^/])(?:[^/-]++-){3}[^/]*+")
_ENDING = re.compile(r"(?:/index)?\.[a-z]{3,5}$|/$")


class Step(enum.Enum):
    NEXT = enum.auto()  # The page's number is one higher, or its offset is higher.
    BACK = enum.auto()
    SIMILAR = enum.auto()  # It is the same listing in some other state, as with a cursor.
    ELSEWHERE = enum.auto()
    UNRELATED = enum.auto()  # It is another site, a page above this one, or an article with its own title.


def step_to(own: str, url: str) -> Step:
    here, there = page_number(own), page_number(url)
    if here is not None and there is not None and here != there:
        if there < here:
            return Step.BACK
        return Step.NEXT if there == here + 1 else Step.SIMILAR
    own_offset, offset = _parameter(own, _OFFSET_PARAMETER), _parameter(url, _OFFSET_PARAMETER)
    if offset is not None and offset != (own_offset or 0):
        return Step.NEXT if offset > (own_offset or 0) else Step.BACK
    if here is None and there is not None:
        return Step.NEXT if there == 2 else Step.SIMILAR
    own_path, path = (_ENDING.sub("", urls.path_of(each)) for each in (own, url))
    if (here or own_offset) and there is None and offset is None:
        is_first_page = own_path.startswith(path) and len(urlsplit(url).query) <= len(urlsplit(own).query)
        if is_first_page:
            return Step.BACK
    if path.startswith(own_path) and _ADDED_TWO.fullmatch(path, len(own_path)):
        return Step.NEXT
    if own_path == path:
        return Step.SIMILAR
    has_title = _TITLE.search(path) is not None and _TITLE.findall(path) != _TITLE.findall(own_path)
    if has_title or own_path.startswith(path + "/") or urls.site_of(own) != urls.site_of(url):
        return Step.UNRELATED
    return Step.SIMILAR if _NUMBER.sub("", own_path) == _NUMBER.sub("", path) else Step.ELSEWHERE


def page_number(url: str) -> int | None:
    """The number that a URL calls a page's."""
    if (number := _parameter(url, _PAGE_PARAMETER)) is not None:
        return number
    match = _PAGE_IN_PATH.search(urls.path_of(url))
    return int(match[1]) if match else None


def _parameter(url: str, names: re.Pattern[str]) -> int | None:
    for name, value in parse_qsl(urlsplit(url).query):
        if _NUMBER.fullmatch(value) and names.fullmatch(name):
            return int(value)
    return None
