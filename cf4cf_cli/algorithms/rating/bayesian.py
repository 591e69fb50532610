"""Bayesian matrix factorisation, which has no step size or penalty to tune."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Algorithm, Range
from cf4cf_cli.algorithms.factors import padded
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, Side
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import TrainingSet

# Factors drift by rotation, so they can be averaged only over a short stretch of the chain. The model keeps
# the mean of each stretch but the first, which is burn-in, and averages their predictions.
_KEPT_STRETCHES = 7


class BayesianMF(Algorithm):
    """Factorisation with learnt priors, by Gibbs sampling (Salakhutdinov and Mnih, ICML 2008)."""

    task = "rating"
    search_space: ClassVar = {
        "factors": Range(3, 63),
        "traits": Range(4, 128),
        "noise_pooling": Range(4.0, 400.0),
    }

    factors: int = Field(15, ge=1, le=1023)  # with the bias, 15 fill one vector
    epochs: int = Field(80, ge=2, le=100_000)
    traits: int = Field(32, ge=0, le=1024)
    # A user's or item's own noise level counts as much as the common one at this many ratings.
    noise_pooling: float = Field(30, ge=1)

    def fit(self, train: "TrainingSet", seed: int) -> FactorModel:
        from cf4cf_cli.algorithms.rating.gibbs import Chain
        from cf4cf_cli.algorithms.rating.traits import traits

        rng = np.random.default_rng(seed)
        link, deviation = Link.linear(train.matrix.data), float(train.matrix.data.std(dtype=np.float64))
        standard = train.matrix.copy()
        standard.data = (standard.data - link.offset) / (deviation or 1)
        chain = Chain(standard, traits(train.binary, self.traits, rng), self.factors, self.noise_pooling, rng)
        stretches = np.array_split(np.arange(self.epochs), min(self.epochs, 1 + _KEPT_STRETCHES))
        _, *kept = (chain.mean_parameters(len(stretch)) for stretch in stretches)
        users, items = (_mean_side(means, deviation) for means in zip(*kept, strict=True))
        return FactorModel(link, users, items)

    def memory(self, shape: Shape) -> int:
        floats = (2 * _KEPT_STRETCHES + 5) * padded(self.factors + 1) + 6 * self.traits
        return FLOAT_BYTES * floats * (shape.users + shape.items) + 48 * shape.ratings


def _mean_side(stretches: tuple[np.ndarray, ...], deviation: float) -> Side:
    """The mean of several products of factors is one product of those factors side by side."""
    weight = deviation / len(stretches)
    factors = np.hstack([means[:, 1:] for means in stretches])
    factors *= weight**0.5
    return Side(weight * np.sum([means[:, 0] for means in stretches], axis=0), factors)
