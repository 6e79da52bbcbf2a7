"""Which source each of a product's fields comes from."""

from __future__ import annotations

import itertools
import re
from decimal import Decimal
from typing import Any

from ...._core import urls
from ..shown import shown_text
from ..subject import Subject
from ..wording import unescaped, words
from .buying import can_buy
from .declared import fields_of, open_graph_fields
from .evidence import Evidence
from .labels import as_gtin, as_sku

_BRAND_IN_SCRIPT = re.compile(r'"(?:brand|brandName|vendor)" ?: ?"([^"\\]{2,50})"')
_BRAND_LINKS = (
    "a:is([href*=brand], [href*=manufacturer], [href*='/marke'], [href*='/marca'], [href*='/marque'])"
)
_SKU_IN_SCRIPT = re.compile(r'"sku" ?: ?"([^"\\]{3,40})"')
_MOST_ITEMS = 5
_MOST_BRANDS = 100


def product_fields(evidence: Evidence) -> dict[str, Any]:
    subject = evidence.subject
    sources = [fields_of(item, subject) for item in evidence.items[:_MOST_ITEMS]]
    sources.append(open_graph_fields(subject))

    def declared(name: str) -> Any:
        return next(filter(None, (source.get(name) for source in sources)), None)

    def labelled(name: str) -> str | None:
        return evidence.labels[name].value if name in evidence.labels else None

    name = _name(declared("name"), subject)
    price, currency = _price([each for each in sources if each["price"]], declared("currency"), evidence)
    return {
        "name": name,
        "price": price,
        "currency": currency,
        "availability": declared("availability") or _shown_availability(evidence),
        "sku": _sku(declared("sku"), evidence),
        "gtin": as_gtin(declared("gtin") or "") or labelled("gtin"),
        "brand": (declared("brand") or "").rpartition(": ")[2]
        or labelled("brand")
        or _brand_in(name, subject),
        "image": declared("image"),
    }


def _name(declared: str | None, subject: Subject) -> str | None:
    """A heading that does not share most of the declared name's words is a slogan, or the shop's."""
    shown = subject.headline.text
    if not (shown and declared):
        return shown or declared
    shown_words, declared_words = set(words(shown)), set(words(declared))
    is_same = len(shown_words & declared_words) > min(len(shown_words), len(declared_words)) / 2
    return shown if is_same and subject.headline.element is not None else declared


def _price(
    sources: list[dict[str, Any]], currency: str | None, evidence: Evidence
) -> tuple[Decimal | None, str | None]:
    """The declared price, unless the page strikes it out. Between two, the shown one decides."""
    struck = evidence.former_amounts(currency) if sources else set()
    current = [source for source in sources if source["price"] not in struck]
    if currency and len({source["price"] for source in current}) == 1:
        return current[0]["price"], current[0]["currency"] or currency
    shown = evidence.price
    agreeing = [source for source in sources if shown is not None and source["price"] == shown.amount]
    if agreeing or current:
        source = (agreeing or current)[0]
        return source["price"], source["currency"] or currency or (shown and shown.currency)
    if shown is None:
        return None, currency
    # A sign that names one currency says more of the amount beside it than a declaration elsewhere does.
    return shown.amount, shown.currency if shown.names_currency else currency or shown.currency


def _shown_availability(evidence: Evidence) -> str | None:
    # Beside a price and a button that works, "Sold out" is about another size, or a style sheet hides it.
    if evidence.near_price and any(map(can_buy, evidence.controls)):
        return "in_stock"
    return evidence.availability


def _sku(declared: str | None, evidence: Evidence) -> str | None:
    """The code that readers are given comes first, since the declared one may be a database's key."""
    label = evidence.labels.get("sku")
    if label is not None and (label.is_beside_product or not declared):
        return label.value
    return declared or _code_in_url(evidence.subject) or _code_in_script(evidence.subject)


def _code_in_url(subject: Subject) -> str | None:
    """A part of the URL's path that the page's forms send too, which is how the shop knows the product."""
    parts = re.split(r"[/.]", urls.path_of(subject.document.url))
    codes = {part for part in parts if len(part) > 4 and "-" not in part and as_sku(part)}
    sent = (each.attr("value") for each in subject.document.tree.iter_elements("input"))
    return next((value for value in sent if value in codes), None) if codes else None


def _code_in_script(subject: Subject) -> str | None:
    """The only SKU in the page's scripts, if the page shows it too."""
    text = subject.document.text
    codes = set(_SKU_IN_SCRIPT.findall(text))
    if len(codes) != 1:
        return None
    code = codes.pop()
    return as_sku(code) if f">{code}<" in text else None


def _brand_in(name: str | None, subject: Subject) -> str | None:
    """A brand that the page links to or that its scripts mention, if the product's name starts with it."""
    links = subject.document.tree.select(_BRAND_LINKS)[:_MOST_BRANDS]
    in_scripts = itertools.islice(_BRAND_IN_SCRIPT.finditer(subject.document.text), _MOST_BRANDS)
    name_words = words(name or "")
    for brand in itertools.chain((shown_text(each, 10) for each in links), (each[1] for each in in_scripts)):
        brand_words = words(brand)
        if 0 < len(brand_words) < len(name_words) and name_words[: len(brand_words)] == brand_words:
            return unescaped(brand)
    return None
