"""What an algorithm is fitted on, and the histories that its model scores."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.timeline import Timeline, parse_period

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")
NEW = -1  # the code of a user or an item that training did not see


class Clock(NamedTuple):
    """The present of a training set, in microseconds."""

    now: int  # the time of its latest row
    horizon: int  # how long its lists will stay in use

    @classmethod
    def of(cls, rows: Events, horizon: int | None = None) -> Self | None:
        if rows.times is None or not len(rows):
            return None
        timeline = Timeline(rows.times, horizon)
        return cls(timeline.now, timeline.horizon)

    def length(self, span: str | float) -> float:
        """A period such as `7d`, or a number of horizons, in microseconds."""
        return parse_period(span) if isinstance(span, str) else span * self.horizon

    def decay(self, ages: np.ndarray, half_life: str | float) -> np.ndarray:
        """2^(−age ÷ half-life), in single precision. It never reaches 0, so that no row is lost."""
        halvings = ages.astype(np.float32) * np.float32(-1 / self.length(half_life))
        return np.exp2(halvings.clip(-60, 0))


class Histories:
    """What some users have done, in the item codes of a training set. A model must not change it.

    `matrix` is users × items, in single precision, with sorted indices; rows and columns may be empty. In
    the rating task it holds ratings in [1, 5]. In the ranking task it holds the positives: 1 for a rating
    or a single event, and log₂(1 + count) for counts and repeated events.
    """

    matrix: csr_matrix
    excluded: csr_matrix  # users × items: the entries are never listed, whatever their values
    rows: Events  # the events behind `matrix`; their pairs are in step with its entries
    clock: Clock | None  # None without times
    users: np.ndarray  # each user's code in the training set, or `NEW`
    is_trained: np.ndarray  # whether a history is still the one that the model was fitted on

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return self.matrix.shape[1]

    @property
    def binary(self) -> csr_matrix:
        """`matrix` with every entry 1."""
        return self.with_entries(np.ones(self.matrix.nnz, np.float32))

    @property
    def user_counts(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    @property
    def row_users(self) -> np.ndarray:
        """The user of each entry, in step with `matrix.indices` and `matrix.data`."""
        return np.repeat(np.arange(self.n_users, dtype=np.int32), self.user_counts)

    @cached_property
    def entry_times(self) -> np.ndarray:
        """The latest time of each entry. A stray date in the future counts as now."""
        assert self.clock is not None and self.rows.times is not None
        return np.minimum(np.maximum.reduceat(self.rows.times, self.rows.pair_starts), self.clock.now)

    @cached_property
    def latest_times(self) -> np.ndarray:
        """Each user's latest time, or 0 for a user with no entry."""
        times, is_active = np.zeros(self.n_users, np.int64), self.user_counts > 0
        times[is_active] = np.maximum.reduceat(self.entry_times, self.matrix.indptr[:-1][is_active])
        return times

    def with_entries(self, values: np.ndarray) -> csr_matrix:
        """`matrix` with other values."""
        return csr_matrix((values, self.matrix.indices, self.matrix.indptr), shape=self.matrix.shape)

    def recency(self, half_life: str | float | None) -> csr_matrix:
        """`binary`, halved for each `half_life` by which an entry is older than its user's latest."""
        if half_life is None or self.clock is None or self.rows.times is None:
            return self.binary
        ages = self.latest_times[self.row_users] - self.entry_times
        return self.with_entries(self.clock.decay(ages, half_life))

    def take(self, positions: np.ndarray) -> "Histories":
        """Some of these users, numbered from 0. The position `NEW` gives an empty history."""
        return _Selection(self, positions)

    @cached_property
    def _row_starts(self) -> np.ndarray:
        return np.searchsorted(self.rows.users, np.arange(self.n_users + 1, dtype=np.int32))


class _Selection(Histories):
    """Copies only what a model asks for."""

    def __init__(self, source: Histories, positions: np.ndarray) -> None:
        self._source, self._positions, self.clock = source, positions, source.clock
        self._is_there = positions != NEW
        self.users = np.where(self._is_there, source.users[positions], np.int32(NEW))
        self.is_trained = self._is_there & source.is_trained[positions]

    @property
    def n_items(self) -> int:
        return self._source.n_items

    @cached_property
    def matrix(self) -> csr_matrix:
        return self._rows_of(self._source.matrix)

    @cached_property
    def excluded(self) -> csr_matrix:
        source = self._source
        return self.matrix if source.excluded is source.matrix else self._rows_of(source.excluded)

    @cached_property
    def rows(self) -> Events:  # type: ignore[override]
        entries, starts = self._spans(self._source._row_starts)
        users = np.repeat(np.arange(self.n_users, dtype=np.int32), np.diff(starts))
        return replace(self._source.rows.take(entries), users=users, n_users=self.n_users)

    def take(self, positions: np.ndarray) -> Histories:
        return _Selection(self._source, np.where(positions == NEW, NEW, self._positions[positions]))

    def _rows_of(self, matrix: csr_matrix) -> csr_matrix:
        entries, starts = self._spans(matrix.indptr)
        return csr_matrix(
            (matrix.data[entries], matrix.indices[entries], starts), (self.n_users, self.n_items)
        )

    def _spans(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries of the selected users, and where each user's start among those."""
        first = starts[self._positions]
        counts = (starts[self._positions + 1] - first) * self._is_there
        new_starts = np.concatenate(([0], np.cumsum(counts)), dtype=np.int32)
        return np.arange(new_starts[-1]) + np.repeat(first - new_starts[:-1], counts), new_starts


class TestSet(NamedTuple):
    """What some users went on to do, in the codes of a training set. A pair occurs once."""

    users: np.ndarray  # each test user's code, or `NEW`
    starts: np.ndarray  # users + 1: each user's span in `items` and `values`
    items: np.ndarray  # codes, or `NEW`
    values: np.ndarray


class Holdout(Protocol):
    """A training set divided again, so that an algorithm can learn from how well its parts predict."""

    @property
    def train(self) -> "TrainingSet": ...

    @property
    def test(self) -> TestSet: ...


@dataclass(eq=False)
class TrainingSet(Histories):
    """The histories of all the users that have training rows. Several algorithms read the same one.

    In the rating task one more empty row and column stand for every user and item that has none.
    """

    matrix: csr_matrix
    excluded: csr_matrix
    rows: Events
    all_rows: Events  # as the file has them: disliked and superseded ratings too, in their own units
    clock: Clock | None
    is_temporal: bool  # whether the lists will be judged on a later time, rather than on random rows
    # The latest windows inside these rows, newest first, or random folds of them. There may be none.
    holdouts: Callable[[], Iterator[Holdout]]
    _shared: dict[Hashable, tuple[Any, float]] = field(default_factory=dict, init=False)
    _slots: dict[str, Hashable] = field(default_factory=dict, init=False)
    _borrowed: dict[Hashable, float] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, rows: Events) -> Self:
        """Of all these rows as they stand, for trying an algorithm outside a study."""
        matrix = rows.matrix()
        return cls(matrix, matrix, rows, rows, Clock.of(rows), rows.times is not None, ().__iter__)

    def __post_init__(self) -> None:
        self.users = np.arange(self.matrix.shape[0], dtype=np.int32)
        self.is_trained = np.ones(len(self.users), bool)

    @cached_property
    def item_counts(self) -> np.ndarray:
        return np.bincount(self.matrix.indices, minlength=self.n_items)

    @cached_property
    def user_ids(self) -> np.ndarray:
        """The file's id of each row of `matrix`, as text."""
        return _texts(self.all_rows.user_ids.to_pylist(), self.n_users)

    @cached_property
    def item_ids(self) -> np.ndarray:
        return _texts(self.all_rows.item_ids.to_pylist(), self.n_items)

    @cached_property
    def events(self) -> "pd.DataFrame":
        """`all_rows` as a frame, oldest first: user, item and value, and time and is_target if known."""
        import pandas as pd

        rows = self.all_rows
        frame = pd.DataFrame({"user": rows.users, "item": rows.items, "value": rows.values})
        if rows.is_target is not None:
            frame["is_target"] = rows.is_target
        if rows.times is None:
            return frame
        frame.insert(3, "time", rows.times.view("datetime64[us]"))
        return frame.sort_values("time", kind="stable", ignore_index=True)

    def copy(self) -> Self:
        """For code that may change what it is given."""
        return replace(self, matrix=self.matrix.copy(), excluded=self.excluded.copy())

    def shared(self, key: Hashable, compute: Callable[[], Value], slot: str | None = None) -> Value:
        """`compute()`, done once for all the algorithms that ask for `key` on this fold.

        A `slot` holds only its latest value, which suits large ones.
        """
        if slot:
            key = slot, key
            if (earlier := self._slots.get(slot, key)) != key:
                self._shared.pop(earlier, None)
            self._slots[slot] = key
        if key in self._shared:
            value, seconds = self._shared[key]
            self.borrow(key, seconds)
            return value
        start = time.process_time()
        value = compute()
        self._shared[key] = value, time.process_time() - start
        self._borrowed[key] = 0.0
        return value

    def borrow(self, key: Hashable, seconds: float) -> None:
        """Charge the current run, once, for a result that an earlier one took so long to compute."""
        self._borrowed.setdefault(key, seconds)

    @contextmanager
    def borrowing(self) -> Iterator[dict[Hashable, float]]:
        """Collects the seconds that `shared` saves, so that a run is charged what it would cost alone."""
        self._borrowed = {}
        yield self._borrowed

    def forget(self) -> None:
        """Free the shared results."""
        self._shared.clear()


def _texts(ids: list[str], length: int) -> np.ndarray:
    return np.array(ids + [""] * (length - len(ids)), object)
