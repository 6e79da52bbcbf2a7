"""Amounts of money, in the many ways of writing numbers."""

from __future__ import annotations

import re
from decimal import Decimal

from .currencies import SIGNS

# Stands where the markup divides a text, as between a price's units and its raised cents.
SEAM = "\x1f"
# The names that markup gives to a price.
PRICE_NAMES = re.compile(r"price|pricing|preis|prix|precio|prezzo|preco|prijs|\bpris\b|\bcena\b|fiyat")


def _sign_pattern(sign: str) -> str:
    """A sign of letters must not be part of a word, except in the scripts that have no spaces."""
    is_spaced = sign < "\u0e00"
    before = r"(?<![^\W\d])" if is_spaced and sign[0].isalpha() else ""
    after = r"(?![^\W\d])" if is_spaced and sign[-1].isalpha() else ""
    return before + re.escape(sign) + after


_SIGN = "|".join(map(_sign_pattern, sorted(SIGNS, key=len, reverse=True)))
_NUMBER = rf"""
    (?<![\d.,]\d) (?: \d{{1,3}} (?: ,\d\d ){{1,3}} ,\d{{3}}  # India's groups, as in 1,23,456
      | \d{{1,3}} (?: [ .,'\u2019]\d{{3}} ){{1,4}} | \d{{1,12}} ) (?!\d)
    (?: {SEAM}?[.,]{SEAM}?\d{{1,4}} (?!\d) | {SEAM}\d\d (?![\d%.,]) )?
"""
_ANY_NUMBER = re.compile(_NUMBER, re.X)
_GAP = f"[ {SEAM}]{{0,2}}"
_SIGN_BEFORE = re.compile(rf"({_SIGN})\.?{_GAP}$")
_SIGN_AFTER = re.compile(rf"(?:[.,][-\u2013]{{1,2}})?{_GAP}({_SIGN})")
_CENTS_AFTER_SIGN = re.compile(rf"{SEAM}?(\d\d)(?:$|{SEAM}(?![€\d]))")
_LONGEST_SIGN = 8
_THREE_DECIMALS = frozenset({"BHD", "JOD", "KWD", "OMR", "TND"})
NO_DECIMALS = frozenset({"CLP", "COP", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "VND"})


def numbers_with_signs(text: str) -> list[tuple[str, str | None, int, int]]:
    """Each number in a text, with the sign of a currency beside it, and where the two start and end."""
    found: list[tuple[str, str | None, int, int]] = []
    taken = 0  # A sign between two numbers belongs to only one of them.
    for number in _ANY_NUMBER.finditer(text):
        start, end = number.span()
        if start < taken:
            continue
        written, sign = number[0], None
        if before := _SIGN_BEFORE.search(text, max(taken, start - _LONGEST_SIGN), start):
            sign, start = before[1], before.start()
        elif (after := _SIGN_AFTER.match(text, end)) is not None:
            sign, end = after[1], after.end()
            # France writes 19€99.
            if sign == "€" and written.isdecimal() and (cents := _CENTS_AFTER_SIGN.match(text, end)):
                written, end = f"{written},{cents[1]}", cents.end(1)
        found.append((written, sign, start, end))
        taken = end
    return found


def decimal_mark_in(number: str) -> str | None:
    """The decimal mark, if this number leaves no doubt about it."""
    marks = re.findall("[.,]", number)
    if not marks:
        return None
    if marks.count(marks[-1]) > 1:
        return "," if marks[-1] == "." else "."
    whole, _, rest = number.replace(SEAM, "").rpartition(marks[-1])
    may_be_thousands = len(rest) == 3 and len(whole) <= 3 and not whole.startswith("0")
    return None if may_be_thousands else marks[-1]


def amount_of(number: str, currency: str | None, page_mark: str | None) -> Decimal | None:
    """The value of a number that `numbers_with_signs` found. `page_mark` decides what 1.299 is."""
    number = re.sub(rf"(?<=\d){SEAM}(?=\d)", "," if "." in number else ".", number)
    mark = decimal_mark_in(number) or (
        "." if currency in _THREE_DECIMALS and page_mark is None else page_mark
    )
    whole, _, fraction = number.partition(mark) if mark else (number, "", "")
    whole, fraction = re.sub(r"\D", "", whole), re.sub(r"\D", "", fraction)
    # A price of nothing is what a shop writes when it gives none.
    return Decimal(f"{whole}.{fraction}" if fraction else whole) or None
