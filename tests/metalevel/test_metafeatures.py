from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cosine

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.datasets.timeline import DAY, Timeline, parse_time
from cf4cf_cli.metalevel.metafeatures import (
    PAPER_FEATURES,
    TIME_FEATURES,
    compute_metafeatures,
    describe,
    time_metafeatures,
)
from cf4cf_cli.study.stages.meta import described


def by_definition(x):
    x, n = np.asarray(x, float), len(x)
    sd = x.std(ddof=1)
    return {
        "max": x.max(),
        "min": x.min(),
        "mean": x.mean(),
        "sd": sd,
        "median": np.median(x),
        "mode": stats.mode(x).mode,
        "entropy": 4 * (1 - np.mean(np.sqrt(x / x.mean()))),
        "gini": np.abs(x[:, None] - x).sum() / (2 * n * x.sum()),
        "skewness": stats.moment(x, 3) / sd**3,
        "kurtosis": stats.moment(x, 4) / sd**4 - 3,
    }


@given(st.lists(st.integers(1, 9), min_size=2, max_size=30).filter(lambda x: len(set(x)) > 1))
def test_summaries_match_their_definitions(values):
    assert describe(np.array(values)) == pytest.approx(by_definition(values), abs=1e-9)


def test_all_74_match_pandas():
    ratings = Recipe(users=40, items=30, ratings=400).generate()
    rows = pd.DataFrame({"U": ratings.users, "I": ratings.items, "value": ratings.values.astype(float)})
    expected = {"nusers": 40, "nitems": rows["I"].nunique(), "nratings": len(rows)}
    expected["sparsity"] = 1 - len(rows) / (40 * expected["nitems"])
    distributions = {"R.ratings": rows["value"]} | {
        f"{side}.{how}": rows.groupby(side)["value"].agg(how)
        for side in "UI"
        for how in ("count", "mean", "sum")
    }
    for prefix, values in distributions.items():
        expected |= {f"{prefix}.{name}": value for name, value in by_definition(values).items()}
    assert len(expected) == 74
    assert set(PAPER_FEATURES) < set(expected) and len(set(PAPER_FEATURES)) == 12
    assert compute_metafeatures(ratings) == pytest.approx(expected, abs=1e-6)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 3)), min_size=1, max_size=12),
    st.sampled_from(["explicit", "counts", "events"]),
)
def test_values_are_always_finite(rows, feedback):
    features = compute_metafeatures(Events.build(*np.array(rows).T, feedback=feedback))
    assert len(features) == 74
    assert np.isfinite(list(features.values())).all()


def test_repeated_events_add_up_and_count_by_their_logarithm():
    ratings = Events.build([0, 0, 0, 5], [1, 1, 1, 2], feedback="events", times=np.arange(4))
    features = compute_metafeatures(ratings)
    assert [features[name] for name in ("nusers", "nratings", "R.ratings.max", "R.ratings.min")] == [
        2,
        2,
        2,
        1,
    ]
    assert features["U.count.skewness"] == features["U.count.kurtosis"] == 0


def test_the_metafeatures_of_time_match_a_count_with_sets():
    events = Recipe(
        users=300, items=200, ratings=1500, feedback="events", timed=True, drift=3, repeats=0.3
    ).generate()
    rows, expected = list(zip(events.users, events.items, events.times, strict=True)), []
    for start, end in islice(Timeline(events.times, 30 * DAY).latest_windows(), 3):
        inside, previous, before = (
            {(user, item) for user, item, time in rows if low <= time < high}
            for low, high in ((start, end), (start - 30 * DAY, start), (0, start))
        )
        old_users, old_items = map(set, zip(*before, strict=True))
        counts = (np.bincount([item for _, item in pairs], minlength=200) for pairs in (inside, previous))
        users = {user for user, _ in inside}
        turnover = np.mean([item not in old_items for _, item in inside])
        expected.append(
            (
                len(inside & before) / len(inside),
                turnover,
                cosine(*counts),
                len(users - old_users) / len(users),
            )
        )
    found = time_metafeatures(events, 30 * DAY)
    assert [found[name] for name in TIME_FEATURES] == pytest.approx(np.mean(expected, axis=0))
    assert min(found.values()) > 0


def test_undated_rows_and_a_single_moment_have_no_metafeatures_of_time():
    for times in (None, np.zeros(3, np.int64)):
        assert time_metafeatures(Events.build([0, 1, 1], [0, 0, 1], feedback="events", times=times)) == {}


@pytest.mark.parametrize("kind", ["temporal", "rolling"])
def test_a_study_in_time_describes_no_row_that_judges(kind):
    events = Recipe(users=80, items=60, ratings=1500, feedback="events", timed=True).generate()
    split = Split(kind=kind, cut="2020-09-01")
    items = np.where(events.times >= parse_time(split.cut), 0, events.items)
    altered = Events.build(
        events.users, items, feedback="events", times=events.times, item_ids=events.item_ids
    )
    assert described(events, split) == described(altered, split)
    assert len(described(events, split)) == 78
    assert described(events, Split()) == compute_metafeatures(events) != compute_metafeatures(altered)
