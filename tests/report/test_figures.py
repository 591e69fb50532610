from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.report.figures.canvas import house_style, label
from cf4cf_cli.report.figures.plots import on_front
from cf4cf_cli.report.sections import cf4cf
from cf4cf_cli.report.study_view import RankingTest, StudyView


@given(st.lists(st.integers(1, 20), min_size=2, max_size=9), st.integers(1, 8))
def test_a_bar_joins_two_names_exactly_when_they_do_not_differ(ranks, difference):
    ranks = sorted(ranks)
    leaders = [place for place, rank in enumerate(ranks) if rank - ranks[0] <= difference]
    groups = RankingTest(pd.Series(ranks), leaders, 10, 0.001, difference).groups()
    for a, b in combinations(range(len(ranks)), 2):
        assert any(first <= a and b <= last for first, last in groups) == (ranks[b] - ranks[a] <= difference)
    assert all(one[0] < other[0] and one[1] < other[1] for one, other in combinations(groups, 2))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=8))
def test_the_front_is_what_nothing_beats(points):
    expected = [not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in points) for a in points]
    assert on_front(pd.DataFrame(points, columns=["cost", "regret"])).tolist() == expected


def test_long_names_that_differ_at_the_end_stay_apart():
    assert len({label("a" * 100 + end) for end in "12"}) == 2
    assert len(label("a" * 100)) < 40


def test_figure_3_draws_the_sweep_and_its_rivals(small_study):
    chart = next(part for part in cf4cf.section(StudyView(small_study)).parts if "figure 3" in part.name)
    with house_style():
        axes = chart.draw().axes[1]
    wanted = "metric == 'rmse' and holdout == 'dataset' and measure == 'kendall_tau'"
    swept = small_study["sweeps"].query(f"{wanted} and parameter == 'n_sl' and positions == 'drawn'")
    rivals = small_study["summary"].query(f"{wanted} and selector != 'cf4cf'")
    assert axes.get_title("left") == "RMSE"
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), swept[["setting", "mean"]])
    assert sorted(line.get_ydata()[0] for line in axes.lines[2:]) == sorted(rivals["mean"])
