"""The ways to describe one element, each with its cost."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TypeAlias

from ..addresses import segments_of
from ..values import single_spaced
from .names import MEANINGFUL, Hints, cost_of_name, is_generated
from .paths import Step, Test, is_plain_name, is_plain_text
from .tree import Node

Option: TypeAlias = tuple[Step, float]

_POSITION, _COLUMN = 5.0, 3.5
_MOST_CLASSES = 4
_LONGEST_LABEL = 32
_TELLING_TAGS = {"h1": 0.8, "article": 1.2, "main": 1.2, "time": 1.2, "address": 1.4, "title": 2.5}
_PLAIN_TAG, _VAGUE_TAG = 1.6, 2.2
_NAMING_ATTRIBUTES = re.compile(
    r"itemprop|property|name|rel|role|aria-label|aria-current|slot|headers"
    r"|data-(?:.*test.*|qa|cy|hook|label|field|name|role|component|type|th)"
)
_CSS_MODULE = re.compile(r"([A-Za-z][\w-]{4,}?)(?:__|--|_|-)[\w-]{5,8}")
_LABEL = re.compile(r"[^\W\d][^:\uff1a]{1,30}[:\uff1a]")


def named_steps(node: Node, hints: Hints) -> list[Option]:
    """By its tag, classes and attributes, the cheapest first."""
    tag = tag_of(node)
    options = [(Step(tag), _cost_of_tag(tag, hints))] if tag else []
    for test, cost in _named_tests(node, hints):
        # These read as nonsense without their tag.
        if test.name not in ("href", "name", "property", "rel"):
            options.append((Step("", (test,)), cost))
        if tag:
            options.append(
                (Step(tag, (test,)), cost + (-0.05 if tag in _TELLING_TAGS or tag == "a" else 0.15))
            )
    for (one, cost), (other, more) in itertools.combinations(_class_tests(node, hints)[:3], 2):
        options.append((Step("", (one, other)), cost + more))
    return sorted(options, key=lambda option: option[1])


def placed_steps(node: Node, hints: Hints) -> list[Option]:
    """By its place among its siblings, or by what sets it apart from those with the same tag."""
    if node.parent is None or len(node.parent.children) == 1:
        return []
    # A table's columns are known by their order, and keep it from row to row.
    position = (
        _COLUMN if node.tag in ("td", "th") else _POSITION + min(node.place, 10) / 5 - (node.place == 0)
    )
    tests = [(Test("nth", value=str(node.place + 1)), position)]
    if node.parent.children[-1] is node:
        tests.append((Test("last"), _POSITION - 0.5))
    twins = [each for each in node.parent.children[:50] if each.tag == node.tag]
    nearest = [each for each in twins if each is not node and set(each.classes) & set(node.classes)] or twins
    lacked = {name for each in nearest for name in each.classes if is_plain_name(name)} - set(node.classes)
    for cost, name in sorted((cost_of_name(name, Hints()), name) for name in lacked)[:2]:
        tests.append((Test("not class", value=name), cost + 1))
    # A table's rows have `td`, and its header has not.
    tags = [{tag_of(child) for child in each.children} for each in (node, *twins)]
    for tag in sorted(tags[0] - set.intersection(*tags) - {""})[:2]:
        tests.append((Test("child tag", value=tag), 2.0 if tag == "td" else 4.0))
    bases = [(Step(tag_of(node)), _cost_of_tag(node.tag, hints) / 2)]
    bases += [(Step("", (test,)), cost) for test, cost in _class_tests(node, hints)[:1]]
    return [
        (Step(base.tag, (*base.tests, test)), cost + more) for base, cost in bases for test, more in tests
    ]


def labelled_steps(node: Node, label: str | None, hints: Hints) -> list[Option]:
    """By a label that it holds."""
    if label is None or not is_plain_text(label) or label not in node.text:
        return []
    test = Test("text", value=label)
    cost = 1.0 if hints.suit(label) else 2.0 if label.endswith(":") else 2.8
    options = [(Step(tag_of(node), (test,)), cost)]
    return options + [(Step("", (own, test)), cost + more / 2) for own, more in _class_tests(node, hints)[:1]]


def steps_by_icon(node: Node, hints: Hints) -> Iterator[Option]:
    """By the class of a child that has no text."""
    for child in node.children[:2]:
        for name in child.classes if not child.folded_length else ():
            if is_plain_name(name) and not is_generated(name):
                yield Step(tag_of(node), (Test("child", value=name),)), 4.0 - hints.suit(name)


def whole_label(node: Node) -> str | None:
    """The element's text, if that may be a label."""
    if not 0 < node.folded_length <= _LONGEST_LABEL:
        return None
    # A number differs from page to page, as in "Ingredients for 4".
    text, *rest = re.split(r"(?<![\w-])\d|\d{3}", single_spaced(node.text), maxsplit=1)
    return None if rest and len(text) < 4 else text.strip()


def leading_label(node: Node) -> str | None:
    """The "Weight:" with which the element's text starts."""
    if node.folded_length > 10 * _LONGEST_LABEL:
        return None
    match = _LABEL.match(single_spaced(node.text))
    return None if match is None else match[0]


def tag_of(node: Node) -> str:
    return node.tag if is_plain_name(node.tag) and node.tag.islower() else ""


def _cost_of_tag(tag: str, hints: Hints) -> float:
    if tag in _TELLING_TAGS:
        return _TELLING_TAGS[tag] - 0.4 * (tag in hints.apt)
    return _VAGUE_TAG if tag in ("div", "span", "font") else _PLAIN_TAG


def _class_tests(node: Node, hints: Hints) -> list[tuple[Test, float]]:
    costs = sorted((cost_of_name(name, hints), name) for name in node.classes if is_plain_name(name))
    return [(Test("class", value=name), cost) for cost, name in costs[:_MOST_CLASSES]]


def _named_tests(node: Node, hints: Hints) -> Iterator[tuple[Test, float]]:
    yield from _class_tests(node, hints)
    for name in filter(is_generated, node.classes):
        # A build tool adds its hash to the name that the author wrote.
        if (match := _CSS_MODULE.fullmatch(name)) and not is_generated(match[1]):
            yield Test("includes", "class", match[1]), cost_of_name(match[1], hints) + 1
    for name, value in node.attributes.items():
        if not (is_plain_name(name) and name.islower()):
            continue
        is_naming = name == "id" or _NAMING_ATTRIBUTES.fullmatch(name)
        if name in ("itemprop", "rel") and " " in value:
            for word in filter(is_plain_name, value.split()):
                yield Test("word", name, word), cost_of_name(word, hints) + 0.2
        elif is_naming and is_plain_text(value) and len(value) <= 2 * _LONGEST_LABEL:
            is_vague = name in ("role", "aria-label") or value in ("nofollow", "noopener")
            yield Test("is", name, value), cost_of_name(value, hints) + 0.1 + is_vague
        elif name.startswith("data-") and hints.suit(name):
            yield Test("has", name), MEANINGFUL
    if node.tag == "a" and node.link is not None:
        for folder in segments_of(node.link)[:-1][:2]:
            written = next((f for f in (f"/{folder}/", f"{folder}/") if f in node.attributes["href"]), None)
            if written is not None and is_plain_name(folder):
                yield Test("includes", "href", written), cost_of_name(folder, hints) + 1.2
