"""The 74 metafeatures of Cunha, Soares and de Carvalho (2016), named `object.function.summary`."""

import numpy as np

from cf4cf_cli.datasets.events import Events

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


def compute_metafeatures(ratings: Events) -> dict[str, float]:
    """All 74 values, each finite. Users and items without rows play no part.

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
