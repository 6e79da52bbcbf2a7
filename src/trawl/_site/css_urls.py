"""Finding the URLs in CSS, by the token rules of CSS Syntax Level 3."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, TypeAlias

CssKind: TypeAlias = Literal["stylesheet", "font", "image"]

_SPACE = r"[ \t\n]"
_ESCAPE = rf"\\(?:[0-9a-fA-F]{{1,6}}{_SPACE}?|[^\n])"
_NAME = rf"(?:[-\w\x80-\U0010ffff]++|{_ESCAPE})++"
# Every repeat is possessive, and a token that is cut short still matches, so no text is read twice.
_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)
    | (?P<quote>["']) (?P<string>(?:[^"'\\\n]++|{_ESCAPE}|\\\n|(?!(?P=quote))["'])*+) (?P<end>(?P=quote)|\Z)?
    | (?P<name>[@\#]?{_NAME}) (?P<call>\()?
    | (?P<mark>[(){{}};])""",
    re.S | re.X,
)
_QUOTE_FOLLOWS = re.compile(rf"""{_SPACE}*+["']""")
# What follows "url(" without quotes. If anything is in the group `rest`, a browser drops the URL.
_UNQUOTED_URL = re.compile(
    rf"""{_SPACE}*+(?P<url>(?:[^ \t\n"'()\\]++|{_ESCAPE})*+){_SPACE}*+(?P<rest>(?:[^)\\]++|\\.?)*+)\)?""",
    re.S,
)
_ESCAPED = re.compile(rf"\\(?:([0-9a-fA-F]{{1,6}}){_SPACE}?|\n|(.))", re.S)
_NEWLINE = re.compile(r"\r\n?|\f")
_TAKE_URL_STRINGS = ("url", "image-set", "-webkit-image-set")


def css_urls(css: str) -> Iterator[tuple[str, CssKind]]:
    """Each URL of `url()`, `@import` and `image-set()` as it is written, but with its escapes decoded."""
    css = _NEWLINE.sub("\n", css)
    functions: list[str] = []  # the names of the parentheses that are open
    at_rule = ""  # set from an at-rule's name to its block or its semicolon
    in_font_face = False
    position = 0
    while token := _TOKEN.search(css, position):
        position, url = token.end(), None
        if token["quote"]:
            is_url = functions[-1] in _TAKE_URL_STRINGS if functions else at_rule == "@import"
            if is_url and token["end"] is not None:
                url = token["string"]
        elif token["call"] and not token["name"].startswith("@"):
            name = _unescape(token["name"]).lower()
            if name == "url" and not _QUOTE_FOLLOWS.match(css, position):
                unquoted = _UNQUOTED_URL.match(css, position)
                assert unquoted is not None
                position, url = unquoted.end(), None if unquoted["rest"] else unquoted["url"]
            else:
                functions.append(name)
        elif token["name"]:
            if token["name"].startswith("@"):
                at_rule = _unescape(token["name"]).lower()
            if token["call"]:
                functions.append("")
        elif token["mark"] == "(":
            functions.append("")
        elif token["mark"] == ")":
            del functions[-1:]
        elif token["mark"]:
            if token["mark"] != ";":
                in_font_face = token["mark"] == "{" and at_rule == "@font-face"
            at_rule, functions = "", []

        if url is None:
            continue
        if not at_rule:
            yield _unescape(url), "font" if in_font_face else "image"
        elif at_rule == "@import":
            yield _unescape(url), "stylesheet"
            # The rest of the rule is a condition. Like those of @supports and @namespace, it loads nothing.
            at_rule = "@supports"


def _unescape(text: str) -> str:
    return _ESCAPED.sub(_escaped_character, text)


def _escaped_character(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
