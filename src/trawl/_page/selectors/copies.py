"""Copies of turbohtml's nodes in lxml, for its elements, its XPath and its way of writing markup.

`turbohtml.etree` also makes such copies, but it leaves out comments and changes names such as `o:p`.
"""

from __future__ import annotations

import copy
import re
from typing import Any

import turbohtml
from lxml import etree, html
from turbohtml import Comment, Element, Node

from .source import BOOLEAN_ATTRIBUTES, Source

_MINIMAL = turbohtml.Html(formatter=turbohtml.Formatter.MINIMAL)
_WITH_EMPTY_ATTRIBUTE: Any = turbohtml.XPath("descendant-or-self::*[@* = '']")
_COMMENTS: Any = turbohtml.XPath("//comment()")
# These are most of a page's elements. lxml's parser nests them as they are written, but for a link in a link.
# It has no rule for a template either, which turbohtml cannot rename.
_TO_DISGUISE = ":not(span, a, code, div, em, strong, template), a > a"
# No parsed page holds this character, so it can mark the attributes that are to be written bare.
_BARE = "\0"
_NOT_IN_LXML_NAME = re.compile(r"""[&<"'{\x00-\x20\ufffe\uffff]""")
# Markup that lxml would write just as turbohtml does. The two differ in the text or the end tag of some
# elements, in empty attributes, and in how they escape values.
_WRITTEN_ALIKE = re.compile(
    rf"""(?: [^<&]++ | &(?:amp|lt|gt); | </[a-z0-9-]++> | <!--[^<>]*?-->
    | < (?! (?:script|style|iframe|noembed|noframes|plaintext|xmp|bgsound|embed|keygen|source|track|wbr)[ >]
          | li(?:[ ][^>]*+)?></li> | (?:listing|pre|textarea)[^>]*+>\n )
      [a-z0-9-]++
      (?:[ ] (?: (?:href|src|action|name) =" (?:[\w/.:?=#%+,;@~-]|&amp;)++ "
               | (?! (?:href|src|action|name|{"|".join(sorted(BOOLEAN_ATTRIBUTES))}) =)
                 [a-z0-9:_-]++ =" (?:[^"&]++|&amp;)++ "
      ))*+ >
    )*+""",
    re.X | re.A,
)


def markup_of(element: Element, source: Source) -> str:
    """The element's markup as parsel gives it. Plain markup is spared the copy."""
    markup = element.serialize(_MINIMAL)
    if not _WRITTEN_ALIKE.fullmatch(markup):
        markup = etree.tostring(_copy_element(element, source), method="html", encoding="unicode")
    return markup


def copy_page(root: Element, source: Source, url: str) -> Any:
    """Copy the root element and the comments around it, and return the copy of the root."""
    top = _copy_element(root, source, url)
    for comment in reversed(list(root.previous_siblings)):
        if isinstance(comment, Comment):
            top.addprevious(_copy_comment(comment))
    for comment in reversed(list(root.next_siblings)):
        if isinstance(comment, Comment):
            top.addnext(_copy_comment(comment))
    return top


def map_to_copies(root: Element, top: Any) -> dict[Node, Any]:
    """Map each element and comment of a page to its copy, given what `copy_page` returned."""
    copies: dict[Node, Any] = dict(zip(root.iter_elements(include_self=True), top.iter("*"), strict=True))
    copies.update(zip(_COMMENTS(root), top.xpath("//comment()"), strict=True))
    return copies


def _copy_element(top: Element, source: Source, url: str | None = None) -> Any:
    """Copy `top` into a new document. The copy of the page's root is that document's root.

    lxml's parser is quicker than its API, and takes names and characters that the API refuses. But it
    nests some tags by rules of its own. So it reads those under the name `x`, and the real names are put
    in afterwards.
    """
    twin = copy.deepcopy(top)
    _mark_bare_attributes(top, twin, source)
    is_root = isinstance(top.parent, turbohtml.Document)
    disguised = twin.select(_TO_DISGUISE)
    if is_root:
        # Directly inside `html`, lxml has rules for text and comments too.
        twin.wrap_children(Element("content"))
    elif twin.matches(_TO_DISGUISE):
        disguised.insert(0, twin)
    names = [element.tag.lower() for element in disguised]
    for element in disguised:
        element.tag = "x"
    page = _parsed(twin.serialize(_MINIMAL).replace(f'="{_BARE}"', ""), url)
    etree.strip_tags(page, "body", "content")
    for name, copied in zip(names, page.iter("x"), strict=True):
        try:
            copied.tag = name
        except ValueError:  # In text such as "a<b<c>", a browser sees an element named "b<c".
            copied.tag = _NOT_IN_LXML_NAME.sub("_", name)
    return page if is_root else page[0]


def _mark_bare_attributes(top: Element, twin: Element, source: Source) -> None:
    """Mark them in the twin. Only the original knows where its elements are in the source."""
    if elements := _WITH_EMPTY_ATTRIBUTE(top):
        for element, its_twin in zip(elements, _WITH_EMPTY_ATTRIBUTE(twin), strict=True):
            bare = source.bare_attributes(element)
            for name in element.attrs:
                # turbohtml reads a stray `=` as a name, but does not let one be set.
                if name.lower() in bare and not name.startswith("="):
                    its_twin.attrs[name] = _BARE


def _parsed(markup: str, url: str | None) -> Any:
    """The `html` element of a page, in which lxml puts a `body` around the content."""
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False, default_doctype=False)
    return etree.fromstring(markup.encode("utf-8", "replace"), parser, base_url=url)


def _copy_comment(comment: Comment) -> Any:
    return _parsed(f"<x>{comment.html}</x>", None).find("body/x")[0]
