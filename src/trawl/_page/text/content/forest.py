"""Evaluates gradient-boosted trees quickly in plain Python.

Walking each tree would take an interpreted step for each node. Instead, each leaf of every tree is one
bit of a large int. For each feature, a table gives the leaves that its value does not rule out, and
ANDing those ints leaves one bit in each tree.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate
from operator import and_, getitem, or_
from typing import Any

# A leaf's value is a whole number of these units of log-odds.
LEAF_UNIT = 1 / 48


class Forest:
    """A tree is a leaf's value, or `[feature, threshold, tree if at most, tree if above]`."""

    def __init__(self, trees: Iterable[Any], width: int) -> None:
        self._values: list[int] = []
        # For each feature and threshold, the leaves that need a value at most it, and those above it.
        self._splits: list[dict[float, tuple[int, int]]] = [{} for _ in range(width)]
        tree_count = len([self._add(tree) for tree in trees])
        self.all_leaves = (1 << len(self._values)) - 1
        self._thresholds = [sorted(splits) for splits in self._splits]
        self._tables = [self._table(splits) for splits in self._splits]
        # Each plane holds one binary digit of every leaf's value, so counting bits adds the values up.
        lowest = min(self._values)
        self._offset = lowest * tree_count
        self._planes = [
            int("".join(str((value - lowest) >> digit & 1) for value in reversed(self._values)), 2)
            for digit in range((max(self._values) - lowest).bit_length())
        ]

    def _add(self, tree: Any) -> int:
        """Number the leaves of `tree`, and give their bits."""
        if not isinstance(tree, list):
            self._values.append(tree)
            return 1 << len(self._values) - 1
        feature, threshold, low, high = tree
        low, high = self._add(low), self._add(high)
        other_low, other_high = self._splits[feature].get(threshold, (0, 0))
        self._splits[feature][threshold] = (low | other_low, high | other_high)
        return int(low | high)

    def _table(self, splits: dict[float, tuple[int, int]]) -> list[int]:
        """For each range between two thresholds, the leaves that a value in it can reach."""
        ordered = [splits[threshold] for threshold in sorted(splits)]
        too_low = accumulate((low for low, _ in ordered), or_, initial=0)
        too_high = list(accumulate((high for _, high in reversed(ordered)), or_, initial=0))[::-1]
        return [self.all_leaves & ~(low | high) for low, high in zip(too_low, too_high, strict=True)]

    def reachable(self, rows: Sequence[tuple[float, ...]], first_feature: int) -> list[int]:
        """For each row, the leaves that it allows. The rows hold the features from `first_feature` on."""
        tables, thresholds = self._tables[first_feature:], self._thresholds[first_feature:]
        # Many blocks share one row, which is the same object each time.
        distinct = {id(row): row for row in rows}
        leaves = {
            key: reduce(and_, map(getitem, tables, map(bisect_left, thresholds, row)))
            for key, row in distinct.items()
        }
        return [leaves[id(row)] for row in rows]

    def log_odds(self, leaves: int) -> float:
        """The sum of the values of `leaves`, which are one from each tree."""
        total = self._offset
        for digit, plane in enumerate(self._planes):
            total += (leaves & plane).bit_count() << digit
        return total * LEAF_UNIT
