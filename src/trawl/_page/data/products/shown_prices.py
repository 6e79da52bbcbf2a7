"""The price that a page shows for its own product."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from turbohtml import Element

from ..pieces import Piece, pieces_beside
from ..subject import Subject
from ..wording import any_of, any_word
from .amounts import PRICE_NAMES, SEAM, amount_of, decimal_mark_in, numbers_with_signs
from .cards import Cards
from .currencies import currency_of, is_shared

_FORMER_NAMES = any_word(
    r"old\w* was strike\w* struck crossed through compare rrp msrp uvp previous former list_?price"
)
# These are the current price only if no other is shown.
_USUAL_NAMES = any_word("regular original standard normal base before retail full")
_OTHER_NAMES = any_word(
    r"shipping delivery savings? install?ments? financ\w+ monthly per_unit unit_price filters? facets? coupon"
)
_OTHER_BEFORE = re.compile(
    r"\b"
    + any_of(
        r"""
        was rrp msrp uvp list_price previously originally compare_at statt vorher antes avant au_lieu_de
        save savings? sparen ahorras? économisez risparmi over above under below up_to spend worth value
        shipping delivery postage versand\w* envío livraison spedizione доставка payments installments
        subtotal earn
        """
    )
    + r"\W{0,4}(?:(?:price|of|from|only|just)\W{1,3})?$|[+\u2212]\W?$|\d ?[x\u00d7] ?$",
    re.I,
)
_OTHER_AFTER = re.compile(
    r"\W{0,2}(?:off\b|(?:/|per |a |pro |al |par )\W?(?:mo|mes|kg|100|l\b|oz|fl|count))", re.I
)
_STRUCK = "del, s, strike, [style*=line-through]"
_PIECES_BEFORE = 12
_REACH_OF_UNMARKED = 25
_LONGEST_LINE = 120
_DIGIT = re.compile(r"\d")
# The languages that write 1,5 and that the euro's countries speak.
_COMMA_LANGUAGES = ("de", "fr", "es", "it", "nl", "pt", "fi", "el", "sk", "sl", "et", "lv", "lt", "hr")


class Price(NamedTuple):
    """A price as the page shows it."""

    amount: Decimal
    currency: str | None
    is_marked: bool  # Its markup calls it a price.
    is_alone: bool  # It is no part of a sentence.
    names_currency: bool  # Its sign is that of one currency only.


class _Found(NamedTuple):
    number: str
    sign: str | None
    piece: Piece
    distance: int  # how many texts are between it and the headline
    is_alone: bool


def shown_price(subject: Subject, cards: Cards, reach: int) -> Price | None:
    """The first current price after the headline, or just before it. One that is marked as a price wins.

    `reach` is how many texts after the headline are read.
    """
    after = _candidates(subject.own_text_after(reach, with_sidebars=True))
    # Further down, an amount that is not called a price is that of an extra, such as a warranty.
    likely = (each for each in after if each.distance < _REACH_OF_UNMARKED or _is_marked(each.piece))
    own = list(itertools.islice(_outside_cards(likely, cards), 6))
    before = subject.own_text_before(_PIECES_BEFORE)
    for found in _outside_cards(_candidates(before), cards):
        steps = len(before) - found.distance
        if _is_marked(found.piece) or (found.is_alone and steps <= 2):
            own.append(found._replace(distance=25 + steps))
    return _best_of(own, subject)


def price_at_button(button: Element, subject: Subject, cards: Cards) -> Price | None:
    """The only price that is marked as one just before a button, wherever on the page the two are."""
    pieces = list(itertools.islice(pieces_beside(button, set(), backwards=True), _PIECES_BEFORE))[::-1]
    marked = (each for each in _candidates(pieces) if each.sign and _is_marked(each.piece))
    own = list(_outside_cards(marked, cards))
    return _best_of(own, subject) if len({each.number for each in own}) == 1 else None


def _best_of(candidates: list[_Found], subject: Subject) -> Price | None:
    if not candidates:
        return None
    best = min(candidates, key=_cost)
    currency = best.sign and currency_of(best.sign, subject)
    marks = (decimal_mark_in(each.number) for each in candidates)
    mark = next(filter(None, marks), None) or _usual_mark(subject.lang or "", currency)
    amount = amount_of(best.number, currency, mark)
    if amount is None:
        return None
    names_currency = best.sign is not None and not is_shared(best.sign)
    return Price(amount, currency, _is_marked(best.piece), best.is_alone, names_currency)


def former_amounts(subject: Subject, currency: str | None, reach: int) -> set[Decimal | None]:
    """The amounts beside the headline that the page strikes out, or marks as what they used to be."""
    pieces = subject.own_text_after(reach, with_sidebars=True)
    struck = (
        each for each in pieces if len(each.text) < 40 and _DIGIT.search(each.text) and _is_former(each)
    )
    return {
        amount_of(number, currency, None) for each in struck for number, *_ in numbers_with_signs(each.text)
    }


def _cost(found: _Found) -> int:
    return (
        found.distance
        + (0 if _is_marked(found.piece) else 30)
        + (0 if found.is_alone else 60)
        + (0 if found.sign else 20)
        + (8 if found.piece.is_named(_USUAL_NAMES, 2) else 0)
    )


def _usual_mark(lang: str, currency: str | None) -> str | None:
    """Many templates claim to be in English, so the language counts only if the currency agrees."""
    if currency == "EUR" and lang.startswith(_COMMA_LANGUAGES):
        return ","
    return "." if currency in ("USD", "GBP") and lang.startswith("en") else None


def _is_marked(piece: Piece) -> bool:
    return piece.is_named(PRICE_NAMES)


def _outside_cards(candidates: Iterable[_Found], cards: Cards) -> Iterator[_Found]:
    """What follows a row of other products is not the page's own price."""
    in_cards = 0
    for found in candidates:
        if not cards.hold(found.piece.element):
            yield found
        elif (in_cards := in_cards + 1) > 4:
            return


def _candidates(pieces: Iterable[Piece]) -> Iterator[_Found]:
    distance, label = 0, ""
    for line in _lines(pieces):
        text = SEAM.join(piece.text for piece in line)
        if _DIGIT.search(text) and len(text) < 5 * _LONGEST_LINE:
            yield from _prices_in(line, text, label, distance)
        # A table or a list of definitions has the label in a block of its own.
        label = text if text.endswith(":") else ""
        distance += len(line)


def _prices_in(line: list[Piece], text: str, label: str, distance: int) -> Iterator[_Found]:
    ends = list(itertools.accumulate(len(piece.text) + 1 for piece in line))
    for number, sign, start, end in numbers_with_signs(text):
        index = bisect.bisect_right(ends, text.index(number[0], start))
        piece = line[index]
        if sign is None and not (piece.is_named(PRICE_NAMES, 2) and piece.text == number):
            continue
        before = (label + text[:start])[-40:].replace(SEAM, " ")
        is_of_something_else = (
            _OTHER_BEFORE.search(before) or _OTHER_AFTER.match(text, end) or piece.is_named(_OTHER_NAMES, 2)
        )
        if not (is_of_something_else or _is_former(piece)):
            is_alone = len(piece.text) - (end - start) < 25 and (_is_marked(piece) or len(text) < 40)
            yield _Found(number, sign, piece, distance + index, is_alone)


def _is_former(piece: Piece) -> bool:
    return piece.is_named(_FORMER_NAMES, 2) or piece.element.closest(_STRUCK) is not None


def _lines(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """A price's sign, units and cents may each be a block, and still be shown as one."""
    line: list[Piece] = []
    for piece in pieces:
        if line and piece.line != line[-1].line:
            is_part = (
                min(len(piece.text), len(line[-1].text)) <= 3 and _is_marked(piece) and _is_marked(line[-1])
            )
            if not is_part:
                yield line
                line = []
        line.append(piece)
    if line:
        yield line
