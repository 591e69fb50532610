"""Metrics by name, computed from what a run keeps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel import ranking_metrics as ranking
from cf4cf_cli.baselevel.outcomes import Errors, Outcome
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING
from cf4cf_cli.errors import InputError, unknown

MAX_CUTOFF = 1_000_000
_STEP = 1e-6
DEFAULT_METRIC: dict[Task, str] = {"ranking": "ndcg@10", "rating": "rmse"}


@dataclass(frozen=True)
class Metric:
    """`finish` of the mean of `terms`, which has a value for each user, test row or item."""

    task: Task
    description: str
    terms: Callable[..., np.ndarray]
    cutoff: Literal["never", "optional", "required"] = "never"
    finish: Callable[[Any], Any] = lambda mean: mean


def _squared_errors(outcome: Errors) -> np.ndarray:
    return np.square(outcome.errors, dtype=np.float64)


def _absolute_errors(outcome: Errors) -> np.ndarray:
    return np.abs(outcome.errors, dtype=np.float64)


METRICS = {
    "auc": Metric("ranking", "share of (test item, other candidate) pairs in the right order", ranking.auc),
    "ndcg": Metric("ranking", "normalised discounted cumulative gain", ranking.ndcg, "optional"),
    "map": Metric("ranking", "mean average precision", ranking.average_precision),
    "mrr": Metric("ranking", "mean reciprocal rank of the first test item", ranking.reciprocal_rank),
    "precision": Metric("ranking", "share of the top k that are test items", ranking.precision, "required"),
    "recall": Metric("ranking", "share of the test items that are in the top k", ranking.recall, "required"),
    "hit_rate": Metric("ranking", "share of users with a test item in the top k", ranking.hit, "required"),
    "coverage": Metric("ranking", "share of the items that are in some top k", ranking.covered, "required"),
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


def list_length(names: list[str]) -> int:
    """How much of each user's list these metrics need. Only coverage looks beyond the test items."""
    return max(
        (cutoff or 0 for metric, cutoff in map(parse, names) if metric.terms is ranking.covered), default=0
    )


def terms(name: str, outcome: Outcome) -> np.ndarray:
    metric, cutoff = parse(name)
    return metric.terms(outcome) if cutoff is None else metric.terms(outcome, cutoff)


def measure(name: str, outcome: Outcome) -> float:
    return float(parse(name)[0].finish(terms(name, outcome).mean()))


def _totals_by_user(name: str, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of each user's terms. Users are the units, as one's errors are related."""
    values = terms(name, outcome)
    if isinstance(outcome, Errors):
        return np.add.reduceat(values, outcome.starts[:-1]), np.diff(outcome.starts)
    return values, np.ones(len(values))


def standard_error(name: str, outcome: Outcome, versus: Outcome | None = None) -> float:
    """Of the metric, or of its paired difference from `versus`, a run on the same fold."""
    deviations = _influences(name, outcome)
    if versus is not None:
        deviations = deviations - _influences(name, versus)
    return float(np.sqrt(np.square(deviations).sum() * len(deviations) / max(len(deviations) - 1, 1)))


def _influences(name: str, outcome: Outcome) -> np.ndarray:
    """How far each user pulls the metric, to first order."""
    totals, counts = _totals_by_user(name, outcome)
    mean, finish = totals.sum() / counts.sum(), parse(name)[0].finish
    slope = (finish(mean + _STEP) - finish(mean)) / _STEP
    return slope * (totals - mean * counts) / counts.sum()
