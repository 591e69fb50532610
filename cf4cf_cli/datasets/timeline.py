"""Calendar time: dates and periods as people write them, and the windows that suit a log.

Times and periods are whole microseconds. Times count from 1970, in UTC.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator

from cf4cf_cli.errors import InputError

SECOND = 10**6
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
LONGEST_PERIOD = 36_500 * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"d": DAY, "h": HOUR, "min": MINUTE, "s": SECOND}
_SPELLINGS = _UNITS | {
    "w": 7 * DAY,
    "week": 7 * DAY,
    "day": DAY,
    "hour": HOUR,
    "minute": MINUTE,
    "second": SECOND,
}
_ROUND_LENGTHS = np.concatenate(
    [
        np.outer([SECOND, MINUTE], [1, 2, 5, 10, 15, 30]).ravel(),
        HOUR * np.array([1, 2, 3, 6, 12]),
        DAY * np.array([1, 2, 3, 7, 14, 21, 30, 60, 90, 180, 365, 730, 1825]),
    ]
)
_RECENT = 0.7  # the quantile from which rows show a log's present pace
_BURST = 10  # times the usual pace
_THIN, _TRICKLE = 1 / 3, 1 / 100  # of the usual pace


class Window(NamedTuple):
    """The times from `start`, up to but not including `end`."""

    start: int
    end: int

    def holds(self, times: np.ndarray) -> np.ndarray:
        return (times >= self.start) & (times < self.end)


def parse_period(given: Any) -> int:
    """A period such as 30d. A bare number and `m` are refused, as they could be read in two ways."""
    if isinstance(given, timedelta):
        given = f"{given.total_seconds():f}s"
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([a-z]+)", str(given).strip().lower())
    unit = match and (
        _SPELLINGS.get(match[2]) or (len(match[2]) > 3 and _SPELLINGS.get(match[2].removesuffix("s")))
    )
    if not match or not unit or not SECOND <= float(match[1]) * unit <= LONGEST_PERIOD:
        raise InputError(
            f"'{given}' is not a period from a second to a century; "
            "write 30min, 6h, 7d or 2w, and 30d for a month"
        )
    return round(float(match[1]) * unit / SECOND) * SECOND


def show_period(period: float) -> str:
    """In the largest unit that divides it, so that `parse_period` gives the same period back."""
    period = max(round(period / SECOND), 1) * SECOND
    return next(f"{period // unit}{name}" for name, unit in _UNITS.items() if period % unit == 0)


def round_period(period: float, least: float = 0) -> int:
    """The nearest length that people use, such as 6h or 14d, among those of at least `least`."""
    lengths = _ROUND_LENGTHS[min(np.searchsorted(_ROUND_LENGTHS, least), len(_ROUND_LENGTHS) - 1) :]
    return int(lengths[np.abs(np.log(lengths / max(period, 1))).argmin()])


def parse_time(given: Any) -> int:
    """An ISO date or time, in UTC unless it names its offset; or seconds since 1970."""
    text = given.isoformat() if isinstance(given, date) else str(given).strip()
    if re.fullmatch(r"\d{9,10}", text):
        return int(text) * SECOND
    try:
        moment = datetime.fromisoformat(text)
        return (moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC) - _EPOCH) // timedelta(
            microseconds=1
        )
    except (ValueError, OverflowError):
        raise InputError(
            f"'{given}' is not a date; write 2024-06-01, or 2024-06-01T09:30+02:00 for a time and its zone"
        ) from None


def show_time(time: int) -> str:
    """In UTC, and no finer than it needs to be, so that `parse_time` gives the same time back."""
    unit: Any = next(
        name for name, step in (("D", DAY), ("m", MINUTE), ("s", SECOND), ("us", 1)) if time % step == 0
    )
    return str(np.datetime_as_string(np.datetime64(int(time), "us"), unit)).replace("T", " ")


def show_window(window: Window) -> str:
    """Whole days by their first and last dates; else from its start to its end, in UTC."""
    start, end = window
    if start % DAY == 0 and (end % DAY == 0 or end - start > 2 * DAY):
        first, last = show_time(start), show_time((end - 1) // DAY * DAY)
        return first if first == last else f"{first} to {last}"
    unit: Any = "m" if end - start > HOUR else "s"
    ends = np.datetime_as_string(np.array(window, "datetime64[us]"), unit)
    return f"{ends[0]} to {ends[1]} UTC".replace("T", " ", 2)


Period = Annotated[str, BeforeValidator(lambda given: show_period(parse_period(given)))]
Time = Annotated[str, BeforeValidator(lambda given: show_time(parse_time(given)))]


class Timeline:
    """When a log's rows happened. There must be a row.

    The `horizon` is how long lists stay in use. `now` is the latest time, but for stray dates. `end` is that
    of the last window of ordinary activity.
    """

    def __init__(self, times: np.ndarray, horizon: int | None = None) -> None:
        self._times = np.sort(times)
        recent = self._times[int(_RECENT * (len(times) - 1)) :]
        self.resolution = next((unit for unit in _UNITS.values() if not (recent % unit).any()), 1)
        tenth = self._usual_tenth()
        # Months and years differ in length, so a step of 31 days may get a horizon of 30.
        self.horizon = horizon or round_period(tenth, least=0.95 * self._step)
        pace = len(times) / 10 / tenth
        # The present is where the pace falls for good below a trickle, so that stray dates do not move it.
        recent = recent[: np.argmax(np.arange(len(recent)) - _TRICKLE * pace * (recent - recent[0])) + 1]
        self.now = int(recent[-1])
        counts = np.searchsorted(self._times, recent, "right")
        counts -= np.searchsorted(self._times, recent - self.horizon, "right")
        is_busy = counts >= _THIN * min(pace * self.horizon, np.median(counts))
        self.end = self._just_after(int(recent[np.flatnonzero(is_busy)[-1]]))

    def latest_windows(self) -> Iterator[Window]:
        """Consecutive windows back from the end, without the empty ones. Each has rows before it."""
        end = self.end
        while (start := end - self.horizon) > self._times[0]:
            yield Window(start, end)
            before = int(self._times[np.searchsorted(self._times, start) - 1])
            end = start - (start - before - 1) // self.horizon * self.horizon

    def after_share(self, share: float) -> int:
        """The time before which `share` of the rows lie. Rows that share a time stay on one side."""
        last = int(self._times[int(share * (len(self._times) - 1))])
        return last - last % self.resolution + self.resolution

    @cached_property
    def _step(self) -> float:
        """The usual time from one distinct time to the next."""
        steps = np.diff(self._times[len(self._times) // 2 :])
        return float(np.quantile(steps[steps > 0], 0.5, method="lower") if steps.any() else self.resolution)

    def _usual_tenth(self) -> float:
        """How long a tenth of the rows takes, at the log's recent pace."""
        lengths = np.diff(self._times[np.arange(11) * (len(self._times) - 1) // 10])
        # A median ignores a thin tail or a stray date. A burst, such as a sale or an import, is no pace.
        recent, overall = np.median(lengths[-3:]), np.median(lengths)
        return max(float(recent if _BURST * recent >= overall else overall), self._step)

    def _just_after(self, last: int) -> int:
        """A round time, such as the next midnight, that leaves little of a window empty."""
        unit = next((unit for unit in _UNITS.values() if 7 * unit <= self.horizon), SECOND)
        unit = max(unit, self.resolution if self.resolution <= self.horizon else SECOND)
        return last - last % unit + unit
