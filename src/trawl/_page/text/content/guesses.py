"""The model's first stage: a logistic regression over a block's shape and the names around it."""

from __future__ import annotations

import math
from collections.abc import Mapping

from .layout import Block, Box, Layout

SENTENCE_ENDS = frozenset('.!?:"”»“。！？।؟')  # noqa: RUF001


def shape_of(block: Block) -> str:
    """A word for the block's length, share of links and ending. It has a weight, as a name's words do."""
    ending = "." if block.text[-1] in SENTENCE_ENDS else ""
    return f"={min(block.length.bit_length(), 11)}/{block.linked * 3 // block.length}{ending}"


def name_factor(box: Box, page_length: int) -> float:
    """How much a box's name counts. A box around the whole page tells none of its parts from another."""
    return 1 - box.length / page_length


def name_scores(layout: Layout) -> list[float]:
    """For each block, how much the names of the boxes around it speak for content."""
    page_length = layout.root.length
    scores: dict[Box | None, float] = {None: 0.0}
    for box in layout.boxes:
        scores[box] = scores[box.parent] + box.name.score * name_factor(box, page_length)
    return [scores[block.box] for block in layout.blocks]


def first_guesses(layout: Layout, scores: list[float], weights: Mapping[str, float]) -> list[float]:
    """For each block, the chance that it is content. `scores` are its `name_scores`."""
    return [
        chance(score + weights.get(shape_of(block), 0.0))
        for score, block in zip(scores, layout.blocks, strict=True)
    ]


def chance(log_odds: float) -> float:
    # This is the logistic function, in a form that cannot overflow.
    return 0.5 + math.tanh(log_odds / 2) / 2
