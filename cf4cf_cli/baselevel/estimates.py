"""A metric over one or more folds, with 95% intervals.

Users are the units that are sampled, because one user's results are related, within a window and across
windows. Standard errors come from the delta method, clustered by user. They say nothing of how much the
next window could differ from these.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.outcomes import Errors, Outcome

_STEP = 1e-6


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class UserScores:
    """A metric's terms, added up for each user in each fold. Those of coverage are by item instead."""

    metric: str
    users: np.ndarray
    is_new: np.ndarray
    totals: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, metric: str, outcomes: Sequence[Outcome]) -> Self:
        return cls(metric, *map(np.concatenate, zip(*(_by_user(metric, it) for it in outcomes), strict=True)))

    def __len__(self) -> int:
        return len(self.users)

    @property
    def n_users(self) -> int:
        """A user counts once, in however many folds."""
        return len(np.unique(self.users))

    def among(self, is_kept: np.ndarray) -> Self:
        arrays = {name: getattr(self, name)[is_kept] for name in ("users", "is_new", "totals", "counts")}
        return replace(self, **arrays)

    @property
    def value(self) -> float:
        """NaN if there is no user."""
        return float(self._finish(self.totals.sum() / self._count)) if len(self) else np.nan

    @property
    def values(self) -> np.ndarray:
        """The metric of each user in each fold."""
        return self._finish(self.totals / np.where(self.counts > 0, self.counts, np.nan))

    @property
    def influences(self) -> np.ndarray:
        """How far each distinct user pulls the value, to first order."""
        mean = self.totals.sum() / self._count
        slope = (self._finish(mean + _STEP) - self._finish(mean)) / _STEP
        pulls = slope * (self.totals - mean * self.counts) / self._count
        return np.bincount(np.unique(self.users, return_inverse=True)[1], pulls)

    @property
    def standard_error(self) -> float:
        return standard_error(self.influences)

    def estimate(self) -> Estimate:
        """A share gets Wilson's interval, which stays sound where few users have a hit."""
        value, influences = self.value, self.influences
        if not metrics.is_by_user(self.metric):  # coverage is a count, not a sample
            return Estimate(value, value, value)
        error, t = standard_error(influences), _quantile(len(influences))
        metric = metrics.parse(self.metric)[0]
        if metric.task == "rating" or not metric.is_accuracy:
            return Estimate(value, max(value - t * error, 0.0), value + t * error)
        # As many users with a hit or a miss would give the same standard error.
        users = value * (1 - value) / error**2 if error > 1e-12 else len(influences)
        pull = t * t / users
        margin = np.sqrt(max(pull * value * (1 - value), 0) + pull * pull / 4)
        low, high = ((value + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
        return Estimate(value, float(np.clip(low, 0, value)), float(max(min(high, 1), value)))

    def lead_over(self, other: Self) -> Estimate:
        """How much better this is than another run on the same users."""
        lead, influences = self._sign * (self.value - other.value), self.influences - other.influences
        margin = _paired_margin(lead, influences)
        return Estimate(lead, lead - margin, lead + margin)

    def gain_over(self, other: Self) -> Estimate | None:
        """The lead as a share of the other's score, which is uncertain too; None if either score is 0.

        The interval is that of the ratio's logarithm.
        """
        if not (self.value > 0 and other.value > 0):
            return None
        influences = self.influences / self.value - other.influences / other.value
        ratio = self.value / other.value
        factor = np.exp(_paired_margin(np.log(ratio), influences))
        low, high = sorted(float(self._sign * (ratio * it - 1)) for it in (1 / factor, factor))
        return Estimate(self._sign * (ratio - 1), low, high)

    @property
    def _count(self) -> float:
        return max(self.counts.sum(), 1)

    @property
    def _sign(self) -> int:
        return 1 if metrics.higher_is_better(self.metric) else -1

    def _finish(self, means: np.ndarray) -> np.ndarray:
        return metrics.parse(self.metric)[0].finish(means)


def standard_error(influences: np.ndarray) -> float:
    return float(np.sqrt(np.square(influences).sum() * len(influences) / max(len(influences) - 1, 1)))


def _paired_margin(lead: float, influences: np.ndarray) -> float:
    # A few users who all differ alike show no spread, which is no evidence that there is none.
    return _quantile(len(influences)) * max(standard_error(influences), abs(lead) / len(influences))


def _by_user(metric: str, outcome: Outcome) -> tuple[np.ndarray, ...]:
    terms = metrics.terms(metric, outcome)
    if isinstance(outcome, Errors):
        return (
            outcome.users,
            outcome.is_new,
            np.add.reduceat(terms, outcome.starts[:-1]),
            np.diff(outcome.starts),
        )
    if metrics.is_by_user(metric):
        return outcome.users, outcome.is_new, np.nan_to_num(terms), np.isfinite(terms).astype(float)
    return np.arange(len(terms)), np.zeros(len(terms), bool), terms.astype(float), np.ones(len(terms))


def _quantile(users: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(users - 1, 1), 0.975))
