"""`half_life`, against dense textbook versions."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import ElasticNet

from cf4cf_cli.algorithms.base import NO_TIMES
from cf4cf_cli.algorithms.ranking import slim
from cf4cf_cli.algorithms.ranking.triples import Sampler
from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.timeline import DAY
from tests.helpers import training_set_of

DECAYING = ["ItemKNN", "UserKNN", "RP3beta", "EASE", "SLIM", "PureSVD", "iALS", "BPRMF", "MBPRMF"]
HALF_LIVES = {"half_life": "20d", "history_half_life": "5d"}


class Log:
    def __init__(self, users=40, items=14):
        rng = np.random.default_rng(0)
        self.dense = (rng.random((users, items)) < 0.4) * 1.0
        days = rng.integers(0, 60, self.dense.shape) * self.dense
        self.train = training_set_of(self.dense, days * DAY)
        self.roots = self.dense * np.sqrt(0.5 ** ((days.max() - days) / 20))
        self.history = self.dense * 0.5 ** ((days.max(axis=1, keepdims=True) - days) / 5)

    def scores(self, name, **params):
        return create(name, HALF_LIVES | params).fit(self.train, 0).score_histories(self.train)


def off_diagonal(matrix):
    return matrix * (1 - np.eye(len(matrix)))


def test_neighbourhood_models():
    log = Log()
    by_user, by_item = log.dense.sum(axis=1).clip(1), log.dense.sum(axis=0)
    items = off_diagonal(log.roots.T @ log.roots / (np.outer(by_item, by_item) ** 0.5 + 10))
    assert np.allclose(log.scores("ItemKNN"), log.history @ items, atol=1e-5)
    users = off_diagonal(log.history @ log.roots.T / np.outer(by_user, by_user) ** 0.5)
    assert np.allclose(log.scores("UserKNN"), users @ log.roots, atol=1e-5)
    walk = off_diagonal(log.roots.T * by_user**-0.8 @ log.roots / np.outer(by_item**0.8, by_item**0.3))
    assert np.allclose(log.scores("RP3beta"), log.history @ walk, atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 14), (12, 30)])
def test_ease_in_either_form(shape):
    log = Log(*shape)
    inverse = np.linalg.inv(log.roots.T @ log.roots + 3 * np.eye(shape[1]))
    expected = log.history @ off_diagonal(-inverse / np.diag(inverse))
    assert np.allclose(log.scores("EASE", regularization=3), expected, atol=1e-4)


@pytest.mark.parametrize("tabulated", [0, 100])
def test_slim(monkeypatch, tabulated):
    monkeypatch.setattr(slim, "TABULATED_ITEMS", tabulated)
    log = Log()
    net = ElasticNet(alpha=5.1 / 40, l1_ratio=0.1 / 5.1, positive=True, fit_intercept=False, tol=1e-9)
    weights = [net.fit(log.roots * (np.arange(14) != it), log.roots[:, it]).coef_.copy() for it in range(14)]
    assert np.allclose(log.scores("SLIM", regularization=5), log.history @ np.transpose(weights), atol=2e-3)


def test_factor_models():
    log = Log()
    leading = np.linalg.svd(log.roots)[2][:4]
    assert np.allclose(log.scores("PureSVD", factors=4), log.history @ leading.T @ leading, atol=1e-3)
    params = {"factors": 3, "confidence": 2, "regularization": 1, "epochs": 80}
    model = create("iALS", HALF_LIVES | params).fit(log.train, 0)
    items, scores = model.item_columns, model.score_histories(log.train)
    for user, recency in enumerate(log.history):
        weighted = items * (1 + 2 * log.roots[user] ** 2)
        trained = np.linalg.solve(weighted @ items.T + np.eye(3), weighted @ log.dense[user])
        assert np.allclose(model.user_factors[user], trained, atol=0.01)
        folded = np.linalg.solve(items * (1 + 2 * recency) @ items.T + np.eye(3), items @ (3 * recency))
        assert np.allclose(scores[user], folded @ items, atol=1e-4)


@pytest.mark.parametrize("positives_by", ["user", "pair", "turn"])
def test_bpr_draws_a_pair_in_proportion_to_its_weight(positives_by):
    log = Log()
    weights = log.roots[log.dense > 0] ** 2
    sampler = Sampler.of(log.train, positives_by, "item", np.random.default_rng(0), weights)
    drawn = np.zeros(log.dense.shape)
    np.add.at(drawn, (sampler.users, sampler.items), 1)
    chances = log.roots**2 / (log.dense.sum(axis=1, keepdims=True).clip(1) if positives_by == "user" else 1)
    assert not sampler.by_user
    assert np.abs(drawn - chances / chances.sum() * len(weights)).max() < 1


def test_bpr_scores_a_history_by_the_factors_that_a_general_optimiser_finds():
    log = Log()
    model = create("BPRMF", HALF_LIVES | {"factors": 3, "epochs": 200}).fit(log.train, 0)
    items, trained = model.item_columns.astype(float), model.user_factors[:, :3].astype(float)
    precision = np.linalg.inv(np.cov(trained.T, bias=True))

    def loss(factors, recency):
        scores, away = np.append(factors, 1) @ items, factors - trained.mean(axis=0)
        misses = np.logaddexp(0, scores[model.rivals] - scores[:, np.newaxis])
        return recency @ misses.mean(axis=1) + away @ precision @ away / 2

    best = [np.append(minimize(loss, np.zeros(3), (recency,)).x, 1) for recency in log.history[:8]]
    assert np.allclose(model.score_histories(log.train)[:8], best @ items, atol=0.01)


@pytest.mark.parametrize("name", [name for name in DECAYING if name != "UserKNN"])
def test_a_visitor_with_a_known_users_history_gets_that_users_scores(name):
    train = Log().train
    model, visitors = create(name, {"half_life": 2}).fit(train, 0), train.copy()
    visitors.users, visitors.is_trained = np.full(40, NEW), np.zeros(40, bool)
    assert np.allclose(model.score_histories(visitors), model.score_histories(train), atol=1e-5)


@pytest.mark.parametrize("name", DECAYING)
def test_without_times_a_half_life_changes_nothing_but_the_note(name):
    train = training_set_of(Log().dense)
    plain, decayed = (create(name, params).fit(train, 0) for params in ({}, HALF_LIVES))
    assert np.array_equal(plain.score_histories(train), decayed.score_histories(train))
    assert (plain.note, decayed.note) == ("", NO_TIMES)
    assert not HALF_LIVES.keys() & create(name, {}).parameters().keys()


@pytest.mark.parametrize("kind", ["temporal", "holdout"])
def test_half_lives_are_tuned_only_where_a_later_time_is_the_judge(kind):
    events = Recipe(users=60, items=40, ratings=900, timed=True).generate()
    fold = prepare_fold(events, EvaluationProtocol(split={"kind": kind}), 0, 0)
    tuned = run(fold, Configuration.model_validate({"use": "ItemKNN", "tune": 2})).tuned
    assert (HALF_LIVES.keys() <= tuned.keys()) == (kind == "temporal")
