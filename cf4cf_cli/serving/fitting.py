"""Fitting one configuration on all of a user's data."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from cf4cf_cli import __version__
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import check_task, training_problem, training_set
from cf4cf_cli.baselevel.outcomes import RunFailure
from cf4cf_cli.baselevel.recommender import Recommender, require_finite
from cf4cf_cli.baselevel.run import estimate_memory, fit
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.reading import Reading, ReadOptions
from cf4cf_cli.datasets.timeline import parse_period, show_time
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.machine import available_memory
from cf4cf_cli.execution.worker import Limits, Meter, Work, Worker, wait_for_any
from cf4cf_cli.serving import storage
from cf4cf_cli.serving.listing import cores_for, naming_failures
from cf4cf_cli.serving.model import Model
from cf4cf_cli.serving.parts import Encoder, can_be_saved
from cf4cf_cli.serving.settings import FitSettings
from cf4cf_cli.threads import in_a_thread, using_cores
from cf4cf_cli.units import show_size


def fit_model(
    reading: Reading,
    settings: FitSettings,
    read_options: ReadOptions | None = None,
    advice: dict[str, Any] | None = None,
    jobs: int | None = None,
) -> Model:
    """Fit on every row. The model keeps `read_options` for later files, and `advice` as it is given."""
    check_task(reading.events, settings.protocol)
    needed, free = estimate_memory(settings.config, reading.events.shape), available_memory()
    if needed > free:
        raise InputError(
            f"fitting {settings.config.name} needs about {show_size(needed)} of memory, and "
            f"{show_size(free)} is free; choose a smaller model, fewer rows (--since), or a larger machine"
        )
    with using_cores(cores_for(jobs)), naming_failures(settings.config.name):
        recommender = _fit(reading.events, settings)
    rows, clock = recommender.train.all_rows, recommender.train.clock
    about = settings.to_dict() | {
        "task": settings.protocol.task,
        "parameters": recommender.configuration.algorithm.parameters(),
        "note": recommender.note,
        "data": {
            "users": rows.n_users,
            "items": rows.n_items,
            "rows": len(rows),
            "feedback": rows.feedback,
            "date_order": next(filter(None, (file.date_order for file in reading.files)), None),
            "latest": show_time(clock.now) if clock else None,
        },
        "read_options": (read_options or ReadOptions()).to_dict(),
        "reading": reading.describe(),
        "advice": advice,
        "fitted_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "cf4cf": __version__,
    }
    return Model(recommender, about, (reading.frame_users, reading.frame_items))


def check_savable(configuration: Configuration) -> None:
    """Raise an InputError if the models of a user's class cannot be saved. A small fit shows them."""
    algorithm = configuration.algorithm
    if not algorithm.is_users_code:
        return
    from cf4cf_cli.algorithms.adapters.loading import load_class
    from cf4cf_cli.algorithms.adapters.own import OwnAlgorithm

    try:
        model = algorithm.fit(
            TrainingSet.of(Recipe(users=30, items=20, ratings=300, timed=True).generate()), 0
        )
    except (Exception, SystemExit):  # it may need real data, so its class has to tell
        if not isinstance(algorithm, OwnAlgorithm):
            return
        own_class = load_class(algorithm.reference, algorithm.folder).value
        if can_be_saved(own_class) or not any(
            hasattr(own_class, it) for it in ("score_users", "score_histories", "predict")
        ):
            return
        model = object.__new__(own_class)
    with naming_failures(configuration.name):
        storage.encoded(Encoder(), model, configuration.name)


def _fit(events: Events, settings: FitSettings) -> Recommender:
    """The main thread only waits, so that it heeds a signal at once."""
    train = in_a_thread(lambda: _training_set(events, settings))
    # Surprise holds the interpreter's lock for a whole fit, so it needs a process that can be killed.
    if "scikit-surprise" in settings.config.algorithm.libraries:
        recommender = Recommender(*_in_a_process(partial(_fit_there, events, settings)), train, None)
    else:
        recommender = in_a_thread(lambda: fit(train, settings.config, settings.seed))
    some = train.take(np.flatnonzero(train.user_counts)[:4])
    for _, scores in in_a_thread(lambda: list(recommender.score_blocks(some))):
        require_finite(scores)  # so that a model that diverged never replaces a sound one
    train.forget()
    return recommender


def _training_set(events: Events, settings: FitSettings) -> TrainingSet:
    horizon = parse_period(settings.horizon) if settings.horizon else None
    train = training_set(events, settings.protocol, settings.seed, horizon)
    if problem := training_problem(train, settings.protocol):
        raise InputError(problem.reason)
    return train


def _fit_there(events: Events, settings: FitSettings, meter: Meter) -> tuple[Configuration, Any]:
    recommender = fit(_training_set(events, settings), settings.config, settings.seed)
    return recommender.configuration, recommender.model


def _in_a_process(work: Work) -> tuple[Configuration, Any]:
    worker = Worker()
    try:
        worker.start(work, Limits(float("inf"), 2**63))
        while not (result := worker.poll()):
            wait_for_any([worker])
    finally:
        worker.stop()
    if result.kind != "done":
        raise RunFailure("algorithm", result.value)
    return result.value
