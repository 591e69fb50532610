"""A user's own class: an `Algorithm`, a subclass of Surprise's or implicit's, or a plain class."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import ValidationError

from cf4cf_cli.algorithms.adapters.calling import ByUser, accepts
from cf4cf_cli.algorithms.adapters.implicit_algorithms import ImplicitAlgorithm
from cf4cf_cli.algorithms.adapters.loading import failure, load_class
from cf4cf_cli.algorithms.adapters.surprise_algorithms import SurpriseAlgorithm
from cf4cf_cli.algorithms.base import Algorithm, Predictor, Range, Ranker, Task, library_version
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.errors import InputError, unknown

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import TrainingSet

SCORING_METHODS: dict[Task, tuple[str, ...]] = {
    "ranking": ("score_users", "score_histories"),
    "rating": ("predict",),
}


class OwnAlgorithm(Algorithm):
    """Holds the class by reference, so that a worker process can be handed it and import the class itself."""

    is_users_code = True

    reference: str
    folder: Path | None
    params: dict[str, Any]
    source: str
    found_task: Task = "ranking"

    @classmethod
    def checked(cls, reference: str, params: dict[str, Any], folder: Path | None) -> Self:
        folder = folder and folder.resolve()
        loaded = load_class(reference, folder)
        if not callable(getattr(loaded.value, "fit", None)):
            raise InputError(
                f"{reference} has no method fit(train, seed); add one that returns the fitted model"
            )
        algorithm = cls(reference=reference, folder=folder, params=params, source=loaded.source)
        if not issubclass(loaded.value, Algorithm):
            for key in params:
                if not accepts(loaded.value, key):
                    known = list(inspect.signature(loaded.value).parameters)
                    raise (
                        unknown("key", key, known) if known else InputError(f"{reference} takes no 'params'")
                    )
        try:
            instance = algorithm._instance()
        except ValidationError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{reference} cannot be made with these params: {failure(error, loaded.files)}"
            ) from None
        return algorithm.model_copy(update={"found_task": algorithm._find_task(instance)})

    @property
    def task(self) -> Task:  # type: ignore[override]
        return self.found_task

    @property
    def search_space(self) -> dict[str, Range]:  # type: ignore[override]
        instance = self._instance()
        if hasattr(instance, "search_space"):
            return {name: Range(*span) for name, span in instance.search_space.items()}
        inherited = _counterpart(instance).search_space if _library(type(instance)) else {}
        return {name: span for name, span in inherited.items() if accepts(type(instance), name)}

    def fit(self, train: "TrainingSet", seed: int) -> Ranker | Predictor:
        model = self._fit(train, seed)
        if self.task not in _tasks_of(model):
            method = SCORING_METHODS[self.task][0]
            raise InputError(f"{self.reference}: fit must return a model with a method {method}")
        return model if self.task == "rating" or hasattr(model, "score_histories") else ByUser(model)

    def memory(self, shape: Shape) -> int:
        instance = self._instance()
        if callable(getattr(instance, "memory", None)):
            return int(instance.memory(shape))
        return _counterpart(instance).memory(shape) if _library(type(instance)) else super().memory(shape)

    def parameters(self) -> dict[str, Any]:
        if issubclass(self._class(), Algorithm):
            return self._instance().parameters()
        defaults = {name: each.default for name, each in inspect.signature(self._class()).parameters.items()}
        return {
            name: value for name, value in defaults.items() if isinstance(value, int | float | str)
        } | self.params

    def version(self) -> str:
        own_class = self._class()
        if issubclass(own_class, Algorithm):
            return f"{self.source} {self._instance().version()}"
        library = _library(own_class)
        return " ".join(
            [self.source, str(self.revision), *map(library_version, library.libraries if library else ())]
        )

    def _class(self) -> type:
        loaded = load_class(self.reference, self.folder)
        if loaded.source != self.source:
            raise InputError(
                f"the source of {self.reference} changed while it was in use; run the command again"
            )
        return loaded.value

    def _instance(self) -> Any:
        """A new one for each fit, so that nothing learnt on one fold reaches the next."""
        own_class = self._class()
        with redirect_stdout(sys.stderr):
            if issubclass(own_class, Algorithm):
                return own_class.model_validate(self.params)
            return own_class(**deepcopy(self.params))

    def _fit(self, train: "TrainingSet", seed: int) -> Any:
        own_copy = train.copy()  # other algorithms go on to use the original
        with _global_seed(seed), redirect_stdout(sys.stderr):
            instance = self._instance()
            library = _library(type(instance))
            if library is SurpriseAlgorithm:
                from cf4cf_cli.algorithms.adapters.surprise_fitting import convert, fit_surprise

                return fit_surprise(instance, convert(own_copy.matrix), own_copy, seed)
            if library is ImplicitAlgorithm:
                from cf4cf_cli.algorithms.adapters.implicit_models import fit_implicit

                return fit_implicit(instance, own_copy, seed)
            if accepts(instance.fit, "seed"):
                model = instance.fit(own_copy, seed=seed)
            else:
                model = instance.fit(*(own_copy, seed)[: len(inspect.signature(instance.fit).parameters)])
        return instance if model is None else model

    def _find_task(self, instance: Any) -> Task:
        remedy = 'give the class an attribute task = "ranking" or task = "rating"'
        if library := _library(type(instance)):
            return library.task
        if hasattr(instance, "task"):
            if instance.task not in SCORING_METHODS:
                raise InputError(f"{self.reference} has the task '{instance.task}'; {remedy}")
            return instance.task
        if not (tasks := _tasks_of(instance)):
            from cf4cf_cli.algorithms.training import TrainingSet

            # Only what `fit` returns can tell.
            try:
                tasks = _tasks_of(
                    self._fit(
                        TrainingSet.of(Recipe(users=30, items=20, ratings=300, timed=True).generate()), 0
                    )
                )
            except (Exception, SystemExit) as error:
                reason = failure(error, load_class(self.reference, self.folder).files)
                raise InputError(
                    f"a small fit to find the task of {self.reference} failed: {reason}; {remedy}"
                ) from None
        if not tasks:
            raise InputError(
                f"{self.reference}: fit must return a model with score_users(users), for ranking, "
                "or predict(users, items), for rating"
            )
        if len(tasks) > 1:
            raise InputError(f"{self.reference} has both score_users and predict; {remedy}")
        return tasks[0]


def _tasks_of(model: Any) -> list[Task]:
    return [task for task, methods in SCORING_METHODS.items() if any(hasattr(model, it) for it in methods)]


def _library(own_class: type) -> type[SurpriseAlgorithm | ImplicitAlgorithm] | None:
    packages = {base.__module__.partition(".")[0] for base in own_class.__mro__}
    return (
        SurpriseAlgorithm if "surprise" in packages else ImplicitAlgorithm if "implicit" in packages else None
    )


def _counterpart(instance: Any) -> Algorithm:
    """The adapter of the library's model that `instance` is a kind of, with the instance's own settings."""
    from cf4cf_cli.algorithms.registry import BUILT_IN, built_in

    adapters = [built_in(name) for name in BUILT_IN if name.startswith(("implicit.", "surprise."))]
    by_class_name = {adapter.wraps.partition(":")[2]: adapter for adapter in adapters}  # type: ignore[attr-defined]
    bases = (
        base.__name__
        for base in type(instance).__mro__
        if base.__module__.startswith(("implicit.", "surprise."))
    )
    fallback = SurpriseAlgorithm if _library(type(instance)) is SurpriseAlgorithm else ImplicitAlgorithm
    adapter = next((by_class_name[name] for name in bases if name in by_class_name), fallback)
    settings = {name: getattr(instance, name) for name in adapter.model_fields if hasattr(instance, name)}
    with suppress(ValidationError):
        return adapter.model_validate(settings)
    return adapter()


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Makes code that draws from Python's or numpy's global generator repeatable too."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
