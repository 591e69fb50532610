"""Predictors without factors."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.algorithms.base import Algorithm, Range
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, Side

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import TrainingSet


class GlobalAverage(Algorithm):
    """The mean of all ratings."""

    task = "rating"

    def fit(self, train: "TrainingSet", seed: int) -> FactorModel:
        link = Link.linear(train.matrix.data)
        user_biases, item_biases = self._biases(train, train.matrix.data.astype(np.float64) - link.offset)
        return FactorModel(
            link, Side.of_biases(user_biases), Side.of_biases(item_biases), self._user_shrinkage()
        )

    def _user_shrinkage(self) -> float | None:
        return None

    def _biases(self, train: "TrainingSet", deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(train.n_users), np.zeros(train.n_items)


class UserAverage(GlobalAverage):
    """The mean of the user's ratings."""

    def _user_shrinkage(self) -> float:
        return 0.0

    def _biases(self, train: "TrainingSet", deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = np.bincount(train.row_users, deviations, train.n_users)
        return _means(totals, train.user_counts), np.zeros(train.n_items)


class ItemAverage(GlobalAverage):
    """The mean of the item's ratings."""

    def _biases(self, train: "TrainingSet", deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = np.bincount(train.matrix.indices, deviations, train.n_items)
        return np.zeros(train.n_users), _means(totals, train.item_counts)


class UserItemBaseline(GlobalAverage):
    """The mean plus a shrunk bias for the user and for the item (Koren, TKDD 2010)."""

    search_space: ClassVar = {
        "user_regularization": Range(0.5, 50.0),
        "item_regularization": Range(0.5, 50.0),
    }

    epochs: int = Field(10, ge=1, le=10_000)
    user_regularization: float = Field(15, ge=0)
    item_regularization: float = Field(10, ge=0)

    def _user_shrinkage(self) -> float:
        return self.user_regularization

    def _biases(self, train: "TrainingSet", deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rated = train.binary.astype(np.float64)
        user_totals = np.bincount(train.row_users, deviations, train.n_users)
        item_totals = np.bincount(train.matrix.indices, deviations, train.n_items)
        user_counts = train.user_counts + self.user_regularization
        item_counts = train.item_counts + self.item_regularization
        user_biases = np.zeros(train.n_users)
        for _ in range(self.epochs):
            item_biases = _means(item_totals - rated.T @ user_biases, item_counts)
            user_biases = _means(user_totals - rated @ item_biases, user_counts)
        return user_biases, item_biases


def _means(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return totals / np.where(counts > 0, counts, 1)
