"""lxml trees, for parsel and XPath, that hold the whole page."""

from __future__ import annotations

import re
from typing import Any

import turbohtml
from lxml import etree, html

_IN_HEAD = ("meta", "link", "script", "title", "style", "base", "noscript", "template")
_MISPLACED = etree.XPath(f"boolean(following-sibling::* | head/*[not(self::{' or self::'.join(_IN_HEAD)})])")
_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S
)


def html_tree(text: str, url: str) -> Any:
    root, whole = _parse_html(text, url)
    if not whole:
        # libxml2 leaves out what follows </html> and what is nested very deeply, and keeps in the head
        # the HTML5 elements that should open the body. A browser's markup of the page has none of these.
        root, _ = _parse_html(turbohtml.parse(text, positions=False).html, url)
    return root


def _parse_html(text: str, url: str) -> tuple[Any, bool]:
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    root = etree.fromstring(text.replace("\0", "").encode("utf-8", "replace"), parser, base_url=url)
    if root is None:
        return None, False
    too_deep = any(error.type == etree.ErrorTypes.ERR_RESOURCE_LIMIT for error in parser.error_log)
    return root, not (too_deep or _MISPLACED(root))


def xml_tree(text: str, url: str) -> Any:
    """No entity is loaded or expanded. A bare ampersand is text, and spoils nothing after it."""
    mended = _BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", text.replace("\0", "").strip())
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True)
    root = etree.fromstring(mended.encode("utf-8", "replace") or b"<empty/>", parser, base_url=url)
    return etree.Element("empty") if root is None else root
