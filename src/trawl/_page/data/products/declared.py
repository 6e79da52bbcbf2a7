"""The product that a page declares as its subject."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from ...._core import urls
from ..declarations import Declarations, Item, has_type
from ..subject import Subject
from ..wording import letters
from .amounts import NO_DECIMALS, amount_of, numbers_with_signs
from .currencies import currency_of, declared_currency

_PRODUCTS = ("Product", "ProductGroup", "ProductModel")
# These are products where they are on offer.
_GOODS = ("Book", "Vehicle", "Car", "Motorcycle", "VideoGame", "MusicAlbum")
# What binary arithmetic leaves of a price, such as 19.989999999999998.
_FLOAT = re.compile(r"\d{1,12}\.\d{5,20}", re.A)
_GTINS = ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "ean", "isbn")
_OUT_OF_STOCK = ("outofstock", "soldout", "discontinued", "oos", "unavailable", "notavailable")
_IN_STOCK = ("instock", "limitedavailability", "onlineonly", "instoreonly", "available", "availablefororder")


def declares_products(declared: Declarations) -> bool:
    """Whether there is a top-level product, whatever part of the page it belongs to."""
    return any(map(_is_product, declared.json_ld)) or any(_is_product(item) for _, item in declared.microdata)


def own_products(subject: Subject) -> list[Item]:
    """The items that describe the page's own product. There may be several, each with some fields."""
    declared = subject.declared
    products = [item for item in (*declared.json_ld, *subject.microdata) if _is_product(item)]
    likeness = [subject.likeness_of(item) for item in products]
    best = max(likeness, default=0)
    if best >= 0.6:
        own = [item for item, score in zip(products, likeness, strict=True) if score == best]
        names = {letters(declared.first(item, "name") or "") for item in own}
        # Entries such as "Green tea A" and "Green tea B" are equally like the title of their listing.
        if len(names) == 1:
            return sorted(own, key=lambda item: not declared.is_of_this_page(item))
    if len({letters(declared.first(item, "name") or "") for item in products} - {""}) > 1:
        here = [item for item in products if declared.is_of_this_page(item)]
        return here if len(here) == 1 else []
    return [item for item in products if declared.is_of_this_page(item) is not False or best > 0.3]


def _is_product(item: Item) -> bool:
    return has_type(item, *_PRODUCTS) or ("offers" in item and has_type(item, *_GOODS))


def fields_of(item: Item, subject: Subject) -> dict[str, Any]:
    declared = subject.declared
    variant = _chosen(declared.items(item, "hasVariant"), declared)
    offer = _chosen(_offers(variant or item, declared), declared)
    price, currency = _price_in([offer, *_current_specifications(offer, declared), item], subject)
    holders = (variant, item, offer)

    def first(*names: str) -> str | None:
        return next(filter(None, (declared.first(each, name) for name in names for each in holders)), None)

    return {
        "name": declared.first(item, "name"),
        "price": price,
        "currency": currency,
        "availability": _availability(first("availability")),
        "sku": first("sku", "productID"),
        "gtin": first(*_GTINS),
        "brand": first("brand", "manufacturer"),
        "image": declared.image(item) or declared.image(variant),
    }


def open_graph_fields(subject: Subject) -> dict[str, Any]:
    def first(*names: str) -> str | None:
        found = subject.declared.meta(*(f"{prefix}:{name}" for name in names for prefix in ("product", "og")))
        return next(iter(found), None)

    offer = {"price": first("sale_price:amount", "price:amount"), "priceCurrency": first("price:currency")}
    price, currency = _price_in([offer], subject)
    image = first("image")
    return {
        "price": price,
        "currency": currency,
        "availability": _availability(first("availability")),
        "sku": first("retailer_item_id", "sku"),
        "gtin": first("gtin", "ean", "upc", "isbn"),
        "brand": first("brand"),
        "image": image and subject.document.resolve(image),
    }


def _offers(item: Item, declared: Declarations) -> list[Item]:
    offers = declared.items(item, "offers") or declared.items(item, "Offers")
    if offers and not declared.first(offers[0], "price", "lowPrice"):
        return declared.items(offers[0], "offers") or offers
    return offers


def _chosen(options: list[Item], declared: Declarations) -> Item:
    """Of a product's variants or offers, the one that the URL names, or the first that can be bought."""
    document = declared.document

    def rank(option: Item) -> tuple[bool, bool]:
        offer = next(iter(declared.items(option, "offers")), option)
        url = document.resolve(declared.first(offer, "url") or declared.first(option, "url") or "/")
        is_named = url is not None and urls.bare(url) == urls.bare(document.url)
        return not is_named, _availability(declared.first(offer, "availability")) == "out_of_stock"

    return min(options, key=rank, default={})


def _current_specifications(offer: Item, declared: Declarations) -> list[Item]:
    """A type of price, such as ListPrice or StrikethroughPrice, marks one that the buyer does not pay."""
    specifications = declared.items(offer, "priceSpecification")
    return [each for each in specifications if "Sale" in (declared.first(each, "priceType") or "Sale")]


def _price_in(holders: list[Item], subject: Subject) -> tuple[Decimal | None, str | None]:
    declared = subject.declared
    codes = (declared_currency(declared.first(each, "priceCurrency"), subject) for each in holders)
    currency = next(filter(None, codes), None)
    for holder in holders:
        written = (declared.first(holder, "price", "lowPrice") or "")[:100]
        if _FLOAT.fullmatch(written):
            return round(Decimal(written), 2) or None, currency
        for number, sign, _, _ in numbers_with_signs(written)[:1]:
            currency = currency or (sign and currency_of(sign, subject))
            # schema.org asks for a decimal point, but a value with a sign was written for people.
            mark = None if sign or currency in NO_DECIMALS else "."
            return None if written.startswith("-") else amount_of(number, currency, mark), currency
    return None, currency


def _availability(written: str | None) -> str | None:
    """An order for later, such as PreOrder, is neither."""
    name = letters((written or "").rpartition("/")[2]).removeprefix("schema")
    if name in _OUT_OF_STOCK:
        return "out_of_stock"
    return "in_stock" if name in _IN_STOCK else None
