"""What is believed of the candidates after some trials.

This is CF4CF with a Gaussian model. A trial is a rating, and it moves the predicted rating of every candidate
that has moved with it across the known datasets. Candidate a shows on fold f the log score

    y[a, f] = u[a] + level[f] + e[a, f],  u ~ N(mean, scale² × covariance),  e[:, f] ~ N(0, error² × noise),

where each fold's level is unknown. The posterior of u is that of a Gaussian process (Rasmussen and Williams
2006, chapter 2), and `scale` is its most probable value given the trials.
"""

import math
from collections.abc import Mapping

import numpy as np

from cf4cf_cli.metalevel.knowledge import Result
from cf4cf_cli.metalevel.race.prior import Prior, log_utilities, relative_errors
from cf4cf_cli.metalevel.rankings import mean_of_known

Cell = tuple[int, int]  # a candidate and a fold

_LEVEL_VARIANCE = 10.0
_LEAST_ERROR = 1e-4
# Trials that contradict the prior choose a large scale, which takes away the prior's weight.
_SCALES = 2 ** np.linspace(-1.5, 3, 10)
_SCALE_DEVIATION = 0.6  # of the scale's logarithm


class Posterior:
    def __init__(self, prior: Prior, results: Mapping[Cell, Result]) -> None:
        """`results` are those that have a score."""
        tried, folds = np.array(list(results), int).reshape(-1, 2).T
        scores, errors = np.reshape([result[:2] for result in results.values()], (-1, 2)).T
        same_fold, block = np.equal.outer(folds, folds), np.ix_(tried, tried)
        best = (same_fold * scores).max(axis=1, initial=0)
        # A window with few hits is noisier than one with many, and one with none says nothing.
        errors = np.where(same_fold, relative_errors(errors, scores), np.nan)
        errors = np.where(best > 0, np.fmax(mean_of_known(errors, axis=1), _LEAST_ERROR), 1.0)
        noise = same_fold * (np.outer(errors, errors) * prior.noise[block] + _LEVEL_VARIANCE)
        surprises = log_utilities(scores, prior.sign, best) - prior.mean[tried]

        def log_probability(scale: float) -> float:
            observed = scale**2 * prior.covariance[block] + noise
            misfit = surprises @ np.linalg.solve(observed, surprises) + np.linalg.slogdet(observed)[1]
            return -misfit - (math.log(scale) / _SCALE_DEVIATION) ** 2

        covariance = max(_SCALES, key=log_probability) ** 2 * prior.covariance
        gain = np.linalg.solve(covariance[block] + noise, covariance[tried]).T
        self.mean = prior.mean + gain @ surprises
        self.covariance = covariance - gain @ covariance[tried]

    def expected_improvement(
        self, challenger: int, leader: int, most: float, extra_deviation: float = 0.0
    ) -> float:
        """The mean of u[challenger] − u[leader], clipped to [0, most] (after Jones et al. 1998)."""
        pair = [challenger, leader]
        variance = np.array([1, -1]) @ self.covariance[np.ix_(pair, pair)] @ [1, -1]
        deviation = math.sqrt(max(variance, 1e-18) + extra_deviation**2)
        lead = self.mean[challenger] - self.mean[leader]
        return deviation * (
            _mean_positive_part(lead / deviation) - _mean_positive_part((lead - most) / deviation)
        )


def _mean_positive_part(mean: float) -> float:
    """Of a normal variable whose deviation is 1."""
    return math.exp(-mean * mean / 2) / math.sqrt(2 * math.pi) + mean * math.erfc(-mean / math.sqrt(2)) / 2
