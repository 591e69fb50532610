"""Fitting one configuration on all of a user's data."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from cf4cf_cli import __version__
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import check_task, training_problem, training_set
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.baselevel.run import estimate_memory, fit
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.reading import Reading, ReadOptions
from cf4cf_cli.datasets.timeline import parse_period
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.machine import available_memory
from cf4cf_cli.serving.model import Model
from cf4cf_cli.serving.settings import FitSettings
from cf4cf_cli.threads import in_a_thread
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
    about = settings.to_dict() | {
        "read_options": (read_options or ReadOptions()).model_dump(mode="json", exclude_defaults=True),
        "files": [asdict(file) for file in reading.files],
        "reading": reading.describe(),
        "advice": advice,
        "fitted_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "cf4cf": __version__,
    }
    return Model(in_a_thread(lambda: _fit(reading.events, settings)), about)


def check_savable(configuration: Configuration) -> None:
    """Raise an InputError unless the models of this configuration can be saved."""
    if configuration.algorithm.is_users_code:
        raise InputError(f"{configuration.name} cannot be saved, as it is a class of your own")


def _fit(events: Events, settings: FitSettings) -> Recommender:
    horizon = parse_period(settings.horizon) if settings.horizon else None
    train = training_set(events, settings.protocol, settings.seed, horizon)
    if problem := training_problem(train, settings.protocol):
        raise InputError(problem.reason)
    try:
        recommender = fit(train, settings.config, settings.seed)
        recommender.lists(train.take(train.users[train.user_counts > 0][:8]), 1)  # it may have diverged
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:  # users' code runs here too
        reason = RunResult.from_error(error).reason
        raise InputError(f"{settings.config.name} failed on the whole data: {reason}") from error
    train.forget()
    return recommender
