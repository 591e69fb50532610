"""How far a study's runs have come, and which of them went wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cf4cf_cli.execution.run_store import Stored
from cf4cf_cli.study.forecast import Forecast
from cf4cf_cli.study.stages.scoring import SCORING_STAGES, Scoring
from cf4cf_cli.study.study import Study

LEAST_RUNS_PER_JOB = 5  # until then, the unfinished runs weigh too much for the pace to be told


class Tally(NamedTuple):
    total: int
    ok: int
    failed: int
    skipped: int
    pending: int


class Problem(NamedTuple):
    """Runs of one algorithm on one dataset that failed, or were skipped, for one reason."""

    status: str
    stage: str
    dataset: str
    algorithm: str
    reason: str
    folds: list[int]


def tally(study: Study, stage: Scoring) -> Tally:
    total = len(stage.plan(study))
    counts = Counter(record.status for _, record in stage.finished(study))
    return Tally(total, counts["ok"], counts["failed"], counts["skipped"], total - counts.total())


def problems(study: Study, stages: Iterable[Scoring] = SCORING_STAGES) -> list[Problem]:
    """The failed ones first."""
    folds = defaultdict(list)
    for stage in stages:
        for run, record in stage.finished(study):
            if record.status != "ok":
                folds[record.status, stage.name, run.dataset, run.configuration.name, record.reason].append(
                    run.fold
                )
    return sorted((Problem(*key, found) for key, found in folds.items()), key=lambda it: it.status)


def seconds_left(study: Study, jobs: int, began: float | None = None) -> float | None:
    """About how long the pending runs take on `jobs` cores; None until some run has been timed.

    `began` is when a command that is still running started on its runs.
    """
    plan = [run for stage in SCORING_STAGES for run in stage.plan(study)]
    stored = {key: found for stage in SCORING_STAGES for key, found in stage.stored(study).items()}
    pending = [run for run in plan if run.key not in stored]
    if not pending:
        return 0.0
    forecast = Forecast(plan, stored)
    if not forecast.is_informed:
        return None
    return sum(map(forecast.seconds, pending)) * pace(stored.values(), jobs, began)


def pace(stored: Iterable[Stored], jobs: int, began: float | None) -> float:
    """Seconds on the clock for each second of the runs' own.

    They differ by more than the number of jobs: the machine may be busy, and runs share work.
    """
    recent = [it for it in stored if began is not None and it.written >= began]
    seconds = sum(it.record.seconds for it in recent)
    if began is None or not seconds or len(recent) < LEAST_RUNS_PER_JOB * jobs:
        return 1 / jobs
    return (max(it.written for it in recent) - began) / seconds
