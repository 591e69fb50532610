"""What the known datasets say about a new one, before any trial.

A merit here is the logarithm of a score, signed so that higher is better. Differences are then shares, and
how hard a dataset is only adds a constant. docs/results.md says how the constants below were chosen.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cf4cf_cli.metalevel.features import Standardiser, distances
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import filled, mean_of_known

SHAPE_FEATURES = ("nusers", "nitems", "U.count.mean", "I.count.mean", "U.count.gini", "I.count.gini")
SIMILAR_SHOWN = 3

_LEAST_SHARE = 0.05  # of the best score; below it, a score is simply bad
_REACH = 5.0  # in standard deviations of the shape features: a dataset this far away counts an eighth
_CAUTION = 1.2  # a new dataset strays further than the known ones do from their own mean
_UNFAMILIAR = 2.0  # and further again under a protocol that is not theirs
_OWN_SHARE = 0.15  # of an algorithm's deviation, which no other algorithm's result foretells
_LEAST_DEVIATION = 0.25  # in typical losses of a good algorithm


class Prior(NamedTuple):
    """A Gaussian over the algorithms' merits."""

    mean: np.ndarray
    spread: np.ndarray  # algorithms × algorithms: the covariance from one dataset to another
    noise: np.ndarray  # the same from one fold to another, in squared relative standard errors
    sign: int


class Forecaster:
    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._columns = [known.features.index(name) for name in SHAPE_FEATURES if name in known.features]
        logs = np.log1p(np.abs(known.metafeatures[:, self._columns]))
        self._standardise = Standardiser.fit(logs)
        self._points = self._standardise(logs)
        # Twenty datasets of one family are not twenty times the evidence.
        self._weights = np.bincount(known.groups)[known.groups] ** -0.5
        self._profiles = _profiles(known)
        self._spread = _spread(self._profiles, self._weights, np.isnan(known.utilities).all(axis=0))
        self._noise = _noise(known)

    def prior(self, metafeatures: Mapping[str, float], is_familiar: bool = True) -> Prior:
        """The mean leans towards datasets of a similar shape. `is_familiar`: the protocol is like theirs."""
        squares = self._distances(metafeatures) ** 2
        weights = self._weights * (1 + (squares - squares.min()) / _REACH**2) ** -3
        spread = self._spread if is_familiar else _UNFAMILIAR**2 * self._spread
        return Prior(np.average(self._profiles, 0, weights), spread, self._noise, self._known.sign)

    def neighbours(self, metafeatures: Mapping[str, float]) -> tuple[list[str], bool]:
        """The most similar known datasets, and whether this one is lonelier than nearly all of them."""
        away = self._distances(metafeatures)
        between = distances(self._points, self._points) + np.diag(np.full(len(away), np.inf))
        nearest = self._known.datasets[np.argsort(away)[:SIMILAR_SHOWN]].tolist()
        return nearest, bool(away.min() > np.quantile(between.min(axis=1), 0.95, method="higher"))

    def _distances(self, metafeatures: Mapping[str, float]) -> np.ndarray:
        values = [metafeatures.get(self._known.features[column], np.nan) for column in self._columns]
        return np.linalg.norm(self._points - self._standardise(np.log1p(np.abs(values))), axis=1)


def log_merits(scores: np.ndarray, sign: int, reference: np.ndarray | float) -> np.ndarray:
    """Relative to a reference score, and bounded, so that a score of 0 has a merit too."""
    tiny = 1e-12
    return sign * np.log(np.clip((scores + tiny) / (reference + tiny), _LEAST_SHARE, 1 / _LEAST_SHARE))


def relative_errors(errors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The standard errors of the scores' logarithms. NaN for a score of 0."""
    return np.divide(errors, scores, out=np.full(scores.shape, np.nan), where=scores > 0)


def _best_scores(known: Knowledge) -> np.ndarray:
    return known.sign * np.fmax.reduce(known.utilities, axis=1, keepdims=True)


def _profiles(known: Knowledge) -> np.ndarray:
    """Merits less the best. A gap takes the algorithm's mean; one never tried may well be the best."""
    profiles = log_merits(known.sign * known.utilities, known.sign, _best_scores(known))
    return filled(profiles, mean_of_known(profiles, default=0))


def _spread(profiles: np.ndarray, weights: np.ndarray, is_unknown: np.ndarray) -> np.ndarray:
    usual_losses = -np.median(profiles, axis=0)
    good_loss = max(np.quantile(usual_losses, 1 / 6), 5e-4)
    # How badly an algorithm can lose says little of how far it can win. So the covariance is taken of
    # compressed losses, and stretched back by the compression's slope at each algorithm's usual loss.
    knee = 2 * good_loss
    compressed = knee * np.log1p(-profiles / knee)
    deviations = (compressed - np.average(compressed, 0, weights)) * (1 + usual_losses / knee)
    covariance = (deviations.T * weights) @ deviations / weights.sum()
    ignorance = is_unknown + 0.1 / len(profiles) ** 3  # a few datasets show little of what can happen
    own = _OWN_SHARE**2 * np.diag(covariance) + (_LEAST_DEVIATION * good_loss) ** 2 + ignorance
    return _CAUTION**2 * covariance + np.diag(own)


def _noise(known: Knowledge) -> np.ndarray:
    """Similar algorithms are lucky on the same folds, so their differences are steadier than their scores."""
    n_algorithms = len(known.algorithms)
    merits = log_merits(known.fold_scores, known.sign, _best_scores(known)[:, :, np.newaxis])
    errors = mean_of_known(relative_errors(known.fold_errors, known.fold_scores), axis=2)
    units = np.maximum(mean_of_known(errors, axis=1), 1e-12)[:, np.newaxis, np.newaxis]
    luck = filled((merits - mean_of_known(merits, axis=2)[:, :, np.newaxis]) / units, 0)
    luck = luck.transpose(0, 2, 1).reshape(-1, n_algorithms)
    freedom = len(known) * (merits.shape[2] - 1)
    guess, guess_weight = 0.7 + 0.3 * np.eye(n_algorithms), 5  # for knowledge of few folds
    return (luck.T @ luck + guess_weight * guess) / (freedom + guess_weight)
