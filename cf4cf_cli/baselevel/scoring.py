"""Asking a fitted model for scores, a block of users at a time, and distrusting what it returns."""

from collections.abc import Iterator

import numpy as np

from cf4cf_cli.algorithms.base import FLOAT_BYTES, Predictor, Ranker
from cf4cf_cli.algorithms.ranking.popularity import MostPopular
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING

BLOCK_USERS = 64  # enough for a matrix product to pay, few enough for the scores to stay in cache
BLOCK_BYTES = 16 * 2**20


class BadScores(ValueError):
    """A model returned something other than finite scores of the right shape."""


def not_finite() -> BadScores:
    return BadScores(
        "the model's scores are not finite, so it diverged; try a lower learning_rate or more regularization"
    )


def score_blocks(
    model: Ranker, train: TrainingSet, users: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields positions in `users`, and those users' scores for every item, which the caller may overwrite.

    Whatever the algorithm, a user with nothing to train on gets the most popular items.
    """
    size = max(1, min(BLOCK_USERS, BLOCK_BYTES // (FLOAT_BYTES * train.n_items)))
    is_cold = train.user_counts[users] == 0
    for scorer, group in (model, ~is_cold), (MostPopular().fit(train, 0), is_cold):
        positions = np.flatnonzero(group)
        for start in range(0, len(positions), size):
            block = positions[start : start + size]
            scores = np.require(scorer.score_users(users[block]), np.float32, ["C", "W", "E"])
            _check_shape("score_users", scores, (len(block), train.n_items))
            yield block, scores


def predict_ratings(model: Predictor, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    predictions = np.asarray(model.predict(users, items), np.float32)
    _check_shape("predict", predictions, users.shape)
    if not np.isfinite(predictions).all():  # before clipping, which would make a result of it
        raise not_finite()
    return predictions.clip(LOWEST_RATING, HIGHEST_RATING)


def _check_shape(method: str, scores: np.ndarray, shape: tuple[int, ...]) -> None:
    if scores.shape != shape:
        raise BadScores(f"{method} returned an array of shape {scores.shape}, where {shape} is needed")
