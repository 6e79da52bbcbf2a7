"""JavaScript as tokens, so that nothing in a comment, a string or a regular expression is taken for code."""

from __future__ import annotations

import re
from typing import NamedTuple

# What is left open ends with its line or with the script, so no text is scanned twice.
_TOKEN = re.compile(
    r"""
    (?P<gap> (?: [\s\ufeff]++ | //[^\n\r]*+ | <!--[^\n\r]*+ | /\*.*?(?:\*/|\Z) )*+ )
    (?: (?P<string> "(?:[^"\\\n]++|\\\r\n|\\.)*+"? | '(?:[^'\\\n]++|\\\r\n|\\.)*+'? )
      | (?P<number> 0[xXoObB][\da-fA-F_]++n? | (?:\d[\d_]*+\.?[\d_]*+|\.\d[\d_]*+) (?:[eE][+-]?\d++)? n? )
      | (?P<name> [\w$]++ )
      | (?P<sign> => | [=!]==? | [-+*%&|^<>?]{1,3}= | \+\+ | -- | \.\.\. | . )
      | (?P<end> \Z ) )
    """,
    re.S | re.X,
)
_REST_OF_PATTERN = re.compile(r"(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+]?)*+/?\w*+")
_REST_OF_TEMPLATE = re.compile(r"(?:[^`\\$]++|\\.|\$(?!\{))*+(`|\$\{)?", re.S)
# After any other name, a slash divides.
_BEFORE_PATTERN = frozenset({"return", "typeof", "case", "in", "of", "void", "delete", "else", "do", "throw"})
_OPENERS = ("(", "[", "{")
_CLOSERS = (")", "]", "}")


class Token(NamedTuple):
    """`kind` is string, number, name, sign or end, or other for a pattern or a part of a template."""

    kind: str
    text: str
    start: int
    starts_line: bool


class Tokens:
    """A script that is read from its start. `next` is the token that `take` will give."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._open: list[str] = []  # the brackets and the holes of templates around `next`
        self.next = Token("sign", ";", 0, False)
        self._read(0)

    @property
    def depth(self) -> int:
        """How many brackets are open before `next`."""
        return len(self._open)

    def take(self) -> Token:
        token = self.next
        if token.kind == "sign" and token.text in _OPENERS:
            self._open.append(token.text)
        elif token.kind == "other" and token.text.endswith("${"):
            self._open.append("${")
        elif token.kind == "sign" and token.text in _CLOSERS and self._open:
            self._open.pop()
        self._read(token.start + len(token.text))
        return token

    def take_if(self, *texts: str) -> bool:
        """Take these tokens for as long as they come, and say whether all did."""
        for text in texts:
            if self.next.text != text:
                return False
            self.take()
        return True

    def skip_value_to(self, end: int) -> None:
        """Go on after a value that starts at `next`, and that the caller has read by itself."""
        self.next = Token("other", "", end, False)
        self._read(end)

    def _read(self, offset: int) -> None:
        match = _TOKEN.match(self.text, offset)
        assert match is not None and match.lastgroup is not None
        kind = match.lastgroup
        start, end = match.span(kind)
        text = match[kind]
        if text == "/" and self._expects_value():
            kind, end = "other", self._end_of(_REST_OF_PATTERN, end)
        elif text == "`":
            end = self._end_of(_REST_OF_TEMPLATE, end)
            kind = "other" if self.text.endswith("${", start, end) else "string"
        elif text == "}" and self._open[-1:] == ["${"]:
            self._open.pop()
            kind, end = "other", self._end_of(_REST_OF_TEMPLATE, end)
        self.next = Token(kind, self.text[start:end], start, "\n" in match["gap"])

    def _expects_value(self) -> bool:
        last = self.next
        if last.kind == "sign":
            return last.text not in (")", "]", "++", "--")
        return last.text in _BEFORE_PATTERN or (last.kind == "other" and last.text.endswith("${"))

    def _end_of(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self.text, offset)
        assert match is not None  # Each of these patterns also matches no text at all.
        return match.end()
