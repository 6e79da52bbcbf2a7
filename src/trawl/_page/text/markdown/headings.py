"""Reduces a heading to its title, without the links to itself and the labels for screen readers."""

from __future__ import annotations

import re
from itertools import islice
from urllib.parse import unquote

from turbohtml import Element

from ..elements import HEADINGS, names_of, parents

_FOR_SCREEN_READERS = re.compile(
    r"(?<![a-z])sr-?only|visually-?_?hidden|hidden-?visually|screen-?_?reader|(?<![a-z])assistive|a11y-?(?:text|hidden)"
    r"|show-for-sr|off-?screen|element-invisible"
)
_PERMALINK_NAME = re.compile(r"anchor|permalink|header-?link|hash-?link|heading-?link|self-?link")
_PERMALINK_TEXT = re.compile(r"\W*|(?:perma(?:nent )?|direct |copy )?link(?: to .*)?|anchor", re.I | re.S)
_ICON_FONT = re.compile(r"material-(?:icons|symbols)")
_LONGEST_HEADING = 40  # elements. A heading with more was never closed.


def tidy_headings(root: Element, off_screen: set[Element]) -> None:
    for heading in list(root.iter_elements(HEADINGS, include_self=True)):
        inside = list(islice(heading.iter_elements(), _LONGEST_HEADING))
        links = [
            each for each in (*inside, _element_after(heading)) if each is not None and _has_fragment(each)
        ]
        for link in links:
            if _leads_to(link, heading):
                _remove_permalink(link, heading)
        for element in inside:
            if element in off_screen or _is_label(element):
                _clear_unless_title(element, heading)


def _element_after(heading: Element) -> Element | None:
    """Some generators put the link beside the heading."""
    for node in heading.next_siblings:
        if isinstance(node, Element):
            return node
        if node.text.strip():
            break
    return None


def _has_fragment(element: Element) -> bool:
    return element.tag == "a" and "#" in (element.attr("href") or "")


def _leads_to(link: Element, heading: Element) -> bool:
    address, _, fragment = (link.attr("href") or "").partition("#")
    if (
        not address
        and _PERMALINK_NAME.search(names_of(link))
        and _PERMALINK_TEXT.fullmatch(link.text.strip())
    ):
        return True
    # The heading of a teaser links to another page, and may share an id with its target there.
    near = [heading, link] if address else [heading, link, *islice(parents(heading), 2)]
    is_own = any(unquote(fragment) in (each.attr("id"), each.attr("name")) for each in near)
    return is_own and (not address or link.text.strip() != heading.text.strip())


def _remove_permalink(link: Element, heading: Element) -> None:
    """The link stays as an element, since it may carry the heading's id."""
    del link.attrs["href"]
    is_mark = (
        _PERMALINK_NAME.search(names_of(link))
        or _PERMALINK_TEXT.fullmatch(link.text.strip())
        or link.attr("aria-hidden") == "true"
    )
    if not is_mark:
        return
    if heading not in link.ancestors or not link.text.strip():
        link.clear()
    # A title may be a link to itself, with only its number or a badge outside.
    elif _PERMALINK_TEXT.fullmatch(link.text.strip()) or heading.text.find(link.text) > len(link.text) / 2:
        _clear_unless_title(link, heading)


def _is_label(element: Element) -> bool:
    classes = (element.attr("class") or "").lower()
    return bool(classes and (_FOR_SCREEN_READERS.search(classes) or _ICON_FONT.search(classes)))


def _clear_unless_title(element: Element, heading: Element) -> None:
    """If no other words are left, these are the title, as when they stand in for a logo."""
    if re.search(r"[^\W\d]", heading.text.replace(element.text, "", 1)):
        element.clear()
