"""Removes the parts that a page itself declares not to be its content."""

from __future__ import annotations

from turbohtml import Element, Text

from ..elements import HEADINGS, is_blank, outermost, text_length

MAIN = "main, [role=main]"
_CONTROLS = ("select", "textarea", "iframe", "video", "audio", "object", "canvas")
_ROLES = frozenset(
    ("navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog", "doc-toc")
)
_HOLDS_CONTENT = "main, [role=main], [itemprop=articleBody]"
_OPENS_TEXT = (
    "[role=tab], [aria-expanded][aria-controls]:not([aria-haspopup]), [class*=accordion], [class*=tab]"
)
_TITLES = ", ".join((*HEADINGS, "dt", "summary"))
_LONGEST_COMMAND = 30  # characters
_QUOTATIONS = "blockquote, figure"


def remove_landmarks(root: Element) -> None:
    """Remove navigation, the page's footer, dialogs and form controls, unless they are all there is."""
    for control in list(root.iter_elements(_CONTROLS)):
        control.extract()
    for button in list(root.iter_elements("button")):
        if _is_command(button):
            button.extract()
    declared = [
        *root.iter_elements("nav"),
        *(footer for footer in root.iter_elements("footer") if not footer.closest(_QUOTATIONS)),
        *(element for element in root.select("[role]") if element.attr("role") in _ROLES),
    ]
    main = root.select_one(MAIN)
    places = [
        (element, Text(""))
        for element in outermost(list(dict.fromkeys(declared)))
        if not _holds_content(element)
    ]
    in_main = [
        (element, place) for element, place in places if main is not None and main in element.ancestors
    ]
    for element, place in places:
        element.replace_with(place)
    # A table of contents can be a page's whole content, and a nav that is never closed holds the page.
    if main is not None and (in_main or not is_blank(main)):
        needed = in_main if in_main and _has_only_headings(main) else []
    else:
        needed = places if _has_only_headings(root) else []
    has_heading = bool(needed) and not is_blank(root)
    for element, place in needed:
        is_navigation = element.matches("nav, [role=navigation], [role=doc-toc]")
        if len(places) == 1 or (is_navigation and (has_heading or element.select_one("p, h1") is not None)):
            place.replace_with(element)


def _is_command(button: Element) -> bool:
    """Whether a button does something, as "Share" does. Others are the titles of tabs and accordions."""
    if button.matches(_OPENS_TEXT) or button.closest(_TITLES) or button.select_one(_TITLES):
        return False
    text = button.text.strip()
    in_sentence = button.parent is not None and button.parent.matches("p, td, th")
    return len(text) <= _LONGEST_COMMAND and not text.endswith("?") and not in_sentence


def _holds_content(element: Element) -> bool:
    if next(element.iter_elements(("main", "h1", "article")), None) is None:
        return False
    if element.select_one(_HOLDS_CONTENT) is not None:
        return True
    return element.select_one("h1") is not None and sum(map(text_length, element.iter_elements("p"))) > 500


def _has_only_headings(element: Element) -> bool:
    names = ", ".join(HEADINGS)
    return not any(
        isinstance(node, Text) and node.data.strip() and node.parent and not node.parent.closest(names)
        for node in element.descendants
    )
