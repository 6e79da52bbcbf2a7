"""Removes the characters that command a terminal, so that printing a page's text only prints it."""

from __future__ import annotations

import re

# All control characters except tab, line feed, form feed and next line, which are white space.
_CONTROL = r"[\x00-\x08\x0b\x0d-\x1f\x7f-\x84\x86-\x9f]"
_ANY_CONTROL = re.compile(_CONTROL)
# The sequences are those of ECMA-48. A converter to Markdown may have put a backslash before a bracket.
_ESCAPE_CODE = re.compile(
    rf"""(?: \x1b\\?\[ | \x9b(?=[0-9]) ) [0-?]*+ [ -/]?+ [@-~]    # A colour, or a move of the cursor.
    | \x1b\\?[]PX^_] [^\x07\x1b\x9c\n]*+ (?: [\x07\x9c] | \x1b\\ )  # A string, such as the window's title.
    | \x1b (?: [()][0-B] | [78=>cM] )                             # A character set, or a mode.
    | {_CONTROL}""",
    re.X,
)
_LINE_END = re.compile(r"\r\n?|\x0b")


def has_controls(text: str) -> bool:
    return _ANY_CONTROL.search(text) is not None


def without_controls(text: str) -> str:
    """Every line ends in a line feed, and escape codes are gone together with their parameters.

    What stood on both sides of a code is joined, and may then read as markup. So call this before escaping.
    """
    if not has_controls(text):
        return text
    return _ESCAPE_CODE.sub(_replacement, _LINE_END.sub("\n", text))


def _replacement(code: re.Match[str]) -> str:
    """A lone character of the upper range is usually a letter or a quotation mark in the wrong encoding."""
    return "\N{REPLACEMENT CHARACTER}" if len(code[0]) == 1 and code[0] >= "\x80" else ""
