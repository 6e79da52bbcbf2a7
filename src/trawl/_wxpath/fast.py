"""Common XPaths as Python functions, which are many times as fast as elementpath's interpreter.

lxml or turbohtml runs the paths. Maps, `!`, string functions and the wx: functions are written here.
Anything else raises UnsureError, as it is compiled or as it runs, and elementpath then decides.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from lxml import etree

from .._page.selectors.xpath import Functions, compile_xpath
from .dialect import members
from .nodes import text_of
from .page import FACTS, Path, QueriedPage, squeezed
from .paths import UnsureError, ValueKind, path
from .values import collapsed

__all__ = ["Fast", "UnsureError", "compiled"]

_TEXTUAL = ("element", "leaf", "string")
_ON_STRINGS: dict[str, tuple[int, Literal["string", "integer", "boolean"], Callable[..., Any]]] = {
    "string": (1, "string", str),
    "normalize-space": (1, "string", squeezed),
    "lower-case": (1, "string", str.lower),
    "upper-case": (1, "string", str.upper),
    "string-length": (1, "integer", len),
    "contains": (2, "boolean", str.__contains__),
    "starts-with": (2, "boolean", str.startswith),
    "ends-with": (2, "boolean", str.endswith),
}
_ON_SEQUENCES: dict[str, tuple[ValueKind, Callable[[list[Any]], Any]]] = {
    "count": ("integer", len),
    "exists": ("boolean", bool),
    "empty": ("boolean", lambda items: not items),
}
_TEXTUAL_FACTS = ("current-url", "backlink", "internal-links", "external-links", "main-article-text")


class Fast(NamedTuple):
    """A compiled XPath, and the kind of item that it gives."""

    # Takes the page and the context item. It gives an attribute or a text node as its string.
    run: Callable[[QueriedPage, Any], list[Any]]
    kind: ValueKind
    # Set if it reads what only lxml's tree has, or gives elements inside other values.
    needs_lxml: bool = False


def compiled(tree: Any) -> Fast | None:
    try:
        return _compile(tree, "element")
    except (UnsureError, etree.XPathError, ValueError):  # lxml takes no control character in a literal
        return None


def _compile(token: Any, on: ValueKind) -> Fast:
    symbol = token.symbol
    if symbol == ".":
        return Fast(lambda page, item: [item], on)
    if symbol in ("(string)", "(integer)"):
        value = token.value
        return Fast(lambda page, item: [value], "string" if symbol == "(string)" else "integer")
    if symbol == "(" and len(token) == 1:
        return _compile(token[0], on)
    if symbol == ",":
        return _sequence([_compile(member, on) for member in members(token)])
    if symbol == "map" and token.label == "map":
        return _map(token, on)
    if symbol == ":" and token[0].value == "wx" and all(each.symbol == "." for each in token[1]):
        return _fact(token[1], on)
    if symbol == "||" or token.label == "function":
        return _call(symbol, [_compile(each, on) for each in token], on)
    if symbol == "!":
        return _for_each(token, on)
    try:
        return _path(token, on)
    except UnsureError:
        if symbol != "/" or len(token) != 2:
            raise
        return _for_each(token, on)


def _path(token: Any, on: ValueKind) -> Fast:
    # Only an element can be lxml's context, but a path from the root does not need one.
    term = path(token, on if on == "element" else "other", rooted=on in ("element", "leaf"))
    if term.kind == "document":
        raise UnsureError
    functions: Functions = tuple(
        (f"py-{name}", function, kind)
        for name, (_, kind, function) in _ON_STRINGS.items()
        if f"py-{name}(" in term.text
    )
    extensions = {
        (None, name): lambda _, *strings, function=function: function(*strings)
        for name, function, _ in functions
    }
    both = Path(
        etree.XPath(term.text, extensions=extensions, regexp=False, smart_strings=False),
        compile_xpath(term.text, (), functions),
    )
    needs_lxml = both.by_turbohtml.run is None
    if on == "element":
        return Fast(lambda page, item: page.select(both, item), term.kind, needs_lxml)
    return Fast(lambda page, item: page.select(both, page.root), term.kind, needs_lxml)


def _any_needs_lxml(parts: Iterable[Fast], *, as_results: bool = False) -> bool:
    """An element that is a result must be lxml's."""
    return any(part.needs_lxml or (as_results and part.kind == "element") for part in parts)


def _for_each(token: Any, on: ValueKind) -> Fast:
    left = _compile(token[0], on)
    right = _compile(token[1], left.kind)
    # A slash needs nodes on its left, and would sort and merge nodes on its right.
    gives_nodes = right.kind in ("element", "leaf") or token[1].symbol in ("(", ".")
    if token.symbol == "/" and (left.kind not in ("element", "leaf") or gives_nodes):
        raise UnsureError
    outer, inner = left.run, right.run

    def run(page: QueriedPage, item: Any) -> list[Any]:
        found: list[Any] = []
        for each in outer(page, item):
            found += inner(page, each)
            page.budget.step(len(found))
        return found

    return Fast(run, right.kind, _any_needs_lxml([left, right]))


def _sequence(parts: list[Fast]) -> Fast:
    kind = parts[0].kind if len({part.kind for part in parts}) == 1 else "other"
    return Fast(
        lambda page, item: [value for part in parts for value in part.run(page, item)],
        kind,
        _any_needs_lxml(parts, as_results=kind == "other"),
    )


def _map(token: Any, on: ValueKind) -> Fast:
    if any(key.symbol != "(string)" for key in token):
        raise UnsureError
    entries = {key.value: _compile(value, on) for key, value in zip(token, token._values, strict=True)}
    if len(entries) < len(token):
        raise UnsureError
    return Fast(
        lambda page, item: [{key: collapsed(value.run(page, item)) for key, value in entries.items()}],
        "other",
        _any_needs_lxml(entries.values(), as_results=True),
    )


def _fact(token: Any, on: ValueKind) -> Fast:
    if token.symbol == "elem" and on == "element":
        return Fast(lambda page, item: [item], on)
    if (fact := FACTS.get(token.symbol)) is None:
        raise UnsureError
    kind: ValueKind = "string" if token.symbol in _TEXTUAL_FACTS else "other"
    return Fast(lambda page, item: fact(page), kind, needs_lxml=token.symbol == "main-article-text")


def _call(name: str, arguments: list[Fast], on: ValueKind) -> Fast:
    if name in _ON_SEQUENCES and len(arguments) == 1:
        kind, measure = _ON_SEQUENCES[name]
        return Fast(lambda page, item: [measure(arguments[0].run(page, item))], kind, arguments[0].needs_lxml)
    arguments = arguments or [Fast(lambda page, item: [item], on)]
    if any(each.kind not in _TEXTUAL for each in arguments):
        raise UnsureError
    if name == "string-join" and len(arguments) == 2 and arguments[1].kind == "string":
        return _joined(*arguments)
    function: Callable[..., Any]
    if name in ("concat", "||"):
        count, kind, function = len(arguments), "string", lambda *strings: "".join(strings)
    elif name in _ON_STRINGS:
        count, kind, function = _ON_STRINGS[name]
    else:
        raise UnsureError
    if len(arguments) != count:
        raise UnsureError
    return Fast(
        lambda page, item: [function(*[_one(each.run(page, item)) for each in arguments])],
        kind,
        _any_needs_lxml(arguments),
    )


def _joined(parts: Fast, separator: Fast) -> Fast:
    def run(page: QueriedPage, item: Any) -> list[Any]:
        if len(between := separator.run(page, item)) != 1:
            raise UnsureError
        return [between[0].join([_one([part]) for part in parts.run(page, item)])]

    return Fast(run, "string", _any_needs_lxml([parts, separator]))


def _one(items: list[Any]) -> str:
    if len(items) > 1:
        raise UnsureError  # This is an error, and elementpath has the message for it.
    return "" if not items else items[0] if isinstance(items[0], str) else text_of(items[0])
