"""Find, for each element and comment of the turbohtml tree, the same one in lxml's tree of the page."""

from __future__ import annotations

import collections
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

import turbohtml
from turbohtml import Comment, Element, Node

from .source import BOOLEAN_ATTRIBUTES

_T = TypeVar("_T")
_COMMENTS = turbohtml.XPath("//comment()")


def paired(root: Element, lxml_root: Any) -> dict[Node, Any]:
    """A node that only a browser builds, such as its copy of a misnested `b`, is left out."""
    ours: list[Any] = list(root.iter_elements(include_self=True))
    theirs = list(lxml_root.iter("*"))
    pairs: dict[Node, Any]
    if _same_order(ours, theirs):
        pairs = dict(zip(ours, theirs, strict=True))
    else:
        ours = _as_written(ours)
        pairs = _paired_by(_description, ours, _lxml_description, theirs)
        # A browser ignores some tags, such as a `td` outside a table. Their text tells the others apart.
        taken = set(pairs.values())
        pairs |= _paired_by(
            lambda element: (_description(element), element.text.strip()),
            [each for each in ours if each not in pairs],
            lambda element: (_lxml_description(element), element.text_content().strip()),
            [each for each in theirs if each not in taken],
        )
        pairs[root] = lxml_root
    comments = [node for node in _COMMENTS(root) if isinstance(node, Comment)]  # type: ignore[union-attr]
    return pairs | _paired_by(
        lambda comment: comment.data, comments, lambda comment: comment.text, lxml_root.xpath("//comment()")
    )


def _same_order(ours: list[Element], theirs: list[Any]) -> bool:
    """Whether both list the same start tags. A browser reorders some, such as a `div` between table rows."""
    if len(ours) != len(theirs) or [each.tag.lower() for each in ours] != [each.tag for each in theirs]:
        return False
    positions = [position for each in ours if (position := each.position)]
    return positions == sorted(positions)


def _as_written(elements: list[Element]) -> list[Element]:
    """One element for each start tag, in the order of the page's text, which is lxml's order."""
    first_at: dict[tuple[int, int], Element] = {}
    for element in elements:
        if element.position is not None:
            # To mend misnested tags, a browser copies elements. The copies have the original's position.
            first_at.setdefault(element.position, element)
    unplaced = [each for each in elements if each.position is None and each.tag in ("body", "noscript")]
    return unplaced + [first_at[position] for position in sorted(first_at)]


def _description(element: Element) -> Hashable:
    names = element.attrs
    return element.tag.lower(), *(element.attr(name) for name in names if name not in BOOLEAN_ATTRIBUTES)


def _lxml_description(element: Any) -> Hashable:
    return element.tag.lower(), *(value for name, value in element.items() if name not in BOOLEAN_ATTRIBUTES)


def _paired_by(
    our_key: Callable[[Any], Hashable],
    ours: list[Any],
    their_key: Callable[[Any], Hashable],
    theirs: list[Any],
) -> dict[Node, Any]:
    """Pair nodes that look alike in order, but only if both trees have as many of them."""
    their_groups = _grouped(theirs, their_key)
    pairs: dict[Node, Any] = {}
    for key, group in _grouped(ours, our_key).items():
        if len(group) == len(their_groups[key]):
            pairs.update(zip(group, their_groups[key], strict=True))
    return pairs


def _grouped(nodes: Iterable[_T], key: Callable[[_T], Hashable]) -> dict[Hashable, list[_T]]:
    groups = collections.defaultdict(list)
    for node in nodes:
        groups[key(node)].append(node)
    return groups
