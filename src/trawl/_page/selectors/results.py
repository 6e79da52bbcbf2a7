"""The selectors that a spider gets. They are parsel's classes, with the common methods made faster.

Each stands for a plain parsel selector, which is only built when a method here cannot do without it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from parsel import Selector, SelectorList
from turbohtml import Comment, Element

from ..._core.errors import ConfigError
from ..decoding import decode_json
from ..document import Document
from ..kinds import is_xml
from ..lxml_trees import html_tree, xml_tree
from .copies import markup_of
from .css import compile_css
from .entities import with_numeric_references
from .tree import PageTree
from .xpath import Query, Type, Variables, compile_xpath

_VARIABLE_TYPES: dict[type, Type] = {str: "string", bool: "boolean", int: "number", float: "number"}
_NO_VARIABLES: Mapping[str, Any] = {}
_JSON_START = re.compile(r"\s*[\[{]")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LINKS_WITHIN = (
    "@href | @src | self::*[not(@href or @src)]/descendant-or-self::*/@*["
    "name() = 'href' and (parent::a or parent::area) or name() = 'src' and (parent::frame or parent::iframe)"
    " or name() = 'xlink:href' and parent::a[not(@href)]/ancestor::svg]"
)


def root_selector(document: Document) -> Selector:
    """The selector on which each query of an HTML page starts."""
    tree = PageTree(document)
    return ElementSelector(tree.root, None, tree)


def parsel_selector(document: Document) -> Selector:
    """A plain parsel selector, on the tree that lxml's own parser builds."""
    if is_xml(document.media_type):
        return Selector(root=xml_tree(with_numeric_references(document.text), document.url), type="xml")
    root = html_tree(document.as_markup()[1], document.url)
    if not (document.kind == "json" or _JSON_START.match(document.text)):
        return Selector(root=root, type="html")
    selector = _JsonBodySelector(root=root, type="html")
    selector.body_document = document
    return selector


def json_selector(document: Document) -> Selector:
    """A selector on the body's JSON, whatever type the server gave it. Without JSON, it finds nothing."""
    text = document.text if document.kind == "json" else decode_json(None, document.body)[1]
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    return Selector(root=value, type="json")


class _JsonBodySelector(Selector):
    """A selector on JSON. Unlike parsel's, it answers `css` and `xpath` too, by reading the text as HTML."""

    # parsel gives each result the class of the selector that found it, but a result is not the whole body.
    body_document: Document | None = None

    def jmespath(self, query: str, **kwargs: Any) -> Any:
        if self.body_document is None:
            return super().jmespath(query, **kwargs)
        return json_selector(self.body_document).jmespath(query, **kwargs)

    def __repr__(self) -> str:
        return "<Selector " + super().__repr__().partition(" ")[2]


def hrefs_in(target: Selector) -> list[str]:
    """A text or an attribute is a link. An element gives its own link, or else the links inside it."""
    if isinstance(target, TextSelector):
        return [target.get()]
    if isinstance(target, ElementSelector):
        if (href := target.own_link()) is not None:
            return [href]
    elif not hasattr(target, "root"):
        raise ConfigError(f"A link must be a string or a selector, not a {type(target).__name__}.")
    elif isinstance(target.root, str):
        return [target.root]
    return target.xpath(_LINKS_WITHIN).getall()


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

    __slots__ = ("_node", "_tree")

    def __init__(self, node: Any, xpath: str | None, tree: PageTree) -> None:
        self._node = node
        self._expr = xpath
        self._tree = tree
        self._plain = None

    def _lxml_root(self) -> Any:
        return self._tree.in_lxml(self._node)

    def __bool__(self) -> bool:
        return True


class CommentSelector(_NodeSelector):
    """A comment."""

    __slots__ = ()

    def get(self) -> Any:
        return self.plain().get() if self._tree.is_copied else self._node.html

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
        if self._tree.is_copied:
            return self.plain().get()
        return markup_of(self._node, self._tree.source)

    extract = get

    @property
    def attrib(self) -> dict[str, str]:
        if self._tree.is_copied:
            return self.plain().attrib
        return self._tree.attributes_of(self._node)

    def own_link(self) -> str | None:
        """The `href` or the `src`, if the element has exactly one of them and that is quick to tell."""
        href, src = self._node.attr("href"), self._node.attr("src")
        if self._tree.is_copied or (href is None) == (src is None):
            return None
        return src if href is None else href  # type: ignore[no-any-return]

    def jmespath(self, query: str, **kwargs: Any) -> Any:
        if self._tree.is_copied or self._node.tag != "script":
            return self.plain().jmespath(query, **kwargs)
        return Selector(root=self._node.text, type="html").jmespath(query, **kwargs)

    def _select(self, query: Query, variables: Mapping[str, Any]) -> SelectorList[Selector]:
        tree, xpath = self._tree, query.xpath
        is_ready = query.is_simple and not (tree.is_copied or variables)
        if not (is_ready or tree.prepare(query)):
            return self.plain().xpath(xpath, **variables)
        assert query.run is not None
        try:
            found = query.run(self._node) if is_ready else tree.run(query, self._node, **variables)
        except (ValueError, RecursionError):  # turbohtml has limits on a query's depth.
            return self.plain().xpath(xpath, **variables)
        results = Results()
        for each in found if type(found) is list else (found,):
            kind = type(each)
            if kind is str:
                results.append(TextSelector(each, xpath))
            elif kind is Element:
                results.append(ElementSelector(each, xpath, tree))
            elif kind is Comment:
                results.append(CommentSelector(each, xpath, tree))
            elif kind is float or kind is bool:
                results.append(Selector(root=each, type="html", _expr=xpath))
        return results


def _types_of(variables: dict[str, Any]) -> Variables | None:
    """The XPath type of each variable, or None if lxml must judge one of them."""
    types = []
    for name, value in variables.items():
        kind = _VARIABLE_TYPES.get(type(value))
        if kind is None or (kind == "string" and _NOT_XML.search(value)):
            return None
        types.append((name, kind))
    return tuple(types)
