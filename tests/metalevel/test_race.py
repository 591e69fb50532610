import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from cf4cf_cli.metalevel.holdout import cross_validate, rotations
from cf4cf_cli.metalevel.knowledge import Result
from cf4cf_cli.metalevel.race import posterior
from cf4cf_cli.metalevel.race.costs import CostModel, Workload
from cf4cf_cli.metalevel.race.policy import Race
from cf4cf_cli.metalevel.race.prior import Prior
from cf4cf_cli.metalevel.settings import SelectorEntry

# Algorithms 1 and 2 rise and fall together; 3 is hopeless.
COVARIANCE = 0.05**2 * np.array([[1, 0, 0, 0], [0, 1, 0.95, 0], [0, 0.95, 1, 0], [0, 0, 0, 1]])
PRIOR = Prior(np.array([0, -0.02, -0.03, -1]), COVARIANCE, np.eye(4), 1, 0.02, np.array([1, 1, 1, 0], bool))


def raced(scores, work=(1.0, 1.0, 1.0, 1.0), limit=100.0, price=0.25, error=0.001, prior=PRIOR):
    race = Race(prior, "abbc", work, folds=3, limit=limit, price=price)
    while cells := race.next_round(limit - race.spent):
        race.record({cell: Result(scores[cell[0]], error, 1.0) for cell in cells})
    return race


def test_a_trial_is_a_rating_that_moves_similar_algorithms(monkeypatch):
    """Against Bayes' rule in its other form, with precisions and a level for each fold."""
    monkeypatch.setattr(posterior, "_SCALES", [1.0])
    results = {
        (0, 0): Result(0.5, 0.005, 1),
        (1, 0): Result(0.6, 0.006, 1),
        (1, 1): Result(0.2, 0.002, 1),
        (0, 1): Result(0.18, 0.0018, 1),
    }
    design = np.hstack([np.eye(4)[[0, 1, 1, 0]], np.eye(2)[[0, 0, 1, 1]]])
    precision = np.linalg.inv(block_diag(COVARIANCE, posterior._LEVEL_VARIANCE * np.eye(2)))
    covariance = np.linalg.inv(precision + design.T @ design / 0.01**2)
    pull = precision @ np.append(PRIOR.mean, [0, 0]) + design.T @ np.log([5 / 6, 1, 1, 0.9]) / 0.01**2
    found = posterior.Posterior(PRIOR, results)
    assert found.mean == pytest.approx((covariance @ pull)[:4])
    assert found.covariance == pytest.approx(covariance[:4, :4], abs=1e-9)
    assert found.mean[2] > found.mean[0] + 0.1


def test_the_expected_improvement_matches_a_simulation():
    found = posterior.Posterior(PRIOR, {(0, 0): Result(0.5, 0.01, 1), (1, 0): Result(0.49, 0.01, 1)})
    draws = np.random.default_rng(0).multivariate_normal(found.mean, found.covariance, 100_000)
    assert found.expected_improvement(2, 0, 0.02) == pytest.approx(
        np.clip(draws[:, 2] - draws[:, 0], 0, 0.02).mean(), rel=0.03
    )


def test_the_race_overturns_its_prediction_and_skips_the_hopeless():
    race = raced([0.5, 0.55, 0.54, 0.2])
    assert race.order.tolist() == [1, 2, 0, 3]
    assert 3 not in {algorithm for algorithm, _ in race.results}


def test_every_strong_family_is_measured_however_sure_the_prior_is():
    sure = PRIOR._replace(mean=np.array([0, -0.3, -0.3, -1]), covariance=COVARIANCE / 25)
    race = raced([0.5, 0.56, 0.55, 0.2], prior=sure, error=0.005)
    assert (race.order[0], race.untried_families()) == (1, [])


def test_a_dear_member_gives_way_to_a_cheap_one_and_the_cheaper_wins_a_tie():
    assert list(raced([0.5] * 4, work=(1.0, 60.0, 1.0, 1.0)).results)[:2] == [(0, 0), (2, 0)]
    assert raced([0.5, 0.4999, 0.3, 0.2], work=(10.0, 1.0, 1.0, 1.0)).order[0] == 1


def test_noise_buys_more_folds_and_a_higher_price_fewer_trials():
    sharp, noisy, thrifty = (
        len(raced([0.5, 0.49, 0.45, 0.2], **options).results)
        for options in ({"price": 0.05}, {"price": 0.05, "error": 0.02}, {"price": 100, "error": 0.02})
    )
    assert thrifty == 2 < sharp < noisy


def test_a_variant_is_tried_beside_its_parent_and_can_win():
    race = raced([0.5, 0.45, 0.45, 0.2])
    variant = race.add(0, "a", 1.0, shift=-0.4, deviation=0.7)
    assert race.next_round(10) == [(variant, 0)]
    race.record({(variant, 0): Result(0.52, 0.001, 1.0)})
    assert race.order[0] == variant


def test_a_favourite_is_tried_while_the_work_that_it_was_sized_to_is_left():
    race = Race(PRIOR, "abbc", [1.0] * 4, folds=3, limit=100)
    race.record({(0, 0): Result(0.5, 0.02, 1.0), (1, 0): Result(0.5, 0.02, 1.0)})
    favourite = race.add(0, "blend", 5.0, shift=0.05, deviation=0.15)
    assert race.next_round(5.5) == [(favourite, 0)]


@given(st.lists(st.sampled_from([0, 0.3, 0.31, math.nan]), min_size=4, max_size=4), st.floats(2, 12))
def test_any_results_keep_the_limit_and_a_failure_is_never_picked(scores, limit):
    race = raced(scores, limit=limit)
    assert sorted(race.order) == [0, 1, 2, 3]
    if any(not math.isnan(result.score) for result in race.results.values()):
        assert not math.isnan(scores[race.order[0]])
        assert len(race.results) <= math.ceil(limit)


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
