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
_WITH_EMPTY_ATTRIBUTE = turbohtml.XPath("descendant-or-self::*[@* = '']")
_COMMENTS = turbohtml.XPath("descendant::comment()")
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
        copied = _copy_elements(element, source)[element]
        markup = etree.tostring(copied, method="html", encoding="unicode")
    return markup


def copy_page(root: Element, source: Source, url: str) -> dict[Node, Any]:
    """Copy the whole page, and map each of its elements and comments to the copy."""
    copies = _copy_elements(root, source, url)
    top = copies[root]
    copies.update(zip(_COMMENTS(root), top.iter(etree.Comment), strict=True))  # type: ignore[arg-type]
    for comment in reversed(list(root.previous_siblings)):
        if isinstance(comment, Comment):
            copies[comment] = _copy_comment(comment)
            top.addprevious(copies[comment])
    for comment in reversed(list(root.next_siblings)):
        if isinstance(comment, Comment):
            copies[comment] = _copy_comment(comment)
            top.addnext(copies[comment])
    return copies


def _copy_elements(top: Element, source: Source, url: str | None = None) -> dict[Node, Any]:
    """Copy `top` as the root of a new document, and map it and each element in it to the copy.

    lxml's parser is quicker than its API, and takes names and characters that the API refuses. But it
    nests some tags by rules of its own. So it reads the tree with every tag named `x`, and the real names
    are put in afterwards.
    """
    elements = list(top.iter_elements(include_self=True))
    twin = copy.deepcopy(top)
    twins = dict(zip(elements, twin.iter_elements(include_self=True), strict=True))
    for element in _WITH_EMPTY_ATTRIBUTE(top):  # type: ignore[union-attr]
        assert isinstance(element, Element)
        bare = source.bare_attributes(element)
        for name in element.attrs:
            if name.lower() in bare:
                twins[element].attrs[name] = _BARE
    for each in twins.values():
        if each.tag != "template":  # turbohtml cannot rename it, and lxml has no rule for it.
            each.tag = "x"
    markup = twin.serialize(_MINIMAL).replace(f'="{_BARE}"', "")
    root = _parsed(markup, url)
    copies: dict[Node, Any] = dict(zip(elements, root.iter("*"), strict=True))
    for element, copied in zip(elements, copies.values(), strict=True):
        try:
            copied.tag = element.tag.lower()
        except ValueError:  # In text such as "a<b<c>", a browser sees an element named "b<c".
            copied.tag = _NOT_IN_LXML_NAME.sub("_", element.tag)
    return copies


def _parsed(markup: str, url: str | None) -> Any:
    """The one element that `markup` holds, without the html and body that lxml puts around it."""
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    page = etree.fromstring(markup.encode("utf-8", "replace"), parser, base_url=url)
    return copy.copy(page[0][0])


def _copy_comment(comment: Comment) -> Any:
    return _parsed(f"<x>{comment.html}</x>", None)[0]
