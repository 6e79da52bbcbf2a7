"""A response that notes each selector that a callback runs, and can run another in its place."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from parsel import Selector, SelectorList

from ..._page.response import Response
from ..selectors.tree import Node, Tree
from .queries import Form, Language, form_of
from .source import SpiderSource, StringLiteral

# By a literal's number: another text for it, or the texts and elements that its selector is to give.
Swaps: TypeAlias = Mapping[int, str | tuple[Any, ...]]


class Call(NamedTuple):
    """One selector, run on one element."""

    literal: StringLiteral | None  # None if it is not a string of the spider's file
    query: str  # as the spider has it
    form: Form
    scope: Node
    parent: StringLiteral | None  # whose selector gave the scope
    found: list[Any]  # texts and lxml's elements

    @property
    def nodes(self) -> list[Node]:
        known = self.scope.tree.by_element
        return [known[each] for each in self.found if not isinstance(each, str) and each in known]

    def text_for(self, query: str) -> str | None:
        """What the literal must hold for this call to run `query`. A helper may add to it."""
        assert self.literal is not None
        before, _, after = self.query.partition(self.literal.text)
        fits = query.startswith(before) and query.endswith(after)
        return query.removeprefix(before).removesuffix(after) if fits else None


class Tracer:
    """Traces one run of a callback. `answers` keeps the page's results from one run to the next."""

    def __init__(
        self, source: SpiderSource, tree: Tree, answers: dict[object, list[Any]], swaps: Swaps
    ) -> None:
        self.calls: list[Call] = []
        self._source = source
        self._tree = tree
        self._answers = answers
        self._swaps = swaps
        self._dropped: list[tuple[Any, Any, int, str | None, str | None]] = []

    def root(self) -> Selector:
        return self._selector(self._tree.root.element, None)

    def select(self, asker: _Traced, language: Language, query: str, options: dict[str, Any]) -> Any:
        form, scope = form_of(query, language), self._tree.by_element.get(asker.root)
        literal = self._source.origin_of(query, sys._getframe()) if form.picks and scope else None
        swap = None if literal is None else self._swaps.get(literal.number)
        if isinstance(swap, tuple):
            found = list(swap)
        else:
            swapped = query if literal is None or swap is None else query.replace(literal.text, swap, 1)
            found = self._answer(asker.root, language, swapped, options)
        if form.picks and scope is not None:
            self.calls.append(Call(literal, query, form, scope, asker.origin, found))
        return SelectorList(self._selector(each, literal or asker.origin) for each in found)

    def drop(self, element: Any) -> None:
        parent, previous = element.getparent(), element.getprevious()
        if parent is not None:
            before = parent.text if previous is None else previous.tail
            self._dropped.append((element, parent, parent.index(element), before, element.tail))
            self._answers.clear()
            Selector(root=element, type="html").drop()

    def restore(self) -> None:
        """Put back what the callback has dropped, since other runs need the same page."""
        while self._dropped:
            element, parent, place, before, tail = self._dropped.pop()
            parent.insert(place, element)
            element.tail = tail
            if place:
                parent[place - 1].tail = before
            else:
                parent.text = before
            self._answers.clear()

    def _answer(self, root: Any, language: Language, query: str, options: dict[str, Any]) -> list[Any]:
        key = (root, language, query, repr(options))
        if key not in self._answers:
            plain = Selector(root=root, type="html")
            results = plain.css(query) if language == "css" else plain.xpath(query, **options)
            self._answers[key] = [each.root for each in results]
        return self._answers[key]

    def _selector(self, root: Any, origin: StringLiteral | None) -> Selector:
        selector = _Traced(root=root, type="html")
        selector.type = "html"  # parsel takes a text such as "4.50" for JSON.
        selector.tracer, selector.origin = self, origin
        return selector


class _Traced(Selector):
    tracer: Tracer
    origin: StringLiteral | None

    def css(self, query: str) -> Any:
        return self.tracer.select(self, "css", query, {})

    def xpath(self, query: str, namespaces: Mapping[str, str] | None = None, **kwargs: Any) -> Any:
        return self.tracer.select(self, "xpath", query, {"namespaces": namespaces, **kwargs})

    def jmespath(self, query: str, **kwargs: Any) -> Any:
        return Selector(root=self.root, type="html").jmespath(query, **kwargs)

    def drop(self) -> None:
        self.tracer.drop(self.root)


class TracedResponse(Response):
    """Its selectors go through a tracer."""

    tracer: Tracer

    @property
    def selector(self) -> Selector:
        return self.tracer.root()

    def _select_root(self) -> Selector:
        return self.tracer.root()
