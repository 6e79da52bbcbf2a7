"""What a page offers as evidence of a product, and whether that is enough."""

from __future__ import annotations

import functools
import itertools
import re
from decimal import Decimal

from turbohtml import Element

from ...._core import urls
from ..declarations import Item, has_type
from ..subject import Subject
from .buying import buy_controls, stated_availability
from .cards import Cards
from .declared import declares_products, own_products
from .labels import Label, shown_labels
from .shown_prices import Price, former_amounts, price_at_button, shown_price

_PRODUCT_PATH = re.compile(r"/(?:produ[ck]\w{1,3}|prod|p|dp|pdp|item|itm)/[^/]", re.I)
_DIRECTLY, _NEAR, _FAR = 4, 35, 300  # texts after the headline
_MANY_BUTTONS = 4
_ENOUGH = 3


class Evidence:
    """Each kind is gathered when it is first needed, so a page that declares much costs little."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._cards = Cards(subject)

    @functools.cached_property
    def items(self) -> list[Item]:
        return own_products(self.subject) if declares_products(self.subject.declared) else []

    @functools.cached_property
    def price(self) -> Price | None:
        near = self.near_price
        if near is not None and near.is_marked and near.is_alone:
            return near
        far = shown_price(self.subject, self._cards, _FAR)
        # With many buttons, each has a product of its own.
        if far is None and 0 < len(self.controls) < _MANY_BUTTONS:
            return price_at_button(self.controls[0], self.subject, self._cards)
        return far

    @functools.cached_property
    def near_price(self) -> Price | None:
        """A price that is close enough to the headline to belong to it."""
        return shown_price(self.subject, self._cards, _NEAR)

    @functools.cached_property
    def controls(self) -> list[Element]:
        """The buttons that buy the page's own product."""
        own = (each for each in buy_controls(self.subject.document) if not self._is_of_another(each))
        return list(itertools.islice(own, _MANY_BUTTONS))

    @functools.cached_property
    def availability(self) -> str | None:
        return stated_availability(self.subject, self._cards)

    @functools.cached_property
    def labels(self) -> dict[str, Label]:
        return shown_labels(self.subject, self._cards)

    def former_amounts(self, currency: str | None) -> set[Decimal | None]:
        """Templates leave the current price in a hidden element for the former one, so it never counts."""
        amounts = former_amounts(self.subject, currency, _NEAR)
        return amounts - {self.near_price.amount} if amounts and self.near_price is not None else set()

    def shows_a_product(self) -> bool:
        if not (self.items or self._has_product_type()):
            return self._points() >= _ENOUGH
        # A review declares what it is about, and a service declares itself for the stars that search shows.
        if self._is_article() or (self.items and all(map(_has_only_ratings, self.items))):
            return self._points() >= _ENOUGH or (self._has_product_type() and self.near_price is not None)
        # A shop may declare a whole category as a product, with its range of prices.
        is_specific = any(map(self._is_specific, self.items))
        if is_specific or self.near_price is not None or not self._cards.follow_headline():
            return True
        return self._points() >= _ENOUGH

    def _is_specific(self, item: Item) -> bool:
        offers = self.subject.declared.items(item, "offers")
        if not offers:
            return "sku" in item or "hasVariant" in item
        return not has_type(offers[0], "AggregateOffer")

    def _is_article(self) -> bool:
        return any(has_type(item, "Article", "Posting") for item in self.subject.declared.json_ld)

    def _has_product_type(self) -> bool:
        kinds = (kind.lower() for kind in self.subject.declared.meta("og:type"))
        return any(kind in ("product", "og:product", "product.item") for kind in kinds)

    def _points(self) -> int:
        """How much speaks for a product on a page that declares none. The costly signs come last."""
        points = 0
        if (near := self.near_price) is not None:
            points += 2 if near.is_marked or near.is_alone else 1
            if near.is_marked and near == shown_price(self.subject, self._cards, _DIRECTLY):
                points += 1
        if self.availability:
            points += 1
        if _PRODUCT_PATH.search(urls.path_of(self.subject.document.url)):
            points += 1
        if self._is_article():
            points -= 1
        if points < _ENOUGH and self.controls:
            points += _ENOUGH if self.price is not None and self.price.is_marked else 1
        if 0 < points < _ENOUGH:
            points += len(self.labels)
        return points

    def _is_of_another(self, control: Element) -> bool:
        return self.subject.is_in_teaser(control) or self._cards.hold(control)


def _has_only_ratings(item: Item) -> bool:
    return "aggregateRating" in item and item.keys().isdisjoint(("offers", "sku", "hasVariant"))
