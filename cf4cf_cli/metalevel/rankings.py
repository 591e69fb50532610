"""Scores to positions to ratings, and the measures of a predicted ranking.

All of these work along the last axis, and NaN is a gap.
"""

import numpy as np

from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING

MIDDLE_RATING = (LOWEST_RATING + HIGHEST_RATING) / 2

# Up to this many algorithms, comparing all pairs of all draws at once beats a call to scipy for each draw.
_MAX_FOR_ALL_PAIRS = 300


def positions(utilities: np.ndarray) -> np.ndarray:
    """The rank of each utility, with 1 for the highest. Ties share their mean rank."""
    from scipy.stats import rankdata

    # Gaps are ranked last and then blanked, as nan_policy="omit" makes a Python call for each row.
    return np.where(np.isnan(utilities), np.nan, rankdata(filled(-utilities, np.inf), axis=-1))


def rating_of(position: np.ndarray, out_of: np.ndarray | int) -> np.ndarray:
    """Equation 1 of the CF4CF paper: 5 for the first position, down to 1 for the last."""
    return (HIGHEST_RATING - LOWEST_RATING) * (out_of - position) / np.maximum(out_of - 1, 1) + LOWEST_RATING


def to_ratings(utilities: np.ndarray) -> np.ndarray:
    """Equation 1 over the algorithms that have a result. A lone result says nothing, so it is a gap."""
    count = np.sum(~np.isnan(utilities), axis=-1, keepdims=True)
    return np.where(count > 1, rating_of(positions(utilities), count), np.nan)


def to_ranks(ratings: np.ndarray, tie_break: np.ndarray) -> np.ndarray:
    """Ranks from 1, with no ties: equal ratings go by the higher `tie_break`, then by column."""
    # Rounded, so that the order in which a sum was taken never decides a tie.
    keys = np.broadcast_arrays(-np.round(tie_break, 9), -np.round(ratings, 9))
    return np.lexsort(keys, axis=-1).argsort(axis=-1) + 1


def regrets(utilities: np.ndarray) -> np.ndarray:
    """The share of the best score that each algorithm loses. Against a best score of 0, a loss is total."""
    best = np.fmax.reduce(utilities, axis=-1, keepdims=True)
    loss = best - utilities
    return np.divide(loss, np.abs(best), out=np.sign(loss), where=best != 0)


def mean_of_known(values: np.ndarray, axis: int = 0, default: float | np.ndarray = np.nan) -> np.ndarray:
    """The mean that leaves out gaps, and is `default` where there is nothing else."""
    count = np.sum(~np.isnan(values), axis=axis)
    return np.where(count > 0, np.nansum(values, axis=axis) / np.maximum(count, 1), default)


def filled(values: np.ndarray, default: float | np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), default, values)


def kendall_tau(ranks: np.ndarray, utilities: np.ndarray) -> float:
    """The mean tau-b of draws × algorithms `ranks`, which have no ties. NaN if all true results tie."""
    known = ~np.isnan(utilities)
    ranks, truth = ranks[:, known], utilities[known]
    if truth.min() == truth.max():
        return np.nan
    if len(truth) > _MAX_FOR_ALL_PAIRS:
        from scipy.stats import kendalltau

        return float(np.mean([kendalltau(-draw, truth).statistic for draw in ranks]))
    better, worse = np.nonzero(truth[:, None] > truth)
    agreement = 2 * np.count_nonzero(ranks[:, better] < ranks[:, worse]) / len(ranks) - len(better)
    return float(agreement / np.sqrt(len(better) * len(truth) * (len(truth) - 1) / 2))


def measure_ranking(
    ranks: np.ndarray, utilities: np.ndarray, sign: int, ranks_only: bool
) -> dict[str, float]:
    """Every measure, as the mean over the draws in `ranks`, which is draws × algorithms.

    An algorithm without a true result is passed over, as a user would pass over one that fails to run.
    """
    known = ~np.isnan(utilities)
    truth = utilities[known]
    order = ranks[:, known].argsort(axis=1)
    measures = {
        "kendall_tau": kendall_tau(ranks, utilities),
        "spearman": _spearman(order, truth),
        "best_picked": float(np.mean(truth[order[:, 0]] == truth.max())),
    }
    if ranks_only:
        return measures
    tops = np.minimum(np.arange(len(utilities)), len(truth) - 1)
    regret = np.minimum.accumulate(regrets(truth)[order], axis=1).mean(axis=0)[tops]
    impact = sign * np.maximum.accumulate(truth[order], axis=1).mean(axis=0)[tops]
    for name, curve in (("regret", regret), ("impact", impact)):
        measures |= {f"{name}@{t}": value for t, value in enumerate(curve.tolist(), start=1)}
    return measures


def _spearman(order: np.ndarray, truth: np.ndarray) -> float:
    middle = (len(truth) + 1) / 2
    true, predicted = positions(truth) - middle, np.arange(1, len(truth) + 1) - middle
    scale = np.sqrt(np.sum(true**2) * np.sum(predicted**2))
    return float(np.mean(true[order] @ predicted) / scale) if scale else np.nan
