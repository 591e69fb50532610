"""What a log says of each item, and of each item in a history: the features that `Blend` weighs.

Times are in horizons and counts are logarithms, so that a weight means about the same on any log.
"""

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.ranking.sequential import later_orders
from cf4cf_cli.algorithms.training import Histories, TrainingSet

Features = dict[str, np.ndarray]

MOMENT = 0.003  # ages below it are not told apart
_TREND_HALF_LIVES = (0.001, 0.005, 0.02, 0.1, 0.5, 2.0)
COUNTS = ("popularity", *(f"trend {half_life:g}" for half_life in _TREND_HALF_LIVES))
_YEAR = 364 * 86_400 * 10**6  # in whole weeks
_VISITS_PER_HORIZON = 30  # a user's events within one such period are one visit
_TASTE_FACTORS, _POWER_STEPS = 32, 4


def item_features(train: TrainingSet) -> Features:
    """A value for each item. Those of time are there only if a later time is the judge."""
    rows, every, counts = train.rows, train.all_rows, train.item_counts
    pairs, events = _ByItem(train.matrix.indices, train.n_items), _ByItem(every.items, train.n_items)
    features = {
        "popularity": _level(counts, 0.5),
        "audience activity": pairs.mean(np.log(train.user_counts[train.row_users])),
    }
    features["popularity, squared"] = features["popularity"] ** 2 / 4
    if every.feedback == "explicit":
        ratings = every.rescaled(every.rating_scale).values
        features["liked share"] = np.log((counts + 2) / (events.sum() + 2.5))
        features["mean rating"] = events.sum(ratings - ratings.mean()) / (events.sum() + 3)
    if rows.is_target is not None:
        reached = pairs.sum(np.logical_or.reduceat(rows.is_target, rows.pair_starts))
        features["target share"] = np.log((reached + 0.5) / (counts + 5))
    if train.is_temporal:
        features |= _features_in_time(train, pairs, events)
    return {name: values.astype(np.float32) for name, values in features.items()}


def _features_in_time(train: TrainingSet, pairs: "_ByItem", events: "_ByItem") -> Features:
    rows, every, users, clock = train.rows, train.all_rows, train.row_users, train.clock
    assert clock is not None and rows.times is not None and every.times is not None
    ages = ages_of(train, rows.times[rows.pair_starts])  # of each pair's first event
    weights = {half_life: _fading(ages, half_life) for half_life in _TREND_HALF_LIVES}
    trends = {half_life: pairs.sum(each) for half_life, each in weights.items()}
    features = {f"trend {half_life:g}": _level(trend, 0.2) for half_life, trend in trends.items()}
    features["trend 0.5, squared"] = features["trend 0.5"] ** 2 / 4
    features["burst"] = np.log1p(8 * (trends[0.1] + 0.2) / (trends[2] + 0.2))

    # Lists are judged by a mean over users, so an item that light users take is worth more.
    pace = np.bincount(users, weights[0.5])[users]
    features["light users"] = _level(pairs.sum(weights[0.5] / (1 + pace)), 0.05)
    features["audience pace"] = pairs.mean(np.log(pace + 0.1), weights[0.5])
    is_early = _largest(users, ages, train.n_users)[users] - ages <= 0.5
    shares = is_early / np.sqrt(np.bincount(users, is_early)[users])
    features["newcomers"] = _level(pairs.sum(weights[2] * shares), 0.1)

    # A disliked or repeated row still shows that an item is there to be had.
    event_ages = ages_of(train, every.times)
    first = _largest(events.items, event_ages, train.n_items)
    last = first - _largest(events.items, first[events.items] - event_ages, train.n_items)
    eighths = np.zeros((train.n_items, 64), bool)
    eighths[pairs.items, (8 * ages).clip(0, 63).astype(np.intp)] = True
    features |= {
        "age": np.log(first + MOMENT),
        "youth": _fading(first, 0.5),
        "novelty": _fading(first, 0.07),
        "mean age": np.log(pairs.sum(ages) / np.maximum(train.item_counts, 1) + MOMENT),
        "quiet": np.log(last.clip(0) + MOMENT),
        "long quiet": np.log1p(3 * last),
        "steadiness": np.log(eighths.sum(axis=1) + 0.5),
    }
    if len(every) > 1.01 * len(ages):
        features["attention"] = _level(events.sum(_fading(event_ages, 0.1)), 0.2)
    if len(rows) > 1.01 * len(ages):
        latest = ages_of(train, train.entry_times)
        features["repeat rate"] = np.log(pairs.mean(ages - latest > 0.1) + 0.01)
        features["trend of returns"] = _level(pairs.sum(_fading(latest, 0.5)), 0.2)
    if every.is_target is not None:
        features["trend of targets"] = _level(events.sum(_fading(event_ages, 0.5) * every.is_target), 0.2)
    if 2 < (year := _YEAR / clock.horizon) < ages.max(initial=0):
        after, before = (pairs.sum((ages > start - 1) & (ages <= start)) for start in (year, year + 1))
        features["season"] = np.log((after + 3) / (before + 3))
    return features


def entry_features(histories: Histories, in_time: bool, has_targets: bool) -> Features:
    """What a user's own events say of each entry of their history."""
    rows, users, size = histories.rows, histories.row_users, histories.matrix.nnz
    pairs, starts = rows.pair_numbers, rows.pair_starts
    features = {"had": np.ones(size), "had: amount": np.log(histories.matrix.data + 0.1)}
    if has_targets:
        is_target = np.zeros(len(rows)) if rows.is_target is None else rows.is_target
        features["had: targets"] = np.log1p(np.bincount(pairs, is_target, size))
    if not in_time:
        return features
    ages = np.zeros(len(rows), np.float32) if rows.times is None else ages_of(histories, rows.times)
    ends = np.append(starts, len(rows))[1:] - 1

    def closes(periods: np.ndarray) -> np.ndarray:
        """Which rows are their pair's last in their period."""
        is_last = np.diff(periods, append=-1) != 0
        is_last[ends] = True
        return is_last

    periods = (ages * _VISITS_PER_HORIZON).astype(np.int64)
    is_visit, later = closes(periods), later_orders(rows.users, -periods)
    visits, since, span = np.bincount(pairs, is_visit, size), ages[ends], ages[starts] - ages[ends]
    returns = np.bincount(users, visits > 1, histories.n_users)
    features |= {
        "had: visits": np.log(visits),
        "had: again": visits > 1,
        "had: periods": np.log(np.bincount(pairs, closes(2 * periods // _VISITS_PER_HORIZON), size)),
        "had: time since": np.log(since + 0.01),
        "had: time since first": np.log(ages[starts] + 0.01),
        "had: visits since": np.log1p(later[ends]),
        "had: share of visits": np.log(visits / (later[starts] + 2)),
        "had: latest visits": np.log(np.bincount(pairs, is_visit * 0.8**later, size) + 0.05),
        # Both set the time since against the pair's own interval (Bhagat et al., KDD 2018).
        "had: overdue": np.log1p(since * (visits - 1) / (span + 0.1)),
        "had: not due": np.log1p(span / np.maximum(visits - 1, 1) / (since + 0.5)),
        "had: loyal user": np.log((returns + 0.5) / (histories.user_counts + 3))[users],
    }
    for half_life in (0.1, 0.5, 3):
        lately = np.bincount(pairs, is_visit * _fading(ages, half_life), size)
        features[f"had: lately {half_life:g}"] = np.log1p(5 * lately)
    return features


def taste_factors(train: TrainingSet) -> np.ndarray:
    """Items × factors, of length 1, so that the cosine of two items says how alike they are, however popular.

    They span about the leading singular vectors of the matrix with each row and column divided by the root of
    its count (Shen et al., CIKM 2021).
    """
    weights = (train.user_counts[train.row_users] + 5) * (train.item_counts[train.matrix.indices] + 10)
    matrix: csr_matrix = train.with_entries(weights.astype(np.float32) ** -0.5)
    factors = np.random.default_rng(0).standard_normal((train.n_items, _TASTE_FACTORS), np.float32)
    for _ in range(_POWER_STEPS):
        factors = matrix.T @ (matrix @ factors)
        squares, axes = np.linalg.eigh((factors.T @ factors).astype(float))
        factors = factors @ (axes / np.sqrt(squares.clip(squares.max() * 1e-6 + 1e-30))).astype(np.float32)
    return unit_rows(matrix.T @ (matrix @ factors))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def ages_of(histories: Histories, times: np.ndarray) -> np.ndarray:
    assert histories.clock is not None
    return (np.maximum(histories.clock.now - times, 0) / histories.clock.horizon).astype(np.float32)


class _ByItem:
    """Sums and means for each item, over rows with these items."""

    def __init__(self, items: np.ndarray, n_items: int) -> None:
        self.items, self._n_items = items.astype(np.intp), n_items

    def sum(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.items, values, self._n_items)

    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """As if each item had one more row, at the mean of all the rows."""
        sums, sizes = self.sum(values if weights is None else weights * values), self.sum(weights)
        return (sums + sums.sum() / (sizes.sum() or 1)) / (sizes + 1)


def _level(counts: np.ndarray, smoothing: float) -> np.ndarray:
    """The logarithm of each count as a share of the largest."""
    return np.log((counts + smoothing) / (counts.max() + smoothing))


def _fading(ages: np.ndarray, half_life: float) -> np.ndarray:
    return np.exp2(np.maximum(ages * np.float32(-1 / half_life), -60))


def _largest(codes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    largest = np.zeros(size, np.float32)
    np.maximum.at(largest, codes, values)
    return largest
