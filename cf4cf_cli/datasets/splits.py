"""Ways to divide a dataset into training and test rows, and to sample it."""

from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.timeline import Period, Time, Timeline, Window, parse_period, parse_time
from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings
from cf4cf_cli.wording import counted

SplitKind = Literal["kfold", "holdout", "temporal", "rolling", "leave-last-out", "given"]
MAX_WINDOWS = 100
_IN_TIME = ("temporal", "rolling", "given")
_KINDS_BY_KEY = {
    "folds": ("kfold",),
    "test_fraction": ("holdout", "temporal"),
    "min_item_events": ("kfold", "holdout"),
    "windows": ("rolling",),
    "horizon": _IN_TIME,
    "cut": ("temporal", "rolling"),
}


class Division(NamedTuple):
    """The two sides of a fold, with the dataset's codes."""

    train: Events
    test: Events
    window: Window | None = None  # of the test rows, in a split by calendar time
    horizon: int | None = None  # None leaves it to the training rows

    @classmethod
    def at(cls, events: Events, window: Window, horizon: int | None) -> Self:
        assert events.times is not None
        return cls(
            events.take(events.times < window.start), events.take(window.holds(events.times)), window, horizon
        )


class Split(Settings):
    """How a dataset is divided into folds.

    The folds of a rolling split are consecutive windows, oldest first, and each trains on all the rows before
    it. With `cut: 2024-06-01`, `horizon: 7d` and two windows, they test June 1 to 7 and June 8 to 14. Without
    a cut they end where the log does. A temporal split has one window.
    """

    kind: SplitKind = "kfold"
    folds: int = Field(10, ge=2, le=100)
    test_fraction: float = Field(0.2, gt=0, lt=1)
    min_item_events: int = Field(0, ge=0)  # rarer items are never tested
    windows: int = Field(3, ge=1, le=MAX_WINDOWS)
    horizon: Period | None = None  # the length of a window
    cut: Time | None = None  # the start of the first window

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        for key, kinds in _KINDS_BY_KEY.items():
            if self.kind not in kinds and not self._is_default(key):
                raise InputError(f"'{key}' has no effect on a {self.kind} split; remove it")
        if self.cut and not self._is_default("test_fraction"):
            raise InputError("'cut' and 'test_fraction' both say where the test starts; keep one")
        return self

    @property
    def n_folds(self) -> int:
        return {"kfold": self.folds, "rolling": self.windows}.get(self.kind, 1)

    @property
    def is_random(self) -> bool:
        return self.kind in ("kfold", "holdout")

    @property
    def is_in_time(self) -> bool:
        """Whether its test stands for a later time, if the rows are dated."""
        return self.kind in _IN_TIME

    @property
    def length(self) -> int | None:
        """The horizon, in microseconds."""
        return parse_period(self.horizon) if self.horizon else None

    def describe(self) -> str:
        """The test rows of a study, in words."""
        length = f" of {self.horizon}" if self.horizon else ""
        if self.kind == "rolling":
            place = f"from {self.cut}" if self.cut else "at the end of each log"
            return (
                f"{counted(self.windows, 'window')}{length} {place}, each trained on all the rows before it"
            )
        if self.kind == "temporal" and self.cut:
            return f"the window{length} from {self.cut}" if length else f"the rows from {self.cut} on"
        share = f"{100 * self.test_fraction:g}%"
        if self.kind == "temporal" and length:
            return (
                f"the last window{length}"
                if self._is_default("test_fraction")
                else f"the first {self.horizon} of the latest {share} of the rows"
            )
        return {
            "kfold": f"{self.folds} random folds of the pairs",
            "holdout": f"a random {share} of the pairs",
            "temporal": f"the latest {share} of the rows",
            "leave-last-out": "each user's last row",
            "given": "the test file",
        }[self.kind]

    def divide(self, events: Events, fold: int, seed: int) -> Division:
        """Raises an `InputError` if the data cannot be split in this way."""
        rows = replace(
            events, in_test=None, file_rows=events.file_rows if self.kind == "leave-last-out" else None
        )
        if self.is_random:
            in_test = self._random_pairs(events, fold, seed)
            in_test = in_test if len(in_test) == len(events) else in_test[events.pair_numbers]
        elif self.kind == "given":
            if events.in_test is None:
                raise InputError("a given split needs a test file; name one under the dataset's 'test'")
            in_test = events.in_test
        elif events.times is None:
            raise InputError(f"a {self.kind} split needs times, and the data has none; split at random")
        elif self.kind == "leave-last-out":
            in_test = _last_rows(events)
        else:
            return Division.at(rows, *self.window(events.times, fold))
        return Division(rows.take(~in_test), rows.take(in_test), horizon=self.length)

    def _is_default(self, key: str) -> bool:
        return getattr(self, key) == type(self).model_fields[key].default

    def _random_pairs(self, events: Events, fold: int, seed: int) -> np.ndarray:
        """A pair's rows stay on one side."""
        n_pairs = len(events.pair_starts)
        if self.kind == "kfold":
            in_test = _fold_numbers(n_pairs, self.folds, seed) == fold
        else:
            in_test = _shuffled(n_pairs, seed) < round(self.test_fraction * n_pairs)
        if self.min_item_events:
            items = events.items[events.pair_starts]
            in_test &= (np.bincount(items) >= self.min_item_events)[items]
        return in_test

    def window(self, times: np.ndarray, fold: int) -> tuple[Window, int | None]:
        """The test window of a fold in a split by calendar time, and its horizon."""
        horizon = self.length
        cut = parse_time(self.cut) if self.cut else None
        earlier = times if cut is None else times[times < cut]
        if not len(earlier):
            raise InputError(f"no row lies before the cut at {self.cut}; choose a later one")
        if cut is None and self.kind == "temporal" and not (horizon and self._is_default("test_fraction")):
            cut = Timeline(times, horizon).after_share(1 - self.test_fraction)
        if cut is None:
            timeline = Timeline(times, horizon)
            windows = list(islice(timeline.latest_windows(), self.n_folds))
            if self.n_folds - fold > len(windows):
                raise InputError(
                    f"the log is too short for {self.n_folds} windows; ask for fewer, or shorter ones"
                )
            return windows[self.n_folds - 1 - fold], timeline.horizon
        if self.kind == "temporal" and horizon is None:
            return Window(cut, max(int(times.max()) + 1, cut)), None
        horizon = horizon or Timeline(earlier).horizon
        return Window(cut + fold * horizon, cut + (fold + 1) * horizon), horizon


def _shuffled(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(np.arange(count, dtype=np.int32))


@lru_cache(maxsize=2)  # every fold of a dataset needs the same numbers
def _fold_numbers(n_pairs: int, folds: int, seed: int) -> np.ndarray:
    return (_shuffled(n_pairs, seed) % folds).astype(np.min_scalar_type(folds))


def _last_rows(events: Events) -> np.ndarray:
    assert events.times is not None
    order = np.lexsort([key for key in (events.file_rows, events.times, events.users) if key is not None])
    counts = np.bincount(events.users)
    is_last = np.zeros(len(events), bool)
    is_last[order[np.cumsum(counts)[counts > 1] - 1]] = True  # a user's only row trains
    return is_last


class Sample(Settings):
    """A random share of the users, with all their rows, or of the pairs."""

    fraction: float = Field(0.1, gt=0, le=1)
    by: Literal["user", "rating"] = "user"

    def draw(self, events: Events, seed: int) -> Events:
        """The sample, recoded without the users and items that it leaves out."""
        units = events.users if self.by == "user" else events.pair_numbers
        n_units = int(units.max(initial=-1)) + 1
        chosen = np.random.default_rng(seed).permutation(n_units) < max(1, round(self.fraction * n_units))
        return events.take(chosen[units]).compacted()
