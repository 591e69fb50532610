"""Models that keep the nearest neighbours of each item or user."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.base import Range
from cf4cf_cli.algorithms.ranking.decay import Decaying
from cf4cf_cli.algorithms.ranking.models import ItemWeights, SparseProduct
from cf4cf_cli.algorithms.training import Histories, TrainingSet
from cf4cf_cli.datasets.events import Shape

BYTES_PER_NEIGHBOUR = 16


class _Cosine(Decaying):
    """Of sets a and b, the similarity is |a ∩ b| / (|a|^asymmetry × |b|^(1 − asymmetry) + shrinkage).

    `half_life` weighs the members of the intersection, and leaves the sizes whole, so that stale sets fade.
    """

    search_space: ClassVar = {
        "neighbours": Range(10, 1000),
        "shrinkage": Range(0.0, 200.0, log=False),
        "asymmetry": Range(0.0, 1.0, log=False),
    }

    neighbours: int = Field(100, ge=1, le=1_000_000)
    shrinkage: float = Field(10, ge=0)
    asymmetry: float = Field(0.5, ge=0, le=1)  # 0.5 is the cosine (Aiolli, RecSys 2013)


class ItemKNN(_Cosine):
    """Adds up the nearest neighbours of a user's items (Deshpande and Karypis, TOIS 2004)."""

    def fit(self, train: TrainingSet, seed: int) -> ItemWeights:
        return ItemWeights(self.item_similarities(train), **self.scoring(train))

    def item_similarities(self, train: TrainingSet) -> csr_matrix:
        from cf4cf_cli.algorithms.ranking.products import nearest

        by_item, counts = users_by_item(train, self), train.item_counts
        norms = counts**self.asymmetry, counts ** (1 - self.asymmetry)
        key = ("item similarities", self.neighbours, self.shrinkage, self.asymmetry, self.half_life)
        return train.shared(
            key, lambda: nearest(by_item, self.decayed(train), *norms, self.shrinkage, self.neighbours)
        )

    def memory(self, shape: Shape) -> int:
        return neighbour_memory(shape.items, self.neighbours, shape)


class UserKNN(_Cosine):
    """Adds up the items of a user's nearest neighbours (Resnick et al., CSCW 1994)."""

    shrinkage: float = Field(0, ge=0)

    def fit(self, train: TrainingSet, seed: int) -> "UserNeighbours":
        return UserNeighbours(
            self.decayed(train),
            users_by_item(train, self),
            self.neighbours,
            self.shrinkage,
            self.asymmetry,
            **self.scoring(train),
        )

    def memory(self, shape: Shape) -> int:
        return neighbour_memory(shape.users, self.neighbours, shape)


@dataclass(frozen=True)
class UserNeighbours(SparseProduct):
    """Finds a history's neighbours when it is scored, so it holds no users × users matrix."""

    by_user: csr_matrix
    by_item: csr_matrix
    neighbours: int
    shrinkage: float
    asymmetry: float
    half_life: str | float | None = None  # of the items in a history
    note: str = ""

    def operands(self, histories: Histories) -> tuple[csr_matrix, csr_matrix]:
        return self.similarities(histories), self.by_user

    def similarities(self, histories: Histories) -> csr_matrix:
        """Histories × training users. A known user is not their own neighbour."""
        from cf4cf_cli.algorithms.ranking.products import nearest

        norms = histories.user_counts**self.asymmetry, self._norms
        return nearest(
            histories.recency(self.half_life),
            self.by_item,
            *norms,
            self.shrinkage,
            self.neighbours,
            histories.users,
        )

    @cached_property
    def _norms(self) -> np.ndarray:
        return (np.diff(self.by_user.indptr) ** (1 - self.asymmetry)).astype(np.float32)


class RP3beta(Decaying):
    """A three-step random walk that discounts popular items (Paudel et al., TiiS 2016).

    From item i to item j the weight is Σ_u (1 / (|i| × |u|))^alpha / |j|^beta, over users u who have both.
    """

    search_space: ClassVar = {
        "alpha": Range(0.0, 1.5, log=False),
        "beta": Range(0.0, 1.0, log=False),
        "neighbours": Range(10, 1000),
    }

    alpha: float = Field(0.8, ge=0, le=3)
    beta: float = Field(0.3, ge=0, le=3)
    neighbours: int = Field(200, ge=1, le=1_000_000)

    def fit(self, train: TrainingSet, seed: int) -> ItemWeights:
        from cf4cf_cli.algorithms.ranking.products import nearest

        steps = self.decayed(train)
        steps.data *= (np.maximum(train.user_counts, 1) ** -self.alpha).astype(np.float32)[train.row_users]
        norms = train.item_counts**self.alpha, train.item_counts**self.beta
        return ItemWeights(
            nearest(users_by_item(train, self), steps, *norms, 0, self.neighbours), **self.scoring(train)
        )

    def memory(self, shape: Shape) -> int:
        return neighbour_memory(shape.items, self.neighbours, shape)


def users_by_item(train: TrainingSet, algorithm: Decaying) -> csr_matrix:
    """The transpose of `algorithm.decayed(train)`."""
    return train.shared(("users by item", algorithm.half_life), lambda: algorithm.decayed(train).T.tocsr())


def neighbour_memory(rows: int, neighbours: int, shape: Shape) -> int:
    return BYTES_PER_NEIGHBOUR * rows * min(neighbours, rows) + 40 * shape.ratings
