"""Bootstrap intervals, and the Friedman test with Nemenyi's post-hoc test (Demšar, JMLR 2006)."""

from typing import NamedTuple

import numpy as np

from cf4cf_cli.metalevel.rankings import filled, positions

# With fewer independent values, a bootstrap interval or a test claims more than anyone knows.
LEAST_GROUPS = 3


def bootstrap_intervals(
    values: np.ndarray, groups: np.ndarray, resamples: int, confidence: float, seed: int
) -> np.ndarray:
    """2 × columns: the percentile interval of each column's mean, resampling whole groups of rows."""
    names, codes = np.unique(groups, return_inverse=True)
    members = (codes == np.arange(len(names))[:, None]).astype(float)
    sums, counts = members @ filled(values, 0), members @ ~np.isnan(values)
    enough = np.count_nonzero(counts, axis=0) >= LEAST_GROUPS
    intervals = np.full((2, values.shape[1]), np.nan)
    if enough.any():
        chances = np.full(len(names), 1 / len(names))
        repeats = np.random.default_rng(seed).multinomial(len(names), chances, resamples).astype(float)
        with np.errstate(invalid="ignore"):  # a resample may hold nothing but gaps
            means = (repeats @ sums[:, enough]) / (repeats @ counts[:, enough])
        quantile = np.nanquantile if np.isnan(means).any() else np.quantile
        intervals[:, enough] = quantile(means, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    return intervals.round(12)


class Comparison(NamedTuple):
    mean_rank: np.ndarray
    datasets: int
    statistic: float
    p_value: float
    critical_difference: float  # two mean ranks that are further apart differ significantly


def friedman(utilities: np.ndarray, confidence: float) -> Comparison | None:
    """Compares the columns over the rows that have no gap, or gives None if there are too few of either."""
    complete = utilities[~np.isnan(utilities).any(axis=1)]
    n, k = complete.shape
    if n < LEAST_GROUPS or k < 2:
        return None
    from scipy.stats import chi2, studentized_range

    # Not scipy's friedmanchisquare, which refuses two columns. This form is corrected for ties as that is.
    ranks = positions(complete)
    centred = ranks - (k + 1) / 2
    spread = np.sum(centred**2)
    statistic = float((k - 1) * np.sum(centred.sum(axis=0) ** 2) / spread) if spread else 0.0
    difference = studentized_range.ppf(confidence, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n))
    return Comparison(ranks.mean(axis=0), n, statistic, float(chi2.sf(statistic, k - 1)), float(difference))
