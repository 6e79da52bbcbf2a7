"""The links that may belong to a pager."""

from __future__ import annotations

from typing import NamedTuple

from turbohtml import Element

from ...._core import urls
from ...document import Document

_LONGEST_LABEL = 50


class Link(NamedTuple):
    element: Element
    text: str


def short_links(document: Document) -> list[Link]:
    found = []
    for element in document.tree.iter_elements("a"):
        text = element.text.strip()
        if len(text) > _LONGEST_LABEL:
            text = " ".join(text[:2000].split())
        if len(text) <= _LONGEST_LABEL:
            found.append(Link(element, text))
    return found


def target_of(element: Element, document: Document) -> str | None:
    """Where a link leads, if that is another page and the link is not switched off."""
    href = (element.attr("href") or "").strip()
    url = None if not href or href.startswith("#") else document.resolve(href)
    if url is None or _is_disabled(element):
        return None
    return None if urls.key_of(url) == urls.key_of(document.url) else urls.bare(url)


def _is_disabled(element: Element) -> bool:
    for each in (element, element.parent):
        if isinstance(each, Element):
            # A class such as "disabled:opacity-50" says only how it would look.
            is_named_so = any(
                name.lower().endswith("disabled") for name in (each.attr("class") or "").split()
            )
            if is_named_so or each.attr("aria-disabled") == "true" or each.attr("disabled") is not None:
                return True
    return False
