"""Comparing texts as a reader would."""

from __future__ import annotations

import re
import unicodedata

# What a keyboard has for a typographer's signs. Invisible characters are dropped.
_AS_TYPED = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212\u2044", "''\"\"-----/", "\u00ad\u200b\ufeff"
)
_LONGEST_WITH_A_FORM = 40


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def folded(text: str) -> str:
    """The text without what copying or typing it may change: white space, letter case and curly quotes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_AS_TYPED)
    return "".join(text.casefold().split())


def likeness(one: str, other: str) -> float:
    """From 0 to 1, how much two texts look like values of one field."""
    short, long = sorted((len(one), len(other)))
    if long <= _LONGEST_WITH_A_FORM and _form(one) == _form(other):
        return 1.0
    if abs(_digit_share(one) - _digit_share(other)) > 0.3:
        return 0.0
    return min(0.9, 3 * (short + 5) / (long + 5))


def _form(text: str) -> str:
    """Both "$1,204.50" and "$7" have the form "$0"."""
    return re.sub(r"[^\W\d]+(?: [^\W\d]+)*", "a", re.sub(r"\d+(?:[.,]\d+)*", "0", text))


def _digit_share(text: str) -> float:
    return sum(map(str.isdigit, text)) / max(1, len(text))
