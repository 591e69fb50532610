"""Baselines that only count: what is popular, what is popular now, and what a user had before."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from cf4cf_cli.algorithms.base import NO_TIMES, Algorithm, Range, Span

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from cf4cf_cli.algorithms.training import Histories, TrainingSet

DEFAULT_TREND = 0.5  # horizons


@dataclass(frozen=True)
class Popularity:
    """The same scores for everyone."""

    item_scores: np.ndarray
    note: str = ""

    @classmethod
    def of(cls, counts: np.ndarray, note: str = "") -> Self:
        return cls((counts / (counts.sum() or 1)).astype(np.float32), note)

    def score_histories(self, histories: "Histories") -> np.ndarray:
        return np.tile(self.item_scores, (histories.n_users, 1))


class MostPopular(Algorithm):
    """The items with the most users, the same for everyone."""

    task = "ranking"

    def fit(self, train: "TrainingSet", seed: int) -> Popularity:
        return Popularity.of(train.item_counts)


class Trending(Algorithm):
    """The items with the most users lately, the same for everyone.

    A user counts once for an item, at their latest event: as 2^(−age ÷ half_life), and only within the last
    `window`. With neither, the half-life is half a horizon.
    """

    task = "ranking"
    search_space: ClassVar = {"half_life": Range(0.003, 30.0)}

    half_life: Span | None = None
    window: Span | None = None
    targets_only: bool = False  # count only the events that are hits, such as purchases

    def fit(self, train: "TrainingSet", seed: int) -> Popularity:
        rows, clock = train.rows, train.clock
        pairs = (
            rows.take(rows.is_target) if self.targets_only and rows.is_target is not None else rows
        ).merged()
        if clock is None or pairs.times is None:
            return Popularity.of(np.bincount(pairs.items, minlength=train.n_items), NO_TIMES)
        ages = clock.now - pairs.times
        weights = ages < clock.length(self.window) if self.window else np.ones(len(ages), bool)
        if self.half_life or not self.window:
            weights = weights * clock.decay(ages, self.half_life or DEFAULT_TREND)
        return Popularity.of(np.bincount(pairs.items, weights, train.n_items))


class BuyAgain(Algorithm):
    """A user's own items, by how often and how lately they came back to each.

    Each separate order of an item counts 2^(−age ÷ half_life), whatever its quantity. The age is taken from
    the user's latest event. Without times each row is an order, and the larger total breaks a tie.
    """

    task = "ranking"
    revision = 2
    search_space: ClassVar = {"half_life": Range(0.03, 100.0)}

    half_life: Span | None = 3.0

    def fit(self, train: "TrainingSet", seed: int) -> "OwnItems":
        return OwnItems(self.half_life)


@dataclass(frozen=True)
class OwnItems:
    half_life: str | float | None

    def score_histories(self, histories: "Histories") -> np.ndarray:
        return self.sparse_scores(histories).toarray()

    def sparse_scores(self, histories: "Histories") -> "csr_matrix":
        rows, clock = histories.rows, histories.clock
        if clock is None or rows.times is None:
            totals = histories.matrix.data
            orders = np.diff(rows.pair_starts, append=len(rows)) + totals / (1 + totals)
            return histories.with_entries(orders.astype(np.float32))
        opens_order = np.diff(rows.times, prepend=0) != 0
        opens_order[rows.pair_starts] = True
        weights = opens_order.astype(np.float32)
        if self.half_life:
            weights *= clock.decay(histories.latest_times[rows.users] - rows.times, self.half_life)
        return histories.with_entries(np.add.reduceat(weights, rows.pair_starts))
