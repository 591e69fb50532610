"""The one way to fit a configuration, and the one run function that studies and the advisor share."""

import time
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import cast

import numpy as np

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import Fold, prepare_fold
from cf4cf_cli.baselevel.outcomes import RunFailure, RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.recommender import BLOCK_BYTES, Recommender
from cf4cf_cli.baselevel.tuning import extremes, tune
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.hashing import derive_seed
from cf4cf_cli.threads import one_thread

FOLD_BYTES_PER_RATING = 80
MOST_WARM_UP_EPOCHS = 1000
TUNING_WINDOWS = 2  # one window's winner is often not the next one's

_warmed_up: set[str] = set()


def run(fold: Fold, configuration: Configuration, memory_limit: int | None = None) -> RunResult:
    """Fit a configuration on a fold and evaluate it. An algorithm's fault gives a failed result."""
    if fold.problem:
        return RunResult("skipped", *fold.problem, window=fold.window)
    try:
        needed = estimate_memory(configuration, fold.train.all_rows.shape)
        if memory_limit is not None and needed > memory_limit:
            reason = (
                f"needs about {needed / 1e9:.2f} GB of memory, and {memory_limit / 1e9:.2f} GB is allowed"
            )
            return RunResult("skipped", "memory", reason)
        warm_up(configuration)
        return _fit_and_evaluate(fold, configuration)
    except (Exception, SystemExit) as error:  # users' code runs here too
        return RunResult.from_error(error)


def fit(train: TrainingSet, configuration: Configuration, seed: int) -> Recommender:
    """Tune if the configuration asks for it, then fit on one thread, with a random stream of its own."""
    if configuration.tune:
        configuration = _tuned(train, configuration, seed)
    algorithm = configuration.algorithm
    with one_thread():
        model = algorithm.fit(train, derive_seed(seed, configuration.use, algorithm.parameters()))
    if algorithm.task == "rating":
        return Recommender(configuration, model, train, None)
    scores = getattr(model, "item_scores", None)
    return Recommender(
        configuration, model, train, _fallback_scores(train, configuration) if scores is None else scores
    )


def estimate_memory(configuration: Configuration, shape: Shape) -> int:
    """About the most bytes that a run holds, its fold included."""
    variants = extremes(configuration) if configuration.tune else [configuration]
    fitting = max(variant.algorithm.memory(shape) for variant in variants)
    folds = 1 + TUNING_WINDOWS * bool(configuration.tune)
    return fitting + folds * FOLD_BYTES_PER_RATING * shape.ratings + 2 * BLOCK_BYTES


def warm_up(configuration: Configuration) -> None:
    """Import and compile what a configuration needs, so that no run is charged for that."""
    algorithm = configuration.algorithm
    name = repr((configuration.use, algorithm.parameters()))
    if name in _warmed_up:
        return
    if algorithm.is_users_code:  # it is fitted only when asked for
        warm_up(Configuration.model_validate("BuyAgain" if algorithm.task == "ranking" else "GA"))
        _warmed_up.add(name)
        return
    # No time limit covers a warm-up, so it must not last as long as the config asks a fit to.
    given = algorithm.parameters()
    shorter = {
        key: 1 for key in ("epochs", "n_epochs", "iterations") if (given.get(key) or 0) > MOST_WARM_UP_EPOCHS
    }
    try:
        with suppress(Exception):  # the real run will report it
            _fit_and_evaluate(_toy_fold(algorithm.task), configuration.fixed(shorter))
        _warmed_up.add(name)
    finally:
        _toy_fold(algorithm.task).train.forget()


@cache
def _toy_fold(task: Task) -> Fold:
    events = Recipe(users=30, items=20, ratings=300, timed=True).generate()
    protocol = EvaluationProtocol(task=task, split=Split(kind="temporal"), positives="all")
    return prepare_fold(events, protocol, 0, 0)


def _fit_and_evaluate(fold: Fold, configuration: Configuration) -> RunResult:
    from cf4cf_cli.baselevel.evaluation import evaluate  # it loads numba, which a fit may not need

    with one_thread():
        start = time.process_time()
        with fold.train.borrowing() as borrowed:
            recommender = fit(fold.train, configuration, fold.seed)
        fitted = time.process_time()
        outcome = evaluate(recommender, fold)
    chosen = {
        key: value
        for key, value in recommender.configuration.params.items()
        if key not in configuration.params
    }
    return RunResult(
        "ok",
        fit_seconds=fitted - start + sum(borrowed.values()),
        eval_seconds=time.process_time() - fitted,
        test_users=len(outcome.users),
        cold_users=int(outcome.is_new.sum()),
        note=recommender.note,
        tuned=chosen or None,
        learnt=getattr(recommender.model, "learnt", None),
        window=fold.window,
        outcome=outcome,
    )


def _tuned(train: TrainingSet, configuration: Configuration, seed: int) -> Configuration:
    # Tuning is handed folds of the training rows alone.
    count = TUNING_WINDOWS if train.is_temporal else 1
    folds = cast(list[Fold], train.shared("validation folds", lambda: list(islice(train.holdouts(), count))))
    if not folds:
        raise RunFailure(
            "too little data", "too little data: the training rows have no validation split to tune on"
        )
    chosen = tune(configuration, lambda trial: [run(fold, trial) for fold in folds], seed, train.is_temporal)
    for fold in folds:
        fold.train.forget()
    return configuration.fixed(chosen)


def _fallback_scores(train: TrainingSet, configuration: Configuration) -> np.ndarray:
    fallback = configuration.fallback or Configuration.model_validate(
        "Trending" if train.is_temporal else "MostPopular"
    )
    return train.shared(("fallback", fallback.algorithm), lambda: fit(train, fallback, 0).model.item_scores)
