"""Decides which elements a reader never sees. What a click or scrolling brings into view is not hidden."""

from __future__ import annotations

import re
from functools import cached_property

from turbohtml import Document, Element, Text

from ..elements import names_of, outermost, text_length, with_parents
from ..style import Styles

_PANEL = re.compile(
    r"(?<![a-z])tab(?:s|bed)?(?![a-z])|tab-?(?:pane|content|item)|accordion|collaps|spoiler|faq|answer|toggle"
)
_OVERLAY = re.compile(
    r"menu|nav|modal|dialog|popup|popover|lightbox|dropdown|tooltip|drawer|cookie|consent|search"
)
# Scripts for animations and lazy loading keep an element invisible until it is scrolled to.
_ANIMATED = re.compile(r"animat|lazy|reveal|fade-?in|(?<![a-z])(?:wow|aos)(?![a-z])")
_SHORTEST_WITHHELD = 1000  # characters
_TARGET_ATTRIBUTES = ("href", "data-target", "data-bs-target")


def hidden_elements(tree: Document, styles: Styles) -> set[Element]:
    """The elements to leave out, each with all that is in it."""
    panels = _Panels(tree, styles)
    by_markup = tree.select("[hidden]:not([hidden=until-found i]), dialog:not([open])")
    hidden = {element for element in (*by_markup, *styles.undisplayed) if not panels.opens_on_click(element)}
    # These hold the source of a formula, whose picture is shown in their place.
    hidden = {element for element in hidden if element.tag not in ("script", "math")}
    invisible = [
        element
        for element in styles.invisible
        if element.tag not in ("html", "body")
        and not panels.opens_on_click(element)
        and not _appears_later(element)
    ]
    hidden |= _invisible_parts(invisible, styles.visible)
    if hidden and not styles.are_computed:
        hidden -= _withheld_article(tree, hidden.difference(by_markup))
    return hidden


def _withheld_article(tree: Document, hidden: set[Element]) -> set[Element]:
    """Some pages hide most of their article until a script has run. These are the elements that hide it."""
    scope = "body" if tree.select_one("meta[property='og:type'][content=article]") else "article, main"
    boxes = outermost(
        [
            element
            for element in hidden
            if next(element.iter_elements("p", include_self=True), None) is not None
            if element.closest(scope) and not _OVERLAY.search(names_of(element))
        ]
    )
    withheld = {each for box in boxes for each in box.iter_elements("p", include_self=True)}
    length = sum(map(text_length, withheld))
    if length < _SHORTEST_WITHHELD:
        return set()
    shown = sum(text_length(each) for each in tree.select(f":is({scope}) p") if each not in withheld)
    return set(boxes) if length > shown else set()


def _appears_later(element: Element) -> bool:
    names = f"{names_of(element)} {element.attr('data-settings') or ''}"
    return element.matches("[data-aos], img[data-src]") or _ANIMATED.search(names) is not None


def _invisible_parts(invisible: list[Element], visible: set[Element]) -> set[Element]:
    """Unlike `display`, `visibility` can be undone for an element inside."""
    around_visible = with_parents(visible)
    parts: set[Element] = set()
    seen = set(visible)
    while invisible:
        element = invisible.pop()
        if element in seen:
            continue
        seen.add(element)
        if element not in around_visible:
            parts.add(element)
            continue
        for child in list(element):
            if isinstance(child, Element):
                invisible.append(child)
            elif isinstance(child, Text) and child.data.strip():
                parts.add(child.wrap(Element("span")))
    return parts


class _Panels:
    """Tells the panels of tabs and accordions from other hidden elements."""

    def __init__(self, tree: Document, styles: Styles) -> None:
        self._tree = tree
        self._openable = styles.openable

    def opens_on_click(self, element: Element) -> bool:
        role, names = element.attr("role") or "", names_of(element)
        if role == "tabpanel":
            return True
        if element.tag in ("dialog", "nav") or _OVERLAY.search(f"{role} {names}"):
            return False
        identifier = element.attr("id")
        if identifier and identifier in self._controlled:
            return True
        if role == "region" and element.attr("aria-labelledby"):
            return True
        if element.tag in ("span", "a", "button"):
            return False
        if element in self._openable or _PANEL.search(names) or (identifier and identifier in self._linked):
            return True
        before = next((node for node in element.previous_siblings if isinstance(node, Element)), None)
        if before is not None and before.matches("[aria-expanded=false]:not([aria-haspopup])"):
            return True
        parent = element.parent
        return element.tag != "p" and isinstance(parent, Element) and bool(_PANEL.search(names_of(parent)))

    @cached_property
    def _controlled(self) -> set[str]:
        """The ids of the elements that a tab or a button says it shows and hides."""
        return {
            name
            for control in self._tree.select("[aria-controls]")
            if control.attr("aria-haspopup") in (None, "false")
            for name in (control.attr("aria-controls") or "").split()
        }

    @cached_property
    def _linked(self) -> set[str]:
        """The ids that a row of tabs, or the button of an accordion, leads to."""
        controls = self._tree.select("li > a[href^='#'], [role=tab], [data-toggle], [data-bs-toggle]")
        targets = (control.attr(name) or "" for control in controls for name in _TARGET_ATTRIBUTES)
        return {target[1:] for target in targets if target.startswith("#")}
