"""Faults in an XPath that its parser lets by, and that would otherwise fail every page."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .dialect import members
from .functions import COLLATION_AT, COLLATIONS, WRONG_COLLATION
from .lexer import Token

MAX_HEIGHT = 150

_REACH_OUT = frozenset(
    """
    doc doc-available collection uri-collection json-doc transform load-xquery-module
    unparsed-text unparsed-text-lines unparsed-text-available
    environment-variable available-environment-variables
    """.split()  # noqa: SIM905
)


def faults_in_tokens(tokens: list[Token], *, has_page: bool) -> Iterator[tuple[int, str]]:
    texts = ["", *(token.text for token in tokens), ""]
    bound, in_signature = set(), False
    for token, before, after in zip(tokens, texts, texts[2:], strict=False):
        text = token.text
        in_signature = (text, after) == ("function", "(") or (in_signature and text != "{")
        if before == "$":
            if in_signature or after in ("in", ":="):
                bound.add(text)
            elif text not in bound:
                yield token.start - 1, f"${text} has no value. Bind it first, with let or for."
        elif after in ("(", "#") and before != "?":
            if text.removeprefix("fn:") in _REACH_OUT:
                yield token.start, f"{text}() is not available: an expression reads only what url() fetches."
            elif text.startswith("wx:") and not has_page:
                yield token.start, f"{text}() needs a page, and there is none before the first url()."


def faults_in_tree(tree: Any) -> Iterator[tuple[int, str]]:
    """Positions count from the start of the XPath."""
    for token, height in walk(tree):
        if height > MAX_HEIGHT:
            yield token.span[0], f"Operators and steps may be chained at most {MAX_HEIGHT} deep."
        for collation in token[COLLATION_AT.get(token.symbol, len(token)) :][:1]:
            if collation.symbol != "(string)" or collation.value not in COLLATIONS:
                yield collation.span[0], WRONG_COLLATION


def walk(tree: Any) -> Iterator[tuple[Any, int]]:
    waiting = [(tree, 0)]
    while waiting:
        token, height = waiting.pop()
        yield token, height
        inside = members(token) if token.symbol == "," else [*token, *getattr(token, "_values", ())]
        if (body := getattr(token, "body", None)) is not None:
            inside.append(body)
        waiting += [(each, height + 1) for each in inside]
