"""The latent feature log-linear model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.rating.factorization import BiasedDescent, shuffled_rows
from cf4cf_cli.algorithms.rating.levels import Levels
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, batches
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import TrainingSet


@dataclass(frozen=True)
class SoftmaxModel:
    scorer: FactorModel  # with one row for each user or item and level
    intercepts: np.ndarray
    values: np.ndarray

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        from scipy.special import softmax

        levels = np.arange(len(self.values))
        predictions = np.empty(len(users))
        for part in batches(len(users), len(levels)):
            rows = (
                np.add.outer(codes[part] * np.int64(len(levels)), levels).ravel() for codes in (users, items)
            )
            scores = self.scorer.predict(*rows).reshape(-1, len(levels))
            predictions[part] = softmax(scores + self.intercepts, axis=1) @ self.values
        return predictions


class LFLLM(BiasedDescent):
    """The expected rating under a softmax with factors for each level (Menon and Elkan, ICDM 2010)."""

    epochs: int = Field(31, ge=1, le=100_000)
    max_levels: int = Field(10, ge=2, le=1000)

    def fit(self, train: "TrainingSet", seed: int) -> SoftmaxModel:
        from cf4cf_cli.algorithms.rating.sgd_kernels import softmax_epoch

        rng = np.random.default_rng(seed)
        levels = Levels.find(train.matrix.data, self.max_levels)
        rows = shuffled_rows(train, levels.of_rows, rng)
        users = self._random_side(np.repeat(train.user_counts, len(levels.values)), rng)
        items = self._random_side(np.repeat(train.item_counts, len(levels.values)), rng)
        intercepts = np.log(levels.shares).astype(np.float32)
        for _ in range(self.epochs):
            softmax_epoch(rows, users, items, intercepts, self._steps())
        return SoftmaxModel(FactorModel(Link(0.0), users, items), intercepts, levels.values)

    def memory(self, shape: Shape) -> int:
        return super().memory(
            Shape(shape.users * self.max_levels, shape.items * self.max_levels, shape.ratings)
        )
