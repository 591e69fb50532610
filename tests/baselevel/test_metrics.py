"""The metrics against a brute-force version that tries every order of the tied items."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error, ndcg_score, roc_auc_score, root_mean_squared_error

from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.folds import judged_fold
from cf4cf_cli.baselevel.outcomes import Errors
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.ranks import NO_ITEM, rank_test_items, top_lists
from cf4cf_cli.baselevel.scoring import BadScores
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.errors import InputError

OTHER, SEEN, TESTED = range(3)
NAMES = ["auc", "ndcg", "map", "mrr", "ndcg@2", "precision@3", "recall@3", "hit_rate@2", "precision@50"]


def fold_of(roles, **protocol):
    """Every user also has one more item, last of all, so that none is cold."""
    roles = np.column_stack([roles, np.full(len(roles), SEEN)])
    users, items = np.nonzero(roles)
    rows = Events.build(users, items, feedback="events", in_test=roles[users, items] == TESTED)
    return judged_fold(
        rows.take(~rows.in_test), rows.take(rows.in_test), EvaluationProtocol(**protocol), seed=0
    )


def model_of(scores):
    scores = np.column_stack([scores, np.zeros(len(scores))])
    return SimpleNamespace(score_users=lambda users: scores[users])


def ranks_of(scores, roles, **protocol):
    return rank_test_items(model_of(scores), fold_of(roles, **protocol))


def by_definition(hits):
    places = np.flatnonzero(hits) + 1
    gain = lambda at, k: sum(1 / np.log2(1 + place) for place in at if place <= k)  # noqa: E731
    ideal = range(1, len(places) + 1)
    right_pairs = sum(first and not second for first, second in itertools.combinations(hits, 2))
    return {
        "auc": right_pairs / (len(places) * (len(hits) - len(places))),
        "ndcg": gain(places, np.inf) / gain(ideal, np.inf),
        "ndcg@2": gain(places, 2) / gain(ideal, 2),
        "map": np.mean([nth / place for nth, place in enumerate(places, 1)]),
        "mrr": 1 / places[0],
        "precision@3": sum(places <= 3) / 3,
        "precision@50": len(places) / 50,
        "recall@3": np.mean(places <= 3),
        "hit_rate@2": places[0] <= 2,
    }


def over_every_order(scores, roles):
    ties = [roles[(scores == score) & (roles != SEEN)] == TESTED for score in np.unique(scores)[::-1]]
    orders = itertools.product(*(set(itertools.permutations(tie)) for tie in ties))
    values = [by_definition(list(itertools.chain(*order))) for order in orders]
    return {name: np.mean([value[name] for value in values]) for name in NAMES}


cells = st.tuples(st.integers(-1, 1), st.sampled_from([OTHER, SEEN, TESTED]))
users = st.lists(cells, min_size=7, max_size=7).filter(
    lambda row: {OTHER, TESTED} <= {role for _, role in row}
)


@given(st.lists(users, min_size=1, max_size=4))
def test_metrics_are_means_over_every_order_of_the_ties(table):
    scores, roles = np.moveaxis(np.array(table), -1, 0)
    ranks = ranks_of(scores, roles)
    expected = [over_every_order(*user) for user in zip(scores, roles, strict=True)]
    for name in NAMES:
        assert metrics.terms(name, ranks) == pytest.approx([user[name] for user in expected]), name


def test_a_wide_ranking_with_ties_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, tested = rng.integers(0, 40, (150, 700)), rng.random((150, 700)) < 0.03
    ranks = ranks_of(scores, tested * TESTED)
    assert metrics.measure("auc", ranks) == pytest.approx(roc_auc_score(tested, scores, average="samples"))
    assert metrics.measure("ndcg", ranks) == pytest.approx(ndcg_score(tested, scores))
    assert metrics.measure("ndcg@25", ranks) == pytest.approx(ndcg_score(tested, scores, k=25))


@pytest.mark.parametrize("tested_item", [0, 17, 39])
def test_one_score_for_all_items_gives_an_auc_of_a_half(tested_item):
    ranks = ranks_of(np.ones((1, 40)), TESTED * (np.arange(40) == tested_item)[np.newaxis])
    assert metrics.measure("auc", ranks) == 0.5


def test_precision_divides_by_k_and_a_perfect_top_ten_scores_one():
    scores = -np.arange(40)[np.newaxis]
    assert metrics.measure("precision@10", ranks_of(scores, TESTED * (scores == 0))) == pytest.approx(0.1)
    assert metrics.measure("ndcg@10", ranks_of(scores, TESTED * (scores > -20))) == pytest.approx(1)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_score_that_is_not_finite_is_refused(bad):
    with pytest.raises(BadScores, match="not finite"):
        ranks_of([[1, 2, bad]], [[TESTED, OTHER, OTHER]])


def test_coverage_and_top_lists_match_a_full_sort():
    rng = np.random.default_rng(1)
    scores, roles = rng.random((9, 60)), rng.choice([OTHER, SEEN, TESTED], (9, 60))
    expected = np.argsort(np.where(roles == SEEN, np.inf, -scores), axis=1)[:, :4]
    fold = fold_of(roles, list_length=4)
    assert np.array_equal(top_lists(model_of(scores), fold.train, fold.hidden, 4)[0], expected)
    ranks = rank_test_items(model_of(scores), fold)
    for k in 1, 4:
        assert metrics.measure(f"coverage@{k}", ranks) == len(np.unique(expected[:, :k])) / 61


def test_a_short_list_is_never_padded_with_seen_items():
    fold = fold_of([[SEEN, OTHER, SEEN]])
    assert top_lists(model_of([[3, 1, 2]]), fold.train, fold.hidden, 3)[0].tolist() == [[1, NO_ITEM, NO_ITEM]]


def test_rating_metrics_match_scikit_learn():
    truth, predicted = np.random.default_rng(2).uniform(1, 5, (2, 50))
    errors = Errors(np.array([0, 10, 50]), predicted - truth)
    assert metrics.measure("rmse", errors) == pytest.approx(root_mean_squared_error(truth, predicted))
    assert metrics.measure("mae", errors) == pytest.approx(mean_absolute_error(truth, predicted))
    assert metrics.measure("nmae", errors) == pytest.approx(mean_absolute_error(truth, predicted) / 4)


def test_the_standard_error_matches_a_bootstrap_over_users():
    rng = np.random.default_rng(3)
    by_user = rng.normal(0, 1, (400, 5)) * rng.uniform(0.2, 2, (400, 1))
    resampled = np.sqrt(np.mean(by_user[rng.integers(0, 400, (2000, 400))] ** 2, axis=(1, 2)))
    errors = Errors(np.arange(0, 2001, 5), by_user.ravel())
    assert metrics.standard_error("rmse", errors) == pytest.approx(resampled.std(), rel=0.06)
    assert metrics.standard_error("rmse", errors, versus=errors) == 0


@pytest.mark.parametrize(
    ("name", "hint"),
    [("NDCG", "'ndcg'"), ("precision", "precision@10"), ("ndcg@0", "cutoff"), ("auc@5", "no cutoff")],
)
def test_a_bad_metric_name_says_what_to_write(name, hint):
    with pytest.raises(InputError, match=hint):
        metrics.parse(name)
