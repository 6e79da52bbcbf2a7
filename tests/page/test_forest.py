"""The quick way to evaluate the main-content model's trees agrees with walking them."""

import random

import pytest

from trawl._page.text.content.forest import LEAF_UNIT, Forest

WIDTH = 4


def random_tree(chance, depth):
    if not depth or chance.random() < 0.2:
        return chance.randint(-40, 40)
    return [
        chance.randrange(WIDTH),
        chance.randint(0, 5),
        *(random_tree(chance, depth - 1) for _ in range(2)),
    ]


def walk(tree, row):
    while isinstance(tree, list):
        feature, threshold, at_most, above = tree
        tree = at_most if row[feature] <= threshold else above
    return tree


@pytest.mark.parametrize("seed", range(5))
def test_a_row_gets_the_sum_of_the_leaves_that_it_reaches(seed):
    chance = random.Random(seed)
    trees = [random_tree(chance, 4) for _ in range(20)]
    rows = [tuple(chance.randint(-1, 6) for _ in range(WIDTH)) for _ in range(100)]
    forest = Forest(trees, WIDTH)
    found = [forest.log_odds(leaves) for leaves in forest.reachable(rows, 0)]
    assert found == [sum(walk(tree, row) for tree in trees) * LEAF_UNIT for row in rows]
