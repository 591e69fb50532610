"""The latent feature log-linear model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.rating.factorization import BiasedDescent, shuffled_rows
from cf4cf_cli.algorithms.rating.levels import Levels
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, Side, batches, fold_in_ratings
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import Histories, TrainingSet


@dataclass(frozen=True)
class SoftmaxModel:
    scorer: FactorModel  # with one row for each user or item and level
    intercepts: np.ndarray
    values: np.ndarray

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        from scipy.special import softmax

        predictions = np.empty(len(users))
        for part in batches(len(users), len(self.values)):
            scores = self.scorer.predict(self._rows(users[part]), self._rows(items[part]))
            predictions[part] = (
                softmax(scores.reshape(-1, len(self.values)) + self.intercepts, axis=1) @ self.values
            )
        return predictions

    def folded_in(self, histories: "Histories", train: "TrainingSet") -> Self:
        def parameters_of(users: np.ndarray) -> np.ndarray:
            return self.scorer.users.rows(self._rows(users)).reshape(len(users), -1)

        rows = fold_in_ratings(self, parameters_of, self._linearised, histories, train)
        users = Side.of_rows(rows.reshape(len(rows) * len(self.values), -1))
        return replace(self, scorer=replace(self.scorer, users=users))

    def _rows(self, codes: np.ndarray) -> np.ndarray:
        return np.add.outer(codes * np.int64(len(self.values)), np.arange(len(self.values))).ravel()

    def _linearised(self, user: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import softmax

        user = user.reshape(len(self.values), -1)
        regressors = self.scorer.items.rows(self._rows(items)).reshape(len(items), *user.shape)
        offsets = regressors[..., 0] + self.intercepts
        regressors[..., 0] = 1
        shares = softmax(offsets + np.vecdot(regressors, user), axis=1)
        ratings = shares @ self.values
        slopes = shares * (self.values - ratings[:, np.newaxis])
        return ratings, (regressors * slopes[..., np.newaxis]).reshape(len(items), user.size)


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
