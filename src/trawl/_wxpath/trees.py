"""The tree in which an expression sees a response.

Whatever the format, it is an `html` element around a `body`, with names in lower case and no namespaces.
"""

from __future__ import annotations

import html
import json
import re
from typing import Any

from lxml import etree

from .._page.kinds import is_xml
from .._page.lxml_trees import html_tree, xml_tree
from .._page.response import Response
from .._page.selectors.entities import with_numeric_references
from .._page.selectors.tree import PageTree

_FIRST_TAG = re.compile(r"(?:\s++|<!--.*?-->|<![^-][^>\[]*+(?:\[.*?]\s*)?>|<\?.*?>)*+<([\w:.-]+)", re.S)
_FEED_ROOTS = ("rss", "feed", "rdf:rdf", "urlset", "sitemapindex")
_JSON_START = re.compile(r"\s*[\[{]")
_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"


def lxml_root(response: Response) -> Any:
    """For HTML this is a copy of the tree that selectors see, so every XPath reads a page in one way."""
    if (tree := turbohtml_tree(response)) is not None:
        return tree.copy()
    text = response.document.as_markup()[1]
    if _is_json(response, text):
        return html_tree(f"<body>{html.escape(text.lstrip(), quote=False)}", response.url)
    if _is_xml(response, text):
        return _from_xml(text, response.url)
    return html_tree(text, response.url)


def turbohtml_tree(response: Response) -> PageTree | None:
    """The faster tree, if the response is HTML."""
    if response.kind != "html":
        return None
    text = response.document.markup
    if _is_json(response, text) or _is_xml(response, text):
        return None
    return PageTree(response.document)


def _is_json(response: Response, text: str) -> bool:
    if response.kind == "json":
        return _FIRST_TAG.match(text) is None
    if not _JSON_START.match(text):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _is_xml(response: Response, text: str) -> bool:
    """Feeds are often served as HTML or as plain text, and HTML is sometimes served as XML."""
    if (first := _FIRST_TAG.match(text)) is None or (name := first[1].lower()) == "html":
        return False
    declares_xml = response.kind != "html" and text.startswith("<?xml")
    return name in _FEED_ROOTS or declares_xml or is_xml(response.document.media_type)


def _from_xml(text: str, url: str) -> Any:
    """Parse by XML's rules, and copy the result into HTML elements. A prefix stays part of a name."""
    root = html_tree("<body>", url)
    source = xml_tree(with_numeric_references(text), url)
    waiting = [(source, root[0])]
    while waiting:
        node, parent = waiting.pop()
        if isinstance(node.tag, str):
            copy = etree.SubElement(parent, _name(node.tag, node.prefix), _attributes(node))
            copy.text, copy.tail = node.text, node.tail
            waiting += ((child, copy) for child in reversed(node))
        else:
            # This leaves the source tree, and takes the text after it along.
            parent.append(node)
    return root


def _name(tag: str, prefix: str | None) -> str:
    local = tag.rpartition("}")[2]
    return (f"{prefix}:{local}" if prefix else local).lower()


def _attributes(element: Any) -> dict[str, str]:
    """To HTML, a namespace declaration is an attribute like any other."""
    declared, parent = element.nsmap, element.getparent()
    inherited = {} if parent is None else parent.nsmap
    attributes = {
        _name(prefix, "xmlns") if prefix else "xmlns": uri
        for prefix, uri in declared.items()
        if inherited.get(prefix) != uri
    }
    prefixes = {uri: prefix for prefix, uri in declared.items() if prefix} | {_XML_NAMESPACE: "xml"}
    for name, value in element.items():
        attributes.setdefault(_name(name, prefixes.get(name[1:].rpartition("}")[0])), value)
    return attributes
