"""Choosing an algorithm from the training rows alone: by a race, or by any other selector."""

import time
from dataclasses import dataclass, field

import numpy as np

from cf4cf_cli.advisor.advice import Stop
from cf4cf_cli.advisor.trials import OUT_OF_TIME, Bench
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.estimates import UserScores
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Sample
from cf4cf_cli.errors import InputError
from cf4cf_cli.metalevel.fitting import fit
from cf4cf_cli.metalevel.knowledge import Knowledge, Result
from cf4cf_cli.metalevel.race.policy import Race
from cf4cf_cli.metalevel.selectors import Selector

_SETTLING_SECONDS = 10  # so that loading and compiling do not pass for a busy machine


@dataclass
class Trials:
    """Runs candidates by their number, and keeps every result."""

    bench: Bench
    rows: Events
    protocol: EvaluationProtocol
    candidates: list[Configuration]
    metric: str
    deadline: float
    runs: dict[tuple[int, int], RunResult] = field(default_factory=dict)  # by candidate and fold

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs.values())

    def run(self, candidate: int, fold: int, spare: float = 0.0) -> Result:
        """It is stopped `spare` seconds before the deadline."""
        run = self.bench.run(
            self.rows, self.protocol, fold, self.candidates[candidate], self.deadline - spare
        )
        if run == OUT_OF_TIME:
            raise TimeoutError
        self.runs[candidate, fold] = run
        if run.outcome is None:
            return Result(np.nan, np.nan, run.seconds)
        error = UserScores.of(self.metric, [run.outcome]).standard_error
        return Result(metrics.measure(self.metric, run.outcome), error, run.seconds)

    def finished(self, candidate: int) -> dict[int, RunResult]:
        return {fold: run for (own, fold), run in self.runs.items() if own == candidate and run.outcome}

    def score(self, candidate: int) -> float | None:
        scores = [
            metrics.measure(self.metric, run.outcome)
            for run in self.finished(candidate).values()
            if run.outcome
        ]
        return float(np.mean(scores)) if scores else None

    def failure(self, candidate: int) -> str:
        return next(
            (run.reason for (own, _), run in self.runs.items() if own == candidate and run.reason), ""
        )


def by_race(race: Race, trials: Trials, patience: float) -> Stop:
    """Leaves time for the final score of whichever candidate leads."""
    started = time.monotonic()

    def pace() -> float:
        """CPU seconds, in which the race counts, for each second on the clock: fewer on a busy machine."""
        return min(1, (trials.seconds + _SETTLING_SECONDS) / (time.monotonic() - started + _SETTLING_SECONDS))

    try:
        is_settled = race.run(
            lambda candidate, fold: trials.run(candidate, fold, race.final_seconds / pace()),
            lambda: min(pace() * (trials.deadline - time.monotonic()), patience - trials.seconds),
        )
    except TimeoutError:
        return "budget"
    except KeyboardInterrupt:
        return "interrupted"
    return "settled" if is_settled else "budget"


def run_landmarkers(trials: Trials, spare: float) -> Stop:
    """Every candidate on a sample, a fold at a time. Only a first fold counts when cut short."""
    trials.protocol = trials.protocol.model_copy(update={"sample": Sample()})
    fold = 0
    try:
        for fold in range(trials.protocol.split.n_folds):
            for candidate in range(len(trials.candidates)):
                trials.run(candidate, fold, spare)
    except (TimeoutError, KeyboardInterrupt) as stop:
        trials.runs = {key: run for key, run in trials.runs.items() if key[1] < max(fold, 1)}
        return "budget" if isinstance(stop, TimeoutError) else "interrupted"
    return "settled"


def check_selector(name: str, selector: Selector, known: Knowledge, budget: float) -> None:
    if obstacle := selector.obstacle(known):
        raise InputError(f"the selector {name} cannot work with this knowledge, as {obstacle}")
    if not budget and "landmarkers" in selector.needs:
        raise InputError(f"the selector {name} has to run landmarkers, so it needs a budget above 0")


def order_by_selector(
    selector: Selector, known: Knowledge, metafeatures: dict[str, float], trials: Trials, seed: int
) -> np.ndarray:
    """Candidates, best first. A selector that draws at random draws once."""
    scores = {name: trials.score(candidate) for candidate, name in enumerate(known.algorithms)}
    landmarkers = {name: score for name, score in scores.items() if score is not None}
    return fit(selector, known, seed).rank(known.evidence_from(metafeatures, landmarkers)).ranks[0].argsort()
