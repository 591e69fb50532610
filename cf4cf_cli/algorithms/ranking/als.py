"""Weighted matrix factorisation, by the alternating least squares of the `implicit` library."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.ranking.decay import Decaying
from cf4cf_cli.algorithms.ranking.models import FactorModel
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.threads import cores


class IALS(Decaying):
    """Least squares on every cell, with more weight on the positives (Hu, Koren and Volinsky, ICDM 2008).

    A positive has the target 1 and the weight 1 + confidence × log₂(1 + count); other cells have 0 and 1.
    `half_life` scales the second term of that weight.
    """

    libraries = ("implicit",)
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
        from implicit.cpu.als import AlternatingLeastSquares

        weights = (train.matrix if self.weigh_counts else train.binary).copy()
        weights.data = 1 + np.float32(self.confidence) * weights.data * self.decayed(train).data ** 2
        model = AlternatingLeastSquares(
            factors=self.factors,
            regularization=self.regularization,
            iterations=self.epochs,
            num_threads=cores(),  # each row is solved alone, so any number gives the same factors
        )
        # The library's own start is all positive and tiny, which takes several epochs to leave.
        rng = np.random.default_rng(seed)
        model.user_factors = np.zeros((train.n_users, self.factors), np.float32)
        model.item_factors = rng.standard_normal((train.n_items, self.factors), np.float32) * np.float32(0.1)
        model.fit(weights, show_progress=False)
        return FactorModel.of(
            model.user_factors,
            model.item_factors,
            confidence=self.confidence,
            regularization=self.regularization,
            weigh_counts=self.weigh_counts,
            **self.scoring(train),
        )

    def memory(self, shape: Shape) -> int:
        return (
            2 * FLOAT_BYTES * self.factors * (shape.users + shape.items + self.factors) + 32 * shape.ratings
        )


class WRMF(IALS):
    """iALS at the settings of the papers: 10 factors, and a positive weighs twice as much as the rest."""

    factors: int = Field(10, ge=1, le=4096)
    epochs: int = Field(15, ge=1)
    confidence: float = Field(1, ge=0)
    regularization: float = Field(0.015, gt=0)
    weigh_counts: bool = False
