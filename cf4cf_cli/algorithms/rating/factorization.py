"""Matrix factorisation by stochastic gradient descent, over the ratings in one random order."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Algorithm, Range
from cf4cf_cli.algorithms.factors import LANES, padded, random_factors
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, Side
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.rating.sgd_kernels import Step, Steps
    from cf4cf_cli.algorithms.training import TrainingSet


class Descent(Algorithm):
    """What the models trained by gradient descent share."""

    task = "rating"
    search_space: ClassVar = {
        "factors": Range(4, 128),
        "epochs": Range(10, 100),
        "learning_rate": Range(0.001, 0.03),
        "regularization": Range(0.005, 0.5),
    }

    factors: int = Field(10, ge=1, le=4096)
    epochs: int = Field(30, ge=1, le=100_000)
    learning_rate: float = Field(0.01, gt=0)
    regularization: float = Field(0.015, ge=0)

    def memory(self, shape: Shape) -> int:
        return 2 * FLOAT_BYTES * padded(self.factors) * (shape.users + shape.items) + 32 * shape.ratings

    def _steps(self) -> "Steps":
        from cf4cf_cli.algorithms.rating.sgd_kernels import Steps

        return Steps(self._bias_step(), self._factor_step(), (0,) * (padded(self.factors) // LANES))

    def _factor_step(self) -> "Step":
        from cf4cf_cli.algorithms.rating.sgd_kernels import step

        return step(self.learning_rate, self.regularization)

    def _bias_step(self) -> "Step":
        from cf4cf_cli.algorithms.rating.sgd_kernels import step

        return step(0, 0)

    def _random_side(self, counts: np.ndarray, rng: np.random.Generator) -> Side:
        return Side(np.zeros(len(counts), np.float32), random_factors(counts, self.factors, rng))


class BiasedDescent(Descent):
    """With biases, whose step and penalty are multiples of those of the factors."""

    search_space: ClassVar = Descent.search_space | {"bias_penalty": Range(0.01, 10.0)}

    bias_step: float = Field(1, ge=0)
    bias_penalty: float = Field(0.01, ge=0)

    def _bias_step(self) -> "Step":
        from cf4cf_cli.algorithms.rating.sgd_kernels import step

        return step(self.bias_step * self.learning_rate, self.bias_penalty * self.regularization)


class MF(Descent):
    """Matrix factorisation around the mean, without biases (Funk 2006)."""

    def fit(self, train: "TrainingSet", seed: int) -> FactorModel:
        from cf4cf_cli.algorithms.rating.sgd_kernels import independent_runs, plain_epoch

        rng = np.random.default_rng(seed)
        rows = shuffled_rows(train, train.matrix.data, rng)
        users, items = self._random_side(train.user_counts, rng), self._random_side(train.item_counts, rng)
        link, runs = self._link(train.matrix.data), independent_runs(rows, train.n_users, train.n_items)
        for _ in range(self.epochs):
            plain_epoch(rows, runs, users, items, link, self._steps())
        return FactorModel(link, users, items)

    def _link(self, ratings: np.ndarray) -> Link:
        return Link.linear(ratings)


class BMF(BiasedDescent, MF):
    """Matrix factorisation with biases, through a sigmoid (Salakhutdinov and Mnih, NIPS 2007)."""

    def _link(self, ratings: np.ndarray) -> Link:
        return Link.sigmoid(ratings)


def shuffled_rows(
    train: "TrainingSet", values: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Users, items and `values`, in the order of the visits, so that an epoch reads straight through."""
    order = rng.permutation(len(values))
    # Unsigned codes spare a kernel the test for a negative index.
    return (
        train.row_users[order].view(np.uint32),
        train.matrix.indices[order].astype(np.uint32),
        values[order],
    )
