"""How good a predicted ranking is. Each measure is taken over the algorithms that have a true result."""

import numpy as np

from cf4cf_cli.metalevel.rankings import positions, regrets

# Up to this many algorithms, comparing all pairs of all draws at once beats a call to scipy for each draw.
_MOST_FOR_ALL_PAIRS = 300


def kendall_tau(ranks: np.ndarray, utilities: np.ndarray) -> float:
    """The mean tau-b of draws × algorithms `ranks`, which have no ties. NaN if all true results tie."""
    known = ~np.isnan(utilities)
    ranks, truth = ranks[:, known], utilities[known]
    if truth.min() == truth.max():
        return np.nan
    if len(truth) > _MOST_FOR_ALL_PAIRS:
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
