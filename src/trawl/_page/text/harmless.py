"""Disarms Markdown that others wrote, which may hold HTML and links that run code when it is shown.

All that is harmless stays as it was written, code included.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .controls import without_controls

if TYPE_CHECKING:
    from markdown_it.token import Token

# These run code, load another page, restyle this one, or change how the HTML after them is read.
_ACTIVE_TAGS = frozenset(
    """script style iframe frame frameset object embed applet form meta base link svg math template
    noscript noembed noframes textarea title xmp plaintext""".split()  # noqa: SIM905
)
_ATTRIBUTE = re.compile(r"""\s++([\w:.-]++)(?:\s*+=\s*+("[^"<>]*+"|'[^'<>]*+'|[^\s"'=<>`]++))?+""", re.A)
# The first group is missing unless this is a whole, well-formed tag. A comment with no markup is no match.
_TAG = re.compile(
    rf"<(?:/?([A-Za-z][\w.-]*+)((?:{_ATTRIBUTE.pattern})*+)\s*+/?>|(?!!--[^<>]*+(?<=--)>)(?=[A-Za-z/!?]))",
    re.A,
)
_MAYBE_ACTIVE = re.compile(r"<[A-Za-z/!?]|\][(:](?! ?(?:https?:|[#/.]|[\w./-]*+[)#]))")
_TARGET = re.compile(r"\](?=[(:][\s>]*+<?([^)\]\n]{0,200}))")
_ACTIVE_ADDRESS = re.compile(r"javascript:|vbscript:|data:(?!image/(?:png|gif|jpeg|webp|avif))", re.I)
_IGNORED_IN_ADDRESS = re.compile(r"[\x00- \\\"']|%0[9ad]|%20", re.I)
_SCRIPT_BLOCK = re.compile(r"\s*<(script|style)\b(?:(?!</\1).)*+</\1>\s*", re.I | re.S)
_CODE_SPAN_OR_AUTOLINK = re.compile(r"((?<![`\\])`[^`]++`(?!`)|<https?://[^\s<>]*+>)")
_DEEPEST = 100  # levels of quotations and lists. The parser skips what is deeper.
_ROUNDS = 3


def fenced(text: str) -> str:
    """`text` as a block of code, in which nothing is markup."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text}\n{fence}"


def harmless(markdown: str) -> str:
    """Scripts and escape codes are removed. Any other tag or link that could run code becomes text."""
    markdown = without_controls(markdown)
    if not _MAYBE_ACTIVE.search(markdown):
        return markdown
    lines = markdown.split("\n")
    # A change can give the lines around it another meaning, so the result is read again.
    for _ in range(_ROUNDS):
        text = "\n".join(lines)
        found = dict(_active_blocks(text))
        if not found:
            return text
        for (start, end), kind in found.items():
            block = "\n".join(lines[start:end])
            lines[start:end] = _disarmed_block(block, kind).split("\n")
    return fenced(markdown)


def _active_blocks(markdown: str) -> Iterator[tuple[tuple[int, int], str]]:
    """The range of lines, and the parser's type, of each block that could run code."""
    from markdown_it import MarkdownIt

    # A table ends a code span at each cell, and not every reader knows tables.
    for extensions in ([], ["table"]) if "|" in markdown else ([],):
        parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable(extensions)
        # Other readers accept the addresses that this one refuses.
        parser.validateLink = lambda url: True  # type: ignore[method-assign]
        definitions: dict[str, Any] = {}
        for token in parser.parse(markdown, definitions):
            if token.map and _is_active(token):
                yield (token.map[0], token.map[1]), token.type
        for reference in definitions.get("references", {}).values():
            if _is_active_address(reference["href"]):
                yield tuple(reference["map"]), "reference"


def _is_active(token: Token) -> bool:
    if token.level >= _DEEPEST - 1:
        return True
    if token.type in ("html_block", "html_inline"):
        return any(map(_is_active_tag, _TAG.finditer(token.content)))
    address = token.attrs.get("href") or token.attrs.get("src") or ""
    return _is_active_address(str(address)) or any(map(_is_active, token.children or ()))


def _is_active_tag(tag: re.Match[str]) -> bool:
    if tag[1] is None or tag[1].lower() in _ACTIVE_TAGS:
        return True
    return any(
        name.lower().startswith("on") or _is_active_address(value)
        for name, value in _ATTRIBUTE.findall(tag[2])
    )


def _is_active_address(written: str) -> bool:
    return _ACTIVE_ADDRESS.match(_IGNORED_IN_ADDRESS.sub("", html.unescape(written))) is not None


def _disarmed_block(block: str, kind: str) -> str:
    """The result has as many lines as `block`."""
    if _SCRIPT_BLOCK.fullmatch(block):
        return "\n" * block.count("\n")
    if kind != "inline":
        return _disarmed(block)
    pieces = _CODE_SPAN_OR_AUTOLINK.split(block)
    pieces[::2] = map(_disarmed, pieces[::2])
    spared = "".join(pieces)
    # If that changed nothing, then what looked like a code span is none.
    return _disarmed(block) if spared == block else spared


def _disarmed(text: str) -> str:
    text = _TARGET.sub(lambda target: "]\\" if _is_active_address(target[1]) else "]", text)
    return _TAG.sub(lambda tag: "&lt;" + tag[0][1:] if _is_active_tag(tag) else tag[0], text)
