"""Trains the main-content model on the pages that are not held out, and writes it into the package.

    python -m benchmarks.text.train DATA

It needs lightgbm and scikit-learn, and Debian's PostgreSQL and Python manuals.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from pathlib import Path

import lightgbm
import numpy
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from trawl._page.text import content
from trawl._page.text.content.features import Describer
from trawl._page.text.content.forest import LEAF_UNIT
from trawl._page.text.content.guesses import name_factor, shape_of

from .dataset import read_pages
from .examples import Example, manual_pages, variations

CREDIT = "Trained on the Web Content Extraction Benchmark by Murrough Foley (CC BY 4.0)."
FEWEST_SITES = 8  # A word that fewer sites use gets no weight, so the model has no rule for one site.
SHAPE_SCALE = 3.0  # The weights of shapes are regularised less than those of names.
FOLDS = 6
TREES = 120
BOOSTING = {
    "objective": "cross_entropy",
    "num_leaves": 24,
    "learning_rate": 0.1,
    "max_bin": 31,
    "feature_fraction": 0.3,
    "min_sum_hessian_in_leaf": 0.2,
    "lambda_l2": 1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "use_missing": False,
    "verbose": -1,
}


def fold_of(example: Example, folds: int) -> int:
    return int(hashlib.sha256(b"fold " + example.page.site.encode()).hexdigest(), 16) % folds


def common_words(examples: list[Example]) -> set[str]:
    sites = defaultdict(set)
    for example in examples:
        layout = example.layout({})
        for word in {word for box in layout.boxes for word in box.name.words()}.union(
            map(shape_of, layout.blocks)
        ):
            sites[word].add(example.page.site)
    return {word for word, users in sites.items() if len(users) >= FEWEST_SITES}


def word_factors(example: Example, vocabulary: set[str]) -> list[dict[str, float]]:
    """For each block, what each word's weight is multiplied by in `first_guesses`."""
    layout = example.layout({})
    factors: dict[object, dict[str, float]] = {None: {}}
    for box in layout.boxes:
        own = factors[box] = dict(factors[box.parent])
        known = [word for word in box.name.words() if word in vocabulary]
        for word in known:
            own[word] = own.get(word, 0.0) + name_factor(box, layout.root.length) / len(known) ** 0.5
    return [{**factors[block.box], shape_of(block): SHAPE_SCALE} for block in layout.blocks]


def first_stage(examples: list[Example]) -> tuple[dict[str, float], list[dict[str, float]]]:
    """The weights from all the examples, and for each fold the weights from the other folds."""
    vocabulary = common_words(examples)
    vectorizer = DictVectorizer().fit([dict.fromkeys(vocabulary, 1.0)])
    matrices = [vectorizer.transform(word_factors(example, vocabulary)) for example in examples]
    targets = [example.targets(example.layout({})) for example in examples]

    def fit(without_fold: int | None) -> dict[str, float]:
        used = [n for n, example in enumerate(examples) if fold_of(example, FOLDS) != without_fold]
        shares, weights = (numpy.concatenate([targets[n][part] for n in used]) for part in (0, 1))
        regression = LogisticRegression(fit_intercept=False, max_iter=300)
        regression.fit(sparse.vstack([matrices[n] for n in used]), shares > 0.5, sample_weight=weights)
        return {
            word: round(weight * (SHAPE_SCALE if word.startswith("=") else 1), 3)
            for word, weight in zip(vectorizer.feature_names_, regression.coef_[0].tolist(), strict=True)
        }

    return fit(None), [fit(fold) for fold in range(FOLDS)]


def rows_of(example: Example, weights: dict[str, float]) -> list[tuple[float, ...]]:
    """For each block, its share of content, its weight, and then its features."""
    layout = example.layout(weights)
    page, *parts = Describer(layout, example.declared, weights).features()
    return [
        (share, importance, *page, *group, *hints, *own)
        for share, importance, group, hints, own in zip(*example.targets(layout), *parts, strict=True)
    ]


def second_stage(rows: numpy.ndarray) -> list[object]:
    data = lightgbm.Dataset(rows[:, 2:], rows[:, 0], weight=rows[:, 1])
    booster = lightgbm.train(BOOSTING, data, TREES)
    return [exported(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]


def exported(node: dict) -> object:
    if "leaf_value" in node:
        return round(node["leaf_value"] / LEAF_UNIT)
    threshold = float(f"{node['threshold']:.5g}")
    return [node["split_feature"], threshold, exported(node["left_child"]), exported(node["right_child"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with truth.jsonl.gz and pages/")
    pages = [*read_pages(parser.parse_args().data, held_out=False), *manual_pages()]
    examples = [example for page in pages for example in variations(page)]
    with threadpool_limits(1):
        weights, weights_without_fold = first_stage(examples)
    # The trees must learn how far to trust the first stage on sites that it has never seen.
    rows = numpy.array(
        [row for each in examples for row in rows_of(each, weights_without_fold[fold_of(each, FOLDS)])]
    )
    model = {"credit": CREDIT, "features": rows.shape[1] - 2, "weights": weights, "trees": second_stage(rows)}
    file = Path(content.__file__).with_name("model.json")
    file.write_text(json.dumps(model, separators=(",", ":")) + "\n", encoding="utf-8")
    print(f"Wrote {file} from {len(pages)} pages and {len(rows)} blocks.")


if __name__ == "__main__":
    main()
