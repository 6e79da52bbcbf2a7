"""Reads the rules of a style sheet that matter for text.

turbohtml's own reader skips `@media` and `@layer`. A rule in one of them often shows what a plain rule
hides, so the blocks are followed here, and only their declarations are left to the library.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from .declarations import may_matter
from .media import media_holds

_COMMENT_OR_STRING = re.compile(
    r"""/\*.*?(?:\*/|\Z) | \\. | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'?""", re.S | re.X
)
# The text up to a brace. If that opens a block with no other inside it, its body is taken too.
_STEP = re.compile(r"([^{}]*+)(?:\{([^{}]*+)\}|([{}])|\Z)")
_SELECTOR = re.compile(r"(?:[^,(\[\\]++|\\.|\[[^\[\]]*+\]|\((?:[^()]++|\([^()]*+\))*+\))++")
_WORTH_REMEMBERING = range(2000, 1_000_000)  # characters of a sheet
_LONGEST_NESTED = 500  # characters of a selector that nested rules repeat


class Rule(NamedTuple):
    """A list of selectors with their declarations, and what the blocks around them say."""

    selectors: str
    declarations: str = ""
    # False if the rule holds only on a condition that cannot be evaluated.
    is_certain: bool = True
    is_layered: bool = False


def rules_of(sheet: str, *, is_certain: bool) -> Iterable[Rule]:
    """The rules that may hold on a desktop, in their order."""
    return (
        _remembered_rules(sheet, is_certain) if len(sheet) in _WORTH_REMEMBERING else _read(sheet, is_certain)
    )


@lru_cache(32)
def _remembered_rules(sheet: str, is_certain: bool) -> tuple[Rule, ...]:
    """The pages of a site repeat the same sheets."""
    return tuple(_read(sheet, is_certain))


def _read(sheet: str, is_certain: bool) -> Iterator[Rule]:
    # None stands for a block whose rules do not hold.
    blocks: list[Rule | None] = [Rule("", is_certain=is_certain)]
    for before, body, brace in _STEP.findall(_COMMENT_OR_STRING.sub(_without_braces, sheet)):
        outer = blocks[-1]
        declarations, _, prelude = (before, "", "") if brace == "}" else before.rpartition(";")
        if declarations and outer and outer.selectors and may_matter(declarations):
            yield outer._replace(declarations=declarations)
        if brace == "{":
            blocks.append(outer and _inner_block(outer, prelude))
        elif brace == "}":
            del blocks[max(1, len(blocks) - 1) :]
        elif outer and may_matter(body) and (rule := _inner_block(outer, prelude)) and rule.selectors:
            yield Rule(rule.selectors, body, rule.is_certain, rule.is_layered)


def split_selectors(selectors: str) -> list[str]:
    """The selectors of a list. A comma inside brackets does not part them."""
    has_brackets = "(" in selectors or "[" in selectors or "\\" in selectors
    return [each.strip() for each in (_SELECTOR.findall(selectors) if has_brackets else selectors.split(","))]


def _without_braces(match: re.Match[str]) -> str:
    """A comment is dropped, and so is a string that would be taken for the sheet's own punctuation."""
    text = match[0]
    if text[0] == "/":
        return ""
    return '""' if "{" in text or "}" in text or ";" in text else text


def _inner_block(outer: Rule, prelude: str) -> Rule | None:
    prelude = prelude.strip().removeprefix("<!--").lstrip()
    if not prelude.startswith("@"):
        selectors = _nested(outer.selectors, prelude) if outer.selectors else prelude
        return Rule(selectors, "", outer.is_certain, outer.is_layered) if selectors else None
    keyword = prelude.lower()
    if keyword.startswith("@layer"):
        return outer._replace(is_layered=True)
    if keyword.startswith("@media"):
        holds = media_holds(keyword.removeprefix("@media"))
        return None if holds is False else outer._replace(is_certain=outer.is_certain and bool(holds))
    if keyword.startswith(("@supports", "@container", "@scope")):
        return outer._replace(is_certain=False)
    return None


def _nested(outer: str, inner: str) -> str:
    """The selectors of a rule that is written inside another, where `&` stands for the outer one."""
    if len(outer) * (1 + inner.count("&") + inner.count(",")) > _LONGEST_NESTED:
        return ""
    parent = f":is({outer})" if "," in outer else outer
    return ",".join(
        each.replace("&", parent) if "&" in each else f"{parent} {each}" for each in split_selectors(inner)
    )
