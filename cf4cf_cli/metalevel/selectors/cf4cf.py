"""CF4CF, and its collaborative-filtering models, in which datasets are the users and algorithms the items.

A model is fitted on datasets × algorithms ratings, and completes draws × algorithms active ratings.
"""

import itertools
import math
from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from cf4cf_cli.metalevel.features import nearest, weighted_ratings
from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.rankings import (
    MIDDLE_RATING,
    filled,
    mean_of_known,
    positions,
    rating_of,
    to_ratings,
)
from cf4cf_cli.metalevel.selectors.base import Input, Prediction, Ranker, Selector

_THINNED_MATRICES = 5  # how many samples of N_ratings ratings a result is averaged over

Similarity = Literal["msd", "cosine", "pearson"]
Completer = Callable[[np.ndarray], np.ndarray]

_ALS_SWEEPS = 10


class CF4CF(Selector):
    """Collaborative filtering on the known rankings, starting from a few landmarkers of the new dataset.

    Cunha, Soares and de Carvalho, RecSys 2018, section 3. Position j of M algorithms becomes the rating
    4 (M − j) / (M − 1) + 1. The new dataset's first ratings come from N_SL landmarkers drawn at random, and a
    CF model predicts the others.
    """

    needs: ClassVar[tuple[Input, ...]] = ("landmarkers",)

    n_sl: int | None = Field(None, ge=1)  # landmarkers drawn; by default, and at most, all but one
    n_ratings: int | None = Field(None, ge=1)  # ratings kept for each known dataset; by default all
    positions: Literal["drawn", "full"] = "drawn"  # among which landmarkers a drawn one is ranked
    draws: int = Field(40, ge=1, le=10_000)
    model: Literal["user-knn", "mf"] = "user-knn"
    neighbours: int = Field(5, ge=1)
    similarity: Similarity = "msd"
    factors: int = Field(2, ge=1)
    regularization: float = Field(1.0, gt=0)

    def landmarkers_drawn(self, algorithms: int) -> int:
        """N_SL, in a study of so many algorithms."""
        return min(self.n_sl or algorithms, algorithms - 1)

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        models = [self._fit_model(matrix) for matrix in self._matrices(known.ratings, seed)]

        def predict(evidence: Evidence) -> Prediction:
            available = ~np.isnan(evidence.landmarkers)
            size = self.landmarkers_drawn(len(available))
            drawn = draw_subsets(available, size, self.draws, np.random.default_rng(seed))
            active = self._active_ratings(evidence.landmarkers, drawn)
            ratings = np.concatenate([filled(active, complete(active)) for complete in models])
            return Prediction(ratings, self.positions == "full" or np.tile(drawn, (len(models), 1)))

        return predict

    def _matrices(self, ratings: np.ndarray, seed: int) -> list[np.ndarray]:
        if self.n_ratings is None or self.n_ratings >= ratings.shape[1]:
            return [ratings]
        rng = np.random.default_rng([seed, 1])
        rated = np.broadcast_to(~np.isnan(ratings), (_THINNED_MATRICES, *ratings.shape))
        return list(np.where(_sample(rated, self.n_ratings, rng), ratings, np.nan))

    def _fit_model(self, ratings: np.ndarray) -> Completer:
        if self.model == "mf":
            return factorised(ratings, self.factors, self.regularization)
        return user_based(ratings, self.neighbours, self.similarity)

    def _active_ratings(self, landmarkers: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        if self.positions == "full":
            return np.where(drawn, to_ratings(landmarkers), np.nan)
        # As in the paper, the drawn take positions 1 to N_SL of M, and so get the top ratings.
        return rating_of(positions(np.where(drawn, landmarkers, np.nan)), len(landmarkers))


def draw_subsets(available: np.ndarray, size: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """Draws × algorithms masks in random order: every subset of `size`, or a sample if over `limit`."""
    columns = np.flatnonzero(available)
    size = min(size, len(columns))
    if math.comb(len(columns), size) > limit:
        return _sample(np.broadcast_to(available, (limit, len(available))), size, rng)
    subsets = np.array(list(itertools.combinations(columns, size)), int)
    drawn = np.zeros((len(subsets), len(available)), bool)
    np.put_along_axis(drawn, subsets, True, axis=1)
    return rng.permutation(drawn)


def _sample(available: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Keeps `size` of the available entries along the last axis, or all where there are fewer."""
    tickets = np.where(available, rng.random(available.shape), np.inf)
    return available & (tickets <= np.sort(tickets, axis=-1)[..., size - 1, None])


def user_based(ratings: np.ndarray, neighbours: int, similarity: Similarity) -> Completer:
    """User-based CF (Sarwar et al. 2000): r̂_a = Σ_d s_d r_da / Σ_d s_d, over the most similar datasets d."""
    averages = mean_of_known(ratings, default=MIDDLE_RATING)

    def complete(active: np.ndarray) -> np.ndarray:
        alike = similarities(active, ratings, similarity)
        return weighted_ratings(nearest(alike, neighbours) * np.maximum(alike, 0), ratings, averages)

    return complete


def similarities(active: np.ndarray, ratings: np.ndarray, similarity: Similarity) -> np.ndarray:
    """Draws × datasets, each over the algorithms that both have rated; 0 where that is undefined."""
    in_x, in_y = (~np.isnan(active)).astype(float), (~np.isnan(ratings.T)).astype(float)
    x, y = filled(active, 0), filled(ratings.T, 0)
    shared = in_x @ in_y
    count = np.maximum(shared, 1)
    xx, xy, yy = x**2 @ in_y, x @ y, in_x @ y**2
    if similarity == "msd":
        return (shared > 0) / (1 + (xx - 2 * xy + yy) / count)
    if similarity == "pearson":
        sum_x, sum_y = x @ in_y, in_x @ y
        xx, xy, yy = xx - sum_x**2 / count, xy - sum_x * sum_y / count, yy - sum_y**2 / count
    defined = (xx > 1e-9) & (yy > 1e-9)
    return np.round(defined * xy / np.sqrt(np.where(defined, xx * yy, 1)), 12)


def factorised(ratings: np.ndarray, factors: int, regularization: float) -> Completer:
    """Matrix factorisation (Koren, Bell and Volinsky 2009), fitted by alternating least squares.

    It predicts r̂_da = μ_a + p_d · q_a, where μ_a is the algorithm's mean rating, and minimises
    Σ (r_da − r̂_da)² + λ (‖P‖² + ‖Q‖²) over the known ratings.
    """
    averages = mean_of_known(ratings, default=MIDDLE_RATING)
    residuals = ratings - averages
    # Starting from the SVD needs no seed, and leaves only the gaps to be worked out.
    _, strengths, directions = np.linalg.svd(filled(residuals, 0), full_matrices=False)
    algorithms = (directions.T * np.sqrt(strengths))[:, :factors]
    for _ in range(_ALS_SWEEPS):
        datasets = _ridge(residuals, algorithms, regularization)
        algorithms = _ridge(residuals.T, datasets, regularization)
    return lambda active: averages + _ridge(active - averages, algorithms, regularization) @ algorithms.T


def _ridge(targets: np.ndarray, basis: np.ndarray, regularization: float) -> np.ndarray:
    """For each row of `targets`, the weights of `basis` that best give its known entries."""
    grams = (basis.T * ~np.isnan(targets)[:, None, :]) @ basis + regularization * np.eye(basis.shape[1])
    return np.linalg.solve(grams, (filled(targets, 0) @ basis)[..., None])[..., 0]
