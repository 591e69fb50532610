"""Fitted models that several algorithms share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.training import Histories


@dataclass(frozen=True)
class FactorModel:
    """Scores are dot products of user and item factors.

    A history that was not trained on is folded in. With the item factors Q held still, its factors are
    (QᵀQ + Qᵀ(C − I)Q + regularization × I)⁻¹ QᵀC1 over its items, where C = 1 + confidence × its entries
    (Hu, Koren and Volinsky, ICDM 2008). With a `half_life` every history is folded in, and an item's terms
    in both C − I and C1 are scaled by its recency.
    """

    user_factors: np.ndarray  # users × factors
    item_columns: np.ndarray  # factors × items
    confidence: float = 0.0
    regularization: float = 1.0
    half_life: str | float | None = None
    note: str = ""

    @classmethod
    def of(cls, user_factors: np.ndarray, item_factors: np.ndarray, **fold_in: Any) -> "FactorModel":
        return cls(
            np.asarray(user_factors, np.float32), np.ascontiguousarray(item_factors.T, np.float32), **fold_in
        )

    def score_histories(self, histories: Histories) -> np.ndarray:
        factors = self.user_factors[histories.users]
        if len(changed := np.flatnonzero(~histories.is_trained | bool(self.half_life))):
            factors[changed] = self._folded_in(histories.take(changed))
        return factors @ self.item_columns

    def _folded_in(self, histories: Histories) -> np.ndarray:
        columns, matrix = self.item_columns, histories.matrix
        recency = histories.recency(self.half_life).data
        common = columns @ columns.T + self.regularization * np.eye(len(columns))
        factors = np.empty((matrix.shape[0], len(columns)), np.float32)
        for user in range(len(factors)):
            row = slice(*matrix.indptr[user : user + 2])
            own, excess = columns[:, matrix.indices[row]], self.confidence * matrix.data[row] * recency[row]
            factors[user] = np.linalg.solve(common + own * excess @ own.T, own @ (recency[row] + excess))
        return factors


@dataclass(frozen=True)
class ItemWeights:
    """An item's score is the sum of its weights from the items in a history."""

    weights: csr_matrix  # source items × target items
    weigh_counts: bool = False
    half_life: str | float | None = None  # of the items in a history
    note: str = ""

    def score_histories(self, histories: Histories) -> np.ndarray:
        from cf4cf_cli.algorithms.ranking.products import dense_product

        return dense_product(self._sources(histories), self.weights)

    def sparse_scores(self, histories: Histories) -> csr_matrix:
        return self._sources(histories) @ self.weights

    def _sources(self, histories: Histories) -> csr_matrix:
        return histories.matrix if self.weigh_counts else histories.recency(self.half_life)
