"""The tiles of a shop, each of which shows another product."""

from __future__ import annotations

import itertools

from turbohtml import Element

from ..shown import shown_text
from ..subject import Subject
from .amounts import PRICE_NAMES, numbers_with_signs

_MOST_LEVELS = 10  # between a card and its price
_PIECES_AFTER = 500
_NAME = "h2, h3, h4"
_LINK = "a[href]:not([href^='#'], [href^='javascript'], [href=''])"


class Cards:
    """A card has a price, and a link or a heading of its own. So has a neighbour that is built like it."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._known: dict[Element, bool] = {}

    def hold(self, element: Element) -> bool:
        for each in itertools.islice((element, *element.ancestors), _MOST_LEVELS):
            if not isinstance(each, Element) or each in self._subject.around_headline:
                return False
            if each not in self._known:
                self._known[each] = _is_card(each)
            if self._known[each]:
                return True
        return False

    def follow_headline(self) -> bool:
        """Whether the first prices after the headline are those of cards, as they are in a listing."""
        pieces = (
            each
            for each in self._subject.after(_PIECES_AFTER)
            if len(each.text) < 40 and any(map(str.isdigit, each.text))
        )
        priced = (each for each in pieces if each.is_named(PRICE_NAMES) or _has_amount(each.text))
        first = list(itertools.islice(priced, 12))
        return sum(self.hold(each.element) for each in first) > max(2, len(first) / 2)


def _is_card(element: Element) -> bool:
    neighbours = (
        each
        for side in (element.next_siblings, element.previous_siblings)
        for each in itertools.islice(side, 4)
        if isinstance(each, Element) and _build(each) == _build(element)
    )
    neighbour = next(neighbours, None)
    if neighbour is None:
        return False
    targets = {_target(element), _target(neighbour)} - {None}
    has_own_subject = len(targets) == 2 or all(each.select_one(_NAME) for each in (element, neighbour))
    return has_own_subject and all(_has_amount(shown_text(each)[:2000]) for each in (element, neighbour))


def _build(element: Element) -> tuple[str, list[str]]:
    return element.tag, (element.attr("class") or "").split(maxsplit=1)[:1]


def _target(element: Element) -> str | None:
    """Where the element's first link leads. The variants of one product differ only in the query."""
    link = element if element.matches(_LINK) else element.select_one(_LINK)
    return None if link is None else (link.attr("href") or "").partition("?variant=")[0]


def _has_amount(text: str) -> bool:
    return any(sign for _, sign, _, _ in numbers_with_signs(text))
