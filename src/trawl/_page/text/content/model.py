"""The trained model, which gives each block its chance of being content. benchmarks/text trains it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from operator import and_
from typing import Any

from .declared import Declared
from .features import Describer
from .forest import Forest
from .guesses import chance
from .layout import Layout
from .names import Names


class Model:
    """The weights of words for the first stage, and the trees of the second."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.weights: dict[str, float] = stored["weights"]
        self.names = Names(self.weights)
        self._forest = Forest(stored["trees"], stored["features"])

    def chances(self, layout: Layout, declared: Declared) -> list[float]:
        page, *parts = Describer(layout, declared, self.weights).features()
        leaves = self._forest.reachable([page], 0) * len(layout.blocks)
        first_feature = len(page)
        for rows in parts:
            leaves = list(map(and_, leaves, self._forest.reachable(rows, first_feature)))
            first_feature += len(rows[0])
        return [chance(self._forest.log_odds(reached)) for reached in leaves]


@cache
def shipped_model() -> Model:
    return Model(json.loads((files(__package__) / "model.json").read_bytes()))
