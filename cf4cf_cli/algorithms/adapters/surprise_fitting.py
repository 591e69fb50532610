"""Fitting any model of the library Surprise."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import surprise
from scipy.sparse import csr_matrix
from surprise import CoClustering, SlopeOne, Trainset

from cf4cf_cli.algorithms.adapters.calling import inherits, set_seed
from cf4cf_cli.algorithms.adapters.surprise_scoring import NearestModel, SlopeModel
from cf4cf_cli.algorithms.base import Predictor
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, Side
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING

# These truncate ratings to integers. They are linear in the ratings, so they are fitted on large whole
# numbers, and these arrays are then scaled back.
_TRUNCATING = {
    SlopeOne: ("dev", "user_mean"),
    CoClustering: ("user_mean", "item_mean", "avg_cltr_u", "avg_cltr_i", "avg_cocltr"),
}
_MAGNIFICATION = 100_000


_FACTORS = (surprise.BaselineOnly, surprise.SVD, surprise.SVDpp, surprise.NMF, CoClustering)
_CENTRINGS = {
    surprise.KNNBasic: "none",
    surprise.KNNWithMeans: "mean",
    surprise.KNNWithZScore: "z-score",
    surprise.KNNBaseline: "baseline",
}


@dataclass(frozen=True)
class SurpriseModel:
    """A subclass that predicts in a way of its own, so that Surprise is asked for each pair."""

    fitted: Any
    ratings: csr_matrix
    note: str = ""

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Never clipped: Surprise would make the top rating of a NaN."""
        if not hasattr(self.fitted, "trainset"):  # it was loaded from a file
            self.fitted.trainset = convert(self.ratings)
        pairs = zip(users.tolist(), items.tolist(), strict=True)
        return np.array([self.fitted.predict(user, item, clip=False).est for user, item in pairs], np.float64)


def convert(ratings: csr_matrix, magnification: int = 1) -> Trainset:
    """Its inner ids leave out the users and items without ratings."""
    users, items = _present(ratings)
    matrix = ratings[users][:, items].astype(np.float64)
    if magnification != 1:
        matrix.data = np.rint(matrix.data * magnification)
    return Trainset(
        _rows(matrix),
        _rows(matrix.T.tocsr()),
        *matrix.shape,
        matrix.nnz,
        (LOWEST_RATING * magnification, HIGHEST_RATING * magnification),
        *({code: inner for inner, code in enumerate(codes.tolist())} for codes in (users, items)),
    )


def shared_trainset(train: TrainingSet) -> Trainset:
    return train.shared("surprise trainset", lambda: convert(train.matrix))


def fit_surprise(model: Any, trainset: Trainset, train: TrainingSet, seed: int) -> Predictor:
    set_seed(model, seed)
    model.verbose = False
    truncating = next((base for base in _TRUNCATING if isinstance(model, base)), None)
    if truncating is None or not np.any(train.matrix.data % 1):
        model.fit(trainset)
    elif not inherits(model, truncating, "fit"):
        model.fit(trainset)
        note = f"{truncating.__name__}.fit truncated the ratings to whole numbers"
        return SurpriseModel(model, train.matrix, note)
    else:
        model.fit(convert(train.matrix, _MAGNIFICATION))
        model.trainset = trainset
        for name in _TRUNCATING[truncating]:
            array = np.asarray(getattr(model, name))
            array /= _MAGNIFICATION
            setattr(model, name, array)
    return as_arrays(model, train.matrix)


def as_arrays(model: Any, ratings: csr_matrix) -> Predictor:
    """A fitted model as one of ours that predicts the same, unless it predicts in a way of its own."""
    bases = (*_FACTORS, SlopeOne, *_CENTRINGS)
    base = next(
        (it for it in bases if inherits(model, it, "estimate", "predict", "default_prediction")), None
    )
    if base is None:
        return SurpriseModel(model, ratings)
    if base in _FACTORS:
        return _factor_model(model, ratings, *_factors(model, ratings))
    (users, items), (n_users, n_items) = _present(ratings), ratings.shape
    if base is SlopeOne:
        tables = (_square(it, items, n_items) for it in (np.asarray(model.dev), np.asarray(model.freq) > 0))
        return SlopeModel(float(model.trainset.global_mean), next(tables), next(tables), ratings)
    options = model.sim_options
    return NearestModel(
        _factor_model(model, ratings, np.zeros((len(users), 0)), np.zeros((len(items), 0))),
        ratings,
        _square(model.sim, *((users, n_users) if options["user_based"] else (items, n_items))),
        bool(options["user_based"]),
        _CENTRINGS[base],
        int(model.k),
        int(model.min_k),
        options.get("name", "msd").lower(),
        int(options.get("min_support", 1)),
        float(options.get("shrinkage", 100)),
    )


def _factors(model: Any, ratings: csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """By inner ids. Their product is what a known user and a known item add to the mean and the biases."""
    users, items = _present(ratings)
    mean, user_ones, item_ones = model.trainset.global_mean, np.ones(len(users)), np.ones(len(items))
    if isinstance(model, surprise.BaselineOnly):
        return np.zeros((len(users), 0)), np.zeros((len(items), 0))
    if isinstance(model, CoClustering):
        user_offsets = model.user_mean - model.avg_cltr_u[model.cltr_u] - mean
        item_offsets = model.item_mean - model.avg_cltr_i[model.cltr_i]
        return (
            np.column_stack([model.avg_cocltr[model.cltr_u], user_offsets, user_ones]),
            np.column_stack([np.eye(model.n_cltr_i)[model.cltr_i], item_ones, item_offsets]),
        )
    if isinstance(model, surprise.SVDpp):
        rated = ratings[users][:, items].sign()
        return model.pu + rated @ model.yj / np.sqrt(rated.getnnz(axis=1))[:, None], model.qi
    if model.biased:
        return model.pu, model.qi
    return np.column_stack([model.pu, user_ones]), np.column_stack([model.qi, -mean * item_ones])


def _factor_model(model: Any, ratings: csr_matrix, *factors: np.ndarray) -> FactorModel:
    has_biases = getattr(model, "biased", True) and getattr(model, "bu", None) is not None
    sides = []
    for name, codes, size, own in zip(("bu", "bi"), _present(ratings), ratings.shape, factors, strict=True):
        sides.append(side := Side(np.zeros(size), np.zeros((size, own.shape[1]))))
        side.biases[codes], side.factors[codes] = getattr(model, name) if has_biases else 0, own
    is_shrunk_mean = has_biases and not factors[0].size and model.bsl_options.get("method", "als") == "als"
    regularization = float(model.bsl_options.get("reg_u", 15)) if is_shrunk_mean else None
    return FactorModel(Link(float(model.trainset.global_mean)), sides[0], sides[1], regularization)


def _present(ratings: csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    return np.flatnonzero(ratings.getnnz(axis=1)), np.flatnonzero(ratings.getnnz(axis=0))


def _square(table: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """A table by inner ids, in our codes."""
    wide = np.zeros((size, size), table.dtype)
    wide[np.ix_(codes, codes)] = table
    return wide


def _rows(matrix: csr_matrix) -> dict[int, list[tuple[int, float]]]:
    entries = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return defaultdict(
        list, enumerate(entries[start:stop] for start, stop in pairwise(matrix.indptr.tolist()))
    )
