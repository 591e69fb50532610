"""`Recommender`: one fitted model, which is evaluated, gives lists and is saved.

Whatever the algorithm, it scores histories, so known users and visitors take one path.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.adapters.calling import ByUser
from cf4cf_cli.algorithms.base import FLOAT_BYTES
from cf4cf_cli.algorithms.ranking.popularity import Popularity
from cf4cf_cli.algorithms.top_items import NO_ITEM, TieOrder, top_items
from cf4cf_cli.algorithms.training import NEW, Histories, TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.outcomes import RunFailure
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING

BLOCK_BYTES = 16 * 2**20
_CACHED_SCORES = 2**18  # as many as stay in the processor's cache
_LEAST_DENSE_BLOCK, _SPARSE_BLOCK = 64, 1024  # users; a matrix product needs several to pay


class Lists(NamedTuple):
    """Users × length, best first. A short list ends in `NO_ITEM`."""

    items: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Recommender:
    configuration: Configuration  # with the parameters that tuning chose
    model: Any  # a `Ranker` or a `Predictor`
    train: TrainingSet
    # The fallback's scores, or the model's own if it has any. They rank the items for a user with no
    # history, and break everyone's ties. The rating task has none, as its models predict for anyone.
    fallback_scores: np.ndarray | None

    @property
    def note(self) -> str:
        return getattr(self.model, "note", "")

    @cached_property
    def tie_order(self) -> TieOrder:
        scores = [] if self.fallback_scores is None else [self.fallback_scores]
        counts = self.train.item_counts
        return TieOrder.by(*scores, counts).among(np.arange(len(counts)) < self.train.all_rows.n_items)

    def lists(self, histories: Histories, length: int, is_allowed: np.ndarray | None = None) -> Lists:
        """The best items for each history, among those that `is_allowed` marks."""
        order = self.tie_order if is_allowed is None else self.tie_order.among(is_allowed)
        shape = histories.n_users, min(length, len(order.items))
        lists = Lists(np.empty(shape, np.int32), np.empty(shape, np.float32))
        is_sparse = hasattr(self.model, "sparse_scores")
        is_personal = self._is_personal(histories)
        for positions in _blocks(
            np.flatnonzero(is_personal), _SPARSE_BLOCK if is_sparse else self._dense_block
        ):
            block = histories.take(positions)
            scores: Any = self.model.sparse_scores(block) if is_sparse else self._scores(block)
            require_finite(scores.data if is_sparse else scores)
            lists.items[positions], lists.scores[positions] = top_items(
                scores, block.excluded, order, shape[1]
            )
        if self.fallback_scores is not None and len(others := np.flatnonzero(~is_personal)):
            excluded = histories.take(others).excluded
            items = top_items(csr_matrix(excluded.shape, dtype=np.float32), excluded, order, shape[1])[0]
            lists.items[others], lists.scores[others] = (
                items,
                np.where(items == NO_ITEM, 0, self.fallback_scores[items]),
            )
        return lists

    def score_blocks(self, histories: Histories) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields positions in `histories`, and their scores for every item, which may be overwritten."""
        is_personal = self._is_personal(histories)
        for positions in _blocks(np.flatnonzero(is_personal), self._dense_block):
            yield positions, self._scores(histories.take(positions))
        for positions in _blocks(np.flatnonzero(~is_personal), self._dense_block):
            assert self.fallback_scores is not None
            yield positions, np.tile(self.fallback_scores, (len(positions), 1))

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The ratings of pairs, from 1 to 5. A code may be `NEW`."""
        return self._ratings(users, items).clip(LOWEST_RATING, HIGHEST_RATING)

    @property
    def _dense_block(self) -> int:
        n_items = self.train.n_items
        return max(
            1, min(max(_LEAST_DENSE_BLOCK, _CACHED_SCORES // n_items), BLOCK_BYTES // (FLOAT_BYTES * n_items))
        )

    def _is_personal(self, histories: Histories) -> np.ndarray:
        """Which histories the model scores. The others get the fallback."""
        if self.fallback_scores is None or isinstance(self.model, Popularity):
            return np.full(histories.n_users, self.fallback_scores is None)
        if isinstance(self.model, ByUser):
            return np.append(self.train.user_counts, 0)[histories.users] > 0
        return histories.user_counts > 0

    def _scores(self, histories: Histories) -> np.ndarray:
        users, n_items = histories.users, self.train.n_items
        if self.fallback_scores is None:  # not clipped, so that the best items keep their order
            items = np.tile(np.arange(n_items, dtype=np.int32), len(users))
            return self._ratings(np.repeat(users, n_items), items).reshape(len(users), n_items)
        scores = np.require(self.model.score_histories(histories), np.float32, ["C", "W", "E"])
        _require_shape(scores, (len(users), n_items))
        return scores

    def _ratings(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        users = np.where(users == NEW, np.int32(self.train.n_users - 1), users)
        items = np.where(items == NEW, np.int32(self.train.n_items - 1), items)
        ratings = np.asarray(self.model.predict(users, items), np.float32)
        _require_shape(ratings, users.shape)
        require_finite(ratings)  # before clipping, which would make a result of it
        return ratings


def require_finite(scores: np.ndarray) -> None:
    if not np.isfinite(scores).all():
        raise diverged()


def diverged() -> RunFailure:
    return RunFailure(
        "diverged",
        "the model's scores are not finite, so it diverged; try a lower learning_rate or more regularization",
    )


def _require_shape(scores: np.ndarray, shape: tuple[int, ...]) -> None:
    if scores.shape != shape:
        raise RunFailure(
            "algorithm", f"the model returned an array of shape {scores.shape}, where {shape} is needed"
        )


def _blocks(positions: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (positions[start : start + size] for start in range(0, len(positions), size))
