"""Real runs on a user's data, side by side, and their scores over several folds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.estimates import UserScores
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.execution.job import Job
from cf4cf_cli.execution.scheduler import JobRunner
from cf4cf_cli.metalevel.knowledge import Result


@dataclass(eq=False)
class Entrant:
    """A configuration with its runs. Fold 0 is the latest window, as that is most like the future."""

    configuration: Configuration
    fit_work: float = 0.0  # modelled CPU seconds
    work: float = 0.0  # the same for a whole trial
    runs: dict[int, RunResult] = field(default_factory=dict)  # by fold

    @property
    def name(self) -> str:
        return self.configuration.name

    @property
    def folds(self) -> list[int]:
        """Those on which it has a score."""
        return sorted(fold for fold, run in self.runs.items() if run.outcome)

    @property
    def failure(self) -> str:
        """Why a run gave no score, unless the data was to blame."""
        reasons = (self.runs[fold] for fold in sorted(self.runs))
        return next((run.reason for run in reasons if run.cause not in (None, "too little data")), "")

    def scores(self, metric: str, folds: Iterable[int] | None = None) -> UserScores:
        runs = (self.runs[fold] for fold in (self.folds if folds is None else folds))
        return UserScores.of(metric, [run.outcome for run in runs if run.outcome])

    def beside(self, other: "Entrant", metric: str) -> tuple[UserScores, UserScores] | None:
        """The scores of both, on the folds that they have in common."""
        folds = sorted(set(self.folds) & set(other.folds))
        return (self.scores(metric, folds), other.scores(metric, folds)) if folds else None

    def result(self, metric: str, fold: int) -> Result:
        """As the race takes it. A fold with nothing to test favours no one."""
        run = self.runs[fold]
        if run.outcome is None:
            return Result(0.0 if run.cause == "too little data" else np.nan, np.nan, run.seconds)
        scores = self.scores(metric, [fold])
        return Result(scores.value, scores.standard_error, run.seconds)


class TrialRunner:
    """Runs entrants on the folds of one dataset under one protocol."""

    def __init__(self, runner: JobRunner, events: Events, protocol: EvaluationProtocol, seed: int) -> None:
        self._runner, self._data, self.protocol, self._seed = runner, runner.share(events), protocol, seed
        self.folds = list(range(protocol.split.n_folds))

    def run(self, cells: Iterable[tuple[Entrant, int]], deadline: float = math.inf) -> bool:
        """Do the missing runs, the longest first. False if `time.monotonic()` reached the deadline."""
        jobs = {
            Job(self._data, self.protocol, self._split_fold(fold), self._seed, entrant.configuration): (
                entrant,
                fold,
            )
            for entrant, fold in sorted(cells, key=lambda cell: -cell[0].work)
            if fold not in entrant.runs
        }
        is_complete = True
        # A job is a group of its own: that balances the workers, and each still goes where its fold is.
        for job, result in self._runner.run([[job] for job in jobs], deadline):
            entrant, fold = jobs[job]
            if result.cause == "cancelled":
                is_complete = False
            else:
                entrant.runs[fold] = result
        return is_complete

    def run_everywhere(self, entrants: Sequence[Entrant], deadline: float = math.inf) -> bool:
        return self.run([(entrant, fold) for fold in self.folds for entrant in entrants], deadline)

    def _split_fold(self, fold: int) -> int:
        return fold if self.protocol.split.is_random else self.protocol.split.n_folds - 1 - fold


def best_of(entrants: Iterable[Entrant], metric: str, new_users_only: bool = False) -> Entrant | None:
    """By the score over all of their folds. The first wins a tie."""
    sign = 1 if metrics.higher_is_better(metric) else -1

    def utility(entrant: Entrant) -> float:
        scores = entrant.scores(metric)
        return sign * (scores.among(scores.is_new) if new_users_only else scores).value

    measured = [entrant for entrant in entrants if entrant.folds]
    most = max((len(entrant.folds) for entrant in measured), default=0)
    return max((it for it in measured if len(it.folds) == most), key=utility, default=None)
