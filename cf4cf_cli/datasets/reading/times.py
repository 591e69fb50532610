"""A column of times as microseconds since 1970. A time without a zone is taken as UTC."""

import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf4cf_cli.datasets.reading.cells import encode, is_blank, is_date, is_number, numbers, to_arrow, to_numpy
from cf4cf_cli.datasets.reading.options import option
from cf4cf_cli.datasets.timeline import DAY
from cf4cf_cli.errors import InputError

NO_TIME = np.iinfo(np.int64).min  # numpy's NaT
DATE_ORDERS = DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
DAYS = "days"
_ONLY_DIGITS = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)\b")
YEAR = 365 * DAY
_SPREADSHEET_1970 = 25569  # spreadsheets count days from the end of 1899
_TICKS_1970 = 621_355_968 * 10**9  # .NET counts tenths of a microsecond from the year 1
_LATEST = 2e17  # in the year 8307
_UNIT_LIMITS = (1e11, 1e14, 1e17)  # below them, a number is seconds, milliseconds or microseconds


def microseconds(column: pa.ChunkedArray, date_format: str | None) -> tuple[np.ndarray, str | None]:
    """int64 times, with NO_TIME for each cell that holds none, and the order of dates like 01/08/2024.

    `date_format` is a pattern for strptime, one of `DATE_ORDERS` for dates that do not show their order,
    or `DAYS` for day numbers.
    """
    if date_format == DAYS:
        codes, texts = encode(column)
        times = numbers(texts, None) * DAY
        is_valid = np.abs(times) < _LATEST
        return np.where(is_valid, np.where(is_valid, times, 0).round().astype(np.int64), NO_TIME)[codes], None
    order, date_format = (date_format, None) if date_format in DATE_ORDERS else (None, date_format)
    if not date_format and not column.null_count:
        is_text = pa.types.is_string(column.type)
        for kind in (pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")) * is_text:
            with suppress(pa.ArrowInvalid):
                column[:100].cast(kind)  # a cast that fails is slow, so try a few cells first
                column = column.cast(kind)
                break
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
            times = np.concatenate(list(map(to_numpy, column.chunks)))
            return np.where(np.abs(times) < _LATEST, times, NO_TIME), None
        if column.type in (pa.int64(), pa.float64()):
            return _from_numbers(np.concatenate(list(map(to_numpy, column.chunks)))), None
    codes, texts = encode(column)
    cells = texts.to_pylist()
    if not date_format and sum(map(is_number, cells[:1000])) > sum(map(is_date, cells[:1000])):
        return _from_numbers(numbers(texts, None))[codes], None
    times, order = (_parse(cells, date_format), None) if date_format else _from_dates(cells, order)
    return times[codes], order


def placeholders(times: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The times before 1990 or after 2089, such as 0 or 9999-12-31, if ten years part them from the rest."""
    is_early, is_late = kept & (times < 20 * YEAR), kept & (times > 120 * YEAR)
    is_odd = is_early | is_late
    if not is_odd.any() or not len(usual := times[kept & ~is_odd]):
        return np.zeros(len(times), bool)
    is_early &= times[is_early].max(initial=NO_TIME) < usual.min() - 10 * YEAR
    return is_early | (is_late & (times[is_late].min(initial=2**62) > usual.max() + 10 * YEAR))


def could_be_week(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d([0-4]\d|5[0-3])(\.0)?", cell))


def are_weeks(cells: Collection[str]) -> bool:
    """Whether distinct cells are years with weeks, such as 202437. One 13th month is likelier a mistake."""
    cells = [cell for cell in cells if not is_blank(cell)]
    return all(map(could_be_week, cells)) and sum(cell[4:6] > "12" for cell in cells) > (len(cells) > 1)


def _from_numbers(values: np.ndarray) -> np.ndarray:
    """The unit is the one that makes the values plausible dates. `values` is overwritten."""
    some = values[:: len(values) // 1000 + 1]
    some = some[np.isfinite(some)]
    typical = np.median(np.abs(some)) if len(some) else 0
    if _TICKS_1970 < typical < _TICKS_1970 + 700 * YEAR:  # to 2040; as nanoseconds, 1989 or 1990
        is_valid = (values >= 0) & (values < _TICKS_1970 + 10 * _LATEST)
        return np.where(
            is_valid, (np.where(is_valid, values, 0).astype(np.int64) - _TICKS_1970) // 10, NO_TIME
        )
    steps: Any = np.searchsorted(_UNIT_LIMITS, typical, "right")  # each makes the unit 1000 times finer
    if np.ptp(np.searchsorted(_UNIT_LIMITS, [np.fmin.reduce(values), np.fmax.reduce(values)], "right")):
        own_steps = np.searchsorted(_UNIT_LIMITS, values, "right")
        seconds = (values / 1000.0**own_steps)[values > 0]
        if np.mean((seconds > 3e8) & (seconds < 4e9)) > 0.9:  # from 1979 to 2096, so they are no durations
            steps = own_steps
    unit = np.array([10**6, 10**3, 1, 1])[steps]
    if len(some) and some.min() > _SPREADSHEET_1970 and some.max() < 3 * _SPREADSHEET_1970:
        values, unit = values - _SPREADSHEET_1970, DAY
    elif np.any(steps == 3):
        values = np.floor_divide(values, np.where(steps == 3, 1000, 1), where=np.isfinite(values), out=values)
    invalid = ~((values > -_LATEST / unit) & (values < _LATEST / unit))
    values[invalid] = 0
    n_digits = len(str(int(typical)))  # from 2024 and 202401 to 20240131103000
    if n_digits in range(4, 15, 2) and np.mean(abs(some / 10 ** (n_digits - 4) - 2000) < 100) > 0.9:
        texts = to_arrow(values).cast(pa.string())
        days = pc.strptime(texts, "%Y%m%d%H%M%S"[: n_digits - 2], "us", error_is_null=True)
        if days.null_count <= 0.1 * len(days):
            return to_numpy(days.cast(pa.int64()).fill_null(NO_TIME))
    values *= unit
    times = values if values.dtype == np.int64 else values.round().astype(np.int64)
    times[invalid] = NO_TIME
    return times


def _from_dates(cells: list[str], order: str | None) -> tuple[np.ndarray, str | None]:
    """Parse all cells in the format of one of them, which is fast, and those that differ one by one."""
    from pandas.tseries.api import guess_datetime_format

    digits = list(filter(None, map(_ONLY_DIGITS.match, cells)))
    example = digits[0].string if digits else next(filter(is_date, cells), "")
    past_twelve = [any(int(it[place]) > 12 for it in digits) for place in (1, 3)]
    is_dotted = all(it[2] == "." for it in digits)  # nobody writes the month first with dots
    if past_twelve[0] != past_twelve[1] or (is_dotted and not order):
        order = DAY_FIRST if is_dotted or past_twelve[0] else MONTH_FIRST
    elif (all(past_twelve) or not order) and any(int(it[1]) != int(it[3]) for it in digits):
        choices = (
            "to a pattern, such as '%d/%m/%Y'" if all(past_twelve) else f"to {DAY_FIRST} or {MONTH_FIRST}"
        )
        remedy = f"set {option('date_format')} {choices}"
        raise InputError(f"the date '{example}' may start with the day or the month; {remedy}")
    day_first = bool(digits) and order != MONTH_FIRST
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(example, dayfirst=day_first) or ""
    is_fit = guess and (not digits or guess.startswith("%d") == day_first)
    times = _parse(cells, guess) if is_fit else np.full(len(cells), NO_TIME)
    rest = [at for at in np.flatnonzero(times == NO_TIME) if is_date(cells[at])]
    for of_digits in (False, True):
        some = [at for at in rest if bool(_ONLY_DIGITS.match(cells[at])) == of_digits]
        times[some] = _parse([cells[at] for at in some], "mixed", day_first and of_digits)
    return times, order if digits else None


def _parse(cells: list[str], date_format: str, day_first: bool = False) -> np.ndarray:
    import pandas as pd

    if "." not in date_format:  # a column of numbers with a gap is often saved as floats
        cells = [cell.removesuffix(".0") for cell in cells]
    if re.fullmatch("%[dmy](%[dmyYHMS])+", date_format):  # saved as a number, 01122024 loses its zero
        width = len(date_format.replace("%Y", "YYYY"))
        cells = [cell.zfill(width) if len(cell) == width - 1 else cell for cell in cells]
    if re.search("%[UVW]", date_format) and not re.search("%[aAuw]", date_format):  # pandas needs a weekday
        cells, date_format = (
            [f"{cell} {0 if '%U' in date_format else 1}" for cell in cells],
            f"{date_format} %w",
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(cells, format=date_format, dayfirst=day_first, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"cannot read the dates ({error}); set {option('date_format')}") from None
    return times.as_unit("us").asi8.copy()
