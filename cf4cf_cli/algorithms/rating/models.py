"""The fitted form that most rating algorithms share: biases, and a product of factors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from cf4cf_cli.algorithms.fold_in import UserPrior, spread_sample

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.base import Predictor
    from cf4cf_cli.algorithms.training import Histories, TrainingSet

_CELLS_AT_ONCE = 2**16
_LEAST_NOISE = 0.01

# From a user's parameters and some items to their ratings, and each rating's gradient.
Linearised = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Side(NamedTuple):
    """What a model has learnt of the users, or of the items."""

    biases: np.ndarray
    factors: np.ndarray

    @classmethod
    def of_biases(cls, biases: np.ndarray) -> Self:
        return cls(biases, np.zeros((len(biases), 0), np.float32))

    @classmethod
    def of_rows(cls, rows: np.ndarray) -> Self:
        return cls(rows[:, 0], rows[:, 1:])

    def rows(self, codes: np.ndarray) -> np.ndarray:
        """Each one's bias, then its factors."""
        return np.column_stack([self.biases[codes], self.factors[codes]])


class Link(NamedTuple):
    """A score s stands for the rating low + span·σ(offset + s) or, where `span` is 0, for offset + s."""

    offset: float
    low: float = 0.0
    span: float = 0.0

    @classmethod
    def linear(cls, ratings: np.ndarray) -> Self:
        return cls(float(ratings.mean(dtype=np.float64)))

    @classmethod
    def sigmoid(cls, ratings: np.ndarray) -> Self:
        """Onto the observed range, with a score of 0 at the mean."""
        low, high, mean = float(ratings.min()), float(ratings.max()), float(ratings.mean(dtype=np.float64))
        if not low < mean < high:
            return cls(mean)
        return cls(float(np.log((mean - low) / (high - mean))), low, high - low)

    def ratings(self, scores: np.ndarray) -> np.ndarray:
        if not self.span:
            return self.offset + scores
        # An infinite score is a diverged model, and must not pass for the top rating.
        shares = np.where(np.isfinite(scores), (1 + np.tanh((self.offset + scores) / 2)) / 2, np.nan)
        return self.low + self.span * shares

    def slopes(self, ratings: np.ndarray) -> np.ndarray:
        """The derivative by the score, at these ratings."""
        if not self.span:
            return np.ones(len(ratings))
        return (ratings - self.low) * (self.low + self.span - ratings) / self.span


@dataclass(frozen=True)
class FactorModel:
    link: Link
    users: Side
    items: Side
    # If a user's bias is the sum of their errors ÷ (their number + this), a history gets just that bias.
    user_regularization: float | None = None

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = self.users.biases[users].astype(np.float64) + self.items.biases[items]
        for part in batches(len(users), self.users.factors.shape[1]):
            scores[part] += np.vecdot(self.users.factors[users[part]], self.items.factors[items[part]])
        return self.link.ratings(scores)

    def predict_all(self, users: np.ndarray) -> np.ndarray:
        """Users × items."""
        scores = self.users.biases[users, np.newaxis].astype(np.float64) + self.items.biases
        return self.link.ratings(scores + self.users.factors[users] @ self.items.factors.T)

    def folded_in(self, histories: "Histories", train: "TrainingSet") -> Self:
        """The same model, whose users are these histories."""
        if self.user_regularization is None:
            rows = fold_in_ratings(self, self.users.rows, self._linearised, histories, train)
            return replace(self, users=Side.of_rows(rows))
        matrix = histories.matrix
        errors = matrix.data.astype(np.float64) - self.link.offset - self.items.biases[matrix.indices]
        totals = np.bincount(histories.row_users, errors, histories.n_users)
        counts = histories.user_counts + self.user_regularization
        return replace(self, users=Side.of_biases(totals / np.where(counts > 0, counts, 1)))

    def _linearised(self, user: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        regressors = np.column_stack([np.ones(len(items)), self.items.factors[items]])
        ratings = self.link.ratings(self.items.biases[items] + regressors @ user)
        return ratings, regressors * self.link.slopes(ratings)[:, np.newaxis]


def fold_in_ratings(
    model: "Predictor",
    parameters_of: Callable[[np.ndarray], np.ndarray],
    linearised: Linearised,
    histories: "Histories",
    train: "TrainingSet",
) -> np.ndarray:
    """For each history, the parameters p that maximise −Σ (rating − prediction)² ÷ 2σ² + log prior(p).

    The prior is the normal distribution of the trained users' parameters. A model's errors on its training
    ratings understate σ², so that is the mean of their mean square and the ratings' variance.
    """
    users = np.flatnonzero(train.user_counts)
    prior = UserPrior.of(parameters_of(users[spread_sample(len(users))]))
    entries = np.arange(*spread_sample(train.matrix.nnz).indices(train.matrix.nnz))
    raters, known = np.searchsorted(train.matrix.indptr, entries, "right") - 1, train.matrix.data[entries]
    errors = model.predict(raters, train.matrix.indices[entries]) - known
    noise = max((np.mean(errors**2) + known.var()) / 2, _LEAST_NOISE)

    def slopes(items: np.ndarray, ratings: np.ndarray, user: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        predicted, gradients = linearised(user, items)
        return (ratings - predicted) @ gradients / noise, gradients.T @ gradients / noise

    matrix = histories.matrix
    rows = zip(*(np.split(it, matrix.indptr[1:-1]) for it in (matrix.indices, matrix.data)), strict=True)
    return np.array([prior.most_probable(partial(slopes, *row)) for row in rows])


def batches(rows: int, width: int) -> list[slice]:
    """Slices of `rows` that are short enough for `width` columns to stay in the processor's cache."""
    step = max(1, _CELLS_AT_ONCE // max(1, width))
    return [slice(start, start + step) for start in range(0, rows, step)]
