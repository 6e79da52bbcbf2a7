"""elementpath's XPath 3.1, with the wx: functions, limits on cost, and mends for what HTML trips it on.

The parser has its own copy of the symbol table, and replaces tokens with subclasses, so other users of
elementpath in the process see no change.
"""

from __future__ import annotations

import bisect
import copy
import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

from elementpath import ElementNode, XPathContext, XPathNode
from elementpath.collations import UNICODE_CODEPOINT_COLLATION
from elementpath.datatypes import Integer
from elementpath.sequences import xlist
from elementpath.tdop import Parser
from elementpath.xpath31 import XPath31Parser
from elementpath.xpath_tokens import XPathFunction

from .budget import Budget
from .functions import COLLATION_AT, checked_argument, random_number_generator
from .nodes import document_of, to_item
from .page import FACTS, QueriedPage


class Context(XPathContext):
    """elementpath's context, with the page that the wx: functions read and the budget for the work."""

    def __init__(self, page: QueriedPage | None, item: Any, budget: Budget) -> None:
        super().__init__(None if page is None else document_of(page), item="")
        self.item = item if page is None else to_item(page, item)
        self.page = page
        self.budget = budget

    def __copy__(self) -> XPathContext:
        # Every path, predicate, argument and call copies the context.
        self.budget.step()
        return super().__copy__()


class Dialect(XPath31Parser):
    """The parser of XPath 3.1 as expressions have it. The rest of this file adds to its symbols."""

    DEFAULT_NAMESPACES = {**XPath31Parser.DEFAULT_NAMESPACES, "wx": "http://wxpath.dev/ns"}
    PATH_STEP_SYMBOLS = {*XPath31Parser.PATH_STEP_SYMBOLS, "["}
    function_signatures = dict(XPath31Parser.function_signatures)

    def __init__(self) -> None:
        super().__init__(
            default_collation=UNICODE_CODEPOINT_COLLATION,  # whatever the machine's locale
            allow_environment=False,
            allow_external_resources=False,
            defuse_xml=True,
        )

    def parse(self, source: str) -> Any:
        """Without the trial evaluation that elementpath ends with, which no budget would bound."""
        return Parser.parse(self, source)


def _replace(symbol: str, **methods: Callable[..., Any]) -> None:
    original: Any = Dialect.symbol_table[symbol]
    Dialect.symbol_table[symbol] = type(original)(original.__name__, (original,), methods)


def _in_document_order(symbol: str) -> None:
    """elementpath gives a path's nodes in the order that it met them, so `(//div/p)[1]` can be wrong."""
    select = Dialect.symbol_table[symbol].select

    def ordered(token: Any, context: Any = None) -> Iterator[Any]:
        found = list(select(token, copy.copy(context)))
        if all(isinstance(item, XPathNode) for item in found):
            found.sort(key=operator.attrgetter("position"))
        return iter(found)

    _replace(symbol, select=ordered)


def _metered(symbol: str) -> None:
    """For the loops that can turn without copying the context."""
    select = Dialect.symbol_table[symbol].select

    def metered(token: Any, context: Any = None) -> Iterator[Any]:
        if context is None:
            raise token.missing_context()
        for gathered, item in enumerate(select(token, copy.copy(context)), 1):
            context.budget.step(gathered)
            yield item

    _replace(symbol, select=metered)


def bounds(token: Any, context: Any) -> range:
    first, last = token.get_operands(context, cls=Integer)
    return range(0) if first is None or last is None else range(first, last + 1)


def _range(token: Any, context: Any = None) -> list[int]:
    if context is None:
        raise token.missing_context()
    numbers = bounds(token, context)
    context.budget.take_range(max(0, numbers.stop - numbers.start))
    return xlist(numbers)


def members(token: Any) -> list[Any]:
    """The operands of a chain of commas. A long list of URLs would be too deep for recursion."""
    found = []
    while token.symbol == ",":
        token, last = token
        found.append(last)
    return [token, *reversed(found)]


def _sequence(token: Any, context: Any = None) -> Iterator[Any]:
    for member in members(token):
        yield from member.select(copy.copy(context))


def _arrow(token: Any, left: Any) -> Any:
    """`a => f(b)` becomes `f(a, b)`. elementpath's arrow finds no function that shares its name."""
    parser, arguments = token.parser, [left]
    parser.parse_arguments = computed = parser.next_token.symbol in ("$", "(")
    call = parser.expression(80)
    parser.parse_arguments = True
    parser.advance("(")
    while parser.next_token.symbol != ")":
        if len(arguments) > 1:
            parser.advance(",")
        arguments.append(parser.expression(5))
    parser.advance(")")
    if computed:
        return _joined("(", call, functools.reduce(functools.partial(_joined, ","), arguments))
    function = call[1] if call.symbol in (":", "Q{") else call
    if not (isinstance(function, XPathFunction) and "function" in function.label):
        raise call.error("XPST0017", "Expected a known function after =>")
    function[:] = arguments
    function.check_arguments_number(len(function))
    if any(each.symbol == "?" and not len(each) for each in function):
        function.to_partial_function()
    return call


def _joined(symbol: str, left: Any, right: Any) -> Any:
    token = left.parser.symbol_table[symbol](left.parser)
    token[:] = left, right
    return token


def _filter(token: Any, context: Any = None) -> Any:
    """For `following-sibling::dd[1]`, elementpath would gather and test every sibling."""
    axis, test = token
    step = {"following-sibling": 1, "preceding-sibling": -1}.get(axis.symbol)
    node = getattr(context, "item", None)
    if not (step and test.symbol == "(integer)" and isinstance(node, ElementNode) and node.parent):
        return XPath31Parser.symbol_table["["].select(token, context)
    siblings, inner = node.parent.children, copy.copy(context)
    at = bisect.bisect_left(siblings, node.position, key=operator.attrgetter("position"))

    def matching() -> Iterator[Any]:
        for index in range(at + step, len(siblings) if step > 0 else -1, step):
            inner.item, inner.axis = siblings[index], axis.symbol
            yield from axis[0].select(inner)

    return (
        itertools.islice(matching(), test.value - 1, test.value)
        if 0 < test.value < len(siblings)
        else iter(())
    )


def _name(token: Any, context: Any = None) -> str:
    """elementpath refuses names that XML would, such as @click and :href."""
    if (context := token.context or context) is None:
        raise token.missing_context()
    node = token.get_argument(context, default_to_context=True)
    if not (node is None or isinstance(node, XPathNode)):
        raise token.error("XPTY0004", "name() needs a node")
    return "" if node is None else node.name or ""


def _wx(token: Any, context: Any = None) -> Any:
    if (context := token.context or context) is None or context.page is None:
        raise token.missing_context()
    if token.symbol != "elem":
        found = FACTS[token.symbol](context.page)
        return found[0] if len(found) == 1 else xlist(found)
    node = token.get_argument(context, default_to_context=True)
    while isinstance(node, XPathNode) and not isinstance(node, ElementNode):
        node = node.parent
    return node if isinstance(node, ElementNode) else to_item(context.page, context.page.root)


def _build() -> None:
    _in_document_order("/")
    _in_document_order("//")
    for symbol in ("!", "for", "$"):
        _metered(symbol)
    _replace("to", evaluate=_range)
    _replace(",", select=_sequence, evaluate=lambda token, context=None: xlist(_sequence(token, context)))
    _replace("name", evaluate=_name)
    _replace("=>", led=_arrow)
    _replace("[", select=_filter)
    _replace("random-number-generator", evaluate=random_number_generator)
    for key, kind in list(Dialect.symbol_table.items()):
        if kind.symbol in COLLATION_AT and issubclass(kind, XPathFunction):
            _replace(key, get_argument=checked_argument)
    for name in (*FACTS, "elem"):
        function: Any = Dialect.function(name, prefix="wx", nargs=(0, 1))
        function.evaluate = _wx
    Dialect.build()


_build()
