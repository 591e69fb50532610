"""Surprise's fitted models as plain arrays, which predict without a Python call for each pair.

They are in the codes of the training set. A user or an item without ratings gets what Surprise gives one that
it does not know.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.rating.models import FactorModel, batches

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import Histories, TrainingSet


@dataclass(frozen=True)
class SlopeModel:
    """The user's mean, plus the item's mean deviation from the user's items (Lemire and Maclachlan, 2005)."""

    mean: float
    deviations: np.ndarray  # items × items
    is_shared: np.ndarray  # whether anyone rated both
    ratings: csr_matrix

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        estimates = np.full(len(users), self.mean)
        for pairs, rated, ratings in _by_row(self.ratings, users):
            cells = np.ix_(items[pairs], rated)
            shared = self.is_shared[cells]
            shifts = self.deviations[cells].sum(axis=1, where=shared) / np.maximum(shared.sum(axis=1), 1)
            estimates[pairs] = ratings.mean() + shifts
        return np.where(self.is_shared[items, items], estimates, self.mean)

    def folded_in(self, histories: "Histories", train: "TrainingSet") -> Self:
        return replace(self, ratings=histories.matrix)


@dataclass(frozen=True)
class NearestModel:
    """A centre, plus the weighted mean of the k nearest subjects' deviations from theirs.

    Subjects are the side that has neighbours, and objects are the other. `centring` is "none", "mean",
    "z-score" or "baseline", for KNNBasic, KNNWithMeans, KNNWithZScore and KNNBaseline.
    """

    baseline: FactorModel  # the mean, and the biases if the centring or the similarity needs them
    ratings: csr_matrix
    similarities: np.ndarray  # subjects × subjects
    user_based: bool
    centring: str
    k: int
    min_k: int
    measure: str
    min_support: int
    shrinkage: float

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self._estimates(self, users, items)

    def folded_in(self, histories: "Histories", train: "TrainingSet") -> "_FoldedIn":
        asked = replace(self, baseline=self.baseline.folded_in(histories, train), ratings=histories.matrix)
        if self.user_based:
            asked = replace(asked, similarities=self._similarities_to(asked))
        return _FoldedIn(self, asked)

    def _estimates(self, asked: "NearestModel", users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """`asked` has the users to predict for, and this model has the neighbours."""
        subjects, objects = (users, items) if self.user_based else (items, users)
        # An item's raters are the trained users, but a user's items are those of the history.
        deviations, (centres, spreads) = (
            (self._deviations(self).T.tocsr(), asked._moments(self))
            if self.user_based
            else (asked._deviations(self), self._moments(self))
        )
        shifts, has_enough = np.zeros(len(users)), np.zeros(len(users), bool)
        for pairs, candidates, values in _by_row(deviations, objects):
            weights = np.fmax(asked.similarities[np.ix_(subjects[pairs], candidates)], 0)
            if len(candidates) > self.k:  # among equals, Surprise takes the first
                np.put_along_axis(
                    weights, np.argsort(-weights, axis=1, kind="stable")[:, self.k :], 0, axis=1
                )
            enough = has_enough[pairs] = np.count_nonzero(weights, axis=1) >= max(self.min_k, 1)
            shifts[pairs[enough]] = weights[enough] @ values / weights[enough].sum(axis=1)
        if self.centring == "baseline":
            return asked.baseline.predict(users, items) + shifts
        is_known = (asked.ratings.getnnz(axis=1) > 0)[users] & (self.ratings.getnnz(axis=0) > 0)[items]
        is_possible = has_enough if self.centring == "none" else is_known
        return np.where(
            is_possible, centres[subjects] + shifts * spreads[subjects], self.baseline.link.offset
        )

    def _moments(self, trained: "NearestModel") -> tuple[np.ndarray, np.ndarray]:
        """Each subject's centre and spread."""
        entries, size = self._entries, self.ratings.shape[not self.user_based]
        centres, spreads = np.zeros(size), np.ones(size)
        subjects = entries.row if self.user_based else entries.col
        counts = np.maximum(np.bincount(subjects, minlength=size), 1)
        if self.centring in ("mean", "z-score"):
            centres = np.bincount(subjects, entries.data, size) / counts
        if self.centring == "z-score" and (overall := trained._entries.data.std()):  # else Surprise has 0 ÷ 0
            spreads = np.sqrt(np.bincount(subjects, (entries.data - centres[subjects]) ** 2, size) / counts)
            spreads[spreads == 0] = overall
        return centres, spreads

    def _deviations(self, trained: "NearestModel") -> csr_matrix:
        if self.centring == "baseline":
            return self._residuals
        entries = self._entries
        subjects = entries.row if self.user_based else entries.col
        centres, spreads = (self if self.user_based else trained)._moments(trained)
        return _with(self.ratings, (entries.data - centres[subjects]) / spreads[subjects])

    @cached_property
    def _entries(self) -> csr_matrix:
        return self.ratings.astype(np.float64).tocoo()

    @cached_property
    def _residuals(self) -> csr_matrix:
        entries = self._entries
        return _with(self.ratings, entries.data - self.baseline.predict(entries.row, entries.col))

    def _similarities_to(self, asked: "NearestModel") -> np.ndarray:
        """Asked users × trained users, by Surprise's sums over the items that both have rated."""
        left, right = (
            it._residuals if self.measure == "pearson_baseline" else it.ratings.astype(np.float64)
            for it in (asked, self)
        )

        def total(left_power: int, right_power: int) -> np.ndarray:
            return (_with(left, left.data**left_power) @ _with(right, right.data**right_power).T).toarray()

        support, products, own, other = total(0, 0), total(1, 1), total(2, 0), total(0, 2)
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.measure == "pearson":
                sums = total(1, 0), total(0, 1)
                products = support * products - sums[0] * sums[1]
                own, other = support * own - sums[0] ** 2, support * other - sums[1] ** 2
            found = products / np.sqrt(own * other)
            if self.measure == "msd":
                found = 1 / (1 + (own + other - 2 * products) / support)
            elif self.measure == "pearson_baseline":
                found *= (support - 1) / (support - 1 + self.shrinkage)
        return np.where((support >= self.min_support) & np.isfinite(found), found, 0)


@dataclass(frozen=True)
class _FoldedIn:
    trained: NearestModel
    asked: NearestModel

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.trained._estimates(self.asked, users, items)


def _with(matrix: csr_matrix, values: np.ndarray) -> csr_matrix:
    return csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)


def _by_row(matrix: csr_matrix, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of positions in `rows` that name one row of `matrix`, with its columns and values, if any."""
    order = np.argsort(rows, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1) if len(rows) else []:
        entries = slice(*matrix.indptr[rows[positions[0]] :][:2])
        values = matrix.data[entries].astype(np.float64)
        for part in batches(len(positions), len(values)) if len(values) else []:
            yield positions[part], matrix.indices[entries], values
