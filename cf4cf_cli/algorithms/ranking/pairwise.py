"""Factor models that learn from triples: a user, an item that they have, and one that they lack."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.factors import random_factors
from cf4cf_cli.algorithms.ranking.decay import Decaying
from cf4cf_cli.algorithms.ranking.models import FactorModel, rival_items
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape


class BPRMF(Decaying):
    """Bayesian personalised ranking, with item biases and users drawn evenly (Rendle et al., UAI 2009).

    The score is bias_i + p_u · q_i. An epoch takes one step for each training pair. `half_life` scales
    the chance that a pair is drawn.
    """

    revision = 2
    search_space: ClassVar = {
        "factors": Range(8, 128),
        "learning_rate": Range(0.005, 0.2),
        "regularization": Range(0.0001, 0.1),
    }
    positives_by: ClassVar[str] = "user"
    negatives_by: ClassVar[str] = "item"

    factors: int = Field(10, ge=1, le=4096)
    epochs: int = Field(30, ge=1)
    learning_rate: float = Field(0.05, gt=0)
    regularization: float = Field(0.0025, ge=0)
    negative_share: float = Field(0.1, ge=0)  # of the regularization, for the item that the user lacks

    def fit(self, train: TrainingSet, seed: int) -> FactorModel:
        from cf4cf_cli.algorithms.ranking import triples

        rng = np.random.default_rng(seed)
        users, items = (
            random_factors(counts, self.factors, rng) for counts in (train.user_counts, train.item_counts)
        )
        biases = np.zeros(train.n_items, np.float32)
        shrinkage = self.learning_rate * self.regularization
        step = (self.learning_rate, 1 - shrinkage, 1 - shrinkage * self.negative_share, self.hinge_margin)
        weights = self.decayed(train).data ** 2 if self.half_life and train.clock else None
        sampler = triples.Sampler.of(train, self.positives_by, self.negatives_by, rng, weights)
        if len(sampler.users):
            triples.learn(
                users, items, biases, sampler, triples.Step(*map(np.float32, step)), self.epochs, seed
            )
        ones = np.ones(train.n_users, np.float32)
        return FactorModel.of(
            np.column_stack([users[:, : self.factors], ones]),
            np.column_stack([items[:, : self.factors], biases]),
            rivals=rival_items(train.item_counts if self.negatives_by == "pair" else np.ones(train.n_items)),
            **self.scoring(train),
        )

    def memory(self, shape: Shape) -> int:
        return 3 * FLOAT_BYTES * (self.factors + 16) * (shape.users + shape.items) + 40 * shape.ratings

    @property
    def hinge_margin(self) -> float:
        """NaN stands for the logistic loss."""
        return np.nan


class WBPRMF(BPRMF):
    """BPRMF with pairs drawn evenly, and negatives by popularity (Gantner et al., KDD Cup 2011)."""

    positives_by = "pair"
    negatives_by = "pair"


class MBPRMF(BPRMF):
    """BPRMF that visits each pair once an epoch, in a fixed random order, as the multi-core one does."""

    positives_by = "turn"


class SMRMF(BPRMF):
    """BPRMF with the hinge loss of soft-margin ranking (Weimer et al., Machine Learning 2008)."""

    learning_rate: float = Field(0.1, gt=0)
    margin: float = Field(1, ge=0)

    @property
    def hinge_margin(self) -> float:
        return self.margin
