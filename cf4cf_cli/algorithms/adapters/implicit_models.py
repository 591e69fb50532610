"""Fitting any model of the library implicit, and scoring every item with it."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from implicit.nearest_neighbours import ItemItemRecommender
from implicit.utils import ParameterWarning
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from cf4cf_cli.algorithms.adapters.calling import ByUser, accepted, inherits, set_seed
from cf4cf_cli.algorithms.base import Ranker
from cf4cf_cli.algorithms.ranking.models import FactorModel, ItemWeights, rival_items
from cf4cf_cli.algorithms.training import TrainingSet

_PADDING_SCORE = -np.finfo(np.float32).max


def fit_implicit(model: Any, train: TrainingSet, seed: int) -> Ranker:
    set_seed(model, seed)
    model.num_threads = 1  # with more, a seeded fit differs from run to run
    # A copy, as the library and its subclasses may weigh it in place. Its neighbour models need doubles.
    matrix = train.matrix.astype(np.float64 if isinstance(model, ItemItemRecommender) else np.float32)
    with threadpool_limits(1), warnings.catch_warnings(), np.errstate(invalid="ignore", divide="ignore"):
        warnings.simplefilter("ignore", ParameterWarning)  # about the library's own conversions
        model.fit(matrix.copy(), **accepted(model.fit, show_progress=False))
    if inherits(model, MatrixFactorizationBase, "recommend", "_user_factor"):
        return FactorModel.of(model.user_factors, model.item_factors, **_fold_in(model, train))
    if inherits(model, ItemItemRecommender, "recommend"):
        similarity = model.similarity.astype(np.float32)
        similarity.data[np.isnan(similarity.data)] = 0  # an item whose weights are all 0 has no cosine
        return ItemWeights(similarity, weigh_counts=True)
    return ByUser(ListModel(model, matrix))


def _fold_in(model: Any, train: TrainingSet) -> dict[str, Any]:
    if isinstance(model, AlternatingLeastSquares):
        return {"base": 0.0, "confidence": float(model.alpha), "regularization": float(model.regularization)}
    is_by_popularity = isinstance(model, BayesianPersonalizedRanking)  # as it draws its negatives
    return {"rivals": rival_items(train.item_counts if is_by_popularity else np.ones(train.n_items))}


@dataclass(frozen=True)
class ListModel:
    """Scores from the order of a subclass's own `recommend`. Items that it leaves out tie in last place."""

    model: Any
    matrix: csr_matrix

    def score_users(self, users: np.ndarray) -> np.ndarray:
        n_items = self.matrix.shape[1]
        options = accepted(self.model.recommend, N=n_items, filter_already_liked_items=False)
        scores = np.zeros((len(users), n_items), np.float32)
        for row, user in zip(scores, users.tolist(), strict=True):
            items, values = map(np.asarray, self.model.recommend(user, self.matrix[user], **options))
            is_real = (items >= 0) & ~(values <= _PADDING_SCORE)
            items, values = items[is_real].astype(np.int64), values[is_real]
            places = np.cumsum(np.diff(values, prepend=values[:1]) != 0)  # equal scores stay a tie
            row[items[::-1]] = np.where(np.isfinite(values), len(items) - places, np.nan)[::-1]
        return scores
