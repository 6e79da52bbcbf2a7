"""Give a browser's tree of a page the shape that lxml's tree of it would have.

The two differ even on well-formed markup. The common differences are undone here. A page with a rare
one raises `NeedsLxmlError`. Most malformed markup keeps the browser's shape.
"""

from __future__ import annotations

import itertools
import re

import turbohtml
from turbohtml import Comment, Element, Namespace, Node, Text

from ..document import Document
from . import differences
from .source import NeedsLxmlError, Source

_COMMENT = r"<!--(?!-?>)(?:[^-]++|-(?!-!?>))*+-->"
_GAP = rf"(?:[\t\n\r ]++|{_COMMENT})*+"
_GAP_PIECE = re.compile(r"<!--(.*?)-->|[^<]+", re.S)
_BEFORE_HEAD = re.compile(
    rf"""{_GAP}(?:<[?!][^>]*+>{_GAP})*+<html(?:[^>"']++|"[^"]*+"|'[^']*+')*+>({_GAP})""", re.I
)
_END_OF_BODY = re.compile(rf"</body\s*>({_GAP})(?:</html\s*>({_GAP}))?\Z|</html\s*>({_GAP})\Z", re.I)
_END_TAG = re.compile(r"</(?:body|html)", re.I)
_LONGEST_END = 4096
_IN_HEAD = re.compile(
    r"""<noscript>(?P<content>.*?)(?:</noscript>|\Z) | <!--.*?(?:-->|\Z) | </head\b.* | <body\b.*
    | <(script|style|title)\b.*?(?:</\2|\Z) | <[a-z](?:[^>"']++|"[^"]*+"|'[^']*+'|["'])*+""",
    re.I | re.S | re.X,
)
# To a browser these have no content. lxml puts what follows them inside them.
_EMPTY_TO_A_BROWSER = ("bgsound", "embed", "keygen", "track", "wbr")
_SPECIAL = (*_EMPTY_TO_A_BROWSER, "colgroup", "pre", "svg", "tbody", "template", "textarea")


def tree_to_reshape(document: Document) -> turbohtml.Document:
    """The document's own tree if that has all that lxml's would, or else a second one."""
    text = document.markup
    body = document.tree.select_one("body")
    if body is not None and body.source_line is None and document.tree.select_one("head > noscript"):
        # To a browser, a tracking image in a noscript ends the head. A template may hold anything, and
        # its name is as long, so every position stays right. `reshape` changes the name back.
        text = _IN_HEAD.sub(_noscript_as_template, text)
    elif not document.lacks_templates:
        return document.tree
    return turbohtml.parse(text, allow_declarative_shadow_roots=False)


def _noscript_as_template(match: re.Match[str]) -> str:
    return match[0] if match["content"] is None else f"<template>{match['content']}</template>"


def reshape(tree: turbohtml.Document, text: str, source: Source) -> Element:
    """Change a tree that `tree_to_reshape` gave, and return its root."""
    root = tree.root
    assert root is not None
    head, body = _head_and_body(root)
    is_fragment = body.source_line is None
    if is_fragment:
        differences.check_table_parts(tree, text)
    # This reads all of the text, so it is kept for the pages that a program may have written as XML.
    if is_fragment or root.attr("xmlns") is not None:
        differences.check_self_closed(tree, text)
    differences.check_swallowed_markup(tree)
    pictures = []
    preformatted: dict[str, list[Element]] = {"pre": [], "textarea": []}
    for element in list(tree.iter_elements(_SPECIAL)):
        tag = element.tag
        if tag == "svg":
            pictures.append(element)
        elif tag in ("tbody", "colgroup"):
            if element.source_line is None:
                element.unwrap()
        elif tag in preformatted:
            preformatted[tag].append(element)
        elif tag == "template":
            _open_template(element, source)
        elif element.next_sibling is not None and not source.is_self_closed(element):
            raise NeedsLxmlError
    for elements in preformatted.values():
        if not all(map(_starts_with_tag, elements)):
            _restore_newlines(elements, source)
    differences.check_nesting(tree)
    if pictures:
        differences.check_svg(pictures, text)
    _remove_stray_paragraphs(tree)
    _restore_end(root, body, text)
    _restore_start(root, head, text)
    return root


def _head_and_body(root: Element) -> tuple[Element, Element]:
    head, body, *others = [child for child in root.children if isinstance(child, Element)]
    if others or body.tag != "body":
        raise NeedsLxmlError
    # Where no tag starts the body, the two parsers disagree about where the head ends.
    if body.source_line is None and (head.source_line is not None or len(head) or not len(body)):
        raise NeedsLxmlError
    return head, body


def _open_template(template: Element, source: Source) -> None:
    """A browser keeps a template's content in a fragment. To lxml it is ordinary children."""
    if template.namespace is Namespace.HTML:
        children = list(template[0].children)
        if template.matches("head > *") and source.tag_name(template) == "noscript":
            noscript = Element("noscript")
            template.replace_with(noscript)
            noscript.extend(children)
        else:
            template[0].extract()
            template.extend(children)


def _remove_stray_paragraphs(tree: turbohtml.Document) -> None:
    """A browser makes an empty paragraph of a stray `</p>`. lxml ignores the tag."""
    stray = [paragraph for paragraph in tree.select("p:empty") if paragraph.source_line is None]
    parents = {paragraph.parent for paragraph in stray}
    for paragraph in stray:
        paragraph.extract()
    for parent in parents:
        if isinstance(parent, Element):
            parent.normalize()


def _starts_with_tag(element: Element) -> bool:
    """Whether another start tag follows the element's own, on the same line."""
    return bool(len(element)) and element[0].source_line == element.source_line


def _restore_newlines(elements: list[Element], source: Source) -> None:
    """A browser drops a newline that comes straight after the start tag of a `pre` or a `textarea`."""
    for element in itertools.compress(elements, source.start_with_newline(elements)):
        if len(element) and isinstance(first := element[0], Text):
            first.data = "\n" + first.data
        else:
            element.insert(0, Text("\n"))


def _restore_start(root: Element, head: Element, text: str) -> None:
    """A browser drops the white space before the head, and adds a head to a page that has none."""
    if root.source_line is not None:
        if (match := _BEFORE_HEAD.match(text)) is None:
            raise NeedsLxmlError
        if match[1]:
            for comment in list(head.previous_siblings):
                comment.extract()
            head.insert_before(*_nodes_of(match[1]))
    if head.source_line is None and not len(head):
        head.extract()


def _restore_end(root: Element, body: Element, text: str) -> None:
    """A browser moves the white space after `</body>` into the body. lxml leaves it where it is."""
    start = max(0, len(text) - _LONGEST_END)
    if (end_tag := _END_TAG.search(text, max(start, text.rfind("</body", start)))) is None:
        if start:
            raise NeedsLxmlError
        return
    if (match := _END_OF_BODY.match(text, end_tag.start())) is None:
        raise NeedsLxmlError
    after_body, after_html = _nodes_of(match[1] or ""), _nodes_of(match[2] or match[3] or "")
    if moved := "".join(node.data for node in after_body + after_html if isinstance(node, Text)):
        last: Node = body
        while isinstance(last, Element) and len(last):
            last = last[-1]
        if not isinstance(last, Text) or not last.data.endswith(moved):
            raise NeedsLxmlError
        if last.data == moved:
            last.extract()
        else:
            last.data = last.data.removesuffix(moved)
    if after_body:
        count = sum(isinstance(node, Comment) for node in after_body)
        for comment in list(body.next_siblings)[::-1][:count]:
            comment.extract()
        root.extend(after_body)


def _nodes_of(gap: str) -> list[Text | Comment]:
    """The nodes for a run of white space and comments."""
    pieces = _GAP_PIECE.finditer(gap.replace("\r\n", "\n").replace("\r", "\n"))
    return [Text(piece[0]) if piece[1] is None else Comment(piece[1]) for piece in pieces]
