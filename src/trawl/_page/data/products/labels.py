"""The codes and the brand that a page shows for its product."""

# The words of other scripts have letters that look like Latin ones.
# ruff: noqa: RUF001

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..pieces import Piece
from ..subject import Subject
from ..wording import any_of, any_word, letters
from .cards import Cards

_LABELS = {
    "sku": r"""
        sku asin (?:item|product|article|stock|catalog(?:ue)?|style)_?(?:code|number|no|id|\#)
        item(?=_?[:\#]) code(?=_?:) r[eé]f(?:[eé]rence|erencia|erência)?
        art(?:ikel)?\.?-?_?(?:nr|nummer|no) bestell-?(?:nr|nummer) varenummer varenr
        c[oó]d(?:igo|ice)?(?:_(?:d[eo]l?_)?(?:produc?to|prodotto|articolo))? code_(?:produit|article)
        kod_produktu kód(?:_produktu|_zboží)? cikkszám tuotenumero (?:ürün|stok)_kodu артикул арт
        код(?:_товар[ау])? κωδικός(?:_προϊόντος)? מק"ט קוד_מוצר tootekood kod 商品番号 商品コード 品番
        nr\.?_(?:ref|kat) indeks (?:ad|listing)_id 商品编号 货号 상품코드 mã_sản_phẩm
        """,
    "gtin": r"gtin(?:-?1[234])? ean(?:-?13)?(?:[_-]code)? upc isbn(?:-?13)? barcode штрих-?код janコード",
    "brand": r"""
        brand(?:_name)? manufacturer marke hersteller marque fabricant marca fabricante merk marka producent
        značka výrobc[ea] márka varumärke mærke merke tuotemerkki kaubamärk бренд производитель марка виробник
        μάρκα κατασκευαστής מותג יצרן ブランド メーカー 品牌 브랜드 thương_hiệu
        """,
}
_LABELLED = re.compile(
    "(?:"
    + "|".join(f"(?P<{name}>{any_of(labels)})" for name, labels in _LABELS.items())
    + r")(?:\.? ?[:\uff1a#] ?#?|\.?$|\.? (?=\S*\d\S*$))",
    re.I,
)
_NAMES = {
    "sku": re.compile(r"\bsku\b|\bproduct (?:code|number)$"),
    "brand": re.compile(r"\b(?:brand|manufacturer|vendor)(?: name| link| title)?$"),
}
_OTHER_NAMES = any_word(r"promo\w* coupons? vouchers? discount")
_CODE = re.compile(r"(?=\D*\d)[A-Za-z\d][\w./-]{1,39}", re.A)
_PIECES_AFTER = 600
_BESIDE = 150  # A label further from the headline than this many texts may be that of an accessory.
_NEAR = 12  # Only so near does a class name count as a label.


class Label(NamedTuple):
    value: str
    is_beside_product: bool


def shown_labels(subject: Subject, cards: Cards) -> dict[str, Label]:
    """The first fitting value for each of sku, gtin and brand."""
    found: dict[str, Label] = {}
    for name, text, distance, piece in _labelled(subject):
        value = name not in found and _CHECKS[name](text.strip(" :#"))
        if value and not (piece and (piece.is_named(_OTHER_NAMES) or cards.hold(piece.element))):
            found[name] = Label(value, distance <= _BESIDE)
    return found


def as_sku(text: str) -> str | None:
    return text.rstrip(".") if _CODE.fullmatch(text) else None


def _as_brand(text: str) -> str | None:
    is_short = len(text) <= 50 and len(text.split()) <= 5
    return text if is_short and letters(text) and not _LABELLED.match(text) else None


def as_gtin(text: str) -> str | None:
    """The digits, if their check digit is right."""
    digits = re.sub("[ .-]", "", text)
    if not re.fullmatch(r"\d{8}|\d{12,14}", digits, re.A) or not int(digits):
        return None
    total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits)))
    return None if total % 10 else digits


_CHECKS = {"sku": as_sku, "gtin": as_gtin, "brand": _as_brand}


def _labelled(subject: Subject) -> Iterator[tuple[str, str, int, Piece | None]]:
    """Each text that a label or a class marks as one of the fields, with its distance from the headline."""
    heading = subject.headline.element
    for text in itertools.islice(heading.stripped_strings, 1, 5) if heading else ():
        if (label := _LABELLED.match(text)) and label.lastgroup:
            yield label.lastgroup, text[label.end() :], 0, None
    before = subject.own_text_before(4)
    waiting = None  # the field whose label was the last text
    pieces = (
        piece for piece in itertools.chain(before, subject.after(_PIECES_AFTER)) if piece.zone != "teaser"
    )
    for index, piece in enumerate(pieces):
        if piece.text == ":":
            continue
        label = _LABELLED.match(piece.text) if len(piece.text) < 80 else None
        # In a row of headers, what follows a label is another one.
        if label is None and waiting is not None and piece.element.tag != "th":
            yield waiting, piece.text, index, piece
        elif label is not None and label.lastgroup:
            yield label.lastgroup, piece.text[label.end() :], index, piece
        elif index < len(before) + _NEAR and not piece.text.endswith(":"):
            yield from (
                (name, piece.text, index, piece) for name, names in _NAMES.items() if piece.is_named(names, 2)
            )
        waiting = label.lastgroup if label and label.end() == len(piece.text) else None
