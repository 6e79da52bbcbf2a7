"""The text that a reader sees in an element."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from turbohtml import Element, Node, Text

from .wording import cleaned

_UNSEEN = frozenset(
    {"script", "style", "noscript", "svg", "iframe", "head", "title", "select", "textarea", "dialog", "rt"}
)
INLINE = frozenset(
    """
    a abbr b bdi bdo big cite code data del em font i img ins kbd label mark nobr q s small span strike strong
    sub sup time u var wbr
    """.split()  # noqa: SIM905
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_MOST_NODES = 300
_LONGEST_NODE = 5000


def is_hidden(element: Element) -> bool:
    if element.tag in _UNSEEN:
        return True
    # React streams parts of a page in hidden blocks with such ids, and then moves them into place.
    if element.attr("hidden") is not None:
        return not (element.attr("id") or "").startswith("S:")
    style = element.attr("style")
    return style is not None and _HIDING_STYLE.search(style) is not None


def shown_text(element: Element, most_nodes: int | None = _MOST_NODES) -> str:
    """The element's text on one line. With `most_nodes`, only the start of a large element is read."""
    parts = []
    open_elements: list[tuple[Iterator[Node], str]] = [(iter(element), "")]
    for _ in itertools.islice(itertools.count(), most_nodes):
        node = next(open_elements[-1][0], None)
        if node is None:
            parts.append(open_elements.pop()[1])
            if not open_elements:
                break
        elif isinstance(node, Text):
            parts.append(node.data if most_nodes is None else node.data[:_LONGEST_NODE])
        elif isinstance(node, Element) and not is_hidden(node):
            gap = "" if node.tag in INLINE else " "
            parts.append(gap)
            open_elements.append((iter(node), gap))
    return cleaned("".join(parts))
