"""A cross-validation as a user would script it from the fastest peer for each step, on one thread.

python -m benchmarks.peer_study FILE.csv FOLDS MODEL...
"""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.sparse import csr_matrix

from benchmarks.settings import BPR, CONFIDENCE, ENTRIES, EPOCHS, LENGTH, MOST_EASE_ITEMS, REGULARIZATION

Scorer = Callable[[slice], np.ndarray]  # from some of the users to their scores for every item


def cornac_rows(matrix: csr_matrix) -> Any:
    from cornac.data import Dataset

    cells = matrix.tocoo()
    ids = ({code: code for code in range(size)} for size in matrix.shape)
    return Dataset(*matrix.shape, *ids, (cells.row, cells.col, cells.data.astype(np.float64)), seed=1)


def cornac_bpr(rows: Any, factors: int) -> Any:
    from cornac import models

    rate, penalty = BPR["learning_rate"], BPR["regularization"]
    return models.BPR(k=factors, max_iter=BPR["epochs"], learning_rate=rate, lambda_reg=penalty, seed=1).fit(
        rows
    )


def irspack_ials(train: csr_matrix, factors: int) -> Any:
    """Its loss is cf4cf's divided by the confidence."""
    from irspack import IALSRecommender

    model = IALSRecommender(
        train,
        n_components=factors,
        alpha0=1 / CONFIDENCE,
        reg=REGULARIZATION / CONFIDENCE,
        nu=0,
        loss_type="ORIGINAL",
        train_epochs=EPOCHS,
        n_threads=1,
    )
    with redirect_stdout(None):  # its progress bar
        return model.learn()


class Trainer:
    """Fits models on one fold. EASE's penalties share the Gram matrix, which no peer's class can do."""

    def __init__(self, train: csr_matrix) -> None:
        self.train = train
        self.counts = np.asarray(train.sum(axis=0), np.float32)

    def fit(self, name: str) -> Scorer:
        use, params = ENTRIES[name]["use"], ENTRIES[name].get("params", {})
        if use == "MBPRMF":
            bpr = cornac_bpr(cornac_rows(self.train), params["factors"])
            return lambda users: bpr.u_factors[users] @ bpr.i_factors.T + bpr.i_biases
        if use == "iALS":
            ials = irspack_ials(self.train, params["factors"])
            return lambda users: ials.get_score_block(users.start, users.stop)
        if use == "ItemKNN":
            return self._neighbours(params["neighbours"])
        if use == "EASE":
            return self._ease(params["regularization"])
        return lambda users: np.repeat(self.counts, users.stop - users.start, axis=0)

    def _neighbours(self, count: int) -> Scorer:
        from implicit.nearest_neighbours import CosineRecommender

        model = CosineRecommender(K=count, num_threads=1)
        model.fit(self.train.astype(np.float64), show_progress=False)
        return lambda users: (self.train[users] @ model.similarity).toarray()

    @cached_property
    def _popular(self) -> tuple[np.ndarray, csr_matrix, np.ndarray]:
        """The items that EASE fits, their columns, and the Gram matrix of those."""
        items = np.sort(np.argsort(-self.counts[0])[:MOST_EASE_ITEMS])
        columns = self.train[:, items]
        return items, columns, (columns.T @ columns).toarray(order="F")

    def _ease(self, penalty: float) -> Scorer:
        items, columns, gram = self._popular
        matrix = gram.copy(order="F")
        matrix[np.diag_indices_from(matrix)] += penalty
        weights = linalg.inv(matrix, overwrite_a=True, check_finite=False, assume_a="pos")
        weights = weights if weights.flags.c_contiguous else weights.T  # it is symmetric
        weights /= -weights.diagonal()
        np.fill_diagonal(weights, 0)

        def score(users: slice) -> np.ndarray:
            scores = np.zeros((users.stop - users.start, self.train.shape[1]), np.float32)
            scores[:, items] = columns[users] @ weights
            return scores

        return score


def evaluate(train: csr_matrix, test: csr_matrix, names: tuple[str, ...]) -> dict[str, float]:
    from irspack import BaseRecommender, Evaluator

    class Fitted(BaseRecommender):
        score: Scorer

        def _learn(self) -> None: ...

        def get_score(self, users: np.ndarray) -> np.ndarray:
            raise NotImplementedError("the evaluator asks for blocks")

        def get_score_block(self, begin: int, end: int) -> np.ndarray:
            return self.score(slice(begin, end))

    trainer, fitted, evaluator = Trainer(train), Fitted(train), Evaluator(test, cutoff=LENGTH, n_threads=1)
    scores = {}
    for name in names:
        fitted.score = trainer.fit(name)
        scores[name] = evaluator.get_score(fitted)["ndcg"]
    return scores


def main(path: str, folds: str, *names: str) -> None:
    rows = pd.read_csv(path)
    users, items = (pd.factorize(rows[side])[0] for side in ("user", "item"))
    shape = users.max() + 1, items.max() + 1
    fold_of = np.random.default_rng(1).permutation(len(rows)) % int(folds)
    scores = []
    for fold in range(int(folds)):
        train, test = (
            csr_matrix((np.ones(side.sum(), np.float32), (users[side], items[side])), shape)
            for side in (fold_of != fold, fold_of == fold)
        )
        scores.append(evaluate(train, test, names))
    print(pd.DataFrame(scores).mean().to_json())


if __name__ == "__main__":
    main(*sys.argv[1:])
