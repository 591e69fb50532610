"""`Blend`: its weights against a general optimiser, and what it learns on generated logs."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax

from cf4cf_cli.advisor.starting_weights import FEATURES, with_starting_weights
from cf4cf_cli.algorithms.ranking import blend
from cf4cf_cli.algorithms.ranking.softmax import Examples, fit_weights
from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.algorithms.training import NEW, TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import prepare_fold, training_set
from cf4cf_cli.baselevel.metrics import measure
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import fit, run
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.timeline import DAY
from tests.helpers import training_set_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RECIPE = Recipe(users=300, items=150, ratings=5000, feedback="events", timed=True, drift=2, repeats=0.3)
LOG = RECIPE.generate()
NOISE = """
import numpy as np

class Noise:
    def fit(self, train, seed):
        self.scores = np.random.default_rng(seed).random(train.matrix.shape) - {shift}
        return self

    def score_users(self, users):
        assert users.min() >= 0
        return self.scores[users]
"""


def fold_of(events=LOG, kind="rolling", number=2, **protocol):
    split = {"kind": kind} | ({"horizon": "30d"} if kind == "rolling" else {})
    return prepare_fold(events, EvaluationProtocol(split=split, **protocol), number * (kind == "rolling"), 0)


def ndcg(fold, entry):
    result = run(fold, Configuration.model_validate(entry))
    assert result.status == "ok", result.reason
    return measure("ndcg@10", result.outcome)


@pytest.mark.parametrize("seed", range(3))
def test_the_weights_are_those_that_a_general_optimiser_finds(seed):
    rng = np.random.default_rng(seed)
    sizes, start, penalties = rng.integers(2, 9, 150), rng.normal(size=4), rng.uniform(1, 9, 4)
    features, offsets = rng.normal(size=(4, sizes.sum())), rng.random(sizes.sum())
    gains = rng.random(sizes.sum()) * np.exp(features[0] - features[1] / 2) / 3

    def loss(weights):
        groups = np.split(weights @ features + offsets, np.cumsum(sizes)[:-1])
        return penalties @ (weights - start) ** 2 / 2 - gains @ np.concatenate(list(map(log_softmax, groups)))

    examples = Examples(tuple("abcd"), features.astype("f"), sizes, gains.astype("f"), offsets.astype("f"))
    assert np.allclose(fit_weights(examples, start, penalties), minimize(loss, start).x, atol=0.02)


def test_a_candidates_place_counts_all_that_the_better_ones_stand_for():
    rng = np.random.default_rng(0)
    sizes, weights = rng.integers(1, 9, 20), rng.normal(size=3)
    features, stands_for = rng.normal(size=(3, sizes.sum())).astype("f"), rng.uniform(1, 5, sizes.sum())
    examples = Examples(tuple("abc"), features, sizes, np.ones(sizes.sum()), np.log(stands_for))
    groups, scores = np.repeat(np.arange(20), sizes), weights @ features
    expected = [
        stands_for[(groups == it) & (scores >= own)].sum() for it, own in zip(groups, scores, strict=True)
    ]
    assert np.allclose(examples.places(weights), expected)


@pytest.mark.parametrize("exclude_seen", [True, False])
def test_it_beats_the_simple_models_on_a_log_with_tastes_drift_and_repeats(exclude_seen):
    larger = RECIPE.model_copy(update={"users": 2000, "ratings": 30_000})  # so that luck does not decide
    fold = fold_of(larger.generate(), exclude_seen=exclude_seen)
    assert ndcg(fold, "Blend") > max(ndcg(fold, name) for name in ("Trending", "RP3beta", "BuyAgain"))


def test_a_users_class_is_found_beside_the_config_versions_the_blend_and_loses_its_weight_if_useless(
    tmp_path,
):
    versions = []
    for shift in (0, 5):
        folder = tmp_path / str(shift)
        folder.mkdir()
        (folder / f"noise{shift}.py").write_text(NOISE.format(shift=shift))
        members = [{"name": "noise", "use": f"noise{shift}:Noise"}, "RP3beta"]
        algorithm = Configuration(use="Blend", params={"members": members}, folder=folder).algorithm
        train = fold_of(kind="holdout").train
        model = pickle.loads(pickle.dumps(algorithm)).fit(train, 0)
        noise, walk = (
            model.learnt[f"member {it}"] + model.learnt[f"member {it}, log"] for it in ("noise", "RP3beta")
        )
        assert algorithm.is_users_code and noise < walk
        assert np.isfinite(model.score_histories(train.take(np.array([NEW, 3])))).all()
        versions.append(algorithm.version())
    assert versions[0] != versions[1]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (["SLIM", "SLIM"], "two members are named SLIM"),
        (["MF"], "predicts ratings"),
        (["Blend"], "list its members instead"),
        (["SLIN"], "did you mean 'SLIM'"),
        ([{"use": "SLIM", "tune": 5}], "no 'tune' or 'grid'"),
        ([{"use": "SLIM", "params": {"neighbors": 5}}], "did you mean 'neighbours'"),
    ],
)
def test_a_bad_member_is_refused(members, message):
    with pytest.raises(ValueError, match=message):
        create("Blend", {"members": members})


def test_the_next_window_reuses_the_holdouts_of_this_one_and_gets_the_same_weights(monkeypatch):
    monkeypatch.setattr(blend, "_examples_by_content", {})
    algorithm = create("Blend", {"windows": 3})
    alone = algorithm.fit(fold_of().train, 1).learnt
    blend._examples_by_content.clear()
    algorithm.fit(fold_of(number=1).train, 2)
    assert algorithm.fit(fold_of().train, 1).learnt == alone
    assert len(blend._examples_by_content) == 4
    assert algorithm.fit(fold_of(exclude_seen=False).train, 1).learnt != alone
    assert len(blend._examples_by_content) == 7


def test_with_no_holdout_it_keeps_its_starting_weights_and_says_so():
    train = TrainingSet.of(LOG.merged())
    model = create("Blend", {"starting_weights": {"age": -0.25}}).fit(train, 0)
    assert (model.learnt["age"], model.learnt["youth"], model.note) == (-0.25, 0, blend.UNLEARNT)
    neutral, trending = (create(name, {}).fit(train, 0) for name in ("Blend", "Trending"))
    assert np.array_equal(np.argsort(-neutral.item_scores)[:10], np.argsort(-trending.item_scores)[:10])


def test_shrinkage_holds_the_weights_at_their_start():
    params = {"starting_weights": {"age": 0.75}, "shrinkage": 1e8}
    assert create("Blend", params).fit(fold_of().train, 0).learnt["age"] == pytest.approx(0.75, abs=1e-3)


def test_a_new_user_gets_the_order_of_an_empty_history_and_a_history_scores_alike_in_any_batch():
    train = fold_of(exclude_seen=False).train
    model = create("Blend", {}).fit(train, 0)
    scores = model.score_histories(train.take(np.array([NEW, 5, 9])))
    assert np.array_equal(np.argsort(-scores[0])[:10], np.argsort(-model.item_scores)[:10])
    assert np.allclose(scores[1:], model.score_histories(train)[[5, 9]], atol=1e-6)
    assert np.allclose(scores.sum(axis=1), 1, atol=1e-4)


def test_reasons_name_a_users_own_items_and_no_others_as_bought_before():
    train = fold_of(exclude_seen=False).train
    recommender = fit(train, Configuration(use="Blend"), 0)
    users = np.append(np.flatnonzero(train.user_counts)[:80], NEW)
    histories = train.take(users)
    items = recommender.lists(histories, 10).items
    items[0, -1] = -1
    reasons = recommender.model.reasons(histories, items)
    had = np.take_along_axis(histories.binary.toarray(), items, 1) > 0
    assert reasons[0, -1] == "" and set(reasons[-1]) == {"trending"}
    assert set(reasons[~had]) - {""} == {"history", "trending"}
    assert "bought before" in reasons[had] and "history" not in reasons[had]
    assert recommender.note.startswith("leans on") and "what the user had before" in recommender.note


def test_it_learns_that_a_view_leads_to_the_target():
    rng = np.random.default_rng(0)
    users, items, days = rng.integers(0, 300, 3000), rng.integers(0, 400, 3000), rng.integers(0, 360, 3000)
    is_bought = (rng.random(3000) < 0.5) & (days < 340)
    events = Events.build(
        *(np.append(codes, codes[is_bought]) for codes in (users, items)),
        feedback="events",
        times=np.append(days, days[is_bought] + 20) * DAY,
        is_target=np.arange(3000 + is_bought.sum()) >= 3000,
    )
    assert ndcg(fold_of(events), "Blend") > max(0.4, ndcg(fold_of(events), "Trending"))


@settings(max_examples=20, deadline=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 3, 40]),
    st.sampled_from(["temporal", "kfold"]),
    st.booleans(),
    st.booleans(),
)
def test_any_small_log_gets_finite_scores(seed, n_items, kind, exclude_seen, is_explicit):
    rng = np.random.default_rng(seed)
    users, items, values, days = (
        rng.integers(0, size, 150) for size in (40, n_items, 5, rng.integers(1, 30))
    )
    events = Events.build(
        users, items, values, feedback="explicit" if is_explicit else "counts", times=days * DAY
    )
    events = events if seed % 2 else replace(events, is_target=values > 2)
    train = training_set(events, EvaluationProtocol(split={"kind": kind}, exclude_seen=exclude_seen), 0)
    model = create("Blend", {"windows": 2}).fit(train, 0)
    assert np.isfinite(model.score_histories(train)).all() and np.isfinite(model.item_scores).all()


def test_histories_of_one_item_score_as_they_do_beside_longer_ones():
    matrix = np.vstack([np.eye(100), np.random.default_rng(0).random((60, 100)) < 0.2])
    members = ["ItemKNN", "UserKNN", {"use": "EASE", "params": {"max_items": 10}}, "PureSVD"]
    train = training_set_of(matrix)
    model = create("Blend", {"members": members, "windows": 0, "candidates": 5}).fit(train, 0)
    lone = model.score_histories(train.take(np.arange(100)))
    assert np.allclose(lone, model.score_histories(train)[:100], atol=1e-6)


def test_starting_weights_come_mostly_from_the_most_similar_of_the_allowed_logs():
    datasets = pd.DataFrame({"dataset": list("abc"), "family": list("abc")})
    metafeatures = datasets[["dataset"]].assign(**dict.fromkeys(FEATURES, (0.1, 0.5, 0.9)))
    learnt = ['{"age": 1, "season": 2}', '{"age": 0}', '{"age": -1}']
    runs = datasets.assign(algorithm="Blend", stage="baselevel", learnt=learnt)
    new, plain = dict.fromkeys(FEATURES, 0.1), Configuration(use="Blend")

    def start(allowed):
        return with_starting_weights(runs, metafeatures, allowed, plain, new).algorithm.starting_weights

    assert 0.8 < start(datasets)["age"] < 1 and start(datasets)["season"] == 2
    assert -0.2 < start(datasets[1:])["age"] <= 0 and "season" not in start(datasets[1:])
    assert start(datasets[:0]) == {}
    assert with_starting_weights(runs.drop(columns="learnt"), metafeatures, datasets, plain, new) == plain


@pytest.mark.parametrize(
    ("users", "items", "linear"), [(3000, 400, ["SLIM"]), (9000, 900, ["EASE"]), (90_000, 9000, [])]
)
def test_the_linear_member_suits_the_size_of_the_log(users, items, linear):
    rng = np.random.default_rng(0)
    size = min(40 * users, 360_000)
    rows = [rng.integers(0, most, size) for most in (users, items, 300 * DAY)]
    train = TrainingSet.of(Events.build(*rows[:2], None, feedback="events", times=rows[2]).merged())
    kinds = [type(it).__name__ for it in create("Blend", {}).members_for(train).values()]
    assert [it for it in kinds if it in ("SLIM", "EASE")] == linear


def test_a_fit_is_charged_for_the_holdouts_that_it_reuses(monkeypatch):
    monkeypatch.setattr(blend, "_examples_by_content", {})
    train, charged = fold_of().train, []
    for _ in range(2):
        with train.borrowing() as borrowed:
            create("Blend", {"windows": 2}).fit(train, 0)
        charged.append(borrowed.keys() & blend._examples_by_content.keys())
    assert list(map(len, charged)) == [0, 2]
