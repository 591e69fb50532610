"""Fitting any model of the library Surprise."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from surprise import CoClustering, SlopeOne, Trainset

from cf4cf_cli.algorithms.adapters.calling import inherits, set_seed
from cf4cf_cli.algorithms.adapters.surprise_scoring import estimate
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING

# These truncate ratings to integers. They are linear in the ratings, so they are fitted on large whole
# numbers, and these arrays are then scaled back.
_TRUNCATING = {
    SlopeOne: ("dev", "user_mean"),
    CoClustering: ("user_mean", "item_mean", "avg_cltr_u", "avg_cltr_i", "avg_cocltr"),
}
_MAGNIFICATION = 100_000


@dataclass(frozen=True)
class Converted:
    """A training set in Surprise's form, whose inner ids leave out the users and items without ratings."""

    trainset: Trainset
    matrix: csr_matrix  # by inner ids
    inner_users: np.ndarray  # for each of our codes, or -1
    inner_items: np.ndarray


@dataclass(frozen=True)
class SurpriseModel:
    fitted: Any
    data: Converted
    note: str = ""

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Never clipped: Surprise would make the top rating of a NaN."""
        data = self.data
        from_arrays = estimate(self.fitted, data.matrix, data.inner_users[users], data.inner_items[items])
        if from_arrays is not None:
            return from_arrays
        pairs = zip(users.tolist(), items.tolist(), strict=True)
        return np.array([self.fitted.predict(user, item, clip=False).est for user, item in pairs], np.float64)


def convert(train: TrainingSet, magnification: int = 1) -> Converted:
    has_user, has_item = train.user_counts > 0, train.item_counts > 0
    matrix = train.matrix[has_user][:, has_item].astype(np.float64)
    if magnification != 1:
        matrix.data = np.rint(matrix.data * magnification)
    trainset = Trainset(
        _rows(matrix),
        _rows(matrix.T.tocsr()),
        *matrix.shape,
        matrix.nnz,
        (LOWEST_RATING * magnification, HIGHEST_RATING * magnification),
        *(
            {code: inner for inner, code in enumerate(np.flatnonzero(has).tolist())}
            for has in (has_user, has_item)
        ),
    )
    return Converted(
        trainset, matrix, *(np.where(has, np.cumsum(has) - 1, -1) for has in (has_user, has_item))
    )


def shared_trainset(train: TrainingSet) -> Converted:
    return train.shared("surprise trainset", lambda: convert(train))


def fit_surprise(model: Any, data: Converted, train: TrainingSet, seed: int) -> SurpriseModel:
    set_seed(model, seed)
    model.verbose = False
    truncating = next((base for base in _TRUNCATING if isinstance(model, base)), None)
    if truncating is None or not np.any(train.matrix.data % 1):
        model.fit(data.trainset)
        return SurpriseModel(model, data)
    if not inherits(model, truncating, "fit"):
        model.fit(data.trainset)
        return SurpriseModel(model, data, f"{truncating.__name__}.fit truncated the ratings to whole numbers")
    model.fit(convert(train, _MAGNIFICATION).trainset)
    model.trainset = data.trainset
    for name in _TRUNCATING[truncating]:
        array = np.asarray(getattr(model, name))
        array /= _MAGNIFICATION
        setattr(model, name, array)
    return SurpriseModel(model, data)


def _rows(matrix: csr_matrix) -> dict[int, list[tuple[int, float]]]:
    entries = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return defaultdict(
        list, enumerate(entries[start:stop] for start, stop in pairwise(matrix.indptr.tolist()))
    )
