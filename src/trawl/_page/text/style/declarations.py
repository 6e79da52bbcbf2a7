"""Reduces CSS declarations to what they do to text."""

from __future__ import annotations

import re
from typing import NamedTuple

from turbohtml.cssom import StyleDeclaration

_MAY_MATTER = re.compile(r"display|visibility|text-decoration|clip|-999|-1000")
_CLIPPED = re.compile(r"rect\(\s*[01](?:px)?[\s,]+[01](?:px)?\b|inset\(\s*(?:50|100)%")
_OFF_SCREEN = re.compile(r"-(?:999|1000)")
_INLINE_BOXES = ("inline-", "inline ", "contents", "ruby", "initial", "unset", "revert", "inherit", "var(")


class Setting(NamedTuple):
    """One property with one of the few values that are told apart."""

    name: str
    value: str
    is_important: bool


def may_matter(declarations: str) -> bool:
    """This is much quicker than parsing, and most declarations fail it."""
    return _MAY_MATTER.search(declarations.lower()) is not None


def settings_of(declarations: str) -> list[Setting]:
    """`declarations` is a `style` attribute, or the body of a rule."""
    if not may_matter(declarations):
        return []
    style = StyleDeclaration.parse(declarations.lower())
    return [
        Setting(*effect, style.important(name))
        for name in style
        if name in _EFFECTS and (effect := _EFFECTS[name](style[name]))
    ]


def _display(value: str) -> tuple[str, str]:
    if value in ("none", "inline"):
        return "display", value
    return "display", "other" if value.startswith(_INLINE_BOXES) else "block"


def _visibility(value: str) -> tuple[str, str]:
    if value in ("hidden", "collapse"):
        return "visibility", "hidden"
    return "visibility", "visible" if value in ("visible", "initial") else "inherit"


def _decoration(value: str) -> tuple[str, str]:
    return "decoration", "line-through" if "line-through" in value else "plain"


def _clip(value: str) -> tuple[str, str]:
    return "place", "off-screen" if _CLIPPED.match(value) else "on-screen"


def _offset(value: str) -> tuple[str, str] | None:
    return ("place", "off-screen") if _OFF_SCREEN.match(value) else None


_EFFECTS = {
    "display": _display,
    "visibility": _visibility,
    "text-decoration": _decoration,
    "text-decoration-line": _decoration,
    "clip": _clip,
    "clip-path": _clip,
    "left": _offset,
}
