"""Factors for a history that a model was not fitted on, with the items' factors held still."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

_SAMPLE = 5000  # users
_MOST_STEPS, _SETTLED = 12, 1e-2

# From factors to the gradient of the log likelihood, and to its negative Hessian or a stand-in for that.
Slopes = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class UserPrior(NamedTuple):
    """The normal distribution of the trained users' factors: mean + z @ axes, where z is standard normal.

    A factor that all users share, such as the 1 that meets an item's bias, keeps its value.
    """

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, factors: np.ndarray) -> Self:
        factors = factors.astype(np.float64)
        mean = factors.mean(axis=0)
        variances, directions = np.linalg.eigh((factors - mean).T @ (factors - mean) / len(factors))
        return cls(mean, (directions * np.sqrt(variances.clip(0))).T)

    def most_probable(self, slopes: Slopes) -> np.ndarray:
        """The mode of the posterior, by Newton's method. A step is at most 2 deviations along any axis."""
        place = np.zeros(len(self.axes))
        for _ in range(_MOST_STEPS):
            gradient, curvature = slopes(self.mean + place @ self.axes)
            step = np.linalg.solve(
                self.axes @ curvature @ self.axes.T + np.eye(len(place)), self.axes @ gradient - place
            )
            size = np.abs(step).max()
            place += step / max(1, size / 2)
            if size < _SETTLED:
                break
        return self.mean + place @ self.axes


def spread_sample(size: int, most: int = _SAMPLE) -> slice:
    """Evenly spaced positions, so that a model's answers do not depend on a seed."""
    return slice(0, size, -(-size // most) or 1)
