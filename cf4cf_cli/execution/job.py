"""A job is one configuration on one fold. This is what a worker does for it, here or on another machine."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cf4cf_cli.algorithms.adapters.loading import tracing
from cf4cf_cli.algorithms.adapters.sources import Source
from cf4cf_cli.baselevel import estimates, metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.outcomes import Outcome, RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol, run_key
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.execution.worker import Limits, Meter
from cf4cf_cli.hashing import digest
from cf4cf_cli.threads import one_thread

if TYPE_CHECKING:
    from cf4cf_cli.baselevel.folds import Fold

MOST_FOLDS = 6  # that a worker keeps

_folds: dict[str, "Fold"] = {}  # this worker's, with the work that runs share on them; the latest comes last


@dataclass(frozen=True, eq=False)
class Job:
    """One configuration on one fold. Jobs are compared by identity, so each can be a dictionary's key."""

    prepared: Prepared
    protocol: EvaluationProtocol
    fold: int
    seed: int
    configuration: Configuration
    metrics: tuple[str, ...] = ()  # what the worker measures for the result's `scores`
    dataset: str = "the data"  # its name in messages
    key: str = ""  # the `run_key`; if it is given, a worker that arrives at another refuses the job

    @cached_property
    def fold_id(self) -> str:
        return digest(self.prepared.folder.name, self.protocol.model_dump(), self.fold, self.seed)

    @property
    def shape(self) -> Shape:
        """About the size of what the run sees."""
        users, items, ratings = self.prepared.shape
        if sample := self.protocol.sample:
            ratings = round(ratings * sample.fraction) + 1
            users = round(users * sample.fraction) + 1 if sample.by == "user" else users
        return Shape(min(users, ratings), min(items, ratings), ratings)

    @property
    def folder(self) -> Path:
        """Where the paths of a result's `sources` start."""
        return (self.configuration.folder or Path("/")).resolve()

    @property
    def label(self) -> str:
        return f"{self.configuration.name} on {'a sample of ' if self.protocol.sample else ''}{self.dataset}"

    def __str__(self) -> str:
        return f"{self.label}, fold {self.fold}"


@dataclass(frozen=True)
class TracedResult(RunResult):
    """The result of a user's algorithm that ran other files than those in its key."""

    sources: list[Source] = field(default_factory=list)


class Held(NamedTuple):
    """What a worker keeps between jobs."""

    folds: frozenset[str] = frozenset()  # by `Job.fold_id`
    memory: int = 0


@dataclass(frozen=True)
class Assignment:
    """A job as it is sent to a worker."""

    job: Job
    limits: Limits
    spare_memory: int  # the worker keeps other folds than the job's while it uses no more bytes than this

    def __call__(self, meter: Meter) -> tuple[RunResult, Held]:
        job = self.job
        with meter.exempting():
            from cf4cf_cli.baselevel.run import run, warm_up

            configuration = _checked_configuration(job) if job.key else job.configuration
            warm_up(configuration)
        fold = self._fold(meter)
        meter.start()
        with tracing(job.folder) as sources:
            result = run(fold, configuration, self.limits.memory)
        if sources:
            result = TracedResult(**vars(result), sources=sources)
        if result.outcome and job.metrics:
            result = replace(result, scores=score(job.metrics, result.outcome), scored_with=metrics_version())
        return result, Held(frozenset(_folds), meter.used())

    def _fold(self, meter: Meter) -> "Fold":
        from cf4cf_cli.baselevel.folds import prepare_fold

        job = self.job
        fold = _folds.pop(job.fold_id, None)
        while _folds and (len(_folds) >= MOST_FOLDS or meter.used() >= self.spare_memory):
            del _folds[next(iter(_folds))]
        if fold is None:
            fold = prepare_fold(job.prepared.load(), job.protocol, job.fold, job.seed)
        _folds[job.fold_id] = fold
        return fold


def data_identity(prepared: Prepared, protocol: EvaluationProtocol) -> dict[str, Any]:
    """The first part of a run's key."""
    return protocol.identity(prepared.fingerprint)


def _checked_configuration(job: Job) -> Configuration:
    # A fresh copy holds no algorithm, so its identity comes from the code on this machine.
    [configuration] = job.configuration.expanded()
    data = data_identity(job.prepared, job.protocol)
    if run_key(data, job.fold, configuration.identity(), job.seed) != job.key:
        raise RuntimeError(f"the worker has another version of cf4cf, or of {configuration.use}")
    return configuration


def score(names: Iterable[str], outcome: Outcome) -> dict[str, list[float]]:
    """Each metric's value and standard error, and its values for the new and for the returning users."""
    with one_thread():
        by_user = {name: estimates.UserScores.of(name, [outcome]) for name in names}
        return {
            name: [it.value, it.standard_error, it.among(it.is_new).value, it.among(~it.is_new).value]
            if metrics.is_by_user(name)
            else [it.value, it.standard_error, np.nan, np.nan]
            for name, it in by_user.items()
        }


@cache
def metrics_version() -> str:
    """Changes with the metrics' source, so that scores are then taken afresh from the stored outcomes."""
    return digest([Path(str(module.__file__)).read_text("utf-8") for module in (metrics, estimates)])
