"""Finds the elements that selectors match, in a time that grows with the page and not with its square."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice

from turbohtml import Document, Element

_FIRST_NAME = re.compile(r"[.#][\w-]++(?!\\)")
_ARGUMENTS = re.compile(r"\\.|\[[^\[\]]*+\]|\((?:[^()]++|\([^()]*+\))*+\)")
# A class, an id or a tag, or else a combinator. A name with a numeric escape is left to the matcher.
_PART = re.compile(
    r"([.#:]?(?:[\w-]++|\\[^0-9a-fA-F])++)(?!\\)|([.#:]?(?:[\w-]++|\\\w++ ?|\\.)++)|([\s>+~]++)"
)
# To match these, the matcher looks at all of an element's siblings or descendants.
_FAR_REACHING = re.compile(r"~(?!=)|:nth-|-of-type|:has\(")
# The work that a page is allowed, counted in attempts to match one element.
_ATTEMPTS_FOR_ANY_PAGE = 20_000
_ATTEMPTS_PER_ELEMENT = 20
_ATTEMPTS_PER_SELECTOR = 20
_STEPS_PER_ATTEMPT = 50  # A step of the matcher's own, in C, costs this much less than a call from Python.
_LONGEST_SELECTOR = 1000  # characters


class Matcher:
    """Tries each selector only on the elements near its rarest class or id, as a browser does."""

    def __init__(self, tree: Document) -> None:
        self._tree = tree
        self._elements = list(tree.iter_elements())
        self._allowance = _ATTEMPTS_FOR_ANY_PAGE + _ATTEMPTS_PER_ELEMENT * len(self._elements)
        # The elements of each ".class" and "#id".
        self._named: dict[str, list[Element]] = defaultdict(list)
        by_classes = defaultdict(list)
        for element in tree.select("[class]"):
            by_classes[element.attr("class") or ""].append(element)
        for classes, elements in by_classes.items():
            for name in classes.split():
                self._named[f".{name}"] += elements
        for element in tree.select("[id]"):
            self._named[f"#{element.attr('id')}"].append(element)

    def may_match(self, selector: str) -> bool:
        """Most of a site's rules are for other pages, which their first class is enough to show."""
        first = _FIRST_NAME.match(selector)
        return first is None or first[0] in self._named

    def matching(self, selector: str) -> Sequence[Element]:
        """Nothing matches a selector that is invalid, or that would take more than the page has left."""
        if len(selector) > _LONGEST_SELECTOR or "::" in selector:
            return ()
        own: list[str] = []
        outer: list[str] = []
        for name, _, combinator in _PART.findall(_ARGUMENTS.sub(_only_escape, selector)):
            if combinator:
                # A sibling does not hold the element, though what holds the sibling does.
                outer += own if combinator.strip() in ("", ">") else []
                own = []
            elif name.startswith((".", "#")):
                own.append(name.replace("\\", ""))
                if own[-1] not in self._named:
                    return ()
            elif name and name[0] != ":":
                own.append(name.lower())
        try:
            return self._search(selector, own, outer)
        except (ValueError, RecursionError):
            return ()

    def _search(self, selector: str, own: list[str], outer: list[str]) -> Sequence[Element]:
        """`own` are names that a matching element has, and `outer` those of elements around it."""
        candidates = min(map(self._with_name, own), key=len, default=self._elements)
        holders = min(map(self._with_name, outer), key=len, default=self._elements)
        most = min(len(candidates), max(self._allowance, _ATTEMPTS_PER_SELECTOR))
        if len(holders) < most and len(holders) * _STEPS_PER_ATTEMPT < len(candidates):
            inside = self._inside(holders, most)
            candidates = inside if len(inside) < most else candidates
        cost = len(candidates)
        if _FAR_REACHING.search(selector):
            reach = len(self._elements) if ":has(" in selector else self._most_siblings
            cost += cost * reach // _STEPS_PER_ATTEMPT
        elif candidates is self._elements:
            return self._tree.select(selector) if self._spend(cost // 10) else ()
        return [each for each in candidates if each.matches(selector)] if self._spend(cost) else ()

    def _inside(self, holders: list[Element], most: int) -> list[Element]:
        """The first elements inside `holders`, up to `most` of them."""
        found = list(islice(chain.from_iterable(holder.iter_elements() for holder in holders), most))
        self._allowance -= len(holders) + len(found) // 10
        return found

    def _spend(self, attempts: int) -> bool:
        # A few attempts for each selector grow only as the sheet does.
        if attempts <= _ATTEMPTS_PER_SELECTOR:
            return True
        if attempts > self._allowance:
            return False
        self._allowance -= attempts
        return True

    def _with_name(self, name: str) -> list[Element]:
        return self._named.get(name) or self._by_tag.get(name, [])

    @cached_property
    def _by_tag(self) -> dict[str, list[Element]]:
        by_tag = defaultdict(list)
        for element in self._elements:
            by_tag[element.tag].append(element)
        return by_tag

    @cached_property
    def _most_siblings(self) -> int:
        return max(map(len, self._elements))


def _only_escape(match: re.Match[str]) -> str:
    """Keeps an escaped character, and drops what is in brackets, whose names an element need not have."""
    return match[0] if match[0][0] == "\\" else ""
