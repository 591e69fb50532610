"""Models that keep the nearest neighbours of each item or user."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.base import Algorithm, Range
from cf4cf_cli.algorithms.ranking.models import SparseProductModel
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape

BYTES_PER_NEIGHBOUR = 16


class _Cosine(Algorithm):
    """Of sets a and b, the similarity is |a ∩ b| / (|a|^asymmetry × |b|^(1 − asymmetry) + shrinkage)."""

    task = "ranking"
    search_space: ClassVar = {
        "neighbours": Range(10, 1000),
        "shrinkage": Range(0.0, 200.0, log=False),
        "asymmetry": Range(0.0, 1.0, log=False),
    }

    neighbours: int = Field(100, ge=1, le=1_000_000)
    shrinkage: float = Field(10, ge=0)
    asymmetry: float = Field(0.5, ge=0, le=1)  # 0.5 is the cosine (Aiolli, RecSys 2013)

    def similarities(self, rows: csr_matrix, transposed: csr_matrix) -> csr_matrix:
        from cf4cf_cli.algorithms.ranking.products import nearest

        sizes = np.diff(rows.indptr)
        norms = sizes**self.asymmetry, sizes ** (1 - self.asymmetry)
        return nearest(rows, transposed, *norms, self.shrinkage, self.neighbours)


class ItemKNN(_Cosine):
    """Adds up the nearest neighbours of a user's items (Deshpande and Karypis, TOIS 2004)."""

    def fit(self, train: TrainingSet, seed: int) -> SparseProductModel:
        return SparseProductModel(train.binary, self.item_similarities(train))

    def item_similarities(self, train: TrainingSet) -> csr_matrix:
        by_item = users_by_item(train)
        key = ("item similarities", self.neighbours, self.shrinkage, self.asymmetry)
        return train.shared(key, lambda: self.similarities(by_item, train.binary))

    def memory(self, shape: Shape) -> int:
        return neighbour_memory(shape.items, self.neighbours, shape)


class UserKNN(_Cosine):
    """Adds up the items of a user's nearest neighbours (Resnick et al., CSCW 1994)."""

    shrinkage: float = Field(0, ge=0)

    def fit(self, train: TrainingSet, seed: int) -> SparseProductModel:
        return SparseProductModel(self.similarities(train.binary, users_by_item(train)), train.binary)

    def memory(self, shape: Shape) -> int:
        return neighbour_memory(shape.users, self.neighbours, shape)


class RP3beta(Algorithm):
    """A three-step random walk that discounts popular items (Paudel et al., TiiS 2016).

    From item i to item j the weight is Σ_u (1 / (|i| × |u|))^alpha / |j|^beta, over users u who have both.
    """

    task = "ranking"
    search_space: ClassVar = {
        "alpha": Range(0.0, 1.5, log=False),
        "beta": Range(0.0, 1.0, log=False),
        "neighbours": Range(10, 1000),
    }

    alpha: float = Field(0.8, ge=0, le=3)
    beta: float = Field(0.3, ge=0, le=3)
    neighbours: int = Field(200, ge=1, le=1_000_000)

    def fit(self, train: TrainingSet, seed: int) -> SparseProductModel:
        from cf4cf_cli.algorithms.ranking.products import nearest

        steps = train.binary
        steps.data = (np.maximum(train.user_counts, 1) ** -self.alpha).astype(np.float32)[train.row_users]
        norms = train.item_counts**self.alpha, train.item_counts**self.beta
        return SparseProductModel(
            train.binary, nearest(users_by_item(train), steps, *norms, 0, self.neighbours)
        )

    def memory(self, shape: Shape) -> int:
        return neighbour_memory(shape.items, self.neighbours, shape)


def users_by_item(train: TrainingSet) -> csr_matrix:
    """Items × users, binary."""
    return train.shared("users by item", lambda: train.binary.T.tocsr())


def neighbour_memory(rows: int, neighbours: int, shape: Shape) -> int:
    return BYTES_PER_NEIGHBOUR * rows * min(neighbours, rows) + 40 * shape.ratings
