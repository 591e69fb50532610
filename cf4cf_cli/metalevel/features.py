"""Scaling of metafeatures, and nearest neighbours among datasets. All scaling is fitted on training data."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from cf4cf_cli.errors import unknown
from cf4cf_cli.metalevel.metafeatures import PAPER_FEATURES
from cf4cf_cli.metalevel.rankings import filled, mean_of_known

FeatureSet = Literal["paper", "all"] | tuple[str, ...]

# Relative to its mean, a feature that varies less than this is constant but for rounding.
_MIN_RELATIVE_DEVIATION = 1e-9


def feature_columns(wanted: FeatureSet, available: tuple[str, ...]) -> np.ndarray:
    """Where the wanted features are. In a table that lacks the paper's 12, `paper` means all that it has."""
    if wanted == "paper" and set(PAPER_FEATURES) <= set(available):
        wanted = PAPER_FEATURES
    if isinstance(wanted, str):
        return np.arange(len(available))
    for name in wanted:
        if name not in available:
            raise unknown("metafeature", name, available)
    return np.array([available.index(name) for name in wanted], int)


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Gives each feature mean 0 and deviation 1. Constant features are dropped, and a gap becomes 0."""

    columns: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        means = mean_of_known(values)
        deviations = np.sqrt(mean_of_known((values - means) ** 2))
        columns = np.flatnonzero(deviations > _MIN_RELATIVE_DEVIATION * np.abs(means))
        return cls(columns, means[columns], deviations[columns])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return filled((values[..., self.columns] - self.means) / self.deviations, 0)


def quantiles(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For rows × features, the share of `known` below each value; ½ for a gap.

    Sizes and kurtoses span many orders of magnitude, so distances on the raw values see only the outliers.
    """
    shares = np.full(values.shape, 0.5)
    counts = np.sum(~np.isnan(known), axis=0)
    for column, ordered in enumerate(np.sort(known.T)):
        if counts[column]:
            below = ordered.searchsorted(values[:, column]) + ordered.searchsorted(values[:, column], "right")
            shares[:, column] = below / (2 * counts[column])
    return np.where(np.isnan(values), 0.5, shares)


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Euclidean, points × others."""
    return np.array([np.linalg.norm(others - point, axis=1) for point in points])


def nearest(closeness: np.ndarray, count: int) -> np.ndarray:
    """Marks the `count` closest along the last axis, and all that tie with the last of them.

    Ties are the rule among ratings, and breaking them would let the datasets' names decide.
    """
    closeness = np.round(closeness, 9)
    return closeness >= np.sort(closeness, axis=-1)[..., -min(count, closeness.shape[-1]), None]


def weighted_ratings(weights: np.ndarray, ratings: np.ndarray, default: np.ndarray) -> np.ndarray:
    """The mean of the rows of `ratings` under … × datasets `weights`; `default` where none has a rating."""
    rated = ~np.isnan(ratings)
    total = weights @ rated.astype(float)
    return np.where(total > 0, weights @ np.where(rated, ratings, 0) / np.where(total > 0, total, 1), default)
