"""The 74 metafeatures of Cunha, Soares and de Carvalho (2016), and four more for dated logs."""

from itertools import islice

import numpy as np

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.timeline import Timeline

# Raise it whenever a value changes, so that stored metafeatures are redone.
REVISION = 1

SUMMARIES = ("max", "min", "mean", "sd", "median", "mode", "entropy", "gini", "skewness", "kurtosis")

# What correlation feature selection left of the 74 in the CF4CF paper (2018).
PAPER_FEATURES = (
    "nusers",
    "R.ratings.kurtosis",
    "R.ratings.sd",
    "I.count.kurtosis",
    "I.count.min",
    "I.mean.entropy",
    "I.sum.skewness",
    "U.sum.entropy",
    "U.mean.min",
    "sparsity",
    "U.sum.kurtosis",
    "U.mean.skewness",
)

TIME_FEATURES = ("time.repeat_share", "time.item_turnover", "time.popularity_drift", "time.new_user_share")
_WINDOWS = 3


def compute_metafeatures(ratings: Events) -> dict[str, float]:
    """All 74 values, each finite and named `object.function.summary`. Ids without rows play no part.

    Explicit ratings count on the scale 1 to 5. Counts and events are added up for each pair and count as
    log2(1 + total), so that one event is a 1 and one heavy listener does not decide every summary.
    """
    merged = ratings.merged().rescaled(ratings.rating_scale)
    values = merged.values if merged.feedback == "explicit" else np.log2(1 + np.maximum(merged.values, 0))
    distributions = {"R.ratings": values}
    for side, codes in (("U", merged.users), ("I", merged.items)):
        counts = np.bincount(codes)
        sums = np.bincount(codes, values)[counts > 0]
        counts = counts[counts > 0]
        # Rounded, so that equal means are equal to the last bit, and a constant distribution is seen as one.
        distributions |= {
            f"{side}.count": counts,
            f"{side}.mean": np.round(sums / counts, 9),
            f"{side}.sum": np.round(sums, 9),
        }
    users, items = len(distributions["U.count"]), len(distributions["I.count"])
    features = {
        "nusers": float(users),
        "nitems": float(items),
        "nratings": float(len(merged)),
        "sparsity": 1 - len(merged) / max(users * items, 1),
    }
    for prefix, distribution in distributions.items():
        features |= {f"{prefix}.{name}": value for name, value in describe(distribution).items()}
    return features


def time_metafeatures(events: Events, horizon: int | None = None) -> dict[str, float]:
    """Means over a log's last three windows, each from 0 to 1. An undated or a very short log has none.

    Of a window's distinct pairs, `repeat_share` occurred before it, and `item_turnover` have an item that did
    not. `new_user_share` of its users had no earlier row. `popularity_drift` is 1 less the cosine between the
    items' numbers of users in the window and in the horizon before it.
    """
    if events.times is None or not len(events):
        return {}
    times, timeline, by_window = events.times, Timeline(events.times, horizon), []
    users, items = events.users[events.pair_starts], events.items[events.pair_starts]

    def pairs_with(is_chosen: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(is_chosen, events.pair_starts)

    for window in islice(timeline.latest_windows(), _WINDOWS):
        is_earlier = times < window.start
        inside, before = pairs_with(window.holds(times)), pairs_with(is_earlier)
        previous = pairs_with(is_earlier & (times >= window.start - timeline.horizon))
        now, then, ever = (
            np.bincount(items[it], minlength=events.n_items) for it in (inside, previous, before)
        )
        active, known = (np.bincount(users[it], minlength=events.n_users) > 0 for it in (inside, before))
        if inside.any():
            cosine = now @ then / max(float(np.linalg.norm(now) * np.linalg.norm(then)), 1)
            turnover = now[ever == 0].sum() / now.sum()
            by_window.append((before[inside].mean(), turnover, abs(1 - cosine), 1 - known[active].mean()))
    return dict(zip(TIME_FEATURES, np.mean(by_window, axis=0).tolist(), strict=True)) if by_window else {}


def describe(distribution: np.ndarray) -> dict[str, float]:
    """The ten summaries of values that are not negative. A constant has no spread and no shape: all 0."""
    summaries = dict.fromkeys(SUMMARIES, 0.0)
    n = len(distribution)
    if n == 0:
        return summaries
    # Millions of ratings have few distinct values, so all that follows the sort is cheap.
    distinct, repeats = np.unique(distribution, return_counts=True)
    values, shares, ends = distinct.astype(np.float64), repeats / n, np.cumsum(repeats)
    mean = np.sum(shares * values)
    summaries |= {
        "max": values[-1],
        "min": values[0],
        "mean": mean,
        "median": values[np.searchsorted(ends, [(n - 1) // 2, n // 2], side="right")].mean(),
        "mode": values[repeats.argmax()],
    }
    if len(values) > 1:
        sd = np.sqrt(np.sum(repeats * (values - mean) ** 2) / (n - 1))
        standard = (values - mean) / sd
        mean_positions = ends - (repeats - 1) / 2
        summaries |= {
            "sd": sd,
            # The generalised entropy index with α = ½, as in the authors' tables; not Shannon's entropy.
            "entropy": 4 * (1 - np.sum(shares * np.sqrt(values / mean))),
            "gini": 2 * np.sum(shares * mean_positions * values) / (n * mean) - (n + 1) / n,
            "skewness": np.sum(shares * standard**3),
            "kurtosis": np.sum(shares * standard**4) - 3,
        }
    return {name: float(value) for name, value in summaries.items()}
