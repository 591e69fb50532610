"""What the known datasets say about a new one, before any trial.

A utility here is the logarithm of a score, signed so that higher is better. Differences are then shares, and
how hard a dataset is only adds a constant.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cf4cf_cli.metalevel.features import Standardiser, distances
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.metafeatures import TIME_FEATURES
from cf4cf_cli.metalevel.rankings import filled, mean_of_known

SHAPE_FEATURES = ("nusers", "nitems", "U.count.mean", "I.count.mean", "U.count.gini", "I.count.gini")
SIMILAR_SHOWN = 3

_LEAST_SHARE = 0.05  # of the best score; below it, a score is simply bad
_REACH = 5.0  # in standard deviations of the shape features: a dataset this far away counts an eighth
_CAUTION = 1.2  # a new dataset strays further than the known ones do from their own mean
_UNFAMILIAR = 2.0  # and further again under a protocol that is not theirs
_OWN_SHARE = 0.15  # of an algorithm's deviation, which no other algorithm's result foretells
_LEAST_DEVIATION = 0.25  # in units
_LEVEL_WITH_THE_BEST = 0.5  # in units
_ENOUGH_DATASETS = 10  # to call an algorithm weak
_VARIANT_NOISE = 0.15  # the share of a variant's luck on a fold that its parent does not have


class Prior(NamedTuple):
    """A Gaussian over the algorithms' utilities."""

    mean: np.ndarray
    covariance: np.ndarray  # algorithms × algorithms: the covariance from one dataset to another
    noise: np.ndarray  # the same from one fold to another, in squared relative standard errors
    sign: int
    unit: float  # the share of the best score that a good algorithm usually loses
    is_strong: np.ndarray  # whether it has been level with the best on some dataset

    def with_variant(self, parent: int, shift: float, deviation: float) -> "Prior":
        """With one more candidate, whose utility is the parent's plus N(shift, deviation²) units."""
        rows = [*range(len(self.mean)), parent]
        mean, covariance, noise = (
            self.mean[rows],
            self.covariance[np.ix_(rows, rows)],
            self.noise[np.ix_(rows, rows)],
        )
        mean[-1] += shift * self.unit
        covariance[-1, -1] += (deviation * self.unit) ** 2
        noise[-1, -1] += _VARIANT_NOISE * noise[-1, -1]
        return Prior(mean, covariance, noise, self.sign, self.unit, np.append(self.is_strong, False))


class Forecaster:
    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._columns = [
            known.features.index(name) for name in SHAPE_FEATURES + TIME_FEATURES if name in known.features
        ]
        logs = np.log1p(np.abs(known.metafeatures[:, self._columns]))
        self._standardise = Standardiser.fit(logs)
        self._points = self._standardise(logs)
        # Twenty datasets of one family are not twenty times the evidence.
        self._weights = np.bincount(known.groups)[known.groups] ** -0.5
        self._profiles = _profiles(known)
        self._unit = max(np.quantile(-np.median(self._profiles, axis=0), 1 / 6), 5e-4)
        is_unknown = np.isnan(known.utilities).all(axis=0)
        self._covariance = _covariance(self._profiles, self._weights, self._unit, is_unknown)
        self._noise = _noise(known)

    def prior(self, metafeatures: Mapping[str, float], is_familiar: bool = True) -> Prior:
        """The mean leans towards similar datasets. `is_familiar`: the protocol is like theirs."""
        squares = self._distances(metafeatures) ** 2
        weights = self._weights * (1 + (squares - squares.min()) / _REACH**2) ** -3
        covariance = self._covariance if is_familiar else _UNFAMILIAR**2 * self._covariance
        is_strong = (self._profiles.max(axis=0) >= -_LEVEL_WITH_THE_BEST * self._unit) | (
            len(squares) < _ENOUGH_DATASETS
        )
        mean = np.average(self._profiles, 0, weights)
        return Prior(mean, covariance, self._noise, self._known.sign, self._unit, is_strong)

    def neighbours(self, metafeatures: Mapping[str, float]) -> tuple[list[str], bool]:
        """The most similar known datasets, and whether this one is unusual.

        It is unusual if it is farther from its nearest known dataset than 95% of them are from theirs.
        """
        away = self._distances(metafeatures)
        between = distances(self._points, self._points) + np.diag(np.full(len(away), np.inf))
        nearest = self._known.datasets[np.argsort(away)[:SIMILAR_SHOWN]].tolist()
        return nearest, bool(away.min() > np.quantile(between.min(axis=1), 0.95, method="higher"))

    def _distances(self, metafeatures: Mapping[str, float]) -> np.ndarray:
        values = [metafeatures.get(self._known.features[column], np.nan) for column in self._columns]
        return np.linalg.norm(self._points - self._standardise(np.log1p(np.abs(values))), axis=1)


def log_utilities(scores: np.ndarray, sign: int, reference: np.ndarray | float) -> np.ndarray:
    """Relative to a reference score, and bounded, so that a score of 0 has a utility too."""
    tiny = 1e-12
    return sign * np.log(np.clip((scores + tiny) / (reference + tiny), _LEAST_SHARE, 1 / _LEAST_SHARE))


def relative_errors(errors: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The standard errors of the scores' logarithms. NaN for a score of 0."""
    return np.divide(errors, scores, out=np.full(scores.shape, np.nan), where=scores > 0)


def _best_scores(known: Knowledge) -> np.ndarray:
    return known.sign * np.fmax.reduce(known.utilities, axis=1, keepdims=True)


def _profiles(known: Knowledge) -> np.ndarray:
    """Utilities less the best. A gap takes the algorithm's mean; one never tried may well be the best."""
    profiles = log_utilities(known.sign * known.utilities, known.sign, _best_scores(known))
    return filled(profiles, mean_of_known(profiles, default=0))


def _covariance(profiles: np.ndarray, weights: np.ndarray, unit: float, is_unknown: np.ndarray) -> np.ndarray:
    usual_losses = -np.median(profiles, axis=0)
    # How badly an algorithm can lose says little of how far it can win. So the covariance is taken of
    # compressed losses, and stretched back by the compression's slope at each algorithm's usual loss.
    knee = 2 * unit
    compressed = knee * np.log1p(-profiles / knee)
    deviations = (compressed - np.average(compressed, 0, weights)) * (1 + usual_losses / knee)
    covariance = (deviations.T * weights) @ deviations / weights.sum()
    ignorance = is_unknown + 0.1 / len(profiles) ** 3  # a few datasets show little of what can happen
    own = _OWN_SHARE**2 * np.diag(covariance) + (_LEAST_DEVIATION * unit) ** 2 + ignorance
    return _CAUTION**2 * covariance + np.diag(own)


def _noise(known: Knowledge) -> np.ndarray:
    """Similar algorithms are lucky on the same folds, so their differences are steadier than their scores."""
    n_algorithms = len(known.algorithms)
    utilities = log_utilities(known.fold_scores, known.sign, _best_scores(known)[:, :, np.newaxis])
    errors = mean_of_known(relative_errors(known.fold_errors, known.fold_scores), axis=2)
    units = np.maximum(mean_of_known(errors, axis=1), 1e-12)[:, np.newaxis, np.newaxis]
    luck = filled((utilities - mean_of_known(utilities, axis=2)[:, :, np.newaxis]) / units, 0)
    luck = luck.transpose(0, 2, 1).reshape(-1, n_algorithms)
    freedom = len(known) * (utilities.shape[2] - 1)
    guess, guess_weight = 0.7 + 0.3 * np.eye(n_algorithms), 5  # for knowledge of few folds
    return (luck.T @ luck + guess_weight * guess) / (freedom + guess_weight)
