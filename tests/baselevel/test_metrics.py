"""The metrics against a brute-force version that tries every order of the tied items."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.metrics import mean_absolute_error, ndcg_score, roc_auc_score, root_mean_squared_error

from cf4cf_cli.algorithms.ranking.popularity import Popularity
from cf4cf_cli.algorithms.top_items import NO_ITEM, TieOrder, top_items
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.estimates import UserScores
from cf4cf_cli.baselevel.evaluation import evaluate
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.outcomes import Errors, RunFailure
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.errors import InputError

OTHER, SEEN, TESTED = range(3)
WHOLE_RANKING = ["auc", "ndcg", "map", "mrr"]
TOP_K = ["ndcg@2", "precision@3", "recall@3", "hit_rate@2", "precision@50"]


def fold_of(roles, **protocol):
    """Every user has one more item, and one more user has every item, so that none of either is new."""
    roles = np.pad(roles, (0, 1), constant_values=SEEN)
    users, items = np.nonzero(roles)
    rows = Events.build(users, items, feedback="events", in_test=roles[users, items] == TESTED)
    return prepare_fold(rows, EvaluationProtocol(split=Split(kind="given"), **protocol), 0, 0)


def recommender_of(scores, fold):
    scores = np.pad(scores, (0, 1))
    model = SimpleNamespace(score_histories=lambda histories: scores[histories.users])
    return Recommender(None, model, fold.train, np.float32(np.arange(scores.shape[1]) % 2))


def ranks_of(scores, roles, **protocol):
    fold = fold_of(roles, **protocol)
    return evaluate(recommender_of(scores, fold), fold)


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
        "hit_rate@2": float(places[0] <= 2),
    }


def over_every_order(scores, roles):
    ties = [roles[(scores == score) & (roles != SEEN)] == TESTED for score in np.unique(scores)[::-1]]
    orders = itertools.product(*(set(itertools.permutations(tie)) for tie in ties))
    values = [by_definition(list(itertools.chain(*order))) for order in orders]
    return {name: np.mean([value[name] for value in values]) for name in WHOLE_RANKING}


cells = st.tuples(st.integers(-1, 1), st.sampled_from([OTHER, SEEN, TESTED]))
users = st.lists(cells, min_size=7, max_size=7).filter(
    lambda row: {OTHER, TESTED} <= {role for _, role in row}
)


@given(st.lists(users, min_size=1, max_size=4))
def test_metrics_are_means_over_every_order_of_the_ties(table):
    scores, roles = np.moveaxis(np.array(table), -1, 0)
    ranks = ranks_of(scores, roles)
    expected = [over_every_order(*user) for user in zip(scores, roles, strict=True)]
    for name in WHOLE_RANKING:
        assert metrics.terms(name, ranks) == pytest.approx([user[name] for user in expected]), name


@given(st.lists(users, min_size=1, max_size=4))
def test_metrics_with_a_cutoff_score_the_lists_that_are_delivered(table):
    scores, roles = np.moveaxis(np.array(table), -1, 0)
    fold = fold_of(roles)
    recommender = recommender_of(scores, fold)
    lists = recommender.lists(fold.train, 50).items
    expected = [
        by_definition(own[items[items != NO_ITEM]] == TESTED)
        for items, own in zip(lists, roles, strict=False)
    ]
    for name in TOP_K:
        assert metrics.terms(name, evaluate(recommender, fold)) == pytest.approx(
            [user[name] for user in expected]
        ), name


@given(st.lists(users, min_size=1, max_size=4))
def test_the_fallback_is_ranked_as_a_model_with_the_same_scores_would_be(table):
    scores, roles = np.moveaxis(np.array(table), -1, 0)
    fold, common = fold_of(roles, list_length=3), np.float32(np.append(scores[0], 0))
    model = SimpleNamespace(score_histories=lambda histories: np.tile(common, (histories.n_users, 1)))
    found, expected = (
        evaluate(Recommender(None, it, fold.train, common), fold) for it in (Popularity(common), model)
    )
    np.testing.assert_equal(found._asdict(), expected._asdict())


@given(st.integers(0, 10**6), st.integers(1, 12))
def test_top_items_match_a_full_sort_whether_scores_are_dense_or_sparse(seed, length):
    rng = np.random.default_rng(seed)
    scores = np.float32(rng.choice([-2, -0.0, 0, 0, 0.5, 3], (5, 10)))
    excluded, is_allowed, fallback = rng.random((5, 10)) < 0.3, rng.random(10) < 0.8, rng.integers(0, 3, 10)
    order = TieOrder.by(fallback).among(is_allowed)
    for given_scores in scores, csr_matrix(scores):
        items, values = top_items(given_scores, csr_matrix(excluded), order, length)
        for user in range(5):
            allowed = np.flatnonzero(is_allowed & ~excluded[user])
            best = sorted(allowed, key=lambda item: (-scores[user, item], -fallback[item]))[:length]
            assert items[user].tolist() == best + [NO_ITEM] * (length - len(best))
            assert np.array_equal(values[user, : len(best)], scores[user, best])


def test_a_new_item_counts_as_a_miss_even_where_the_list_has_room():
    rows = Events.build([0, 1, 1, 0, 0], [0, 1, 2, 1, 3], feedback="events", in_test=np.arange(5) > 2)
    fold = prepare_fold(rows, EvaluationProtocol(split=Split(kind="given")), 0, 0)
    ranks = evaluate(recommender_of([[0, 1]], fold), fold)
    assert (metrics.measure("recall@10", ranks), metrics.measure("auc", ranks)) == (0.5, 0.5)


def test_a_wide_ranking_with_ties_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, tested = rng.integers(0, 40, (150, 700)), rng.random((150, 700)) < 0.03
    ranks = ranks_of(scores, tested * TESTED)
    assert metrics.measure("auc", ranks) == pytest.approx(roc_auc_score(tested, scores, average="samples"))
    assert metrics.measure("ndcg", ranks) == pytest.approx(ndcg_score(tested, scores))
    untied = rng.random(scores.shape).argsort()
    assert metrics.measure("ndcg@25", ranks_of(untied, tested * TESTED)) == pytest.approx(
        ndcg_score(tested, untied, k=25)
    )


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
    with pytest.raises(RunFailure, match="not finite"):
        ranks_of([[1, 2, bad]], [[TESTED, OTHER, OTHER]])


def test_coverage_and_top_lists_match_a_full_sort():
    rng = np.random.default_rng(1)
    scores, roles = rng.random((9, 60)), rng.choice([OTHER, SEEN, TESTED], (9, 60))
    expected = np.argsort(np.where(roles == SEEN, np.inf, -scores), axis=1)[:, :4]
    fold = fold_of(roles, list_length=4)
    recommender = recommender_of(scores, fold)
    assert np.array_equal(recommender.lists(fold.train, 4).items[:9], expected)
    ranks, shares = evaluate(recommender, fold), ((roles == SEEN).sum(axis=0) + 1) / 10
    for k in 1, 4:
        assert metrics.measure(f"coverage@{k}", ranks) == len(np.unique(expected[:, :k])) / 61
        assert metrics.measure(f"novelty@{k}", ranks) == pytest.approx(
            -np.log2(shares[expected[:, :k]]).mean()
        )


def test_a_short_list_is_never_padded_with_seen_items():
    fold = fold_of([[SEEN, OTHER, SEEN]])
    assert recommender_of([[3, 1, 2]], fold).lists(fold.train, 3).items[0].tolist() == [1, NO_ITEM, NO_ITEM]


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
    errors = Errors(np.arange(0, 2001, 5), by_user.ravel(), np.arange(400), np.zeros(400, bool))
    scores = UserScores.of("rmse", [errors])
    assert scores.standard_error == pytest.approx(resampled.std(), rel=0.06)
    # The same users twice are no more evidence than once.
    assert UserScores.of("rmse", [errors, errors]).standard_error == pytest.approx(scores.standard_error)
    assert scores.lead_over(scores).high == 0


@pytest.mark.parametrize(
    ("name", "hint"),
    [("NDCG", "'ndcg'"), ("precision", "precision@10"), ("ndcg@0", "cutoff"), ("auc@5", "no cutoff")],
)
def test_a_bad_metric_name_says_what_to_write(name, hint):
    with pytest.raises(InputError, match=hint):
        metrics.parse(name)
