"""Weighted matrix factorisation, by alternating least squares."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.factors import padded, random_factors, zero_factors
from cf4cf_cli.algorithms.ranking.decay import Decaying
from cf4cf_cli.algorithms.ranking.models import FactorModel
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape


class IALS(Decaying):
    """Least squares on every cell, with more weight on the positives (Hu, Koren and Volinsky, ICDM 2008).

    A positive has the target 1 and the weight 1 + confidence × log₂(1 + count); other cells have 0 and 1.
    `half_life` scales the second term of that weight.
    """

    revision = 2
    search_space: ClassVar = {
        "factors": Range(8, 128),
        "confidence": Range(0.5, 100.0),
        "regularization": Range(0.01, 300.0),
    }

    factors: int = Field(64, ge=1, le=4096)
    epochs: int = Field(10, ge=1)
    confidence: float = Field(10, ge=0)
    regularization: float = Field(30, gt=0)
    weigh_counts: bool = True

    def fit(self, train: TrainingSet, seed: int) -> FactorModel:
        from cf4cf_cli.algorithms.ranking.least_squares import solve_side

        counts = train.matrix.data if self.weigh_counts else 1
        by_user = train.with_entries(np.float32(self.confidence) * counts * self.decayed(train).data ** 2)
        by_item = by_user.T.tocsr()
        users = zero_factors(train.n_users, self.factors)
        items = random_factors(train.item_counts, self.factors, np.random.default_rng(seed))
        for _ in range(self.epochs):
            solve_side(by_user, users, items, self.factors, self.regularization)
            solve_side(by_item, items, users, self.factors, self.regularization)
        return FactorModel.of(
            np.ascontiguousarray(users[:, : self.factors]),
            items[:, : self.factors],
            confidence=self.confidence,
            regularization=self.regularization,
            weigh_counts=self.weigh_counts,
            **self.scoring(train),
        )

    def memory(self, shape: Shape) -> int:
        width = padded(self.factors)
        return 2 * FLOAT_BYTES * width * (shape.users + shape.items + 6 * width) + 32 * shape.ratings


class WRMF(IALS):
    """iALS at the settings of the papers: 10 factors, and a positive weighs twice as much as the rest."""

    factors: int = Field(10, ge=1, le=4096)
    epochs: int = Field(15, ge=1)
    confidence: float = Field(1, ge=0)
    regularization: float = Field(0.015, gt=0)
    weigh_counts: bool = False
