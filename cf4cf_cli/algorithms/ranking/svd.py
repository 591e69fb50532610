"""Truncated singular value decomposition."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.ranking.decay import Decaying
from cf4cf_cli.algorithms.ranking.models import FactorModel
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape

_EXTRA_DIRECTIONS, _ROUNDS = 10, 6
_NOISE = 1e-5  # a singular value below this share of the largest is only rounding


class PureSVD(Decaying):
    """Projects a user's items on the leading singular vectors (Cremonesi, Koren and Turrin, RecSys 2010)."""

    revision = 2
    search_space: ClassVar = {"factors": Range(2, 256)}

    factors: int = Field(50, ge=1, le=4096)

    def fit(self, train: TrainingSet, seed: int) -> FactorModel:
        item_factors = right_singular_vectors(self.decayed(train), self.factors, seed)
        return FactorModel.of(
            train.binary @ item_factors, item_factors, regularization=1e-6, **self.scoring(train)
        )

    def memory(self, shape: Shape) -> int:
        width = self.factors + _EXTRA_DIRECTIONS
        return 5 * FLOAT_BYTES * width * (shape.users + shape.items) + 32 * shape.ratings


def right_singular_vectors(matrix: csr_matrix, count: int, seed: int) -> np.ndarray:
    """The leading ones as columns, by randomised subspace iteration (Halko, Martinsson and Tropp, 2011).

    Beyond the matrix's rank they are 0.
    """
    from cf4cf_cli.algorithms.ranking.products import dense_product

    transposed, width = matrix.T.tocsr(), min(count + _EXTRA_DIRECTIONS, *matrix.shape)
    vectors = np.random.default_rng(seed).standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(_ROUNDS):
        vectors = _orthonormal(dense_product(transposed, _orthonormal(dense_product(matrix, vectors))))
    return np.ascontiguousarray(vectors[:, :count])


def _orthonormal(tall: np.ndarray) -> np.ndarray:
    """Its left singular vectors, strongest first. The small Gram matrix gives them sooner than a QR would."""
    precise = tall.astype(np.float64)
    squares, directions = np.linalg.eigh(precise.T @ precise)
    lengths = np.sqrt(np.where(squares > _NOISE**2 * squares[-1], squares, np.inf))
    return tall @ (directions / lengths)[:, ::-1].astype(np.float32)
