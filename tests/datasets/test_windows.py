"""Splits in calendar time, against a plain pandas version."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.datasets.timeline import DAY, HOUR, Timeline, parse_period, parse_time, show_period, show_time
from cf4cf_cli.errors import InputError

START = parse_time("2024-01-01")


def log_at(times):
    return Events.build(
        np.arange(len(times)), np.zeros(len(times)), feedback="events", times=np.asarray(times)
    )


def steady(days, per_day=50, start=START):
    return start + np.random.default_rng(0).integers(0, days * DAY, days * per_day)


@given(
    st.lists(st.tuples(st.integers(0, 200), st.sampled_from([-1, 0, 1])), max_size=60),
    st.sampled_from(["2024-01-03", "2024-01-03T00:00+02:00", "2024-01-02 19:00-05:00", "2024-01-03T06:00Z"]),
    st.sampled_from(["6h", "1d", "36h"]),
)
def test_windows_match_pandas_at_their_boundaries_and_in_any_zone(moments, cut, horizon):
    times = np.array([START] + [START + hours * HOUR + nudge for hours, nudge in moments])
    stamps = pd.Series(pd.to_datetime(times, unit="us", utc=True))
    split, length = (
        Split(kind="rolling", windows=3, cut=cut, horizon=horizon),
        pd.Timedelta(horizon.replace("d", "D")),
    )
    for window in range(3):
        start = pd.to_datetime(cut, utc=True) + window * length
        train, test, *_ = split.divide(log_at(times), window, 0)
        assert train.users.tolist() == stamps.index[stamps < start].tolist()
        assert test.users.tolist() == stamps.index[stamps.between(start, start + length, "left")].tolist()


def test_without_a_cut_the_windows_end_with_the_log():
    split = Split(kind="rolling", windows=2, horizon="7d")
    windows = [split.divide(log_at(steady(60)), number, 0).window for number in range(2)]
    assert [list(map(show_time, it)) for it in windows] == [
        ["2024-02-16", "2024-02-23"],
        ["2024-02-23", "2024-03-01"],
    ]


def test_a_cut_alone_tests_every_row_from_it_on():
    times = steady(60)
    assert len(Split(kind="temporal", cut="2024-02-01").divide(log_at(times), 0, 0).test) == sum(
        times >= parse_time("2024-02-01")
    )


@pytest.mark.parametrize(
    "extra",
    [[], [parse_time("2099-01-01")], [0], steady(400, 1, START + 300 * DAY), [parse_time("2031-01-01")] * 20],
    ids=["plain", "a stray date", "a date of 1970", "a thin tail", "a block of stray dates"],
)
def test_the_default_horizon_is_round_and_the_last_window_is_a_busy_one(extra):
    times = np.append(steady(300), extra).astype(np.int64)
    timeline = Timeline(times)
    assert show_period(timeline.horizon) == "30d"
    assert next(timeline.latest_windows()).holds(times).sum() >= 30 * 50 / 3 - 50
    assert timeline.now == times[times < parse_time("2030-01-01")].max()


def test_a_trickle_after_the_logs_end_moves_neither_the_present_nor_the_last_window():
    busy = steady(16, 5000)
    timeline = Timeline(np.append(busy, START + 16 * DAY + np.arange(1, 100) * 7 * HOUR))
    assert (timeline.now, show_time(timeline.end)) == (pytest.approx(busy.max(), abs=HOUR), "2024-01-17")


@pytest.mark.parametrize(("day", "length"), [(300, HOUR), (270, 3 * DAY)], ids=["an import", "a sale"])
def test_a_burst_of_rows_is_not_taken_for_the_usual_pace(day, length):
    burst = START + day * DAY - np.random.default_rng(1).integers(1, length, 4500)
    timeline = Timeline(np.append(steady(300), burst))
    assert (show_period(timeline.horizon), show_time(timeline.end)) == ("30d", show_time(START + 300 * DAY))


@pytest.mark.parametrize(("step", "horizon"), [("D", "1d"), ("MS", "30d"), ("YS", "365d")])
def test_a_window_is_no_finer_than_the_times(step, horizon):
    stamps = pd.date_range("2020-01-01", periods=5, freq=step).as_unit("us").asi8
    timeline = Timeline(np.repeat(stamps, 100))
    assert show_period(timeline.horizon) == horizon
    assert next(timeline.latest_windows()).holds(stamps).tolist() == [False] * 4 + [True]


def test_a_pause_in_the_log_gives_no_empty_window():
    times = np.append(steady(20), steady(10, start=START + 100 * DAY))
    assert all(window.holds(times).any() for window in Timeline(times, 7 * DAY).latest_windows())


@pytest.mark.parametrize(
    ("text", "shown"), [("2 weeks", "14d"), ("90min", "90min"), ("1.5D", "36h"), ("24h", "1d")]
)
def test_periods_are_read_as_people_write_them(text, shown):
    assert show_period(parse_period(text)) == shown


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": "1m"}, "30d for a month"),
        ({"horizon": 30}, "not a period"),
        ({"cut": "01/02/2024"}, "write 2024-06-01"),
        ({"kind": "kfold", "horizon": "7d"}, "no effect"),
        ({"kind": "temporal", "cut": "2024-01-01", "test_fraction": 0.5}, "keep one"),
    ],
)
def test_a_bad_split_says_what_to_write(settings, message):
    with pytest.raises(ValueError, match=message):
        Split(**{"kind": "rolling"} | settings)


def test_a_cut_before_every_row_is_refused():
    with pytest.raises(InputError, match="no row lies before"):
        Split(kind="rolling", cut="2020-01-01").divide(log_at(steady(5)), 0, 0)
