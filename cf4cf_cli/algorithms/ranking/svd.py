"""Truncated singular value decomposition."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Range
from cf4cf_cli.algorithms.ranking.decay import Decaying
from cf4cf_cli.algorithms.ranking.models import FactorModel
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.threads import one_thread


class PureSVD(Decaying):
    """Projects a user's items on the leading singular vectors (Cremonesi, Koren and Turrin, RecSys 2010)."""

    libraries = ("scikit-learn",)
    search_space: ClassVar = {"factors": Range(2, 256)}

    factors: int = Field(50, ge=1, le=4096)

    def fit(self, train: TrainingSet, seed: int) -> FactorModel:
        from sklearn.utils.extmath import randomized_svd

        rank = min(self.factors, train.n_users, train.n_items)
        with one_thread():  # the import may have loaded SciPy's BLAS since the fit began
            _, _, item_rows = randomized_svd(self.decayed(train), rank, n_iter=5, random_state=seed)
        # Rounding leaves specks on the items that nobody has, which would order them by noise.
        item_factors = item_rows.T * (train.item_counts > 0)[:, np.newaxis]
        return FactorModel.of(
            train.binary @ item_factors, item_factors, regularization=1e-6, **self.scoring(train)
        )

    def memory(self, shape: Shape) -> int:
        return 5 * FLOAT_BYTES * (self.factors + 10) * (shape.users + shape.items) + 16 * shape.ratings
