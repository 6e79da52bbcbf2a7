"""The selectors that a spider gets. They are parsel's classes, with the common methods made faster.

Each stands for a plain parsel selector, which is only built when a method here cannot do without it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from parsel import Selector, SelectorList
from turbohtml import Comment, Element

from .css import compile_css
from .serialise import attributes_of, markup_of
from .source import NeedsLxmlError
from .trees import PageTrees
from .xpath import Query, Type, Variables, compile_xpath

_VARIABLE_TYPES: dict[type, Type] = {str: "string", bool: "boolean", int: "number", float: "number"}
_NO_VARIABLES: Mapping[str, Any] = {}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Results(SelectorList[Selector]):
    """A `SelectorList` that joins its members' results without parsel's recursive flattening."""

    __slots__ = ()

    def css(self, query: str) -> SelectorList[Selector]:
        joined = Results()
        for each in self:
            joined += each.css(query)
        return joined

    def xpath(
        self, xpath: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any
    ) -> SelectorList[Selector]:
        joined = Results()
        for each in self:
            joined += each.xpath(xpath, namespaces=namespaces, **kwargs)
        return joined


def _of_plain_selector(name: str) -> Any:
    return property(
        lambda self: getattr(self.plain(), name), lambda self, value: setattr(self.plain(), name, value)
    )


class _StandIn(Selector):
    """A selector that leaves to a plain parsel selector whatever it does not do itself."""

    __slots__ = ("_plain",)
    _plain: Selector | None

    root = _of_plain_selector("root")
    namespaces = _of_plain_selector("namespaces")
    type = "html"
    _text = None

    def plain(self) -> Selector:
        if self._plain is None:
            self._plain = Selector(root=self._lxml_root(), type="html", _expr=self._expr)
        return self._plain

    def _lxml_root(self) -> Any:
        raise NotImplementedError

    def xpath(self, query: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any) -> Any:
        return self.plain().xpath(query, namespaces, **kwargs)

    def jmespath(self, query: str, **kwargs: Any) -> Any:
        return self.plain().jmespath(query, **kwargs)

    def __repr__(self) -> str:
        return "<Selector " + super().__repr__().partition(" ")[2]


class TextSelector(_StandIn):
    """A text node, an attribute's value, or the result of a string function."""

    __slots__ = ("_value",)

    def __init__(self, value: str, xpath: str) -> None:
        self._value = value
        self._expr = xpath
        self._plain = None

    def _lxml_root(self) -> Any:
        return self._value

    def get(self) -> Any:
        return self._value if self._plain is None else self._plain.get()

    extract = get


class _NodeSelector(_StandIn):
    """A node of the turbohtml tree."""

    __slots__ = ("_node", "_trees")

    def __init__(self, node: Any, xpath: str | None, trees: PageTrees) -> None:
        self._node = node
        self._expr = xpath
        self._trees = trees
        self._plain = None

    def _lxml_root(self) -> Any:
        return self._trees.counterpart(self._node)

    def _is_in_lxml(self) -> bool:
        return self._plain is not None or self._trees.has_counterpart(self._node)

    def __bool__(self) -> bool:
        return True


class CommentSelector(_NodeSelector):
    """A comment."""

    __slots__ = ()

    def get(self) -> Any:
        return self.plain().get() if self._is_in_lxml() else self._node.html

    extract = get


class ElementSelector(_NodeSelector):
    """An element."""

    __slots__ = ()

    def css(self, query: str) -> Any:
        return self._select(compile_css(query), _NO_VARIABLES)

    def xpath(self, query: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any) -> Any:
        variables = _types_of(kwargs) if kwargs else ()
        if namespaces or variables is None or not isinstance(query, str):
            return self.plain().xpath(query, namespaces, **kwargs)
        return self._select(compile_xpath(query, variables) if kwargs else compile_xpath(query), kwargs)

    def get(self) -> Any:
        if not self._is_in_lxml():
            try:
                return markup_of(self._node, self._trees.source)
            except NeedsLxmlError:
                pass
        return self.plain().get()

    extract = get

    @property
    def attrib(self) -> dict[str, str]:
        if not self._is_in_lxml():
            try:
                return attributes_of(self._node, self._trees.source)
            except NeedsLxmlError:
                pass
        return self.plain().attrib

    def own_link(self) -> str | None:
        """The `href` or the `src`, if the element has exactly one of them and that is quick to tell."""
        href, src = self._node.attr("href"), self._node.attr("src")
        if self._is_in_lxml() or (href is None) == (src is None):
            return None
        return src if href is None else href  # type: ignore[no-any-return]

    def jmespath(self, query: str, **kwargs: Any) -> Any:
        if self._is_in_lxml() or self._node.tag != "script":
            return self.plain().jmespath(query, **kwargs)
        return Selector(root=self._node.text, type="html").jmespath(query, **kwargs)

    def _select(self, query: Query, variables: Mapping[str, Any]) -> SelectorList[Selector]:
        trees, xpath = self._trees, query.xpath
        if (trees.uses_lxml or not query.is_simple) and (
            self._plain is not None or not trees.can_answer(query, self._node)
        ):
            return self.plain().xpath(xpath, **variables)
        assert query.run is not None
        try:
            found = query.run(self._node, **variables) if variables else query.run(self._node)
        except (NeedsLxmlError, ValueError, RecursionError):  # turbohtml has limits on a query's depth.
            return self.plain().xpath(xpath, **variables)
        results = Results()
        for each in found if type(found) is list else (found,):
            kind = type(each)
            if kind is str:
                results.append(TextSelector(each, xpath))
            elif kind is Element:
                results.append(ElementSelector(each, xpath, trees))
            elif kind is Comment:
                results.append(CommentSelector(each, xpath, trees))
            elif kind is float or kind is bool:
                results.append(Selector(root=each, type="html", _expr=xpath))
        return results


def plain_selector(selector: Selector) -> Selector:
    return selector.plain() if isinstance(selector, _StandIn) else selector


def _types_of(variables: dict[str, Any]) -> Variables | None:
    """The XPath type of each variable, or None if lxml must judge one of them."""
    types = []
    for name, value in variables.items():
        kind = _VARIABLE_TYPES.get(type(value))
        if kind is None or (kind == "string" and _NOT_XML.search(value)):
            return None
        types.append((name, kind))
    return tuple(types)
