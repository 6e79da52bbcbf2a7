"""Keeps apart the inline text that only styling keeps apart on the page."""

from __future__ import annotations

import re

from turbohtml import Element, Text

from ..elements import HEADINGS

_PLAIN = "0123456789+-\N{MINUS SIGN}\N{EN DASH}"
_DIGITS = {"sup": str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"), "sub": str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋")}
_MARKS = {"sup": "^", "sub": "_"}
_ONE_LINE = ", ".join(("a", "code", "td", "th", *HEADINGS))
_SIDE_BY_SIDE = ":not(p) > :is(a, span, time, label, button):not(:first-child)"
# These read correctly on the line: the endings of ordinals, signs such as ®, and notes in brackets.
_READS_ON_THE_LINE = re.compile(r"st|nd|rd|th|er|re|ème|[ºª]|\W*|\[.*\]", re.S)


def mark_superscripts(root: Element) -> None:
    """Digits become Unicode's own, as in 10³ and H₂O. Other text is marked as in x^n and a_(ij)."""
    for element in reversed(list(root.iter_elements(("sup", "sub")))):
        text = element.text.strip()
        if text and not text.strip(_PLAIN):
            for node in element.descendants:
                if isinstance(node, Text):
                    node.data = node.data.translate(_DIGITS[element.tag])
        elif not _READS_ON_THE_LINE.fullmatch(text):
            after = element.next_sibling
            runs_on = isinstance(after, Text) and after.data[:1].isalnum()
            opening, closing = ("(", ")") if len(text) > 1 or runs_on else ("", "")
            element.insert(0, Text(_MARKS[element.tag] + opening))
            element.append(Text(closing))


def separate_labels(root: Element) -> None:
    """Put a space between elements that a style sheet sets side by side, such as a name and a date."""
    for element in root.select(_SIDE_BY_SIDE):
        if not isinstance(before := element.previous_sibling, Element):
            continue
        left, right = before.text, element.text
        if (
            len(left) < 2
            or len(right) < 2
            or not (right[0].isalnum() or right[0] in "$€£¥")
            or not left[-1].isalnum()
        ):
            continue
        # Editors also split one word over two spans, and then the second starts with a small letter.
        is_one_word = element.tag == before.tag == "span" and right[0].islower() and left[-1].isalpha()
        if not is_one_word and not element.closest("code, pre"):
            element.insert_before(Text(" "))


def split_at_blank_lines(root: Element) -> None:
    """Two line breaks in a row are how many pages end a paragraph."""
    for second in root.select("br + br"):
        first = second.previous_sibling
        if isinstance(first, Text) and first.data.isspace():
            first = first.previous_sibling
        if isinstance(first, Element) and first.tag in ("br", "p") and not second.closest(_ONE_LINE):
            first.tag = second.tag = "p"
