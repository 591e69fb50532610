"""Nearest neighbours on what the baseline leaves unexplained."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import Algorithm, Range
from cf4cf_cli.algorithms.rating.averages import UserItemBaseline
from cf4cf_cli.algorithms.rating.models import FactorModel
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from cf4cf_cli.algorithms.training import TrainingSet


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
        residuals = train.matrix.copy()
        residuals.data -= baseline.predict(train.row_users, train.matrix.indices)
        return NeighbourModel(self, baseline, residuals, residuals.T.tocsr())

    def memory(self, shape: Shape) -> int:
        return 64 * sum(shape)


@dataclass(frozen=True)
class NeighbourModel:
    """Works out one item's similarities at a time, when asked, and so holds no items × items matrix."""

    settings: BaselineKNN
    baseline: FactorModel
    by_user: "csr_matrix"
    by_item: "csr_matrix"

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        from cf4cf_cli.algorithms.rating.neighbour_kernels import corrections

        order = np.argsort(items)
        by_user, by_item = (
            (m.indptr, m.indices.astype(np.uint32), m.data) for m in (self.by_user, self.by_item)
        )
        users, items = users.astype(np.int32), items.astype(np.int32)
        weighing = self.settings.neighbours, float(self.settings.shrinkage), float(self.settings.damping)
        predictions = self.baseline.predict(users, items)
        predictions[order] += corrections(users[order], items[order], by_user, by_item, *weighing)
        return predictions
