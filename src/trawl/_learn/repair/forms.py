"""Finding an old value on a page, in the forms that it may have had before the spider converted it."""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Iterator

from ..._core import urls
from ..selectors.spots import Spot, spots_of
from ..selectors.tree import Node
from .baseline import Baseline

_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")
_DATE_FORMS = ("{0.day} {0:%B %Y}", "{0:%B} {0.day}, {0:%Y}", "{0.day} {0:%b %Y}", "{0:%b} {0.day}, {0:%Y}")
_DATE_DIGITS = ("%Y-%m-%d", "%B %d, %Y", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d")


def spots_for(text: str, scope: Node, baseline: Baseline) -> list[Spot]:
    if urls.is_url(text) and (item := baseline.at(text)) is not None:
        links = (node for node in scope.among(scope.tree.links) if baseline.at(node.link) is item)
        if moved := [Spot(node, "href", is_link=True) for node in links]:
            return moved
    found = (spot for form in dict.fromkeys(_forms(text)) for spot in spots_of(form, scope))
    return sorted(found, key=lambda spot: spot.extra)


def _forms(text: str) -> Iterator[str]:
    yield text
    if _NUMBER.fullmatch(text):
        number = float(text)
        for written in (f"{number:,.2f}", f"{number:.2f}", *([f"{number:,.0f}"] * number.is_integer())):
            yield written
            yield written.translate(str.maketrans(",.", ".,"))
            yield written.replace(",", "").replace(".", ",")
    elif re.match(r"\d{4}-\d\d-\d\d", text):
        with contextlib.suppress(ValueError):
            day = datetime.date.fromisoformat(text[:10])
            yield from (form.format(day) for form in _DATE_FORMS)
            yield from map(day.strftime, _DATE_DIGITS)
