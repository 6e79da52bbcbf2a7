"""Decides which declarations hold for each element."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from turbohtml import Document, Element
from turbohtml.convert import SelectorError, css_specificity

from .declarations import Setting, settings_of
from .matching import Matcher
from .media import media_holds
from .sheets import Rule, rules_of, split_selectors

# In a rendered page, this attribute is on `html`, and gives the computed style of each element that needs it.
_COMPUTED = "data-trawl-style"
# The states that a click gives to a tab or an accordion, or to the element that controls it.
_OPENED = re.compile(
    r"""(?<=[\w)\]])(?::checked|:target|\[open\]|\[aria-(?:expanded|selected)=["']?true["']?\]
    |\.(?:is-)?(?:active|open|opened|expanded|selected|current))(?![\w-])""",
    re.X,
)
# A script ends these states as soon as it runs, so that visitors do not see them.
_BEFORE_SCRIPTS = re.compile(r"\.no-?js|:not\(\.js\)|:not\(:defined\)")


@dataclass
class Styles:
    """The elements whose style changes their text. None of these is inherited from a parent."""

    # Whether a browser gave these, after the page's scripts had run.
    are_computed: bool
    undisplayed: set[Element]
    invisible: set[Element]
    visible: set[Element]
    struck: set[Element]
    blocks: set[Element]
    inline: set[Element]
    # Text that is moved out of sight is meant for screen readers.
    off_screen: set[Element]
    # A rule shows these once they are opened.
    openable: set[Element]


def styles_of(tree: Document) -> Styles:
    """Call this while the shadow trees are still in their templates, which bound their rules."""
    is_rendered = tree.root is not None and tree.root.attr(_COMPUTED) is not None
    cascade = _Cascade(tree)
    cascade.add_sheets(only_openable=is_rendered)
    cascade.add_attributes(_COMPUTED if is_rendered else "style")
    return cascade.styles(are_computed=is_rendered)


class _Cascade:
    """Keeps, for each property of each element, the value with the highest rank. A later one wins a tie."""

    def __init__(self, tree: Document) -> None:
        self._tree = tree
        self._settings_of = cache(settings_of)
        self._winners: dict[tuple[Element, str], tuple[tuple[int, ...], str]] = {}
        self._openable: set[Element] = set()

    def add_sheets(self, *, only_openable: bool) -> None:
        rules = list(self._rules())
        if not rules:
            return
        matcher = Matcher(self._tree)
        has_shadows = self._tree.find("template") is not None
        for scope, rule in rules:
            for selector in filter(matcher.may_match, split_selectors(rule.selectors)):
                closed = _OPENED.sub("", selector)
                if closed != selector and _shows(self._settings_of(rule.declarations)):
                    self._openable.update(matcher.matching(closed))
                elements = () if only_openable else matcher.matching(selector)
                if has_shadows:
                    elements = [each for each in elements if each.closest("template") == scope]
                if elements:
                    self._add_rule(rule, selector, elements)

    def _rules(self) -> Iterator[tuple[Element | None, Rule]]:
        """Each rule, with the template of the shadow tree that it is in."""
        for sheet in self._tree.iter_elements("style"):
            holds = media_holds(sheet.attr("media") or "")
            if holds is False or (sheet.attr("type") or "text/css").lower() != "text/css":
                continue
            # What is hidden only from visitors without scripts is seen by nearly all.
            is_certain = bool(holds) and sheet.closest("noscript") is None
            scope = sheet.closest("template")
            yield from ((scope, rule) for rule in rules_of(sheet.text, is_certain=is_certain))

    def _add_rule(self, rule: Rule, selector: str, elements: Sequence[Element]) -> None:
        try:
            specificity = css_specificity(selector)[0]
        except (SelectorError, ValueError):
            return
        is_certain = rule.is_certain and not _BEFORE_SCRIPTS.search(selector)
        for name, value, is_important in self._settings_of(rule.declarations):
            # In doubt, text is kept: an uncertain rule can show it, but does nothing else.
            if is_certain or _shows([Setting(name, value, is_important)]):
                # A layer's rules give way to the others, unless both are important.
                rank = (is_important, False, rule.is_layered == is_important, *specificity)
                for element in elements:
                    self._set(element, name, value, rank)

    def add_attributes(self, attribute: str) -> None:
        for element in self._tree.select(f"[{attribute}]"):
            for name, value, is_important in self._settings_of(element.attr(attribute) or ""):
                self._set(element, name, value, (is_important, True))

    def _set(self, element: Element, name: str, value: str, rank: tuple[int, ...]) -> None:
        winner = self._winners.get((element, name))
        if winner is None or rank >= winner[0]:
            self._winners[element, name] = rank, value

    def styles(self, *, are_computed: bool) -> Styles:
        having = defaultdict(set)
        for (element, _), (_, value) in self._winners.items():
            having[value].add(element)
        return Styles(
            are_computed=are_computed,
            undisplayed=having["none"],
            invisible=having["hidden"],
            visible=having["visible"],
            struck=having["line-through"],
            blocks=having["block"],
            inline=having["inline"],
            off_screen=having["off-screen"],
            openable=self._openable,
        )


def _shows(settings: list[Setting]) -> bool:
    return any(
        name in ("display", "visibility") and value not in ("none", "hidden") for name, value, _ in settings
    )
