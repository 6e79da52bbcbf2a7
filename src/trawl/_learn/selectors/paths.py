"""A selector that can be tried on a tree, and written as CSS or as XPath."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from .tree import Node, Tree, number_of

Combinator = Literal[" ", ">", "+", "~"]
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_AXES = {" ": "//", ">": "/", "+": "/following-sibling::", "~": "/following-sibling::"}


def is_plain_name(name: str) -> bool:
    """Whether a tag, a class or an attribute can be named in a selector without escapes."""
    return _PLAIN_NAME.fullmatch(name) is not None


def is_plain_text(text: str) -> bool:
    """Whether a text can stand between double quotes in both languages."""
    return bool(text) and text.isprintable() and '"' not in text and "\\" not in text


class Test(NamedTuple):
    """One condition on an element. Its `name` and `value` must be plain."""

    kind: Literal[
        "class", "not class", "has", "is", "word", "includes", "text", "child", "child tag", "nth", "last"
    ]
    name: str = ""
    value: str = ""

    def holds_for(self, node: Node) -> bool:
        match self.kind:
            case "class":
                return self.value in node.classes
            case "not class":
                return self.value not in node.classes
            case "has":
                return self.name in node.attributes
            case "is":
                return node.attributes.get(self.name) == self.value
            case "word":
                return self.value in node.attributes.get(self.name, "").split()
            case "includes":
                return self.value in node.attributes.get(self.name, "")
            case "text":
                return node.tree.text.find(self.value, *node.text_span) >= 0
            case "child":
                return any(self.value in child.classes for child in node.children)
            case "child tag":
                return any(self.value == child.tag for child in node.children)
            case "nth":
                return node.place + 1 == int(self.value)
            case "last":
                return node.parent is not None and node.parent.children[-1] is node

    def css(self) -> str:
        name, value = self.name, self.value
        if self.kind == "is" and name == "id" and is_plain_name(value):
            return f"#{value}"
        quoted = value if is_plain_name(value) else f'"{value}"'
        return {
            "class": f".{value}",
            "not class": f":not(.{value})",
            "has": f"[{name}]",
            "is": f"[{name}={quoted}]",
            "word": f"[{name}~={quoted}]",
            "includes": f'[{name}*="{value}"]',
            "text": f':contains("{value}")',
            "child": f":has(> .{value})",
            "child tag": f":has(> {value})",
            "nth": ":first-child" if value == "1" else f":nth-child({value})",
            "last": ":last-child",
        }[self.kind]

    def xpath(self, class_form: str) -> str:
        name, value = self.name, self.value
        has_class = class_form.format(value)
        return {
            "class": has_class,
            "not class": f"not({has_class})",
            "has": f"@{name}",
            "is": f'@{name}="{value}"',
            "word": f'contains(@{name}, "{value}")',
            "includes": f'contains(@{name}, "{value}")',
            "text": f'contains(., "{value}")',
            "child": f"*[{has_class}]",
            "child tag": value,
            "nth": f"count(preceding-sibling::*) = {int(value) - 1}" if self.kind == "nth" else "",
            "last": "not(following-sibling::*)",
        }[self.kind]


# The ways to test a class in XPath, the most readable first. Only the last means just what CSS means.
CLASS_FORMS = (
    'contains(@class, "{}")',
    '@class="{}"',
    'contains(concat(" ", normalize-space(@class), " "), " {} ")',
)


class Step(NamedTuple):
    """A tag, which may be empty, with some tests."""

    tag: str
    tests: tuple[Test, ...] = ()

    def matches(self, tree: Tree) -> list[Node]:
        if (found := tree.matches.get(self)) is None:
            found = tree.matches[self] = [
                node
                for node in self._likely(tree)
                if self.tag in ("", node.tag) and all(test.holds_for(node) for test in self.tests)
            ]
        return found

    def _likely(self, tree: Tree) -> list[Node]:
        for test in self.tests:
            if test.kind == "class":
                return tree.by_class[test.value]
            if test.name:
                return tree.by_attribute[test.name]
        return tree.by_tag[self.tag] if self.tag else tree.nodes

    def css(self) -> str:
        return self.tag + "".join(test.css() for test in self.tests) or "*"


class Path(NamedTuple):
    """Steps, each after the combinator that leads to it. The higher its `cost`, the sooner it may break."""

    steps: tuple[tuple[Combinator, Step], ...]
    cost: float

    def then(self, combinator: Combinator, step: Step, cost: float) -> Path:
        return Path((*self.steps, (combinator, step)), self.cost + cost)

    def select(self, scope: Node) -> list[Node]:
        """What `scope.css()` would give, in document order."""
        (_, first), *others = self.steps
        found = scope.among(first.matches(scope.tree))
        for combinator, step in others:
            if found:
                found = _reached(found, combinator, step.matches(scope.tree))
        return found

    def css(self) -> str:
        parts = [step.css() if way == " " else f"{way} {step.css()}" for way, step in self.steps]
        return " ".join(parts)

    def xpath(self, class_form: str) -> str:
        text = ""
        for combinator, step in self.steps:
            tag = step.tag or "*"
            tests = "".join(f"[{test.xpath(class_form)}]" for test in step.tests)
            text += _AXES[combinator] + (f"{tag}[1]" if combinator == "+" else tag) + tests
        return text


def _reached(starts: list[Node], combinator: Combinator, targets: list[Node]) -> list[Node]:
    if combinator == " ":
        found, end = [], 0
        for start in starts:
            if start.number >= end:  # The descendants of an inner one have been taken already.
                found += [node for node in start.among(targets) if node is not start]
                end = start.end
        return found
    if combinator == ">":
        parents = set(starts)
        return [node for node in _reached(starts, " ", targets) if node.parent in parents]
    firsts = {start.parent: start for start in reversed(starts) if start.parent is not None}
    siblings = _reached(sorted(firsts, key=number_of), ">", targets)
    if combinator == "+":
        previous = set(starts)
        return [node for node in siblings if node.previous in previous]
    return [node for node in siblings if node.parent and node.place > firsts[node.parent].place]
