"""Intervals and tests over datasets.

Datasets of one family share a source and tend to agree, so the family is the independent unit throughout.
"""

from typing import NamedTuple

import numpy as np

from cf4cf_cli.metalevel.rankings import filled, mean_of_known, positions

# Fewer families than this give no interval and no test.
MIN_FAMILIES = 3


def bootstrap_intervals(
    values: np.ndarray, families: np.ndarray, resamples: int, confidence: float, seed: int
) -> np.ndarray:
    """The interval of each column's mean, as 2 × columns, from a cluster bootstrap of whole families.

    A percentile interval from few clusters is too narrow: it takes the variance with the divisor G, for G
    clusters, and the normal quantile z in place of Student's t. So each end is moved away from the mean by
    the factor √(G / (G − 1)) · t(G − 1) / z.
    """
    from scipy.special import ndtri, stdtrit

    members = _membership(families)
    sums, counts = members @ filled(values, 0), members @ ~np.isnan(values)
    clusters = np.count_nonzero(counts, axis=0)
    enough = clusters >= MIN_FAMILIES
    intervals = np.full((2, values.shape[1]), np.nan)
    if enough.any():
        chances = np.full(len(members), 1 / len(members))
        repeats = np.random.default_rng(seed).multinomial(len(members), chances, resamples).astype(float)
        with np.errstate(invalid="ignore"):  # a resample may hold nothing but gaps
            means = (repeats @ sums[:, enough]) / (repeats @ counts[:, enough])
        quantile = np.nanquantile if np.isnan(means).any() else np.quantile
        upper, n = (1 + confidence) / 2, clusters[enough]
        widening = np.sqrt(n / (n - 1)) * stdtrit(n - 1, upper) / ndtri(upper)
        centres = mean_of_known(values[:, enough])
        intervals[:, enough] = centres + widening * (quantile(means, [1 - upper, upper], axis=0) - centres)
    return intervals.round(12)


class Comparison(NamedTuple):
    mean_rank: np.ndarray  # over the families
    datasets: int
    families: int
    statistic: float
    p_value: float
    critical_difference: float  # two mean ranks that are further apart differ significantly


def friedman(utilities: np.ndarray, families: np.ndarray, confidence: float) -> Comparison | None:
    """Friedman's test and Nemenyi's post-hoc test (Demšar, JMLR 2006), with a block for each family.

    A family ranks the k columns by their mean rank on its datasets that have no gap. With r_ij the rank of
    column j in family i of n, less (k + 1) / 2, and q the quantile of the studentised range:

        χ² = (k − 1) Σ_j (Σ_i r_ij)² / Σ_ij r_ij²        CD = q √(k (k + 1) / 12n)

    For two columns this is the sign test, whose p-value is taken exactly, as χ² gives too small a one.
    The result is None if there are too few families or columns.
    """
    complete = ~np.isnan(utilities).any(axis=1)
    members = _membership(families[complete])
    n, k = len(members), utilities.shape[1]
    if n < MIN_FAMILIES or k < 2:
        return None
    from scipy.stats import binomtest, chi2, studentized_range

    # Not scipy's friedmanchisquare, which refuses two columns and has no result if all tie.
    ranks = positions(-members @ positions(utilities[complete]))
    centred = ranks - (k + 1) / 2
    squares = np.sum(centred**2)
    statistic = float((k - 1) * np.sum(centred.sum(axis=0) ** 2) / squares) if squares else 0.0
    if k == 2 and squares:
        p_value = binomtest(np.sum(centred[:, 0] < 0), np.count_nonzero(centred[:, 0])).pvalue
    else:
        p_value = chi2.sf(statistic, k - 1)
    difference = studentized_range.ppf(confidence, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n))
    return Comparison(
        ranks.mean(axis=0), int(complete.sum()), n, statistic, float(p_value), float(difference)
    )


def fold_margin(differences: np.ndarray, confidence: float) -> float:
    """Half the interval of the mean of paired differences on J folds or windows. It is NaN for fewer than 2.

    Their training rows overlap, so they are not independent. The corrected resampled t-test (Nadeau and
    Bengio, Machine Learning 2003) allows for that: t(J − 1) · s · √(1 / J + 1 / (J − 1)).
    """
    known = differences[~np.isnan(differences)]
    if (n := len(known)) < 2:
        return np.nan
    from scipy.special import stdtrit  # scipy.stats takes half a second to import

    return float(stdtrit(n - 1, (1 + confidence) / 2) * known.std(ddof=1) * np.sqrt(1 / n + 1 / (n - 1)))


def _membership(families: np.ndarray) -> np.ndarray:
    """Families × datasets, with 1 where the dataset is of the family."""
    return (np.unique(families)[:, None] == families).astype(float)
