"""`Recommender`: one fitted model, which is evaluated, gives lists and is saved.

Whatever the algorithm, it scores histories, so known users and visitors take one path.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.adapters.calling import ByUser
from cf4cf_cli.algorithms.base import FLOAT_BYTES
from cf4cf_cli.algorithms.ranking.popularity import Popularity
from cf4cf_cli.algorithms.top_items import NO_ITEM, Lists, TieOrder, first_items, top_items
from cf4cf_cli.algorithms.training import NEW, Histories, TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.outcomes import RunFailure
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING

BLOCK_BYTES = 16 * 2**20
_CACHED_SCORES = 2**18  # as many as stay in the processor's cache
_LEAST_DENSE_BLOCK, _SPARSE_BLOCK = 64, 1024  # users; a matrix product needs several to pay
_OWN_BLOCK = 8192  # for a model with `best_items`, which holds little but the lists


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

    def order_among(self, is_allowed: np.ndarray | None) -> TieOrder:
        return self.tie_order if is_allowed is None else self.tie_order.among(is_allowed)

    def lists(self, histories: Histories, length: int, is_allowed: np.ndarray | None = None) -> Lists:
        """The best items for each history, among those that `is_allowed` marks."""
        order = self.order_among(is_allowed)
        length, is_personal = min(length, len(order.items)), self.is_personal(histories)
        lists = Lists.empty(histories.n_users, length)
        if not length:
            return lists
        for positions in _blocks(np.flatnonzero(is_personal), self._list_block):
            block = histories if len(positions) == histories.n_users else histories.take(positions)
            best = self._best_items(block, order, length, is_allowed)
            lists.items[positions], lists.scores[positions] = best
        if self.fallback_scores is not None and len(others := np.flatnonzero(~is_personal)):
            excluded = histories.take(others).excluded
            items = first_items(excluded, order, length)
            lists.items[others] = items
            lists.scores[others] = np.where(items == NO_ITEM, 0, self.fallback_scores[items])
        return lists

    def score_blocks(self, histories: Histories) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields positions in `histories`, and their scores for every item, which may be overwritten."""
        yield from self.personal_score_blocks(histories)
        for positions in _blocks(np.flatnonzero(~self.is_personal(histories)), self._dense_block):
            assert self.fallback_scores is not None
            yield positions, np.tile(self.fallback_scores, (len(positions), 1))

    def personal_score_blocks(self, histories: Histories) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As `score_blocks`, without the histories that get the fallback."""
        for positions in _blocks(np.flatnonzero(self.is_personal(histories)), _OWN_BLOCK):
            yield from self._personal_blocks(histories, positions)

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The ratings of pairs, from 1 to 5. A code may be `NEW`."""
        return self._ratings(users, items).clip(LOWEST_RATING, HIGHEST_RATING)

    def predict_for(self, histories: Histories, positions: np.ndarray, items: np.ndarray) -> np.ndarray:
        """As `predict`, for the users at some positions in `histories`."""
        ratings = self.predict(histories.users[positions], items)
        for changed, model in self._folded_in(histories):
            pairs = np.flatnonzero(np.isin(positions, changed))
            found = model.predict(
                np.searchsorted(changed, positions[pairs]), items[pairs] % self.train.n_items
            )
            require_finite(found)
            ratings[pairs] = found.clip(LOWEST_RATING, HIGHEST_RATING)
        return ratings

    @property
    def reads_histories(self) -> bool:
        """False for a user's model that knows only the users it was fitted on, as they were then."""
        if self.fallback_scores is None:
            return hasattr(self.model, "folded_in")
        return not isinstance(self.model, ByUser)

    def _personal_blocks(
        self, histories: Histories, positions: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if hasattr(self.model, "score_blocks"):
            size = max(1, _CACHED_SCORES // 2 // self.train.n_items)
            blocks = self.model.score_blocks(histories.take(positions), size)
            for part, scores in zip(_blocks(positions, size), blocks, strict=True):
                yield part, _for_kernels(scores, (len(part), self.train.n_items))
        elif hasattr(self.model, "sparse_scores"):
            for many in _blocks(positions, _SPARSE_BLOCK):
                sparse = self._sparse_scores(histories.take(many))
                for few in _blocks(np.arange(len(many)), self._dense_block):
                    yield many[few], sparse[few].toarray()
        else:
            for part in _blocks(positions, self._dense_block):
                yield part, self._scores(histories.take(part))

    def _sparse_scores(self, histories: Histories) -> csr_matrix:
        scores = csr_matrix(self.model.sparse_scores(histories), dtype=np.float32)
        _require_shape(scores, histories.matrix.shape)
        require_finite(scores.data)
        return scores

    def _best_items(
        self, histories: Histories, order: TieOrder, length: int, is_allowed: np.ndarray | None
    ) -> Lists:
        if hasattr(self.model, "best_items"):
            lists = self.model.best_items(histories, order, length)
            require_finite(lists.scores)
            return lists
        scores: Any
        if is_allowed is not None and hasattr(self.model, "scores_for_allowed"):
            scores = self.model.scores_for_allowed(histories, is_allowed)
        elif hasattr(self.model, "sparse_scores"):
            scores = self._sparse_scores(histories)
        else:
            require_finite(scores := self._scores(histories))
        return top_items(scores, histories.excluded, order, length)

    @property
    def _list_block(self) -> int:
        if hasattr(self.model, "best_items"):
            return _OWN_BLOCK
        if self.fallback_scores is None and not hasattr(self.model, "predict_all"):
            return 4 * self._dense_block  # such a model finds each item's neighbours once for a block
        return _SPARSE_BLOCK if hasattr(self.model, "sparse_scores") else self._dense_block

    @property
    def _dense_block(self) -> int:
        n_items = self.train.n_items
        return max(
            1, min(max(_LEAST_DENSE_BLOCK, _CACHED_SCORES // n_items), BLOCK_BYTES // (FLOAT_BYTES * n_items))
        )

    def is_personal(self, histories: Histories) -> np.ndarray:
        """Which histories the model scores. The others get the fallback."""
        if self.fallback_scores is None or isinstance(self.model, Popularity):
            return np.full(histories.n_users, self.fallback_scores is None)
        if isinstance(self.model, ByUser):
            return self.train.take(histories.users).user_counts > 0
        return histories.user_counts > 0

    def _scores(self, histories: Histories) -> np.ndarray:
        users, n_items = histories.users, self.train.n_items
        if self.fallback_scores is None:  # not clipped, so that the best items keep their order
            scores = _all_ratings(self.model, users % self.train.n_users, n_items)
            for changed, model in self._folded_in(histories):
                scores[changed] = _all_ratings(model, np.arange(len(changed)), n_items)
            return scores
        return _for_kernels(self.model.score_histories(histories), (len(users), n_items))

    def _folded_in(self, histories: Histories) -> Iterator[tuple[np.ndarray, Any]]:
        """Yields positions of histories that a rating model was not fitted on, and a model of those users."""
        is_changed = ~histories.is_trained & (histories.user_counts > 0) & self.reads_histories
        for changed in _blocks(np.flatnonzero(is_changed), _SPARSE_BLOCK):
            yield changed, self.model.folded_in(histories.take(changed), self.train)

    def _ratings(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        users = np.where(users == NEW, np.int32(self.train.n_users - 1), users)
        items = np.where(items == NEW, np.int32(self.train.n_items - 1), items)
        ratings = np.asarray(self.model.predict(users, items), np.float32)
        _require_shape(ratings, users.shape)
        require_finite(ratings)  # before clipping, which would make a result of it
        return ratings


def _all_ratings(model: Any, users: np.ndarray, n_items: int) -> np.ndarray:
    if hasattr(model, "predict_all"):
        return model.predict_all(users).astype(np.float32)
    items = np.tile(np.arange(n_items, dtype=np.int32), len(users))
    ratings = np.array(model.predict(np.repeat(users, n_items), items), np.float32)
    _require_shape(ratings, items.shape)
    return ratings.reshape(len(users), n_items)


def require_finite(scores: np.ndarray) -> None:
    if not np.isfinite(scores).all():
        raise diverged()


def diverged() -> RunFailure:
    return RunFailure(
        "diverged",
        "the model's scores are not finite, so it diverged; try a lower learning_rate or more regularization",
    )


def _for_kernels(scores: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The scores may come from a user's model, and kernels check no bounds."""
    scores = np.require(scores, np.float32, ["C", "W", "E"])
    _require_shape(scores, shape)
    return scores


def _require_shape(scores: np.ndarray, shape: tuple[int, ...]) -> None:
    if scores.shape != shape:
        raise RunFailure(
            "algorithm", f"the model returned an array of shape {scores.shape}, where {shape} is needed"
        )


def _blocks(positions: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (positions[start : start + size] for start in range(0, len(positions), size))
