"""What a run keeps, so that a new metric or a paired test needs no refit. Every field is an array."""

import errno
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np

Status = Literal["ok", "failed", "skipped"]
Cause = Literal[
    "algorithm",  # it raised an error, or returned something other than scores
    "diverged",  # its scores are not finite
    "too little data",
    "unsuitable",  # the task or the split cannot be used on this data
    "memory",
    "time",
    "crashed",  # its process died
    "disk full",
    "cancelled",  # the caller's deadline came first
    "unknown",  # it was stored by release 1, which kept no cause
]

LONGEST_REASON = 500
UNLISTED = 2**31 - 1
_ABSENT = np.empty(0)  # in an outcome that release 1 stored


class RunFailure(ValueError):
    """A run cannot give a score, for a known cause."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(cause, reason)
        self.cause, self.reason = cause, reason

    def __str__(self) -> str:
        return self.reason


class Ranks(NamedTuple):
    """Where each test item stands among its user's candidates."""

    starts: np.ndarray  # users + 1: each user's span among the test items, best item first
    candidates: np.ndarray  # for each user, the number of items that were ranked
    above: np.ndarray  # for each test item, the candidates with a higher score
    tied: np.ndarray  # for each test item, the candidates with the same score, itself included
    best_places: np.ndarray  # for each item, its best 1-based place in any list, or 0; empty if not needed
    places: np.ndarray = _ABSENT  # for each test item, its place in the user's list from 0, or `UNLISTED`
    novelties: np.ndarray = _ABSENT  # users × listed items, NaN past a list's end; empty if not needed
    users: np.ndarray = _ABSENT  # the dataset's codes
    is_new: np.ndarray = _ABSENT  # for each user, whether they had nothing to train on


class Errors(NamedTuple):
    """Prediction minus rating, for each test row."""

    starts: np.ndarray  # users + 1: each user's span in `errors`
    errors: np.ndarray
    users: np.ndarray = _ABSENT
    is_new: np.ndarray = _ABSENT


Outcome = Ranks | Errors


@dataclass(frozen=True)
class RunResult:
    """How a run went. Code decides by `status` and `cause`; `reason` is only for people to read."""

    status: Status
    cause: Cause | None = None  # why it failed or was skipped
    reason: str = ""
    fit_seconds: float = 0.0  # CPU time, as if the run had shared no work with others
    eval_seconds: float = 0.0
    test_users: int = 0
    cold_users: int = 0  # test users with nothing to train on
    note: str = ""  # what the model wants said, such as that `max_items` applied
    tuned: dict[str, Any] | None = None  # the parameters that tuning chose
    learnt: dict[str, float] | None = None  # the few figures that the model wants kept, such as its weights
    window: tuple[int, int] | None = None  # of the test rows, in a split by calendar time
    outcome: Outcome | None = None  # None unless the status is ok, and in a survey of the store
    # The rest is filled in by whoever had the run done.
    label: str = ""  # what it was called when it ran
    limit: float | None = None  # the bytes or the seconds that were not enough
    scores: dict[str, list[float]] = field(default_factory=dict)  # each metric's value and standard error
    scored_with: str = ""  # the version of the metrics behind `scores`

    @classmethod
    def from_error(cls, error: BaseException) -> Self:
        """The result of a run that raised `error`."""
        if isinstance(error, RunFailure):
            return cls("skipped" if error.cause == "too little data" else "failed", error.cause, error.reason)
        cause: Cause = "algorithm"
        if isinstance(error, MemoryError):
            cause = "memory"
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            cause = "disk full"
        return cls("failed", cause, f"{type(error).__name__}: {error}"[:LONGEST_REASON])

    @property
    def seconds(self) -> float:
        return self.fit_seconds + self.eval_seconds
