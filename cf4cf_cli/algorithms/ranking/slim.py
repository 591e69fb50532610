"""SLIM, over each item's nearest neighbours."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.ranking.ease import ItemRegression
from cf4cf_cli.algorithms.ranking.models import ItemWeights
from cf4cf_cli.algorithms.ranking.neighbours import ItemKNN, neighbour_memory
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape

# The co-occurrences of this many of the most popular items are kept in a table; the others' are recounted.
TABULATED_ITEMS = 8192


class SLIM(ItemRegression):
    """A non-negative elastic net for each item, on its nearest neighbours (Ning and Karypis, ICDM 2011).

    Item j's weights w minimise ½‖x_j − Xw‖² + ½ regularization ‖w‖² + sparsity ‖w‖₁.
    """

    search_space: ClassVar = {
        "regularization": Range(1.0, 5000.0),
        "dropout": Range(0.0, 5.0, log=False),
        "user_damping": Range(0.0, 1.0, log=False),
        "neighbours": Range(20, 300),
    }

    regularization: float = Field(100, gt=0)
    sparsity: float = Field(0.1, ge=0)
    neighbours: int = Field(100, ge=1, le=10_000)
    shrinkage: float = Field(100, ge=0)  # of the cosine that picks the neighbours
    epochs: int = Field(30, ge=1)  # the most sweeps of coordinate descent

    def fit(self, train: TrainingSet, seed: int) -> ItemWeights:
        from cf4cf_cli.algorithms.ranking.elastic_net import fit_weights

        nearest = ItemKNN(neighbours=self.neighbours, shrinkage=self.shrinkage, half_life=self.half_life)
        neighbours = nearest.item_similarities(train)
        penalties = np.float32(self.sparsity), self.penalties(train)
        weights = fit_weights(self.design(train), neighbours, TABULATED_ITEMS, *penalties, self.epochs)
        return ItemWeights(weights, **self.scoring(train))

    def memory(self, shape: Shape) -> int:
        tables = min(shape.items, TABULATED_ITEMS) ** 2 + self.neighbours**2
        return FLOAT_BYTES * tables + 2 * neighbour_memory(shape.items, self.neighbours, shape)
