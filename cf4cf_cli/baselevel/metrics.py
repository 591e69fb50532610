"""Metrics by name, computed from what a run keeps.

A metric with a cutoff scores the very list that a user would get. A metric of the whole ranking is its exact
mean over every order of the tied items (McSherry and Najork, ECIR 2008), so a constant model's AUC is ½.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.outcomes import Errors, Outcome, Ranks
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING
from cf4cf_cli.errors import InputError, unknown

MAX_CUTOFF = 1_000_000
DEFAULT_METRIC: dict[Task, str] = {"ranking": "ndcg@10", "rating": "rmse"}
# Orders of a tie that are together less likely than this add nothing to a double-precision mean.
_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Metric:
    """`finish` of the mean of `terms`, which has a value for each user, test row or item."""

    task: Task
    description: str
    terms: Callable[..., np.ndarray]
    cutoff: Literal["never", "optional", "required"] = "never"
    finish: Callable[[Any], Any] = lambda mean: mean
    is_accuracy: bool = True  # the others describe the lists, whatever the users went on to do


def _ndcg(ranks: Ranks, cutoff: int | None = None) -> np.ndarray:
    ideal = _running_total(_discounts(np.arange(min(cutoff or np.inf, ranks.candidates.max()))))
    gains = (
        _mean_over_tie(ranks, ideal) if cutoff is None else (ranks.places < cutoff) * _discounts(ranks.places)
    )
    return _sum_by_user(ranks, gains) / ideal.take(_relevant(ranks), mode="clip")


def _precision(ranks: Ranks, cutoff: int) -> np.ndarray:
    return _hits(ranks, cutoff) / cutoff


def _recall(ranks: Ranks, cutoff: int) -> np.ndarray:
    return _hits(ranks, cutoff) / _relevant(ranks)


def _hit_rate(ranks: Ranks, cutoff: int) -> np.ndarray:
    return np.sign(_hits(ranks, cutoff))


def _coverage(ranks: Ranks, cutoff: int) -> np.ndarray:
    """For each item, not each user: whether it is in someone's top k."""
    return (ranks.best_places > 0) & (ranks.best_places <= cutoff)


def _novelty(ranks: Ranks, cutoff: int) -> np.ndarray:
    """NaN for a user with no list."""
    novelties = ranks.novelties[:, :cutoff]
    listed = np.isfinite(novelties).sum(axis=1)
    return np.nansum(novelties, axis=1, dtype=np.float64) / np.where(listed > 0, listed, np.nan)


def _auc(ranks: Ranks) -> np.ndarray:
    relevant = _relevant(ranks)
    before = _sum_by_user(ranks, ranks.above + (ranks.tied - 1) / 2)
    wrong_pairs = before - relevant * (relevant - 1) / 2
    pairs = relevant * (ranks.candidates - relevant)
    # A user who goes on to have every candidate tells no order from another.
    return np.where(pairs > 0, 1 - wrong_pairs / np.maximum(pairs, 1), 0.5)


def _average_precision(ranks: Ranks) -> np.ndarray:
    earlier, in_tie = _relevant_before_and_in_tie(ranks)
    reciprocal = _mean_over_tie(ranks, _harmonic_numbers(ranks))
    # Each place that an item is pushed down its tie puts this many more test items before it.
    growth = (in_tie - 1) / np.maximum(ranks.tied - 1, 1)
    precisions = (earlier + 1 - growth * (ranks.above + 1)) * reciprocal + growth
    return _sum_by_user(ranks, precisions) / _relevant(ranks)


def _reciprocal_rank(ranks: Ranks) -> np.ndarray:
    first = ranks.starts[:-1]
    values = _mean_over_tie(ranks, _harmonic_numbers(ranks))[first]
    in_tie = _relevant_before_and_in_tie(ranks)[1][first]
    crowded = np.flatnonzero(in_tie > 1)
    ties = np.stack([ranks.above[first], ranks.tied[first], in_tie], axis=1)[crowded]
    for user, (above, tied, relevant) in zip(crowded, ties.tolist(), strict=True):
        reach = min(tied - relevant + 1, int(-np.log(_NEGLIGIBLE) * tied / relevant) + 1)
        steps = np.arange(reach)
        stops_here = relevant / (tied - steps)
        gets_here = np.cumprod(np.concatenate(([1.0], 1 - stops_here[:-1])))
        values[user] = (gets_here * stops_here) @ (1 / (above + 1 + steps))
    return values


def _squared_errors(outcome: Errors) -> np.ndarray:
    return np.square(outcome.errors, dtype=np.float64)


def _absolute_errors(outcome: Errors) -> np.ndarray:
    return np.abs(outcome.errors, dtype=np.float64)


METRICS = {
    "auc": Metric("ranking", "share of (test item, other candidate) pairs in the right order", _auc),
    "ndcg": Metric("ranking", "normalised discounted cumulative gain", _ndcg, "optional"),
    "map": Metric("ranking", "mean average precision", _average_precision),
    "mrr": Metric("ranking", "mean reciprocal rank of the first test item", _reciprocal_rank),
    "precision": Metric("ranking", "share of the top k that are test items", _precision, "required"),
    "recall": Metric("ranking", "share of the test items that are in the top k", _recall, "required"),
    "hit_rate": Metric("ranking", "share of users with a test item in the top k", _hit_rate, "required"),
    "coverage": Metric(
        "ranking", "share of the items that are in some top k", _coverage, "required", is_accuracy=False
    ),
    "novelty": Metric(
        "ranking",
        "mean of −log₂(an item's share of the users) in the top k",
        _novelty,
        "required",
        is_accuracy=False,
    ),
    "rmse": Metric("rating", "root mean squared error, on the scale 1 to 5", _squared_errors, finish=np.sqrt),
    "mae": Metric("rating", "mean absolute error, on the scale 1 to 5", _absolute_errors),
    "nmae": Metric(
        "rating",
        "mean absolute error as a share of the scale",
        _absolute_errors,
        finish=lambda mean: mean / (HIGHEST_RATING - LOWEST_RATING),
    ),
}


def parse(name: str) -> tuple[Metric, int | None]:
    """The metric and the cutoff that a name such as `ndcg@10` stands for."""
    base, at, cutoff = name.partition("@")
    if base not in METRICS:
        raise unknown("metric", base, METRICS)
    metric = METRICS[base]
    if at and metric.cutoff == "never":
        raise InputError(f"'{name}': {base} takes no cutoff; write '{base}'")
    if not at and metric.cutoff != "required":
        return metric, None
    if not (cutoff.isdecimal() and len(cutoff) < 10 and 1 <= int(cutoff) <= MAX_CUTOFF):
        raise InputError(f"'{name}' needs a cutoff from 1 to {MAX_CUTOFF:,}, as in '{base}@10'")
    return metric, int(cutoff)


def _checked(name: str) -> str:
    parse(name)
    return name


MetricName = Annotated[str, AfterValidator(_checked)]


def task_of(name: str) -> Task:
    return parse(name)[0].task


def higher_is_better(name: str) -> bool:
    return task_of(name) == "ranking"


def is_by_user(name: str) -> bool:
    return parse(name)[0].terms is not _coverage


def list_length(names: list[str]) -> int:
    """How much of each user's list these metrics need. Accuracy needs only the test items' places."""
    return max((cutoff or 0 for metric, cutoff in map(parse, names) if not metric.is_accuracy), default=0)


def terms(name: str, outcome: Outcome) -> np.ndarray:
    metric, cutoff = parse(name)
    return metric.terms(outcome) if cutoff is None else metric.terms(outcome, cutoff)


def measure(name: str, outcome: Outcome) -> float:
    return float(parse(name)[0].finish(np.nanmean(terms(name, outcome))))


def _discounts(places: np.ndarray) -> np.ndarray:
    return 1 / np.log2(places + 2.0)


def _relevant(ranks: Ranks) -> np.ndarray:
    return np.diff(ranks.starts).astype(np.int64)


def _sum_by_user(ranks: Ranks, values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, ranks.starts[:-1], dtype=np.float64)


def _hits(ranks: Ranks, cutoff: int) -> np.ndarray:
    return _sum_by_user(ranks, ranks.places < cutoff)


def _running_total(worth_by_place: np.ndarray) -> np.ndarray:
    return np.concatenate(([0.0], np.cumsum(worth_by_place)))


def _harmonic_numbers(ranks: Ranks) -> np.ndarray:
    return _running_total(1 / np.arange(1, ranks.candidates.max() + 1))


def _mean_over_tie(ranks: Ranks, totals: np.ndarray) -> np.ndarray:
    """For each test item, the mean worth of the places that its tie spans."""
    return (totals[ranks.above + ranks.tied] - totals[ranks.above]) / ranks.tied


def _relevant_before_and_in_tie(ranks: Ranks) -> tuple[np.ndarray, np.ndarray]:
    """For each test item, how many of its user's test items are before its tie, and how many are in it."""
    opens_tie = np.diff(ranks.above, prepend=-1) != 0
    opens_tie[ranks.starts[:-1]] = True
    tie_starts = np.flatnonzero(opens_tie)
    sizes = np.diff(tie_starts, append=len(opens_tie))
    earlier = np.repeat(tie_starts, sizes) - np.repeat(ranks.starts[:-1], _relevant(ranks))
    return earlier, np.repeat(sizes, sizes)
