"""What `Blend` weighs: each user's candidate items, and the features of each candidate."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.adapters.calling import ByUser
from cf4cf_cli.algorithms.ranking.features import (
    COUNTS,
    MOMENT,
    Features,
    ages_of,
    entry_features,
    item_features,
    taste_factors,
    unit_rows,
)
from cf4cf_cli.algorithms.ranking.sequential import later_orders
from cf4cf_cli.algorithms.top_items import NO_ITEM, TieOrder, top_items
from cf4cf_cli.algorithms.training import NEW, Histories, TrainingSet

HISTORY, TRENDING, BOUGHT_BEFORE = KINDS = ("history", "trending", "bought before")

_DENSE_SCORES, _MOST_DENSE_SCORES = 2**21, 2**23  # of each member at once
_LEAST_USERS, _MOST_USERS = 256, 1024  # at once; with fewer, the time goes to Python
_PLACE_BITS = 16
# The features whose weight may depend on the user, or on another feature of the candidate.
_PRODUCTS = {
    "activity": (
        "trend 0.02",
        "trend 0.5",
        "popularity",
        "age",
        "newcomers",
        "audience activity",
        "had",
        "taste",
    ),
    "idleness": ("trend 0.005", "trend 0.02", "trend 0.5", "popularity", "age", "had", "latest taste"),
    "lateness": ("trend 0.1", "trend 0.5", "age", "youth"),
    "members": ("members", "popularity", "trend 0.5", "age", "had"),
    "taste": ("popularity",),
    "had": ("trend 0.1", "trend 2", "popularity", "repeat rate"),
}


class Candidates(NamedTuple):
    """Pairs of a history and an item, sorted by history."""

    users: np.ndarray  # positions among the histories
    items: np.ndarray
    places: np.ndarray  # the best place in any list that proposed it
    scores: np.ndarray  # members × pairs, each from 0 to 1 for the user's best

    def take(self, pairs: np.ndarray) -> "Candidates":
        return Candidates(*(values[..., pairs] for values in self))

    def matrix(self, values: np.ndarray, histories: Histories) -> csr_matrix:
        """Histories × items, from a value for each pair."""
        starts = np.searchsorted(self.users, np.arange(histories.n_users + 1))
        return csr_matrix((values, self.items, starts), histories.matrix.shape)


@dataclass(frozen=True, eq=False)
class Evidence:
    members: dict[str, Any]  # fitted models, by name
    items: Features  # a value for each item
    tastes: np.ndarray  # items × factors
    popular: TieOrder  # by the best place in any trend
    length: int  # of each member's list of candidates
    in_time: bool
    has_repeats: bool  # whether a user's own items may be listed
    has_targets: bool
    prefers_sparse: bool

    @classmethod
    def of(cls, train: TrainingSet, members: dict[str, Any], length: int) -> Self:
        items, tastes = train.shared("item features", lambda: (item_features(train), taste_factors(train)))
        best = np.full(train.n_items, train.n_items)
        for name in items.keys() & {*COUNTS, "newcomers", "trend of returns", "trend of targets"}:
            best = np.minimum(best, TieOrder.by(items[name], items["popularity"]).places)
        return cls(
            members,
            items,
            tastes,
            TieOrder.by(-best, items["popularity"]),
            length,
            train.is_temporal,
            lists_own_items(train),
            train.rows.is_target is not None,
            prefers_sparse=is_sparse(train),
        )

    def candidates(self, histories: Histories, is_allowed: np.ndarray | None = None) -> Candidates:
        """The best items of each member, and the popular ones, without those that are excluded.

        Where only some items may be listed, the best of those join them, or a list could run out.
        """
        size, allowed = _MOST_USERS, None if is_allowed is None else self.popular.among(is_allowed)
        if not all(self._is_sparse(model, histories) for model in self.members.values()):
            cells = np.clip(_LEAST_USERS * histories.n_items, _DENSE_SCORES, _MOST_DENSE_SCORES)
            size = int(np.clip(cells // histories.n_items, 1, size))
        if histories.n_users <= size:
            return self._candidates(histories, allowed)
        blocks = []
        for first in range(0, histories.n_users, size):
            some = histories.take(np.arange(first, min(first + size, histories.n_users)))
            block = self._candidates(some, allowed)
            blocks.append(block._replace(users=block.users + first))
        return Candidates(*(np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)))

    def features(self, histories: Histories, candidates: Candidates) -> Features:
        """A value for each candidate, by name. A product of two features is named `first × second`."""
        features = {name: values[candidates.items] for name, values in self.items.items()}
        logs = np.log1p(30 * candidates.scores) / 3
        for name, scores, log in zip(self.members, candidates.scores, logs, strict=True):
            features |= {f"member {name}": scores, f"member {name}, log": log}
        features |= {"members": logs.mean(axis=0), "members' best": logs.max(axis=0)}
        traits = self._add_likeness(features, histories, candidates)
        if self.has_repeats:
            numbers = histories.with_entries(np.arange(1, histories.matrix.nnz + 1, dtype=np.float32))
            entries = look_up(numbers, candidates.users, candidates.items).astype(np.intp)
            for name, values in entry_features(histories, self.in_time, self.has_targets).items():
                features[name] = np.concatenate(([0], values), dtype=np.float32)[entries]
        factors, members = features | traits, tuple(f"member {name}, log" for name in self.members)
        for second, firsts in (_PRODUCTS | {"new user": tuple(self.items)}).items():
            for first in firsts + members * (second in ("activity", "idleness")):
                if first in factors and second in factors:
                    features[f"{first} × {second}"] = factors[first] * factors[second]
        return features

    def for_new_user(self, train: TrainingSet, items: np.ndarray) -> Features:
        zeros, scores = np.zeros(len(items), np.intp), np.zeros((len(self.members), len(items)), np.float32)
        return self.features(train.take(np.array([NEW])), Candidates(zeros, items, zeros, scores))

    def _add_likeness(self, features: Features, histories: Histories, candidates: Candidates) -> Features:
        """Add how each candidate suits its user's history, and return the traits of each candidate's user."""
        users, owners, owned = candidates.users, histories.row_users, histories.matrix.indices
        recency, counts = histories.recency(3.0 if self.in_time else None), histories.user_counts
        totals, is_known = np.bincount(owners, recency.data, len(counts)), counts > 0

        def each(by_user: np.ndarray) -> np.ndarray:
            return by_user.astype(np.float32)[users]

        def summed(by_entry: np.ndarray) -> np.ndarray:
            return np.bincount(owners, recency.data * by_entry, len(counts))

        def likeness(weights: csr_matrix) -> np.ndarray:
            from cf4cf_cli.algorithms.top_items import spares_kernels

            if spares_kernels(weights.shape):
                return np.vecdot(2 * unit_rows(weights @ self.tastes)[users], self.tastes[candidates.items])
            from cf4cf_cli.algorithms.ranking.kernels import dot_rows
            from cf4cf_cli.algorithms.ranking.products import dense_product

            tastes = 2 * unit_rows(dense_product(weights, self.tastes))
            return dot_rows(tastes, users, self.tastes, candidates.items.astype(np.intp, copy=False))

        features["taste"], trust = likeness(recency), each(totals / (totals + 1))
        for name in ("popularity", "audience activity", *["age"] * self.in_time):
            gaps = features[name] - each(summed(self.items[name][owned]) / np.maximum(totals, 1e-9))
            features[f"unusual {name}"] = np.sqrt(1 + gaps**2) * trust
        traits = {
            "activity": each((np.log(np.maximum(counts, 1)) - 2) * is_known),
            "new user": each(~is_known),
        }
        if not self.in_time:
            return traits
        idle, ages, later = np.zeros(len(counts)), np.zeros(len(owned)), np.zeros(len(owned))
        if (
            histories.rows.times is not None
        ):  # a visitor's items may come without times, and then count as fresh
            idle, ages = ages_of(histories, histories.latest_times), ages_of(histories, histories.entry_times)
            later = later_orders(owners, histories.entry_times)
        features["latest taste"] = likeness(
            histories.with_entries((0.7 ** later.clip(0, 50)).astype(np.float32))
        )
        features["unseen since"] = np.tanh(each(np.log(idle + MOMENT)) - features["age"]) * each(is_known)
        ages_then = np.log(np.maximum(np.exp(self.items["age"][owned]) - ages, 0) + 0.05)
        return traits | {
            "idleness": each(np.log(idle + 0.03) * is_known),
            "lateness": each(summed(ages_then) / (totals + 1)),
        }

    def _candidates(self, histories: Histories, allowed: TieOrder | None) -> Candidates:
        excluded, length = histories.excluded, min(self.length, histories.n_items)
        scores = [self._scores(name, histories) for name in self.members]
        best = [top_items(each, excluded, self.popular, length) for each in scores]
        nothing = csr_matrix(excluded.shape, dtype=np.float32)
        lists = [items for items, _ in best]
        lists.append(top_items(nothing, excluded, self.popular, min(2 * length, histories.n_items))[0])
        if allowed is not None:
            most = min(length, len(allowed.items))
            lists += [top_items(each, excluded, allowed, most).items for each in (*scores, nothing)]
        keys = np.hstack(
            [(items.astype(np.int64) << _PLACE_BITS) + np.arange(items.shape[1]) for items in lists]
        )
        keys.sort(axis=1)
        is_first = np.diff(keys >> _PLACE_BITS, prepend=NO_ITEM) != 0
        users, keys = np.repeat(np.arange(histories.n_users), is_first.sum(axis=1)), keys[is_first]
        items, scaled = keys >> _PLACE_BITS, np.empty((len(scores), len(keys)), np.float32)
        for member, (each, (_, listed)) in enumerate(zip(scores, best, strict=True)):
            floors = np.minimum(
                2 * listed.min(axis=1), 0
            )  # scores count from 0, unless some of the best lie below
            found = each[users, items] if isinstance(each, np.ndarray) else look_up(each, users, items)
            ranges = np.maximum(listed[:, 0] - floors, 1e-30)[users]
            scaled[member] = (found - floors[users]).clip(0, ranges) / ranges
        return Candidates(users, items, keys & (2**_PLACE_BITS - 1), scaled)

    def _is_sparse(self, model: Any, histories: Histories) -> bool:
        return (self.prefers_sparse or _are_lone(histories)) and hasattr(model, "sparse_scores")

    def _scores(self, name: str, histories: Histories) -> np.ndarray | csr_matrix:
        model, shape = self.members[name], (histories.n_users, histories.n_items)
        if self._is_sparse(model, histories):
            scores = model.sparse_scores(histories).astype(np.float32, copy=False)
        elif isinstance(model, ByUser):
            scores = np.zeros(shape, np.float32)
            if len(known := np.flatnonzero(histories.users != NEW)):
                scores[known] = model.score_histories(histories.take(known))
        else:
            scores = np.require(model.score_histories(histories), np.float32, ["C", "W", "E"])
        if (
            scores.shape != shape
            or not np.isfinite(scores if isinstance(scores, np.ndarray) else scores.data).all()
        ):
            raise ValueError(f"the member {name} must give a finite score for each user and item")
        return _sparse_if_thin(scores) if isinstance(scores, np.ndarray) and _are_lone(histories) else scores


def _are_lone(histories: Histories) -> bool:
    """Whether each has one item at most, as for similar items and reasons. One item reaches few others."""
    return histories.user_counts.max(initial=0) <= 1


def _sparse_if_thin(scores: np.ndarray) -> np.ndarray | csr_matrix:
    """Selecting from dense scores is slow where nearly all of them tie at 0."""
    is_scored = scores != 0
    if 20 * np.count_nonzero(is_scored) > scores.size:
        return scores
    cells = np.divmod(np.flatnonzero(is_scored), scores.shape[1])
    return csr_matrix((scores[cells], cells), scores.shape)


def kind_of(feature: str) -> str:
    if feature.startswith("had") or feature.endswith("× had"):
        return BOUGHT_BEFORE
    is_personal = feature.startswith("unusual") or "member" in feature or "taste" in feature
    return HISTORY if is_personal else TRENDING


def is_sparse(train: TrainingSet) -> bool:
    """Whether a history reaches so small a part of the catalogue that sparse products pay."""
    return 1000 * train.matrix.nnz < train.n_users * train.n_items


def lists_own_items(train: TrainingSet) -> bool:
    """Whether some item of some history is not excluded."""
    if train.excluded is train.matrix:
        return False
    excluded = train.excluded.astype(bool)
    excluded.data[:] = True
    return train.binary.multiply(excluded).nnz < train.matrix.nnz


def look_up(matrix: csr_matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`, for sorted rows. The matrix's own indices need not be sorted."""
    from cf4cf_cli.algorithms.top_items import spares_kernels

    if spares_kernels(matrix.shape):
        return matrix.toarray()[rows, columns].astype(np.float32)
    from cf4cf_cli.algorithms.ranking import kernels, products

    found, zeros = np.empty(len(rows), np.float32), np.zeros(matrix.shape[1], np.float32)
    starts = np.searchsorted(rows, np.arange(matrix.shape[0] + 1))
    kernels.look_up(products.arrays(matrix), starts, columns.astype(np.int64, copy=False), zeros, found)
    return found
