"""Models that describe a user by the items they rated, or an item by the users who rated it."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.factors import random_factors, zero_factors
from cf4cf_cli.algorithms.rating.factorization import BiasedDescent
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, Side
from cf4cf_cli.datasets.events import Shape

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from cf4cf_cli.algorithms.training import TrainingSet


class Groups(NamedTuple):
    """A matrix row by row, with both the rows (owners) and each row's entries (members) in random order."""

    owners: np.ndarray
    starts: np.ndarray
    members: np.ndarray
    ratings: np.ndarray

    @classmethod
    def shuffle(cls, matrix: "csr_matrix", rng: np.random.Generator) -> Self:
        owners = rng.permutation(matrix.shape[0])
        # Transposing there and back sorts a row's entries by the shuffled columns, in linear time.
        columns = rng.permutation(matrix.shape[1]).astype(np.uint32)
        mixed = matrix[owners].tocsc()[:, columns].tocsr()
        return cls(owners, mixed.indptr.astype(np.int64), columns[mixed.indices], mixed.data)


class Pooled(BiasedDescent):
    """An owner's pool is the sum of its members' implicit factors, over the root of their number."""

    learning_rate: float = Field(0.001, gt=0)
    bias_step: float = Field(0.7, ge=0)
    bias_penalty: float = Field(0.33, ge=0)

    def memory(self, shape: Shape) -> int:
        return 2 * super().memory(shape)

    def _zero_side(self, size: int) -> Side:
        return Side(np.zeros(size, np.float32), zero_factors(size, self.factors))

    def _fit_rows(self, matrix: "csr_matrix", link: Link, seed: int, own_factors: bool) -> tuple[Side, Side]:
        """The sides of the rows and of the columns, where each row pools its columns."""
        from cf4cf_cli.algorithms.rating.sgd_kernels import pool_all, pooled_epoch, step

        rng = np.random.default_rng(seed)
        groups, counts = Groups.shuffle(matrix, rng), matrix.getnnz(axis=0)
        others, implicit = self._random_side(counts, rng), random_factors(counts, self.factors, rng)
        factor = self._factor_step()
        if own_factors:
            owners, own = self._random_side(matrix.getnnz(axis=1), rng), factor
        else:
            owners, own = self._zero_side(matrix.shape[0]), step(0, 0)
        for _ in range(self.epochs):
            pooled_epoch(groups, owners, others, implicit, link, (self._bias_step(), own, factor, factor))
        pools = zero_factors(matrix.shape[0], self.factors)
        pool_all(groups, implicit, pools)
        return Side(owners.biases, owners.factors + pools), others


class SVDPlusPlus(Pooled):
    """Biased factorisation in which a user is also the items they rated (Koren, KDD 2008)."""

    def fit(self, train: "TrainingSet", seed: int) -> FactorModel:
        link = Link.linear(train.matrix.data)
        return FactorModel(link, *self._fit_rows(train.matrix, link, seed, own_factors=True))


class SIAFM(Pooled):
    """Sigmoid factorisation in which a user is only the items they rated (after Paterek, KDD Cup 2007)."""

    def fit(self, train: "TrainingSet", seed: int) -> FactorModel:
        link = Link.sigmoid(train.matrix.data)
        return FactorModel(link, *self._fit_rows(train.matrix, link, seed, own_factors=False))


class SUAFM(Pooled):
    """Sigmoid factorisation in which an item is only the users who rated it."""

    def fit(self, train: "TrainingSet", seed: int) -> FactorModel:
        link = Link.sigmoid(train.matrix.data)
        items, users = self._fit_rows(train.matrix.T.tocsr(), link, seed, own_factors=False)
        return FactorModel(link, users, items)


class SCAFM(Pooled):
    """Sigmoid factorisation in which a user is only their items, and an item only its users.

    No order of visits keeps both pools current in linear time. So an epoch has two halves: user by user
    with the items' pools held still, then the other way round. Each takes half of the biases' step.
    """

    def fit(self, train: "TrainingSet", seed: int) -> FactorModel:
        from cf4cf_cli.algorithms.rating.sgd_kernels import pool_all, pooled_epoch, step

        rng = np.random.default_rng(seed)
        link = Link.sigmoid(train.matrix.data)
        groups = Groups.shuffle(train.matrix, rng), Groups.shuffle(train.matrix.T.tocsr(), rng)
        implicit = [
            random_factors(counts, self.factors, rng) for counts in (train.item_counts, train.user_counts)
        ]
        sides = self._zero_side(train.n_users), self._zero_side(train.n_items)
        bias = step(self.bias_step * self.learning_rate / 2, self.bias_penalty * self.regularization)
        steps = bias, step(0, 0), step(0, 0), self._factor_step()
        for moving, still in [(0, 1), (1, 0)] * self.epochs:
            pool_all(groups[still], implicit[still], sides[still].factors)
            sides[moving].factors.fill(0)  # the kernel adds the pool to them
            pooled_epoch(groups[moving], sides[moving], sides[still], implicit[moving], link, steps)
        pool_all(groups[1], implicit[1], sides[1].factors)
        return FactorModel(link, *sides)
