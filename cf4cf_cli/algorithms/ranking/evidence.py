"""What `Blend` weighs: each user's candidate items, and the features of each candidate.

Times are in horizons and counts are logarithms, so that a weight means the same on any log.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.adapters.calling import ByUser
from cf4cf_cli.algorithms.ranking.sequential import later_orders
from cf4cf_cli.algorithms.training import NEW, Histories, TrainingSet

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.top_items import TieOrder

Features = dict[str, np.ndarray]

TREND_HALF_LIVES = (0.005, 0.02, 0.1, 0.5, 2.0)
_MOMENT = 0.003  # ages below it are not told apart
_YEAR = 364 * 86_400 * 10**6
_DENSE_SCORES = 2**21  # of each member at once
_PLACE_BITS = 16
# A user's usual level of each of these is compared with a candidate's.
_TASTES = ("popularity", "age", "audience activity")
_BY_USER = ("trend 0.02", "trend 0.5", "popularity", "age", "newcomers 2", "audience activity", "had")
_BY_HAD = ("trend 0.1", "trend 2", "popularity", "repeat rate")


class Candidates(NamedTuple):
    """Pairs of a history and an item, sorted by both."""

    users: np.ndarray  # positions among the histories
    items: np.ndarray
    places: np.ndarray  # the best place in any list that proposed it
    scores: np.ndarray  # members × pairs, each from 0 to 1 for the user's best
    tops: np.ndarray  # members × histories: the best score, which the others were divided by

    def take(self, pairs: np.ndarray) -> "Candidates":
        return Candidates(
            self.users[pairs], self.items[pairs], self.places[pairs], self.scores[:, pairs], self.tops
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    members: dict[str, Any]  # fitted models, by name
    items: Features  # a value for each item
    popular: "TieOrder"  # by the best place in any trend
    length: int  # of each member's list of candidates
    has_repeats: bool  # whether a user's own items may be listed
    has_targets: bool
    prefers_sparse: bool

    @classmethod
    def of(cls, train: TrainingSet, members: dict[str, Any], length: int) -> Self:
        from cf4cf_cli.algorithms.top_items import TieOrder

        items = item_features(train)
        trends = [
            values for name, values in items.items() if name.startswith(("trend", "popularity", "newcomers"))
        ]
        best = np.full(train.n_items, train.n_items)
        for values in trends:
            best = np.minimum(best, TieOrder.by(values, items["popularity"]).places)
        # A sparse product pays only while a history reaches a small part of the catalogue.
        prefers_sparse = 1000 * train.matrix.nnz < train.n_users * train.n_items
        popular = TieOrder.by(-best, items["popularity"])
        return cls(
            members,
            items,
            popular,
            length,
            lists_own_items(train),
            train.rows.is_target is not None,
            prefers_sparse,
        )

    def candidates(self, histories: Histories) -> Candidates:
        """The best items of each member, and the popular ones, without those that are excluded."""
        is_sparse = all(map(self._is_sparse, self.members.values()))
        size = 1024 if is_sparse else max(1, min(1024, _DENSE_SCORES // histories.n_items))
        if histories.n_users <= size:
            return self._candidates(histories)
        blocks = []
        for first in range(0, histories.n_users, size):
            block = self._candidates(histories.take(np.arange(first, min(first + size, histories.n_users))))
            blocks.append(block._replace(users=block.users + first))
        return Candidates(*(np.concatenate(parts, axis=-1) for parts in zip(*blocks, strict=True)))

    def features(self, histories: Histories, candidates: Candidates) -> Features:
        """A value for each candidate, by name. A product of two features is named `first × second`."""
        users, items = candidates.users, candidates.items
        features = {name: values[items] for name, values in self.items.items()}
        for name, scores in zip(self.members, candidates.scores, strict=True):
            features |= {f"member {name}": scores, f"member {name}, log": np.log1p(30 * scores) / 3}
        counts = histories.user_counts
        is_known = (counts > 0).astype(np.float32)
        traits = {"activity": (np.log(np.maximum(counts, 1), dtype=np.float32) - 2) * is_known}
        weights = histories.recency(2.0).data
        totals = np.bincount(histories.row_users, weights, histories.n_users)
        for name in _TASTES:
            if name in self.items:
                sums = np.bincount(
                    histories.row_users, weights * self.items[name][histories.matrix.indices], len(totals)
                )
                gaps = features[name] - (sums / np.maximum(totals, 1e-9)).astype(np.float32)[users]
                features[f"unusual {name}"] = (
                    np.sqrt(1 + gaps**2) * (totals / (totals + 1)).astype(np.float32)[users]
                )
        if (clock := histories.clock) and "age" in self.items:
            is_dated = histories.rows.times is not None
            idle = (clock.now - histories.latest_times) / clock.horizon if is_dated else np.zeros(len(counts))
            traits["idleness"] = np.log(idle + 0.03, dtype=np.float32) * is_known
            since = np.log(idle + _MOMENT, dtype=np.float32)[users]
            features["arrived since"] = np.tanh(since - features["age"]) * is_known[users]
            features["peaked since"] = np.tanh(since - features["mean age"]) * is_known[users]
        if self.has_repeats:
            features |= self._own_features(histories, candidates)
            features |= {
                f"{name} × had": features[name] * features["had"] for name in _BY_HAD if name in features
            }
        varying = [name for name in _BY_USER if name in features] + [
            f"member {it}, log" for it in self.members
        ]
        for trait, values in traits.items():
            values = values[users]
            features |= {f"{name} × {trait}": features[name] * values for name in varying}
        is_new = 1 - is_known[users]
        return features | {f"{name} × new user": features[name] * is_new for name in self.items}

    def _own_features(self, histories: Histories, candidates: Candidates) -> Features:
        own = entry_features(histories, "age" in self.items, self.has_targets)
        matrix = histories.matrix
        places = look_up(
            histories.with_entries(np.arange(1, matrix.nnz + 1, dtype=np.float32)), *candidates[:2]
        )
        places = places.astype(np.int32)
        return {name: np.concatenate(([0], values), dtype=np.float32)[places] for name, values in own.items()}

    def _candidates(self, histories: Histories) -> Candidates:
        from cf4cf_cli.algorithms.top_items import NO_ITEM, top_items

        excluded, length = histories.excluded, min(self.length, histories.n_items)
        scores = [self._scores(name, histories) for name in self.members]
        best = [top_items(each, excluded, self.popular, length) for each in scores]
        nothing = csr_matrix(excluded.shape, dtype=np.float32)
        lists = [items for items, _ in best]
        lists.append(top_items(nothing, excluded, self.popular, min(2 * length, histories.n_items))[0])
        keys = np.hstack(
            [(items.astype(np.int64) << _PLACE_BITS) + np.arange(items.shape[1]) for items in lists]
        )
        keys.sort(axis=1)
        is_first = np.diff(keys >> _PLACE_BITS, prepend=NO_ITEM) != 0
        users = np.repeat(np.arange(histories.n_users), is_first.sum(axis=1))
        items, places = np.divmod(keys[is_first], 2**_PLACE_BITS)
        scaled = np.empty((len(scores), len(items)), np.float32)
        tops = np.empty((len(scores), histories.n_users), np.float32)
        for member, (each, (_, listed)) in enumerate(zip(scores, best, strict=True)):
            # Scores count from 0, unless even the best lie near or below it.
            floors = np.minimum(2 * listed[:, -1], 0)
            tops[member] = listed[:, 0] - floors
            found = each[users, items] if isinstance(each, np.ndarray) else look_up(each, users, items)
            scaled[member] = (found - floors[users]) / np.maximum(tops[member], 1e-30)[users]
        return Candidates(users, items, places, scaled.clip(0, 1), tops)

    def _is_sparse(self, model: Any) -> bool:
        return self.prefers_sparse and hasattr(model, "sparse_scores")

    def _scores(self, name: str, histories: Histories) -> np.ndarray | csr_matrix:
        model, shape = self.members[name], (histories.n_users, histories.n_items)
        if self._is_sparse(model):
            scores = model.sparse_scores(histories).astype(np.float32, copy=False)
        elif isinstance(model, ByUser):
            scores = np.zeros(shape, np.float32)
            if len(known := np.flatnonzero(histories.users != NEW)):
                scores[known] = model.score_histories(histories.take(known))
        else:
            scores = np.ascontiguousarray(model.score_histories(histories), np.float32)
        if scores.shape != shape or not np.isfinite(
            (scores if isinstance(scores, np.ndarray) else scores.data).sum()
        ):
            raise ValueError(f"the member {name} must give a finite score for each user and item")
        return scores


def lists_own_items(train: TrainingSet) -> bool:
    """Whether some item of some history is not excluded."""
    if train.excluded is train.matrix:
        return False
    excluded = train.excluded.astype(bool)
    excluded.data[:] = True
    return train.binary.multiply(excluded).nnz < train.matrix.nnz


def look_up(matrix: csr_matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`, for sorted rows. The matrix's own indices need not be sorted."""
    from cf4cf_cli.algorithms.ranking import kernels, products

    found = np.empty(len(rows), np.float32)
    starts, zeros = (
        np.searchsorted(rows, np.arange(matrix.shape[0] + 1)),
        np.zeros(matrix.shape[1], np.float32),
    )
    kernels.look_up(products.arrays(matrix), starts, columns.astype(np.int64, copy=False), zeros, found)
    return found


def item_features(train: TrainingSet) -> Features:
    items, users, rows, clock = train.matrix.indices.astype(np.intp), train.row_users, train.rows, train.clock
    every = train.all_rows

    def total(weights: np.ndarray | None, of: np.ndarray = items) -> np.ndarray:
        return np.bincount(of, weights, train.n_items)

    def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Drawn towards the mean of all the items."""
        sums, sizes = total(weights * values), total(weights)
        return (sums + sums.sum() / (sizes.sum() or 1)) / (sizes + 1)

    counts, ones = train.item_counts, np.ones(len(items))
    features = {"popularity": np.log(counts + 0.5)}
    features["audience activity"] = mean(np.log(train.user_counts[users]), ones)
    if every.feedback == "explicit":
        features["liked share"] = np.log((counts + 2) / (total(None, every.items) + 2.5))
        levels = every.rescaled(every.rating_scale).values
        features["mean rating"] = total(levels - levels.mean(), every.items) / (total(None, every.items) + 3)
    if rows.is_target is not None:
        features["target share"] = np.log(
            (total(np.logical_or.reduceat(rows.is_target, rows.pair_starts)) + 0.5) / (counts + 5)
        )
    if not train.is_temporal or clock is None or rows.times is None or every.times is None:
        return _single(features)

    def ages_of(times: np.ndarray) -> np.ndarray:
        return ((clock.now - times).clip(0) / clock.horizon).astype(np.float32)

    def fading(ages: np.ndarray, half_life: float) -> np.ndarray:
        return np.exp2(np.maximum(ages * np.float32(-1 / half_life), -60))

    ages = ages_of(rows.times[rows.pair_starts])  # of each pair's first event
    weights = {half_life: fading(ages, half_life) for half_life in TREND_HALF_LIVES}
    features |= {f"trend {it:g}": np.log(total(weights[it]) + 0.2) for it in TREND_HALF_LIVES}
    # A list's score is a mean over users, so an item of a user who takes few is worth more.
    busy = np.bincount(users, weights[0.5], train.n_users)[users]
    features["light users"] = np.log(total(weights[0.5] / (1 + busy)) + 0.05)
    oldest = np.zeros(train.n_users, np.float32)
    np.maximum.at(oldest, users, ages)
    is_early = oldest[users] - ages <= 0.5
    shares = is_early / np.sqrt(np.bincount(users, is_early, train.n_users)[users])
    features |= {f"newcomers {it:g}": np.log(total(weights[it] * shares) + 0.1) for it in (0.1, 2.0)}
    recent = np.log(busy + 0.1)
    features["audience pace"] = mean(recent, weights[0.5])
    every_age = ages_of(every.times)
    first, last = np.zeros(train.n_items, np.float32), np.full(train.n_items, every_age.max())
    np.maximum.at(first, every.items, every_age)
    np.minimum.at(last, every.items, every_age)
    features |= {
        "age": np.log(first + _MOMENT),
        "youth": fading(first, 0.5),
        "mean age": np.log(total(ages) / np.maximum(counts, 1) + _MOMENT),
        "quiet": np.log(last + _MOMENT),
        "steadiness": np.log(
            total(None, np.unique(items * 64 + (8 * ages).clip(0, 63).astype(np.intp)) // 64) + 0.5
        ),
    }
    features["popularity, squared"] = (features["popularity"] - np.log(counts.max() + 0.5)) ** 2 / 4
    features["trend 0.5, squared"] = (features["trend 0.5"] - features["trend 0.5"].max()) ** 2 / 4
    if len(every) > 1.01 * len(items):
        features |= {
            f"attention {it:g}": np.log(total(fading(every_age, it), every.items) + 0.2) for it in (0.02, 0.5)
        }
    if len(rows) > 1.01 * len(items):
        latest = ages_of(train.entry_times)
        features["repeat rate"] = np.log(mean(ages - latest > 0.1, ones) + 0.01)
        features["trend of returns"] = np.log(total(fading(latest, 0.5)) + 0.2)
    if rows.is_target is not None:
        features["trend of targets"] = np.log(
            total(fading(ages_of(rows.times), 0.5) * rows.is_target, rows.items) + 0.2
        )
    year = _YEAR / clock.horizon
    if year > 2 and ages.max() > year:
        after, before = (total((ages > year - 1 + shift) & (ages <= year + shift)) for shift in (0, 1))
        features["season"] = np.log((after + 3) / (before + 3))
    return _single(features)


def entry_features(histories: Histories, in_time: bool, has_targets: bool) -> Features:
    """What a user's own events say of each entry of their history."""
    rows, clock, users = histories.rows, histories.clock, histories.row_users
    pairs, size = rows.pair_numbers, histories.matrix.nnz
    features = {"had": np.ones(size), "had: amount": np.log(histories.matrix.data + 0.1)}
    if has_targets:
        is_target = np.zeros(len(rows)) if rows.is_target is None else rows.is_target
        features["had: targets"] = np.log1p(np.bincount(pairs, is_target, size))
    if not in_time or clock is None:
        return features
    times = np.full(len(rows), clock.now) if rows.times is None else np.minimum(rows.times, clock.now)
    ages = (clock.now - times) / clock.horizon
    starts = rows.pair_starts
    ends = np.append(starts, len(rows))[1:] - 1

    def opens(length: float) -> np.ndarray:
        """Which rows are their pair's last in a period of this length."""
        is_last = np.diff(ages // length, append=-1) != 0
        is_last[ends] = True
        return is_last

    is_visit = opens(1 / 30)
    visits = np.bincount(pairs, is_visit, size)
    later = later_orders(rows.users, -(ages * 30).astype(np.int64))
    since, span = ages[ends], ages[starts] - ages[ends]
    features |= {
        "had: visits": np.log(visits),
        "had: again": visits > 1,
        "had: periods": np.log(np.bincount(pairs, opens(0.5), size)),
        "had: time since": np.log(since + 0.01),
        "had: time since first": np.log(ages[starts] + 0.01),
        "had: visits since": np.log1p(later[ends]),
        "had: share of visits": np.log(visits / (later[starts] + 2)),
        "had: latest visits": np.log(np.bincount(pairs, is_visit * 0.8**later, size) + 0.05),
        "had: overdue": (visits > 1) * np.log1p(since * (visits - 1) / (span + 0.1)),
        "had: not due": (visits > 1) * np.log1p(span / np.maximum(visits - 1, 1) / (since + 0.5)),
    }
    for half_life in (0.1, 0.5, 3):
        features[f"had: lately {half_life:g}"] = np.log1p(
            5 * np.bincount(pairs, is_visit * 0.5 ** (ages / half_life), size)
        )
    returns = np.bincount(users, visits > 1, histories.n_users)
    features["had: loyal user"] = np.log((returns + 0.5) / (histories.user_counts + 3))[users]
    return features


def _single(features: Features) -> Features:
    return {name: values.astype(np.float32) for name, values in features.items()}
