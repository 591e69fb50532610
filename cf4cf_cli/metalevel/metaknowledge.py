"""What the metafeatures say about which algorithm wins: section 5.4 of the 2016 paper.

All of it describes the study's own datasets, and none of it is a held-out result.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cf4cf_cli.metalevel.classification import class_labels, winners
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import filled, mean_of_known

_RELIEF_NEIGHBOURS = 5
_MAX_RULES = 4
_MIN_DATASETS_PER_RULE = 3


class Rule(NamedTuple):
    condition: str
    algorithm: str
    datasets: int
    correct: int


def relief(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The ReliefF weight of each feature (Kononenko, ECML 1994).

    With d(c) the mean difference in the feature between a dataset and its nearest neighbours of class c, and
    y its own class, the weight is the mean over datasets of Σ_{c ≠ y} P(c) / (1 − P(y)) · d(c) − d(y).
    """
    values = filled(values, mean_of_known(values, default=0))
    ranges = np.ptp(values, axis=0)
    values = values / np.where(ranges > 0, ranges, 1)
    classes, sizes = np.unique(labels, return_counts=True)
    weights = np.zeros(values.shape[1])
    for row, own in enumerate(labels):
        differences = np.abs(values - values[row])
        order = np.argsort(differences.sum(axis=1), kind="stable")
        order = order[order != row]
        for label, size in zip(classes, sizes, strict=True):
            near = order[labels[order] == label][:_RELIEF_NEIGHBOURS]
            share = -1 if label == own else size / np.sum(labels != own)
            weights += share * differences[near].sum(axis=0) / max(len(near), 1)
    return weights / len(labels)


def rules(study: Knowledge, seed: int) -> list[Rule]:
    """The leaves of a small tree from the metafeatures to the best algorithm, the largest first."""
    from sklearn.tree import DecisionTreeClassifier

    won = winners(study.utilities)
    values = filled(study.metafeatures, mean_of_known(study.metafeatures, default=0))
    labels = class_labels(won)
    model = DecisionTreeClassifier(
        max_leaf_nodes=_MAX_RULES, min_samples_leaf=_MIN_DATASETS_PER_RULE, random_state=seed
    )
    # Fitted on each value's rank: scikit-learn's single precision cannot tell sparsities near 1 apart.
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    tree = model.fit(codes, labels).tree_

    def walk(node: int, rows: np.ndarray, bounds: dict[str, str]) -> Iterator[Rule]:
        below: list[Rule] = []
        if tree.children_left[node] >= 0:
            column = tree.feature[node]
            is_low = codes[:, column] <= tree.threshold[node]
            cut = _shortest_between(values[rows & is_low, column].max(), values[rows & ~is_low, column].min())
            name = study.features[column]
            below += walk(tree.children_left[node], rows & is_low, bounds | {f"{name} <=": cut})
            below += walk(tree.children_right[node], rows & ~is_low, bounds | {f"{name} >": cut})
        if len({rule.algorithm for rule in below}) > 1:
            yield from below
        else:
            label = np.bincount(labels[rows]).argmax()
            condition = " and ".join(f"{test} {cut}" for test, cut in bounds.items()) or "always"
            yield Rule(condition, study.algorithms[label], int(rows.sum()), int(won[rows, label].sum()))

    return sorted(walk(0, np.ones(len(study), bool), {}), key=lambda rule: -rule.datasets)


def _shortest_between(low: float, high: float) -> str:
    """A cut that is easy to read, and still parts the datasets as the tree does."""
    cuts = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 17))
    return np.format_float_positional(next((cut for cut in cuts if low <= cut < high), low), trim="-")
