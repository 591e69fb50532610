import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from cf4cf_cli.metalevel.rankings import (
    kendall_tau,
    measure_ranking,
    positions,
    regrets,
    to_ranks,
    to_ratings,
)
from cf4cf_cli.metalevel.statistics import bootstrap_intervals, fold_margin, friedman

NAN = np.nan
utility_lists = st.lists(st.sampled_from([NAN, 0.1, 0.2, 0.3, 0.5, 0.8]), min_size=2, max_size=9).map(
    np.array
)


@given(utility_lists)
def test_positions_match_scipy(utilities):
    np.testing.assert_array_equal(positions(utilities), stats.rankdata(-utilities, nan_policy="omit"))


def test_equation_1():
    utilities = np.array([[9, 8, 7, 6, 5], [9, 9, NAN, 1, NAN], [NAN, 3, NAN, NAN, NAN]])
    np.testing.assert_array_equal(to_ratings(utilities), [[5, 4, 3, 2, 1], [4, 4, NAN, 1, NAN], [NAN] * 5])


def test_predicted_ties_go_by_the_tie_break():
    assert to_ranks(np.array([[0.1 + 0.2, 0.3, 0.9]]), np.array([1, 2, 0])).tolist() == [[3, 2, 1]]


@given(utility_lists, st.integers(0, 99))
def test_measures_match_scipy_and_brute_force(utilities, seed):
    known = ~np.isnan(utilities)
    assume(len(set(utilities[known])) > 1)
    rng = np.random.default_rng(seed)
    draws = np.array([rng.permutation(len(utilities)) + 1 for _ in range(3)])
    truth = utilities[known]
    orders = [truth[np.argsort(ranks[known])] for ranks in draws]
    expected = {
        "kendall_tau": np.mean([stats.kendalltau(-ranks[known], truth).statistic for ranks in draws]),
        "spearman": np.mean([stats.spearmanr(-ranks[known], truth).statistic for ranks in draws]),
        "best_picked": np.mean([order[0] == truth.max() for order in orders]),
    }
    for t in range(1, len(utilities) + 1):
        expected[f"impact@{t}"] = np.mean([order[:t].max() for order in orders])
        expected[f"regret@{t}"] = 1 - expected[f"impact@{t}"] / truth.max()
    assert measure_ranking(draws, utilities, sign=1, ranks_only=False) == pytest.approx(expected, abs=1e-12)


def test_tau_of_a_large_grid():
    swapped = np.arange(1000).reshape(-1, 2)[:, ::-1].reshape(1, -1)
    assert kendall_tau(swapped, -np.arange(1000.0)) == pytest.approx(1 - 2 / 999)


def test_errors_are_better_when_lower():
    measures = measure_ranking(np.array([[1, 2]]), -np.array([1.0, 0.8]), sign=-1, ranks_only=False)
    assert [measures[name] for name in ("regret@1", "impact@1", "impact@2")] == pytest.approx([0.25, 1, 0.8])


def test_regret_against_a_best_score_of_zero():
    np.testing.assert_array_equal(regrets(np.array([0, -0.5, NAN])), [0, 1, NAN])


def test_friedman_matches_scipy_on_the_rows_without_gaps():
    utilities = np.random.default_rng(0).integers(0, 4, (15, 4)) + np.arange(4) // 2.0
    utilities[0, 1] = NAN
    test, expected = friedman(utilities, np.arange(15), 0.95), stats.friedmanchisquare(*utilities[1:].T)
    assert (test.statistic, test.p_value) == pytest.approx(tuple(expected))
    # Demšar's own example: four methods on 14 datasets.
    assert (test.datasets, round(test.critical_difference, 2)) == (14, 1.25)


@given(st.lists(st.integers(1, 6), min_size=3, max_size=8), st.integers(0, 99))
def test_friedman_matches_scipy_on_the_mean_ranks_of_families(sizes, seed):
    rng = np.random.default_rng(seed)
    families = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    utilities = rng.random((len(families), 5))
    blocks = pd.DataFrame(utilities).rank(axis=1, ascending=False).groupby(families).mean()
    test = friedman(utilities, families, 0.95)
    assert (test.statistic, test.p_value) == pytest.approx(tuple(stats.friedmanchisquare(*blocks.T.values)))
    assert test.mean_rank == pytest.approx(blocks.rank(axis=1).mean().to_numpy())
    assert (test.datasets, test.families) == (sum(sizes), len(sizes))


def test_two_algorithms_are_tested_exactly():
    # Four wins in four come about by chance one time in eight, although χ² gives 0.046.
    assert friedman(np.tile([1.0, 0.0], (4, 1)), np.arange(4), 0.95).p_value == pytest.approx(2 / 2**4)


def test_friedman_needs_three_families_and_copes_with_all_ties():
    assert friedman(np.eye(6), np.arange(6) % 2, 0.95) is None
    assert friedman(np.full((4, 2), NAN), np.arange(4), 0.95) is None
    assert friedman(np.ones((4, 2)), np.arange(4), 0.95).p_value == 1


@pytest.mark.parametrize(
    "sizes", [[1] * 3, [3] * 4, [22, 5, 3, 2, 2, 1, 1, 1, 1], [19, 4, 3, 2, 2] + [1] * 31]
)
def test_intervals_cover_and_tests_keep_their_level_when_families_agree(sizes):
    rng, families = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    values = rng.normal(size=(len(sizes), 1500))[families] + rng.normal(0, 0.7, (len(families), 1500))
    low, high = bootstrap_intervals(values, families, 500, 0.95, seed=1)
    assert 0.91 < np.mean((low < 0) & (high > 0)) < 0.98
    p_values = [friedman(five, families, 0.95).p_value for five in np.split(values[:, :500], 100, axis=1)]
    assert np.mean(np.less(p_values, 0.05)) <= 0.1


def test_the_margin_over_folds_is_a_t_interval_widened_for_their_overlap():
    differences = np.array([0.1, 0.3, NAN, 0.2, 0.6])
    plain = stats.ttest_1samp(differences, 0, nan_policy="omit").confidence_interval()
    assert fold_margin(differences, 0.95) == pytest.approx((plain.high - 0.3) * np.sqrt(1 + 4 / 3))
    assert np.isnan(fold_margin(differences[:1], 0.95))


def test_a_bootstrap_of_many_families_matches_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    found = bootstrap_intervals(values[:, None], np.arange(200), 9999, 0.95, seed=1)
    assert found.ravel() == pytest.approx(tuple(expected), abs=0.01)


def test_copies_within_a_family_do_not_narrow_an_interval():
    values, groups = np.random.default_rng(0).normal(size=(8, 1)), np.arange(8)
    copied = bootstrap_intervals(values.repeat(5, axis=0), groups.repeat(5), 500, 0.9, seed=1)
    assert copied == pytest.approx(bootstrap_intervals(values, groups, 500, 0.9, seed=1))
    assert np.isnan(bootstrap_intervals(values, groups % 2, 500, 0.9, seed=1)).all()
