"""Runs, turned into the figures of the advice."""

from typing import Any

import numpy as np

from cf4cf_cli.advisor.advice import Baseline, Candidate
from cf4cf_cli.advisor.choosing import Trials
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.estimates import Estimate, UserScores, standard_error
from cf4cf_cli.baselevel.outcomes import RunResult

Z_95 = 1.96


def estimate(metric: str, run: RunResult | None) -> Estimate | None:
    if run is None or run.outcome is None:
        return None
    return UserScores.of(metric, [run.outcome]).estimate()


def against_baseline(
    metric: str, pick: RunResult | None, name: str, baseline: RunResult | None
) -> Baseline | None:
    paired = _paired_lead(metric, pick, baseline)
    if paired is None or baseline is None or baseline.outcome is None:
        return None
    assert pick and pick.outcome
    scores = UserScores.of(metric, [baseline.outcome])
    return Baseline(name, scores.value, UserScores.of(metric, [pick.outcome]).gain_over(scores))


def candidates(
    order: np.ndarray, merits: np.ndarray | None, trials: Trials, fit_seconds: np.ndarray
) -> list[Candidate]:
    """`merits` are expected logarithms, with the sign that makes higher better."""
    pick, sign = int(order[0]), 1 if metrics.higher_is_better(trials.metric) else -1
    ranking = []
    for number in order.tolist():
        runs, reason = trials.finished(number), trials.failure(number)
        has_failed = bool(reason and not runs and not reason.startswith("too little data"))
        behind = (
            None if merits is None or has_failed else -sign * np.expm1(sign * (merits[number] - merits[pick]))
        )
        ranking.append(
            Candidate(
                algorithm=trials.candidates[number].name,
                config=config_entry(trials.candidates[number]),
                basis="measured" if runs else "failed" if has_failed else "predicted",
                trials=len(runs),
                score=trials.score(number),
                behind=None if behind is None else float(behind) + 0.0,
                ties=number != pick and _is_tie(trials.metric, trials.finished(pick), runs),
                fit_seconds=float(fit_seconds[number]),
                reason=reason if has_failed else "",
            )
        )
    return ranking


def config_entry(configuration: Configuration) -> dict[str, Any]:
    entry = configuration.model_dump(mode="json", include={"name", "use", "params", "tune"})
    return {key: value for key, value in entry.items() if value is not None}


def _is_tie(metric: str, picks: dict[int, RunResult], others: dict[int, RunResult]) -> bool:
    pairs = [_paired_lead(metric, run, others.get(fold)) for fold, run in picks.items()]
    if not (shared := [pair for pair in pairs if pair]):
        return False
    leads, errors = np.transpose(shared)
    return bool(abs(leads.sum()) <= Z_95 * np.linalg.norm(errors))


def _paired_lead(
    metric: str, first: RunResult | None, second: RunResult | None
) -> tuple[float, float] | None:
    """How much better the first run is than the second on the same users, and the standard error of that."""
    if first is None or second is None or first.outcome is None or second.outcome is None:
        return None
    difference = metrics.measure(metric, first.outcome) - metrics.measure(metric, second.outcome)
    error = standard_error(
        UserScores.of(metric, [first.outcome]).influences - UserScores.of(metric, [second.outcome]).influences
    )
    return difference if metrics.higher_is_better(metric) else -difference, error
