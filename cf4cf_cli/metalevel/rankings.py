"""Scores to positions to ratings, and back. All work along the last axis, and NaN is a gap."""

import numpy as np

from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING

MIDDLE_RATING = (LOWEST_RATING + HIGHEST_RATING) / 2


def positions(utilities: np.ndarray) -> np.ndarray:
    """1 for the highest utility. Ties share their mean position."""
    # scipy.stats.rankdata does this too, but takes longer to import than most studies take to judge.
    order = np.argsort(-utilities, axis=-1)
    ordered = np.take_along_axis(utilities, order, axis=-1)
    places = np.arange(1, utilities.shape[-1] + 1)
    opens_tie = np.ones(utilities.shape, bool)
    opens_tie[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    closes_tie = np.roll(opens_tie, -1, axis=-1)
    first = np.maximum.accumulate(np.where(opens_tie, places, 0), axis=-1)
    last = np.minimum.accumulate(np.where(closes_tie, places, len(places))[..., ::-1], axis=-1)[..., ::-1]
    result = np.empty(utilities.shape)
    np.put_along_axis(result, order, (first + last) / 2, axis=-1)
    return np.where(np.isnan(utilities), np.nan, result)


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
