"""Markup from which a browser and lxml build trees that differ too much to be made alike.

It is rare, so a page that has any is left to lxml. Each check raises `NeedsLxmlError`.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

import turbohtml
from turbohtml import Element, Text

from .source import NeedsLxmlError

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# For each child, the parents in which the two treat it differently. Mostly lxml follows HTML 4 and ends
# the parent. A browser empties a form that is among a table's rows, and fills a selectedcontent.
_DISPUTED_PARENTS = {
    "p": (*_HEADINGS, "b", "big", "i", "s", "small", "strike", "tt", "u"),
    "table": (*_HEADINGS, "a", "listing", "p", "pre"),
    "fieldset": (*_HEADINGS, "a", "legend", "listing", "pre"),
    "form": (
        *_HEADINGS,
        "address",
        "dir",
        "dl",
        "listing",
        "menu",
        "ol",
        "pre",
        "ul",
        "table",
        "tbody",
        "tr",
    ),
    "ul": ("address", "dir", "listing", "menu", "pre"),
    "dl": ("address", "dir", "dt", "listing", "menu", "pre"),
    "li": (*_HEADINGS, "address", "dl", "listing", "pre"),
    "center": ("b", "font", "i"),
    "selectedcontent": ("*",),
}
# turbohtml finds one name through an index, so these are much quicker one by one than as a group.
_DISPUTED = [f":is({', '.join(parents)}) > {child}" for child, parents in _DISPUTED_PARENTS.items()]
_SELDOM_WITH_TEXT = ("script[src]:not(:empty)", "iframe:not(:empty)")
_TABLE_PARTS = ("caption", "col", "colgroup", "tbody", "td", "tfoot", "th", "thead", "tr")
_TABLE_PART = re.compile(rf"<(?:{'|'.join(_TABLE_PARTS)})[\s/>]", re.I)
_USUALLY_SELF_CLOSED = re.compile(r"<(?:br|col|hr|img|input|link|meta|path|circle|rect|use)\b")
_SVG_OR_CDATA = re.compile(r"</?svg|<!\[CDATA\[")


def suits_turbohtml(body: bytes) -> bool:
    """A browser and lxml differ on NUL, and on whether a form feed separates class names."""
    return b"\0" not in body and b"\f" not in body


def check_nesting(tree: turbohtml.Document) -> None:
    if any(map(tree.select_one, _DISPUTED)):
        raise NeedsLxmlError


def check_table_parts(tree: turbohtml.Document, text: str) -> None:
    """A browser ignores the tags of rows that are in no table, as in a fragment that a script loads."""
    written = sum(element.source_line is not None for element in tree.iter_elements(_TABLE_PARTS))
    if written != len(_TABLE_PART.findall(text)):
        raise NeedsLxmlError


def check_self_closed(tree: turbohtml.Document, text: str) -> None:
    """To lxml `<div/>` is an empty element. To a browser it is a start tag."""
    tags = (before[before.rfind("<") :] for before in text.split("/>")[:-1])
    # Asking for the errors parses the page again, so it is done only if there may be such a tag.
    if not all(map(_USUALLY_SELF_CLOSED.match, tags)) and any(
        error.code == "non-void-html-element-start-tag-with-trailing-solidus" for error in tree.errors
    ):
        raise NeedsLxmlError


def check_swallowed_markup(tree: turbohtml.Document) -> None:
    """After `<script src="a.js"/>`, a browser takes the markup that follows for the script's text."""
    for selector in _SELDOM_WITH_TEXT:
        if any("<" in element.text for element in tree.select(selector)):
            raise NeedsLxmlError


def check_svg(pictures: Iterable[Element], text: str) -> None:
    """lxml knows no SVG, so it reads a style, script or title as HTML's, and CDATA as a comment."""
    offset = 0
    for picture in pictures:
        for element in picture.iter_elements(("script", "style", "title")):
            if len(element) > 1 or (len(element) and not isinstance(element[0], Text)):
                raise NeedsLxmlError
            # A browser resolves character references here. There were none if the page has the same text.
            if (
                element.tag != "title"
                and len(element)
                and (offset := text.find(f">{element.text}</", offset)) < 0
            ):
                raise NeedsLxmlError
    if "<![CDATA[" in text:
        marks = _SVG_OR_CDATA.findall(text)
        if ("<svg", "<![CDATA[") in itertools.pairwise(marks):
            raise NeedsLxmlError
