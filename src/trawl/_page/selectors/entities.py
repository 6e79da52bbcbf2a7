"""HTML's entities in XML. Feeds use them, as in `&nbsp;`, although XML does not define them."""

from __future__ import annotations

import html.entities
import re

_NAMED_REFERENCE = re.compile(r"<!\[CDATA\[.*?(?:]]>|\Z)|&([A-Za-z]\w*+;)", re.S)


def with_numeric_references(xml: str) -> str:
    """The text with each of HTML's entities in the form that an XML parser knows."""
    return _NAMED_REFERENCE.sub(_numeric, xml)


def _numeric(match: re.Match[str]) -> str:
    characters = html.entities.html5.get(match[1] or "")
    return match[0] if characters is None else "".join(f"&#{ord(each)};" for each in characters)
