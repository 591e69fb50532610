"""The contract that every algorithm and every fitted model keeps."""

from abc import abstractmethod
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.settings import Settings

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import TrainingSet

Task = Literal["ranking", "rating"]

FLOAT_BYTES = 4


class Ranker(Protocol):
    """A fitted model of the ranking task. An optional attribute `note` is shown beside its results."""

    def score_users(self, users: np.ndarray) -> np.ndarray:
        """A new float32 array, len(users) × items. Higher is better; seen items need no masking."""
        ...


class Predictor(Protocol):
    """A fitted model of the rating task."""

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """One rating for each pair. The caller checks that they are finite, then clips them to [1, 5]."""
        ...


class Range(NamedTuple):
    """Where tuning looks for a parameter: among whole numbers if both ends are `int`."""

    low: float
    high: float
    log: bool = True


class Algorithm(Settings):
    """An algorithm's parameters. `fit` keeps no state: all that it learns is in the model it returns."""

    task: ClassVar[Task]
    revision: ClassVar[int] = 1  # raise it whenever the scores change, so that stored runs are redone
    libraries: ClassVar[tuple[str, ...]] = ()  # distributions whose releases could change the scores
    search_space: ClassVar[dict[str, Range]] = {}
    is_users_code: ClassVar[bool] = False

    @abstractmethod
    def fit(self, train: "TrainingSet", seed: int) -> Ranker | Predictor: ...

    def memory(self, shape: Shape) -> int:
        """About the most bytes that `fit` and its model hold, beyond the training set."""
        return 32 * sum(shape)

    def parameters(self) -> dict[str, Any]:
        """Every parameter, defaults included, as a config would give them."""
        return self.model_dump(mode="json")

    def version(self) -> str:
        return " ".join([str(self.revision), *map(library_version, self.libraries)])


@cache
def library_version(distribution: str) -> str:
    return f"{distribution}-{metadata.version(distribution)}"
