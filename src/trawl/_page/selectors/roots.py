"""The selector of a page's root element, on which every query of the page starts."""

from __future__ import annotations

from parsel import Selector

from ..document import Document
from ..trees import html_tree, xml_tree
from .results import ElementSelector
from .source import NeedsLxmlError
from .trees import PageTrees


def of_document(document: Document, url: str) -> Selector:
    try:
        trees = PageTrees(document, url)
    except NeedsLxmlError:
        return of_lxml(document.markup, url)
    return ElementSelector(trees.root, None, trees)


def of_lxml(text: str, url: str) -> Selector:
    return Selector(root=html_tree(text, url), type="html")


def of_xml(text: str, url: str) -> Selector:
    return Selector(root=xml_tree(text, url), type="xml")
