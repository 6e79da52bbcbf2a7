"""The literals that scripts assign to a name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .literals import UNKNOWN, Literals, string_of
from .nuxt import called_function
from .tokens import Tokens

_GLOBAL_OBJECTS = ("window", "self", "globalThis")


def assigned_value(programs: Iterable[str], name: str) -> Any:
    """The value that counts among several.

    Scripts set a name to an empty value before they fill it, and reuse a name inside their functions. So it
    is the last of the outermost values that are not empty.
    """
    wanted = _without_global(name.split("."))
    best, best_rank = None, None
    for program in programs:
        for depth, value in _assignments(program, wanted) if wanted[-1] in program else ():
            rank = (value not in (None, "", [], {}), -depth)
            if best_rank is None or rank >= best_rank:
                best, best_rank = value, rank
    return best


def _assignments(program: str, wanted: list[str]) -> Iterator[tuple[int, Any]]:
    tokens = Tokens(program)
    literals = Literals(tokens)
    is_wanted = False  # This stays set along a chain such as a = b = {}.
    while tokens.next.kind != "end":
        if tokens.next.kind != "name":
            is_wanted = False
            # After a dot, a name is a member of something that has no name here.
            if tokens.take().text == "." and tokens.next.kind == "name":
                tokens.take()
            continue
        path = _path(tokens)
        is_wanted = tokens.take_if("=") and (is_wanted or _without_global(path) == wanted)
        if is_wanted:
            depth = tokens.depth
            value = called_function(tokens) if tokens.next.text in ("(", "function") else literals.value()
            if value is not UNKNOWN:
                is_wanted = False
                yield depth, value


def _path(tokens: Tokens) -> list[str]:
    """The parts of a name such as `window.shop["state"]`. It is empty if one of them is computed."""
    path = [tokens.take().text]
    while tokens.next.text in (".", "["):
        if tokens.take().text == "." and tokens.next.kind == "name":
            path.append(tokens.take().text)
        elif tokens.next.kind == "string":
            path.append(string_of(tokens.take().text))
            if not tokens.take_if("]"):
                return []
        else:
            return []
    return path


def _without_global(path: list[str]) -> list[str]:
    return path[1:] if len(path) > 1 and path[0] in _GLOBAL_OBJECTS else path
