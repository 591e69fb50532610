"""Searching an algorithm's built-in ranges with Optuna."""

from collections.abc import Callable
from typing import Any

from cf4cf_cli.algorithms.base import Range
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.estimates import UserScores
from cf4cf_cli.baselevel.outcomes import RunFailure, RunResult


def extremes(configuration: Configuration) -> list[Configuration]:
    """The configuration at the low ends of its ranges, and at the high ends."""
    ranges = configuration.open_ranges
    return [configuration.fixed({name: span[end] for name, span in ranges.items()}) for end in (0, 1)]


def tune(
    configuration: Configuration,
    validate: Callable[[Configuration], list[RunResult]],
    seed: int,
    in_time: bool = False,
) -> dict[str, Any]:
    """The parameters that do best over the runs of `validate`. The defaults are tried first."""
    import optuna

    assert configuration.tune is not None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    metric = configuration.tune.metric or metrics.DEFAULT_METRIC[configuration.algorithm.task]
    sign = 1 if metrics.higher_is_better(metric) else -1
    ranges = configuration.open_ranges_in_time if in_time else configuration.open_ranges
    search = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    defaults = configuration.algorithm.parameters()
    search.enqueue_trial(
        {name: defaults[name] for name, span in ranges.items() if _within(defaults.get(name), span)}
    )
    failures: list[RunResult] = []

    def objective(trial: optuna.Trial) -> float:
        params = {
            name: trial.suggest_int(name, span.low, span.high, log=span.log)
            if isinstance(span.low, int) and isinstance(span.high, int)
            else trial.suggest_float(name, span.low, span.high, log=span.log)
            for name, span in ranges.items()
        }
        results = validate(configuration.fixed(params))
        if failure := next((result for result in results if result.outcome is None), None):
            failures.append(failure)
            raise optuna.TrialPruned
        return sign * UserScores.of(metric, [result.outcome for result in results if result.outcome]).value

    search.optimize(objective, n_trials=configuration.tune.trials)
    if len(failures) == configuration.tune.trials:
        first = failures[0]
        raise RunFailure(first.cause or "algorithm", f"every tuning trial failed; the first: {first.reason}")
    return search.best_params


def _within(value: Any, span: Range) -> bool:
    return isinstance(value, int | float) and span.low <= value <= span.high
