"""Calls turbohtml's converter, and mends the two ways in which it lets a page's text be more than text.

Both are rare, so they are looked for in its result, and only then in the tree.
"""

from __future__ import annotations

import re
from collections import Counter

import turbohtml
from turbohtml import Element, Node, Text

from ..controls import has_controls, without_controls
from ..harmless import harmless

_STYLE = turbohtml.Markdown(tables=turbohtml.Markdown.Tables(cell_blocks="text"))
# What the converter cannot write as Markdown, it writes as the page's own HTML, with every attribute.
_END_OF_HTML = re.compile(r"</(?:table|[uo]l|menu|li|blockquote)>")
# The converter's own count of depth, and the most that it writes as Markdown.
_STEPS = {"ul": 2, "ol": 2, "menu": 2, "blockquote": 1}
_DEEPEST = 16


def converted(root: Element) -> str:
    markdown = root.to_markdown(_STYLE)
    if has_controls(markdown):
        _remove_controls(root)
        markdown = root.to_markdown(_STYLE)
    if _has_html(markdown, root):
        _flatten(root)
        markdown = root.to_markdown(_STYLE)
        if _has_html(markdown, root):
            return harmless(markdown)
    return markdown


def _remove_controls(root: Element) -> None:
    root.normalize()
    for node in (root, *root.descendants):
        if isinstance(node, Text):
            node.data = without_controls(node.data)
        elif isinstance(node, Element):
            for name in ("alt", "title", "href"):
                if value := node.attr(name):
                    node.attrs[name] = without_controls(value)


def _has_html(markdown: str, root: Element) -> bool:
    """Whether there are more end tags than the page shows as text, as it may in its code."""
    found = len(_END_OF_HTML.findall(markdown))
    return found > 0 and found > len(_END_OF_HTML.findall(root.text))


def _flatten(root: Element) -> None:
    """Lists and quotations that are nested too deeply become paragraphs."""
    depths: Counter[Node | None] = Counter()
    for element in list(root.iter_elements(include_self=True)):
        depths[element] = depths[element.parent] + _STEPS.get(element.tag, 0)
        if depths[element] > _DEEPEST and element.tag in (*_STEPS, "li"):
            element.tag = "div"
