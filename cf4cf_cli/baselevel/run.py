"""The one run function, which studies and the advisor share."""

import time
from dataclasses import replace
from functools import cache
from typing import Any, cast

from threadpoolctl import ThreadpoolController

from cf4cf_cli.algorithms.base import Algorithm, Predictor, Ranker, Task
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import Fold, prepare_fold, unsuitable
from cf4cf_cli.baselevel.outcomes import Errors, Outcome, RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.ranks import rank_test_items
from cf4cf_cli.baselevel.scoring import BLOCK_BYTES, BadScores, predict_ratings
from cf4cf_cli.baselevel.tuning import extremes, tune
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.hashing import derive_seed

FOLD_BYTES_PER_RATING = 64
MOST_WARM_UP_EPOCHS = 1000

_warmed_up: set[str] = set()


def run(fold: Fold, configuration: Configuration, memory_limit: int | None = None) -> RunResult:
    """Fit a configuration on a fold and judge it. An algorithm's fault gives a failed result."""
    if fold.problem:
        is_unsuitable = unsuitable(fold.train_rows, fold.protocol)
        return RunResult("skipped", "unsuitable" if is_unsuitable else "too little data", fold.problem)
    try:
        needed = estimate_memory(configuration, fold.train_rows.shape)
        if memory_limit is not None and needed > memory_limit:
            reason = (
                f"needs about {needed / 1e9:.2f} GB of memory, and {memory_limit / 1e9:.2f} GB is allowed"
            )
            return RunResult("skipped", "memory", reason)
        warm_up(configuration)
        if configuration.tune is None:
            return _fit_and_judge(fold, configuration)
        return _tune_then_judge(fold, configuration)
    except BadScores as error:
        return RunResult("failed", "diverged", str(error))
    except (Exception, SystemExit) as error:  # users' code runs here too
        return RunResult.from_error(error)


def fit(train: TrainingSet, configuration: Configuration, seed: int) -> Ranker | Predictor:
    """Fit on one thread, with a random stream of the algorithm's own."""
    algorithm = configuration.algorithm
    with _thread_pools(type(algorithm)).limit(limits=1):
        return algorithm.fit(train, derive_seed(seed, configuration.use, algorithm.parameters()))


def estimate_memory(configuration: Configuration, shape: Shape) -> int:
    """About the most bytes that a run holds, its fold included."""
    variants = extremes(configuration) if configuration.tune else [configuration]
    fitting = max(variant.algorithm.memory(shape) for variant in variants)
    return fitting + FOLD_BYTES_PER_RATING * shape.ratings + 2 * BLOCK_BYTES


def warm_up(configuration: Configuration) -> None:
    """Import and compile what a configuration needs, so that no run is charged for that."""
    algorithm = configuration.algorithm
    name = repr((configuration.use, algorithm.parameters()))
    if name in _warmed_up:
        return
    _warmed_up.add(name)
    if algorithm.is_users_code:  # it is fitted only when asked for
        warm_up(Configuration.model_validate("MostPopular" if algorithm.task == "ranking" else "GA"))
        return
    # No time limit covers a warm-up, so it must not last as long as the config asks a fit to.
    given = algorithm.parameters()
    shorter = {
        key: 1 for key in ("epochs", "n_epochs", "iterations") if (given.get(key) or 0) > MOST_WARM_UP_EPOCHS
    }
    try:
        _fit_and_judge(_toy_fold(algorithm.task), configuration.fixed(shorter))
    except Exception:  # the real run will report it
        return
    finally:
        _toy_fold(algorithm.task).train.forget()
        _thread_pools.cache_clear()  # the fit may have loaded another BLAS


@cache
def _toy_fold(task: Task) -> Fold:
    ratings = Recipe(users=30, items=20, ratings=300).generate()
    return prepare_fold(ratings, EvaluationProtocol(task=task, positives="all"), 0, 0)


@cache
def _thread_pools(_loaded_for: type[Algorithm]) -> ThreadpoolController:
    return ThreadpoolController()


def _fit_and_judge(fold: Fold, configuration: Configuration) -> RunResult:
    pools = _thread_pools(type(configuration.algorithm))
    start = time.process_time()
    with fold.train.borrowing() as borrowed:
        model = fit(fold.train, configuration, fold.seed)
    fitted = time.process_time()
    with pools.limit(limits=1):
        outcome = _judge(model, fold)
    return RunResult(
        "ok",
        fit_seconds=fitted - start + sum(borrowed.values()),
        eval_seconds=time.process_time() - fitted,
        test_users=len(fold.test_users),
        cold_users=fold.cold_users,
        note=getattr(model, "note", ""),
        outcome=outcome,
    )


def _judge(model: Any, fold: Fold) -> Outcome:
    if fold.protocol.task == "ranking":
        return rank_test_items(cast(Ranker, model), fold)
    predictions = predict_ratings(model, fold.test.users, fold.test.items)
    return Errors(fold.test_starts, predictions - fold.test.values)


def _tune_then_judge(fold: Fold, configuration: Configuration) -> RunResult:
    # Tuning is handed the validation fold alone, which holds training rows only.
    validation = fold.validation
    if validation.problem:
        return RunResult(
            "skipped", "too little data", f"no validation split to tune on: {validation.problem}"
        )
    chosen, seconds = tune(configuration, lambda trial: run(validation, trial), validation.seed)
    validation.train.forget()
    tuned = configuration.fixed(chosen)
    warm_up(tuned)
    result = _fit_and_judge(fold, tuned)
    return replace(result, tuned=chosen, fit_seconds=result.fit_seconds + seconds)
