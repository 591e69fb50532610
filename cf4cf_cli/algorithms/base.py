"""The contract that every algorithm and every fitted model keeps."""

from abc import abstractmethod
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import BeforeValidator

from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.datasets.timeline import parse_period, show_period
from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings

if TYPE_CHECKING:
    from cf4cf_cli.algorithms.training import Histories, TrainingSet

Task = Literal["ranking", "rating"]

FLOAT_BYTES = 4
NO_TIMES = "there are no times, so every row counts alike"


def _checked_span(given: Any) -> str | float:
    if isinstance(given, int | float) and not isinstance(given, bool):
        if not 0 < given < float("inf"):
            raise InputError(
                f"{given} is not a number of horizons above 0; write 0.5, or a period such as 7d"
            )
        return float(given)
    return show_period(parse_period(given))


# A length of time: a period such as 7d or, so that it suits any dataset, a number of horizons.
Span = Annotated[str | float, BeforeValidator(_checked_span)]


class Ranker(Protocol):
    """A fitted model of the ranking task. It may also have these members:

    - `sparse_scores(histories)`: the same scores as a sparse matrix, so that lists need no dense row;
    - `best_items(histories, order, length)`: the `top_items` of those scores, by a quicker way;
    - `score_blocks(histories, size)`: the same scores, `size` users at a time, by a quicker way;
    - `item_scores`: its own scores for a user with no history, in place of the fallback's;
    - `note`: a remark to show beside its results;
    - `learnt`: a few figures by name, which a study keeps in its table of runs.
    """

    def score_histories(self, histories: "Histories") -> np.ndarray:
        """A new float32 array, users × items. Higher is better; seen items need no masking."""
        ...


class Predictor(Protocol):
    """A fitted model of the rating task. It may also have these members:

    - `folded_in(histories, train)`: a predictor whose users are these histories, numbered from 0;
    - `predict_all(users)`: users × items, by a quicker way than pair by pair.
    """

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
    search_space_in_time: ClassVar[dict[str, Range]] = {}  # searched too if a later time is the judge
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
