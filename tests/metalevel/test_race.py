import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.metalevel.holdout import cross_validate, rotations
from cf4cf_cli.metalevel.knowledge import Result
from cf4cf_cli.metalevel.race import belief
from cf4cf_cli.metalevel.race.costs import CostModel, Workload
from cf4cf_cli.metalevel.race.policy import Race
from cf4cf_cli.metalevel.race.prior import Prior
from cf4cf_cli.metalevel.settings import SelectorEntry

# Algorithms 1 and 2 rise and fall together; 3 is hopeless.
SPREAD = 0.05**2 * np.array([[1, 0, 0, 0], [0, 1, 0.95, 0], [0, 0.95, 1, 0], [0, 0, 0, 1]])
PRIOR = Prior(np.array([0, -0.02, -0.03, -1]), SPREAD, np.eye(4), sign=1)


def raced(scores, seconds=(1.0, 1.0, 1.0, 1.0), budget=math.inf, price=0.25, error=0.001):
    race = Race(PRIOR, np.array(seconds), folds=3, price=price)
    is_settled = race.run(
        lambda algorithm, fold: Result(scores[algorithm], error, seconds[algorithm]),
        lambda: budget - sum(result.seconds for result in race.results.values()),
    )
    return race, is_settled


def test_a_trial_is_a_rating_that_moves_similar_algorithms(monkeypatch):
    """Against Bayes' rule in its other form, with precisions in place of covariances."""
    monkeypatch.setattr(belief, "_SCALES", [1.0])
    results = {(0, 0): Result(0.5, 0.005, 1), (1, 0): Result(0.6, 0.006, 1), (1, 1): Result(0.58, 0.0058, 1)}
    picks = np.eye(4)[[0, 1, 1]]
    precision = np.linalg.inv(SPREAD + belief._LEVEL_VARIANCE)
    pull = precision @ PRIOR.mean + picks.T @ np.log(np.array([0.5, 0.6, 0.58]) / 0.6) / 0.01**2
    merits = belief.Belief(PRIOR, results).merits
    assert merits == pytest.approx(np.linalg.solve(precision + picks.T @ picks / 0.01**2, pull))
    assert merits[2] > merits[0] + 0.1


def test_the_expected_gain_matches_a_simulation(monkeypatch):
    monkeypatch.setattr(belief, "_SCALES", [1.0])
    monkeypatch.setattr(belief, "_UPSET_CHANCE", 0)
    first = {(0, 0): Result(0.5, 0.01, 1)}
    leads = np.random.default_rng(0).normal(-0.02, np.sqrt(2 * 0.05**2 + 2 * 0.02**2), 2000)
    seen = (first | {(1, 0): Result(0.5 * np.exp(lead), 0.01 * np.exp(lead), 1)} for lead in leads)
    gains = [max(np.diff(belief.Belief(PRIOR, results).merits[:2])[0], 0) for results in seen]
    assert belief.Belief(PRIOR, first).expected_gain(1, 0, [(1, 0)]) == pytest.approx(
        np.mean(gains), rel=0.08
    )


def test_the_race_overturns_its_prediction_and_skips_the_hopeless():
    race, is_settled = raced([0.5, 0.55, 0.54, 0.2])
    assert is_settled
    assert race.order.tolist() == [1, 2, 0, 3]
    assert 3 not in {algorithm for algorithm, _ in race.results}


def test_of_two_alike_the_cheaper_is_tried_first():
    assert list(raced([0.5] * 4, seconds=(1.0, 20.0, 1.0, 1.0))[0].results)[:2] == [(0, 0), (2, 0)]


def test_noise_buys_more_folds_and_a_higher_price_fewer_trials():
    sharp, noisy, thrifty = (
        len(raced([0.5, 0.499, 0.45, 0.2], **options)[0].results)
        for options in ({"price": 0.05}, {"price": 0.05, "error": 0.02}, {"price": 100})
    )
    assert thrifty == 1 < sharp < noisy


@given(st.lists(st.sampled_from([0, 0.3, 0.31, math.nan]), min_size=4, max_size=4), st.floats(2, 12))
def test_any_results_keep_the_budget_and_a_failure_is_never_picked(scores, budget):
    race, _ = raced(scores, budget=budget)
    assert sorted(race.order) == [0, 1, 2, 3]
    if any(not math.isnan(result.score) for result in race.results.values()):
        assert not math.isnan(scores[race.order[0]])
        assert len(race.results) <= math.ceil(budget)


def test_the_race_says_when_time_cut_it_short():
    race, is_settled = raced([0.5, 0.55, 0.58, 0.2], budget=2.5)
    assert (list(race.results), is_settled) == ([(0, 0)], False)


def test_a_replay_is_judged_on_folds_that_it_did_not_see(make_tables):
    study = make_tables().knowledge("ndcg")
    assert all(sorted(seen + unseen) == [0, 1, 2, 3, 4] and len(seen) == 2 for seen, unseen in rotations(5))
    entry = SelectorEntry.model_validate("race")
    honest = cross_validate(study, entry, ["family"], 1)["family"]
    assert np.mean([verdict.measures["regret@1"] for verdict in honest]) == 0
    assert all(0 < verdict.share <= 0.5 for verdict in honest)
    # Where one dataset's folds contradict each other, whatever wins the seen one loses the other.
    scores = study.fold_scores.copy()
    scores[0, :, 1] = scores[0, ::-1, 1]
    assert (
        cross_validate(replace(study, fold_scores=scores), entry, ["family"], 1)["family"][0].measures[
            "regret@1"
        ]
        > 0.25
    )


def test_the_cost_model_recovers_a_law_and_extrapolates(make_tables):
    names = ("nusers", "nitems", "nratings")
    sizes = np.random.default_rng(0).uniform(1, 10, (30, 3)) * [1e3, 3e2, 1e4]
    law = lambda users, items, ratings: 2e-6 * ratings + 1e-11 * np.minimum(users, items) ** 3  # noqa: E731
    seconds = np.broadcast_to(law(*sizes.T)[:, None, None], (30, 4, 2))
    model = CostModel(
        replace(make_tables(30).knowledge("ndcg"), features=names, metafeatures=sizes, fold_seconds=seconds)
    )
    larger = (2e4, 3e3, 5e6)
    assert model.seconds(Workload.of(dict(zip(names, larger, strict=True))))[0] == pytest.approx(
        law(*larger), rel=0.01
    )
