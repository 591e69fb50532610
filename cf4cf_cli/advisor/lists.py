"""Each user's recommendations, from an algorithm that is fitted on all the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cf4cf_cli.algorithms.base import Predictor
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import (
    training_set,
    unsuitable,
    validation_fold,
)
from cf4cf_cli.baselevel.protocol import EvaluationProtocol, Positives
from cf4cf_cli.baselevel.ranks import NO_ITEM, top_lists
from cf4cf_cli.baselevel.run import estimate_memory, fit, run
from cf4cf_cli.baselevel.scoring import BadScores
from cf4cf_cli.baselevel.tuning import tune
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING, Events
from cf4cf_cli.datasets.reading import Reading
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.machine import available_memory
from cf4cf_cli.units import show_size

_BYTES_PER_LISTED_ITEM = 64


@dataclass(frozen=True)
class _PredictedRatings:
    model: Predictor
    n_items: int

    def score_users(self, users: np.ndarray) -> np.ndarray:
        items = np.tile(np.arange(self.n_items, dtype=np.int32), len(users))
        return np.reshape(
            self.model.predict(np.repeat(users, self.n_items), items), (len(users), self.n_items)
        )


def recommendations(
    reading: Reading,
    configuration: Configuration,
    length: int,
    positives: Positives,
    exclude_seen: bool,
    seed: int,
) -> pa.Table:
    """The columns user, item, rank and score, with the file's own ids.

    A score is a predicted rating on the file's scale or, in the ranking task, only orders one user's items.
    """
    ratings, task = reading.events, configuration.algorithm.task
    listed = ratings.n_users * min(length, ratings.n_items)
    needed = estimate_memory(configuration, ratings.shape) + _BYTES_PER_LISTED_ITEM * listed
    if needed > available_memory():
        raise InputError(
            f"lists of {length:,} from {configuration.name} need about {show_size(needed)} of memory, and "
            f"{show_size(available_memory())} is free; ask for shorter lists, or use a larger machine"
        )
    protocol = EvaluationProtocol(task=task, positives=positives, exclude_seen=exclude_seen)
    if problem := unsuitable(ratings, protocol):
        raise InputError(problem)
    train, hidden = training_set(ratings, protocol)
    if configuration.tune:
        configuration = _tuned(configuration, ratings, protocol, seed)
    model: Any = fit(train, configuration, seed)
    if task == "rating":
        model = _PredictedRatings(model, ratings.n_items)
        hidden = train.matrix if exclude_seen else hidden
    try:
        items, scores = top_lists(model, train, hidden, length)
    except BadScores as error:
        raise InputError(f"{configuration.name} failed on the whole data: {error}") from None
    if task == "rating" and ratings.scale:  # clipped only now, so that the best items keep their order
        scores = np.interp(scores, (LOWEST_RATING, HIGHEST_RATING), ratings.scale).astype(np.float32)
    users, places = np.nonzero(items != NO_ITEM)
    return pa.table(
        {
            "user": reading.user_ids.take(users),
            "item": reading.item_ids.take(items[users, places]),
            "rank": places + 1,
            "score": scores[users, places],
        }
    )


def _tuned(
    configuration: Configuration, ratings: Events, protocol: EvaluationProtocol, seed: int
) -> Configuration:
    validation = validation_fold(ratings, protocol, seed)
    if validation.problem:
        raise InputError(f"{configuration.name} cannot be tuned: {validation.problem}")
    chosen, _ = tune(configuration, lambda trial: run(validation, trial), validation.seed)
    return configuration.fixed(chosen)
