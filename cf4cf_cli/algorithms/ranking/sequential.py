"""Models of the order of a user's events: what follows what, and what the next basket holds."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix, identity, vstack

from cf4cf_cli.algorithms.base import NO_TIMES, Algorithm, Range, Span
from cf4cf_cli.algorithms.ranking.models import SumOfWeights
from cf4cf_cli.algorithms.ranking.neighbours import neighbour_memory
from cf4cf_cli.algorithms.training import Histories, TrainingSet
from cf4cf_cli.datasets.events import Shape

_LINKS_AT_ONCE = 2**21
_FADED = 1e-3  # the weight below which an item of a history is left out


class Sequential(Algorithm):
    """Adds up what has followed a user's latest items (sequential rules; Ludewig and Jannach, UMUAI 2018).

    A user's items are ordered by their latest events. The distance d of two is the number of the user's items
    from the time of one to the time of the other, less 1. Where d ≤ reach, each links to the other with
    decay^(d − 1), times `backwards` if it is the later one, times 2^(−their mean age ÷ half_life). The weight
    from i to j is the sum of those links ÷ (|i|^0.5 × |j|^beta). In a history, an item counts
    history_decay^(the number of later times).
    """

    task = "ranking"
    search_space: ClassVar = {
        "decay": Range(0.3, 1.0, log=False),
        "backwards": Range(0.0, 1.0, log=False),
        "beta": Range(0.0, 0.8, log=False),
        "history_decay": Range(0.2, 1.0, log=False),
    }
    search_space_in_time: ClassVar = {"half_life": Range(0.3, 100.0)}

    reach: int = Field(20, ge=1, le=10_000)
    decay: float = Field(0.9, gt=0, le=1)
    backwards: float = Field(0.5, ge=0, le=1)
    beta: float = Field(0.3, ge=0, le=3)
    neighbours: int = Field(100, ge=1, le=1_000_000)
    half_life: Span | None = 4.0
    history_decay: float = Field(0.8, gt=0, le=1)

    def fit(self, train: TrainingSet, seed: int) -> "Successors":
        key = ("successors", *self.model_dump(exclude={"history_decay"}).values())
        weights = train.shared(key, lambda: self._weights(train))
        return Successors(weights, self.history_decay, "" if train.clock else NO_TIMES)

    def memory(self, shape: Shape) -> int:
        links = min(_LINKS_AT_ONCE, 2 * self.reach * shape.ratings)
        return 2 * neighbour_memory(shape.items, self.neighbours, shape) + 32 * links

    def _weights(self, train: TrainingSet) -> csr_matrix:
        from cf4cf_cli.algorithms.ranking.kernels import link_events
        from cf4cf_cli.algorithms.ranking.products import nearest

        times, users, clock = _entry_times(train), train.row_users, train.clock
        order, firsts, lasts = _in_order(users, times)
        items, roots = train.matrix.indices[order].astype(np.int32), np.ones(len(order), np.float32)
        if clock and self.half_life:
            roots = np.sqrt(clock.decay(clock.now - times[order], self.half_life))
        # An event reaches only whole orders, so that the order of equal times plays no part.
        low = np.maximum(lasts - self.reach, train.matrix.indptr[users])
        high = np.minimum(firsts + self.reach, train.matrix.indptr[users + 1] - 1)
        low, high = (
            np.where(firsts[low] == low, low, lasts[low] + 1).astype(np.int32),
            np.where(lasts[high] == high, high, firsts[high] - 1).astype(np.int32),
        )
        by_item = np.argsort(items, kind="stable")
        events = np.append(0, np.cumsum(train.item_counts))
        links = np.append(0, np.cumsum((high - low + 1).clip(0)[by_item]))[events]
        by_distance = (self.decay ** np.arange(-1.0, self.reach)).astype(np.float32)
        norms = np.sqrt(train.item_counts), train.item_counts**self.beta
        blocks = []
        cuts = np.flatnonzero(np.diff(links[:-1] // _LINKS_AT_ONCE)) + 1
        for block in np.split(np.arange(train.n_items), cuts):
            starts = links[block[0] : block[-1] + 2] - links[block[0]]
            targets, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
            sources = by_item[events[block[0]] : events[block[-1] + 1]]
            link_events(
                sources,
                (low, high),
                (firsts, lasts),
                items,
                roots,
                by_distance,
                self.backwards,
                (targets, weights),
            )
            linked = csr_matrix((weights, targets, starts), (len(block), train.n_items))
            each = identity(len(block), np.float32, "csr")
            blocks.append(nearest(each, linked, norms[0][block], norms[1], 0, self.neighbours, block))
        return vstack(blocks, "csr")


@dataclass(frozen=True)
class Successors(SumOfWeights):
    weights: csr_matrix  # source items × target items
    history_decay: float
    note: str

    def sources(self, histories: Histories) -> csr_matrix:
        later = later_orders(histories.row_users, _entry_times(histories))
        return _without_faded(histories, self.history_decay**later)


class TIFUKNN(Algorithm):
    """The next basket, from a user's own baskets and those of similar users (Hu et al., SIGIR 2020).

    A basket is a user's items at one time. A user's profile is the mean of their baskets, each weighed
    decay^(the number of later ones). The score is own_share × the profile + (1 − own_share) × the mean of the
    nearest profiles. Unlike in the paper, baskets are not grouped, and profiles are compared by their cosine.
    """

    task = "ranking"
    search_space: ClassVar = {
        "decay": Range(0.5, 1.0, log=False),
        "own_share": Range(0.0, 1.0, log=False),
        "neighbours": Range(10, 1000),
    }

    decay: float = Field(0.95, gt=0, le=1)
    own_share: float = Field(0.7, ge=0, le=1)
    neighbours: int = Field(100, ge=1, le=1_000_000)

    def fit(self, train: TrainingSet, seed: int) -> "BasketNeighbours":
        profiles = _profiles(train, self.decay)
        note = "" if train.clock else NO_TIMES
        return BasketNeighbours(
            profiles, profiles.T.tocsr(), _lengths(profiles), **self.model_dump(), note=note
        )

    def memory(self, shape: Shape) -> int:
        return 80 * shape.ratings + 32 * shape.users


@dataclass(frozen=True)
class BasketNeighbours:
    by_user: csr_matrix  # the training users' profiles
    by_item: csr_matrix
    lengths: np.ndarray
    decay: float
    own_share: float
    neighbours: int
    note: str

    def score_histories(self, histories: Histories) -> np.ndarray:
        from cf4cf_cli.algorithms.ranking.products import dense_product

        own, shares = self._parts(histories)
        scores = dense_product(shares, self.by_user)
        scores[np.repeat(np.arange(len(scores)), np.diff(own.indptr)), own.indices] += own.data
        return scores

    def sparse_scores(self, histories: Histories) -> csr_matrix:
        own, shares = self._parts(histories)
        return own + shares @ self.by_user

    def _parts(self, histories: Histories) -> tuple[csr_matrix, csr_matrix]:
        """The user's own part of the scores, and the share of each training user's profile."""
        from cf4cf_cli.algorithms.ranking.products import nearest

        own = _profiles(histories, self.decay)
        shares = nearest(own, self.by_item, _lengths(own), self.lengths, 0, self.neighbours, histories.users)
        counts = np.diff(shares.indptr)
        shares.data[:] = (1 - self.own_share) / np.repeat(counts, counts)
        return own * np.float32(self.own_share), shares


def later_orders(users: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each event, the number of later times at which its user has one. `users` is sorted."""
    order, firsts, _ = _in_order(users, times)
    numbers = np.cumsum(firsts == np.arange(len(users)))
    later = np.empty(len(users), np.int64)
    later[order] = numbers[np.cumsum(np.bincount(users))[users] - 1] - numbers
    return later


def _in_order(users: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The events by user and time; and for each in that order, the first and the last with the same two."""
    order = np.lexsort((times, users))
    is_first = np.ones(len(order) + 1, bool)
    is_first[1:-1] = (np.diff(users) != 0) | (np.diff(times[order]) != 0)
    starts = np.flatnonzero(is_first).astype(np.int32)
    sizes = np.diff(starts)
    return order, np.repeat(starts[:-1], sizes), np.repeat(starts[1:] - 1, sizes)


def _entry_times(histories: Histories) -> np.ndarray:
    if histories.clock is None or histories.rows.times is None:
        return np.zeros(histories.matrix.nnz, np.int64)
    return histories.entry_times


def _without_faded(histories: Histories, weights: np.ndarray) -> csr_matrix:
    kept, matrix = np.flatnonzero(weights >= _FADED), histories.matrix
    entries = weights[kept].astype(np.float32), matrix.indices[kept], np.searchsorted(kept, matrix.indptr)
    return csr_matrix(entries, matrix.shape)


def _profiles(histories: Histories, decay: float) -> csr_matrix:
    rows = histories.rows
    times = np.zeros(len(rows), np.int64) if rows.times is None else rows.times
    later = later_orders(rows.users, times)
    is_new_basket = np.diff(later, prepend=-1) != 0
    is_new_basket[rows.pair_starts] = True
    sums = np.bincount(rows.pair_numbers, is_new_basket * decay**later)
    last = np.zeros(histories.n_users, np.int64)
    np.maximum.at(last, rows.users, later)
    totals = np.cumsum(decay ** np.arange(last.max(initial=0) + 1.0))[last]
    profiles = _without_faded(histories, sums)
    profiles.data /= np.repeat(totals, np.diff(profiles.indptr))
    return profiles


def _lengths(profiles: csr_matrix) -> np.ndarray:
    users = np.repeat(np.arange(profiles.shape[0]), np.diff(profiles.indptr))
    return np.sqrt(np.bincount(users, profiles.data**2, profiles.shape[0])).astype(np.float32)
