"""Just enough of XPath's tokens to tell where url() stands. elementpath reads the rest."""

from __future__ import annotations

import re
from typing import NamedTuple

from .errors import fault

MAX_LENGTH = 50_000
MAX_NESTING = 32

_NAME = r"[^\W\d][\w.\-\xb7\u0300-\u036f\u203f\u2040]*"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    | (?P<comment>\(:)
    | (?P<string>'(?:[^']|'')*+' | "(?:[^"]|"")*+")
    | (?P<name>Q\{{[^{{}}]*\}}(?:{_NAME})? | {_NAME}(?::{_NAME})?)
    | (?P<number>\d+(?:\.\d*)? | \.\d+)
    | (?P<symbol>///? | :: | := | \.\. | != | .)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"\(:|:\)")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    """One token of an expression, and its offset in the text."""

    kind: str
    text: str
    start: int
    # How many pairs of brackets are around it. A bracket does not count its own pair.
    level: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens_of(expression: str) -> list[Token]:
    """Without spaces and comments, with balanced brackets, and closed by a token of the kind "end"."""
    if len(expression) > MAX_LENGTH:
        raise fault(expression, MAX_LENGTH, f"An expression may have at most {MAX_LENGTH:,} characters.")
    tokens: list[Token] = []
    opened: list[Token] = []
    at = 0
    while match := _TOKEN.match(expression, at):
        kind, text, start, at = str(match.lastgroup), match[0], at, match.end()
        if kind == "comment":
            at = _past_comment(expression, start)
        elif text in ("'", '"'):
            raise fault(expression, start, f"This string never ends. Expected a closing {text}.")
        elif text in _CLOSERS.values():
            if not opened:
                raise fault(expression, start, f"This {text} closes nothing.")
            if text != (wanted := _CLOSERS[opened.pop().text]):
                raise fault(expression, start, f"Expected {wanted}, not {text}.")
        if kind not in ("space", "comment"):
            tokens.append(Token(kind, text, start, len(opened)))
        if text in _CLOSERS:
            opened.append(tokens[-1])
            if len(opened) > MAX_NESTING:
                raise fault(expression, start, f"Brackets may nest at most {MAX_NESTING} deep.")
    if opened:
        last = opened[-1]
        raise fault(
            expression, last.start, f"This {last.text} is not closed. Expected {_CLOSERS[last.text]}."
        )
    return [*tokens, Token("end", "", len(expression), 0)]


def _past_comment(expression: str, start: int) -> int:
    level = 0
    for mark in _COMMENT_MARK.finditer(expression, start):
        level += 1 if mark[0] == "(:" else -1
        if not level:
            return mark.end()
    raise fault(expression, start, "This comment never ends. Expected :).")


def spelled(tokens: list[Token]) -> str:
    """The tokens at their distances from the first, with spaces where comments were."""
    pieces, at = [], tokens[0].start
    for token in tokens:
        pieces.append(" " * (token.start - at) + token.text)
        at = token.end
    return "".join(pieces)
