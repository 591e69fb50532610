"""What holds for each algorithm in the registry, so that a new one is covered too."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import cf4cf_cli
from cf4cf_cli.algorithms.registry import BUILT_IN, built_in, create
from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.outcomes import UNLISTED
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.reading import read_frame
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.serving import model_file, parts
from tests.helpers import frame_of, training_set_of

ITEM_BASED = ["ItemKNN", "RP3beta", "EASE", "SLIM", "Sequential", "BuyAgain", "implicit.BM25", "PureSVD"]
ITEM_BASED += ["BaselineKNN", "UIB", "UA", "surprise.SlopeOne", "surprise.BaselineOnly"]
NEIGHBOURS = [
    {"use": f"surprise.{name}", "params": {"sim_options": {"name": measure, "user_based": user_based}}}
    for name, measure in zip(
        ["KNNBasic", "KNNWithMeans", "KNNWithZScore", "KNNBaseline"],
        ["msd", "cosine", "pearson", "pearson_baseline"],
        strict=True,
    )
    for user_based in (True, False)
]


def data_for(config, orders, ratings):
    return orders if Configuration.model_validate(config).algorithm.task == "ranking" else ratings


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_loaded_model_lists_as_the_fitted_one_and_as_was_measured(name, orders, ratings, tmp_path):
    frame, task = data_for(name, orders, ratings), built_in(name).task
    protocol = EvaluationProtocol(task=task, split=Split(kind="temporal", cut="2020-10-01", horizon="90d"))
    fold = prepare_fold(read_frame(frame).events, protocol, 0, 1)
    outcome = run(fold, Configuration.model_validate(name)).outcome
    past, later = frame[frame.time < "2020-10-01"], frame[frame.time >= "2020-10-01"]
    fitted = cf4cf_cli.fit(past, name, horizon="90d")
    fitted.save(tmp_path / "model")
    loaded = cf4cf_cli.load(tmp_path / "model")
    for ask in (
        lambda model: model.recommend(why=True),
        lambda model: model.recommend(history=pd.concat([later[:40], later[:40].assign(user="new")])),
        lambda model: model.similar(n=3),
    ):
        expected = ask(fitted)
        assert len(expected)
        pd.testing.assert_frame_equal(ask(loaded), expected, check_exact=True)

    rows = fold.test_rows
    pairs = pd.DataFrame({"user": rows.user_ids.take(rows.users), "item": rows.item_ids.take(rows.items)})
    if task == "rating":
        low, high = past.rating.min(), past.rating.max()
        errors = (loaded.predict(pairs.user, pairs.item) - rows.values) * 4 / (high - low)
        np.testing.assert_allclose(errors, outcome.errors, atol=1e-4)
    else:
        listed = pairs.merge(loaded.recommend(pairs.user, n=60), how="left")
        places = (listed.sort_values(["user", "rank"])["rank"] - 1).fillna(UNLISTED)
        assert places.tolist() == outcome.places.tolist()


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_array_of_a_model_is_checked_on_loading(name, orders, ratings, tmp_path):
    cf4cf_cli.fit(data_for(name, orders, ratings), name).save(tmp_path / "model")

    def visit(value):
        if isinstance(value, dict) and "class" in value:
            ruled = {rule.split()[0] for rule in parts.CLASSES[value["class"]][1].split("; ") if rule}
            for field, part in value["fields"].items():
                assert field in ruled or not (isinstance(part, dict) and part.keys() & {"array", "sparse"})
        for part in value.values() if isinstance(value, dict) else ():
            visit(part)

    visit(model_file.read(tmp_path / "model").content)


@pytest.mark.parametrize(
    "config", [*ITEM_BASED, *NEIGHBOURS, {"use": "EASE", "params": {"half_life": "30d"}}], ids=str
)
def test_a_visitor_with_a_known_users_history_gets_that_users_list(config, orders, ratings):
    frame = data_for(config, orders, ratings)
    model = cf4cf_cli.fit(frame, config)
    known, visitors = (
        model.recommend(n=60),
        model.recommend(history=frame.assign(user="v" + frame.user), n=60),
    )
    both = known.merge(visitors.assign(user=visitors.user.str[1:]), on=["user", "item"])
    assert len(both) == len(known) == len(visitors)
    is_close = np.isclose(both.score_x, both.score_y, atol=1e-4)
    # Among more than k neighbours, rounding may break a tie in another way.
    assert is_close.mean() > 0.99 if config in NEIGHBOURS else is_close.all()
    if config in ITEM_BASED[:7]:
        assert (both.rank_x == both.rank_y).all()


@cache
def strangers(feedback):
    """Generated rows of known users; and the histories and the other rows of users who are not known."""
    frame = frame_of(Recipe(users=700, items=120, ratings=22_000, feedback=feedback).generate())
    is_stranger = frame.user.str[1:].astype(int) % 5 == 0  # from all the 8 groups of taste
    is_hidden = np.random.default_rng(0).random(len(frame)) < 0.3
    return frame[~is_stranger], frame[is_stranger & ~is_hidden], frame[is_stranger & is_hidden]


@pytest.mark.parametrize("name", ["iALS", "BPRMF", "WBPRMF", "SMRMF", "implicit.BPR", "implicit.LMF"])
def test_folding_in_ranks_better_than_the_fallback(name):
    known, history, hidden = strangers("events")
    personal, popular = (
        len(cf4cf_cli.fit(known, it).recommend(history=history).merge(hidden)) for it in (name, "MostPopular")
    )
    assert personal > 1.2 * popular


@pytest.mark.parametrize(
    "name",
    ["MF", "BMF", "SVD++", "LFLLM", "BayesianMF", "surprise.SVD", "surprise.NMF", "surprise.CoClustering"],
)
def test_folding_in_predicts_better_than_knowing_nothing(name):
    known, history, hidden = strangers("explicit")
    model = cf4cf_cli.fit(known, name)
    folded, plain = (
        np.mean((model.predict(hidden.user, hidden.item, history=it) - hidden.rating) ** 2)
        for it in (history, None)
    )
    assert folded < 0.9 * plain


@pytest.mark.parametrize(
    ("name", "params", "weight"),
    [
        ("iALS", {"factors": 8}, lambda entries: 1 + 10 * entries),
        ("WRMF", {}, lambda entries: 2 + 0 * entries),
        ("implicit.ALS", {"factors": 8, "alpha": 3}, lambda entries: 3 * entries),
    ],
)
def test_least_squares_fold_in_solves_the_algorithms_own_problem(name, params, weight):
    rng = np.random.default_rng(0)
    dense = rng.integers(1, 4, (40, 30)) * (rng.random((40, 30)) < np.linspace(0.05, 0.7, 40)[:, None])
    algorithm = create(name, params)
    model = algorithm.fit(train := training_set_of(csr_matrix(dense)), 1)
    train.is_trained[:], train.users[:] = False, NEW
    items = model.item_columns.T.astype(float)
    for row, scores in zip(dense, model.score_histories(train), strict=True):
        weights = np.where(row > 0, weight(row), 1)
        left = items.T * weights @ items + algorithm.regularization * np.eye(items.shape[1])
        np.testing.assert_allclose(
            scores, items @ np.linalg.solve(left, items.T @ (weights * (row > 0))), atol=1e-4
        )


def test_ease_in_its_form_by_user_is_saved_too(orders, tmp_path):
    model = cf4cf_cli.fit(orders[orders.user < "u11"], "EASE")
    assert type(model.recommender.model).__name__ == "UserForm"
    model.save(tmp_path / "model")
    assert cf4cf_cli.load(tmp_path / "model").recommend().equals(model.recommend())
