"""Nearest neighbours on what the baseline leaves unexplained."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import Algorithm, Range
from cf4cf_cli.algorithms.rating.averages import UserItemBaseline
from cf4cf_cli.algorithms.rating.models import FactorModel
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from cf4cf_cli.algorithms.training import Histories, TrainingSet


class BaselineKNN(Algorithm):
    """The baseline, corrected by the user's ratings of similar items (Koren, TKDD 2010)."""

    task = "rating"
    search_space: ClassVar = UserItemBaseline.search_space | {
        "neighbours": Range(10, 200),
        "shrinkage": Range(10.0, 1000.0),
        "damping": Range(0.01, 3.0),
    }

    neighbours: int = Field(40, ge=1, le=1_000_000)
    shrinkage: float = Field(100, ge=0)
    damping: float = Field(
        0.2, ge=0
    )  # added to the sum of the similarities, so that weak ones count for little
    user_regularization: float = Field(5, ge=0)
    item_regularization: float = Field(5, ge=0)

    def fit(self, train: "TrainingSet", seed: int) -> "NeighbourModel":
        baseline = UserItemBaseline(
            user_regularization=self.user_regularization, item_regularization=self.item_regularization
        ).fit(train, seed)
        residuals = _residuals(baseline, train)
        return NeighbourModel(
            baseline, residuals, residuals.T.tocsr(), self.neighbours, self.shrinkage, self.damping
        )

    def memory(self, shape: Shape) -> int:
        return 64 * sum(shape)


@dataclass(frozen=True)
class NeighbourModel:
    """Works out one item's similarities at a time, when asked, and so holds no items × items matrix."""

    baseline: FactorModel
    by_user: "csr_matrix"
    by_item: "csr_matrix"
    neighbours: int
    shrinkage: float
    damping: float
    asked: "csr_matrix | None" = None  # the residuals of the users to predict for, if not the trained ones

    def folded_in(self, histories: "Histories", train: "TrainingSet") -> Self:
        baseline = self.baseline.folded_in(histories, train)
        return replace(self, baseline=baseline, asked=_residuals(baseline, histories))

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        from cf4cf_cli.algorithms.rating.neighbour_kernels import corrections

        order = np.argsort(items)
        matrices = self.by_user if self.asked is None else self.asked, self.by_user, self.by_item
        asked, by_user, by_item = ((m.indptr, m.indices.astype(np.uint32), m.data) for m in matrices)
        users, items = users.astype(np.int32), items.astype(np.int32)
        weighing = self.neighbours, float(self.shrinkage), float(self.damping)
        predictions = self.baseline.predict(users, items)
        predictions[order] += corrections(users[order], items[order], asked, by_user, by_item, *weighing)
        return predictions


def _residuals(baseline: FactorModel, histories: "Histories") -> "csr_matrix":
    residuals = histories.matrix.copy()
    residuals.data -= baseline.predict(histories.row_users, residuals.indices)
    return residuals
