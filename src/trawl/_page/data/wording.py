"""Cleaning short texts, and comparing them by their words."""

from __future__ import annotations

import html
import re

# No name, title or label is this long, so the rest of a longer text is never looked at.
LONGEST = 1000

_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_TAG = re.compile(r"</?(?:a|b|br|div|em|i|p|span|strong|sub|sup)(?:\s[^<>]*)?/?>")
_REFERENCE = re.compile(r"&#?\w{1,32};")
# Chinese, Japanese and Thai put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def cleaned(text: str) -> str:
    """The text on one line, without the characters that take no room."""
    return " ".join(_INVISIBLE.sub("", text).split())


def unescaped(text: str) -> str:
    """A declared value as plain text. Templates leave tags in it, and escape it once too often."""
    text = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text.replace("&amp;", "&"))
    # JSON can hold half a surrogate pair, which no file can.
    return cleaned(_TAG.sub(" ", text)).encode(errors="replace").decode()


def words(text: str) -> list[str]:
    return _WORD.findall(text[:LONGEST].casefold())


def letters(text: str) -> str:
    """What is left to compare when case, spaces and punctuation do not count."""
    return "".join(words(text))


def likeness(one: str, other: str) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    first, second = set(words(one)), set(words(other))
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def any_of(choices: str) -> str:
    """A pattern for a list of patterns that white space separates. In each, `_` stands for a space."""
    return "(?:" + "|".join(choices.split()).replace("_", " ") + ")"


def any_word(choices: str) -> re.Pattern[str]:
    """Finds one of `choices`, which are written as for `any_of`, as a whole word in any case."""
    return re.compile(rf"\b{any_of(choices)}\b", re.I)
