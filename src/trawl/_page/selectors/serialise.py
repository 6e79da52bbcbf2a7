"""An element's markup exactly as lxml writes it.

turbohtml writes nearly the same, in C. So its markup is kept, and only the tags that differ are
written again.
"""

from __future__ import annotations

import html
import re
import string
from urllib.parse import quote

import turbohtml
from lxml import etree
from turbohtml import Element

from .source import BOOLEAN_ATTRIBUTES, NeedsLxmlError, Source

# The rules in this file are those of one series of libxml2, the one in lxml's wheels.
_RULES_APPLY = etree.LIBXML_VERSION[:2] == (2, 14)
_MINIMAL = turbohtml.Html(formatter=turbohtml.Formatter.MINIMAL)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_URL_ATTRIBUTES = ("href", "src", "action")
_NOT_ESCAPED = ("script", "style")
# When the text of one of these starts with a newline, turbohtml writes a second one.
_PREFORMATTED = ("listing", "pre", "textarea")
# These hold text at most, and are written again whole: the two differ in escaping or in the end tag.
_REWRITTEN = (
    *(*_NOT_ESCAPED, "iframe", "noembed", "noframes", "plaintext", "xmp"),
    *("bgsound", "embed", "keygen", "source", "track", "wbr"),
)
# A run of text and tags that both write in the same way.
_SAME = re.compile(
    rf"""(?: [^<]++ | </[^A-Z<>]++>
    | < (?! (?:{"|".join(_REWRITTEN)})[ >] | li(?:[ ][^>]*+)?></li> | (?:{"|".join(_PREFORMATTED)})[^>]*+>\n )
      [a-z][^A-Z <>]*+
      (?:[ ] (?: (?:{"|".join(_URL_ATTRIBUTES)}|name) =" (?:[!#-%'-~]|&amp;)++ "
               | (?! (?:{"|".join([*_URL_ATTRIBUTES, "name", *sorted(BOOLEAN_ATTRIBUTES)])}) =)
                 [^A-Z <=>]++ =" (?:[^"&]++|&amp;)++ "
      ))*+ >
    )*+""",
    re.X,
)


def attributes_of(element: Element, source: Source) -> dict[str, str]:
    """The attributes with the names and values that lxml gives them."""
    attributes = {name: element.attr(name) or "" for name in element.attrs}
    if element.namespace is not turbohtml.Namespace.HTML:
        attributes = {name.translate(_ASCII_LOWER): value for name, value in attributes.items()}
    for name in BOOLEAN_ATTRIBUTES.intersection(attributes):
        if not attributes[name] and name in source.bare_attributes(element):
            attributes[name] = name
    return attributes


def markup_of(element: Element, source: Source) -> str:
    if not _RULES_APPLY:
        raise NeedsLxmlError
    markup = element.serialize(_MINIMAL)
    pieces = []
    elements: list[Element] = []
    offset = start_tags = 0
    while True:
        same = _SAME.match(markup, offset)[0]  # type: ignore[index]  # It matches the empty string too.
        pieces.append(same.replace("&#13;", "\r"))
        offset += len(same)
        if offset == len(markup):
            return "".join(pieces)
        start_tags += same.count("<") - same.count("</")
        end = markup.index(">", offset) + 1
        if markup.startswith("<!--", offset):
            end = markup.index("-->", offset + 4) + 3
            pieces.append(markup[offset:end])
        elif markup.startswith("</", offset):
            pieces.append(markup[offset:end].translate(_ASCII_LOWER))
        elif markup.startswith("<?", offset):
            raise NeedsLxmlError
        else:
            elements = elements or list(element.iter_elements(include_self=True))
            current = elements[start_tags]
            start_tags += 1
            pieces.append(_start_tag(current, source))
            if current.tag in _REWRITTEN or (current.tag == "li" and not len(current)):
                pieces.append(_text_and_end_tag(current))
                end = offset + len(current.serialize(_MINIMAL))
            elif current.tag in _PREFORMATTED and markup.startswith("\n\n", end):
                end += 1
        offset = end


def _text_and_end_tag(element: Element) -> str:
    tag = element.tag
    if not all(isinstance(child, turbohtml.Text) for child in element):
        raise NeedsLxmlError
    if tag == "li":
        return ""
    return f"{element.text if tag in _NOT_ESCAPED else html.escape(element.text, quote=False)}</{tag}>"


def _start_tag(element: Element, source: Source) -> str:
    tag = element.tag.translate(_ASCII_LOWER)
    pieces = [tag]
    for written in element.attrs:
        name, value = written.translate(_ASCII_LOWER), element.attr(written)
        if name in BOOLEAN_ATTRIBUTES or (not value and name.lower() in source.bare_attributes(element)):
            pieces.append(name)
        else:
            is_url = name in _URL_ATTRIBUTES or (name == "name" and tag == "a")
            pieces.append(f"{name}={_quoted(value or '', is_url=is_url)}")
    return f"<{' '.join(pieces)}>"


def _quoted(value: str, *, is_url: bool) -> str:
    if is_url:
        value = quote(value.lstrip("\t\n\r "), safe=string.punctuation)
    value = html.escape(value, quote=False)
    if '"' in value and "'" not in value:
        return f"'{value}'"
    return '"' + value.replace('"', "&quot;") + '"'
