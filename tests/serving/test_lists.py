"""Lists from Python, against brute force."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import cf4cf_cli
from cf4cf_cli.algorithms import top_items as selection
from cf4cf_cli.algorithms.ranking.models import FactorModel
from cf4cf_cli.algorithms.top_items import NO_ITEM, TieOrder, first_items, top_items, top_of_product
from cf4cf_cli.baselevel import run
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.errors import InputError
from tests.helpers import frame_of, training_set_of


def by_sorting(scores, excluded, order, length):
    lists = np.full((len(scores), length), NO_ITEM)
    for row, line, is_out in zip(lists, scores, excluded, strict=True):
        best = sorted((it for it in order.items if not is_out[it]), key=lambda it: -line[it])[:length]
        row[: len(best)] = best
    return lists


@pytest.mark.parametrize("with_numpy", [False, True])
@given(seed=st.integers(0, 10**6), size=st.integers(1, 150), length=st.integers(1, 12))
def test_every_way_of_selecting_agrees_with_sorting(with_numpy, seed, size, length):
    rng = np.random.default_rng(seed)
    sources, weights = (
        (rng.integers(-2, 4, shape) * (rng.random(shape) < 0.2)).astype(np.float32)
        for shape in ((5, size), (size, size))
    )
    scores, excluded = sources @ weights, rng.random((5, size)) < 0.2
    order = TieOrder.by(rng.random(size)).among(rng.random(size) < 0.9)
    rest, columns = (csr_matrix(excluded), order, length), rng.permutation(size).astype(np.int32)
    np.testing.assert_array_equal(first_items(*rest), by_sorting(0 * scores, excluded, order, length))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "spares_kernels", lambda _: with_numpy)
        for items, found in (
            top_items(scores, *rest),
            top_items(np.ascontiguousarray(scores[:, columns]), *rest, columns),
            top_items(csr_matrix(scores), *rest),
            top_of_product(csr_matrix(sources), csr_matrix(weights), *rest),
        ):
            np.testing.assert_array_equal(items, by_sorting(scores, excluded, order, length))
            np.testing.assert_array_equal(found, np.where(items < 0, 0, np.take_along_axis(scores, items, 1)))


@given(seed=st.integers(0, 10**6), share=st.sampled_from([0.004, 0.3, 1]))
def test_skipping_items_by_their_norms_changes_no_list(seed, share):
    rng = np.random.default_rng(seed)
    users = rng.integers(-3, 4, (6, 3))
    items = rng.integers(-3, 4, (2500, 3)) * rng.geometric(0.3, (2500, 1))
    seen, order = rng.random((6, 2500)) < 0.1, TieOrder.by(rng.random(2500)).among(rng.random(2500) < share)
    found = FactorModel.of(users, items).best_items(training_set_of(csr_matrix(seen)), order, 10)
    np.testing.assert_array_equal(found.items, by_sorting(users @ items.T, seen, order, 10))


@pytest.mark.parametrize("name", ["ItemKNN", "iALS", "EASE", "Trending", "Blend"])
def test_lists_are_full_and_keep_to_what_is_allowed(name, orders):
    model, allowed = cf4cf_cli.fit(orders, name), {f"i{n}" for n in range(30, 55)}
    users = [*orders.user.unique(), "stranger"]
    lists = model.recommend(users, items=[*allowed, "i3", "gone"], exclude_items="i3")
    owned = orders.groupby("user").item.agg(set)
    for user, items in lists.groupby("user").item:
        open_items = allowed - owned.get(user, set())
        assert set(items) <= open_items and len(items) == min(10, len(open_items))
    assert lists.user.unique().tolist() == users


def test_an_unknown_user_gets_the_fallback(orders):
    lists = cf4cf_cli.fit(orders, {"use": "EASE", "fallback": "MostPopular"}).recommend("nobody", why=True)
    counts = orders.groupby("item").user.nunique()
    assert counts[lists.item].tolist() == counts.nlargest(10).tolist() and set(lists.why) == {"popular"}
    assert set(cf4cf_cli.fit(orders, "EASE").recommend("nobody", why=True).why) == {"trending"}


@pytest.mark.parametrize(
    "name", ["Sequential", "BuyAgain", {"use": "ItemKNN", "params": {"half_life": "20d"}}]
)
def test_newer_events_join_the_known_ones_once_and_with_their_times(name, orders):
    past, later = orders[orders.time < "2020-11-01"], orders[orders.time >= "2020-11-01"]
    model, users = cf4cf_cli.fit(past, name, exclude_seen=False), later.user.unique()
    newer = model.recommend(users, history=later)
    whole = model.recommend("v" + users, history=orders.assign(user="v" + orders.user))
    assert newer.drop(columns="user").equals(whole.drop(columns="user"))
    assert newer.equals(model.recommend(users, history=orders))
    assert not newer.equals(model.recommend(users, history=later.drop(columns="time")))


@pytest.fixture(scope="module")
def visits(orders):
    return orders.assign(event=np.resize(["view", "view", "buy"], len(orders)))


def test_a_purchase_at_the_time_of_a_known_view_rules_its_item_out(visits):
    model = cf4cf_cli.fit(visits, "BuyAgain", target="event=buy")
    listed = model.recommend("u1", n=1).item[0]
    view = visits[(visits.user == "u1") & (visits.item == listed)]
    assert model.recommend(history=view, n=1).item[0] == listed
    assert listed not in model.recommend(history=view.assign(event="buy")).item.tolist()
    for again in visits, visits.drop(columns="event"):
        assert model.recommend(history=again).equals(model.recommend())


@pytest.mark.parametrize("name", ["BuyAgain", "ItemKNN", "Blend"])
def test_with_a_target_only_a_hit_was_bought_before(name, visits):
    lists = cf4cf_cli.fit(visits, name, target="event=buy", exclude_seen=False).recommend(why=True)
    is_bought = visits.event.eq("buy").groupby([visits.user, visits.item]).any()
    assert set(lists[lists.why == "bought before"].join(is_bought, ["user", "item"]).event) == {True}
    assert set(lists[lists.why_item == lists.item].join(is_bought, ["user", "item"]).event) >= {False}


def test_an_item_without_a_count_is_liked_whatever_the_least_positive(orders):
    lists = cf4cf_cli.fit(orders, "ItemKNN", positives=2).recommend(history=["i1"], n=1, why=True)
    assert lists.why_item.tolist() == ["i1"]


def test_a_rating_that_the_model_holds_changes_nothing_even_without_times(ratings):
    undated = ratings.drop(columns="time")
    model = cf4cf_cli.fit(undated, "BMF")
    assert model.recommend(history=undated).equals(model.recommend())
    corrected = undated[undated.user == "u1"].assign(rating=lambda it: 6 - it.rating)
    assert not model.recommend(history=corrected).equals(model.recommend("u1"))


def test_a_list_of_items_is_a_history_in_that_order(orders):
    model = cf4cf_cli.fit(orders, "Sequential")
    frame = pd.DataFrame({"user": "visitor", "item": ["i9", "i2"], "time": ["2021-02-01", "2021-02-02"]})
    assert model.recommend(history=["i9", "gone", "i2"]).equals(model.recommend(history=frame))
    assert not model.recommend(history=["i2", "i9"]).equals(model.recommend(history=frame))
    assert model.recommend(history=[]).item.equals(model.recommend("nobody").item)
    first = model.recommend("u1").item[0]
    assert first not in model.recommend("u1", history=[first]).item.tolist()
    assert model.recommend([]).empty and model.recommend(history=frame[:0]).empty


def test_a_disliked_item_is_ruled_out_and_an_unrated_one_is_liked(ratings):
    model = cf4cf_cli.fit(ratings, "ItemKNN")
    best = model.recommend("nobody").item.tolist()
    history = pd.DataFrame({"user": ["v"], "item": best[:1], "rating": [1]})
    assert model.recommend(history=history, n=9).item.tolist() == best[1:]
    assert model.recommend(history=history[["user", "item"]]).equals(
        model.recommend(history=history.assign(rating=5))
    )


def test_why_names_the_item_that_adds_most_and_similar_lists_its_weights(orders):
    model = cf4cf_cli.fit(orders, "EASE", exclude_seen=False)
    ids = model.recommender.train.item_ids
    weights = pd.DataFrame(model.recommender.model.weights, ids, ids)
    owned, lists = orders.groupby("user").item.unique(), model.recommend(why=True)
    for line in lists.itertuples():
        if line.item in owned[line.user]:
            assert line.why == "bought before" and pd.isna(line.why_item)
        else:
            assert (line.why, line.why_item) == ("history", weights[line.item][owned[line.user]].idxmax())
    assert set(lists.why) == {"history", "bought before"}
    for source, similar in model.similar(n=4).groupby("source"):
        assert similar.item.tolist() == weights.loc[source].drop(source).nlargest(4).index.tolist()


@pytest.mark.parametrize("name", ["likeness", "reasons", "sources"])
def test_a_users_model_may_give_its_weights_any_name(name, orders, tmp_path, monkeypatch):
    (tmp_path / f"named_{name}.py").write_text(
        "class Together:\n"
        "    def fit(self, train, seed):\n"
        f"        self.{name} = (train.binary.T @ train.binary).toarray()\n"
        "    def score_histories(self, histories):\n"
        f"        return histories.binary @ self.{name}\n"
    )
    monkeypatch.chdir(tmp_path)
    model = cf4cf_cli.fit(orders, f"named_{name}:Together")
    assert (model.similar(n=1).score > 0).all()
    assert "history" in set(model.recommend(n=1, why=True).why)


def test_a_blend_ranks_a_few_allowed_items_as_if_every_item_were_a_candidate(orders):
    params, allowed = {"members": ["ItemKNN"], "windows": 0}, orders.item.value_counts().index[-4:]
    few, every = (
        cf4cf_cli.fit(orders, {"use": "Blend", "params": params | {"candidates": n}}) for n in (4, 60)
    )
    found, expected = (it.recommend(items=allowed, why=True) for it in (few, every))
    assert found.item.equals(expected.item) and "history" in set(found.why)
    pd.testing.assert_frame_equal(*(it.similar(items=allowed) for it in (few, every)))


def test_a_blends_similar_items_are_those_of_its_members_whatever_is_trending(orders):
    member = {"use": "ItemKNN", "params": {"neighbours": 20}}
    blend = cf4cf_cli.fit(orders, {"use": "Blend", "params": {"members": [member]}}, horizon="30d")
    found, alone = blend.similar(n=3), cf4cf_cli.fit(orders, member, horizon="30d").similar(n=20)
    alone["score"] /= alone.groupby("source").score.transform("max")
    assert np.allclose(found.score, alone[alone["rank"] <= 3].score)
    assert np.allclose(found.score, found.merge(alone, on=["source", "item"]).score_y)


@pytest.mark.parametrize(
    "convert",
    [
        lambda numbers: numbers,
        lambda numbers: numbers + 2**60,
        lambda numbers: numbers.astype("Int32"),
        lambda numbers: numbers.astype(float),
        lambda numbers: numbers.astype("category"),
        lambda numbers: numbers.map(" {:03} ".format),
        lambda numbers: numbers.map(lambda number: number if number % 2 else f"x{number}"),
    ],
)
def test_ids_come_back_as_the_frame_gave_them(convert, orders, tmp_path):
    frame = orders.assign(**{side: convert(orders[side].str[1:].astype(int)) for side in ("user", "item")})
    model = cf4cf_cli.fit(frame, "BuyAgain", exclude_seen=False)
    model.save(tmp_path / "model")
    loaded, user = cf4cf_cli.load(tmp_path / "model"), frame.user.iloc[0]
    for lists in model.recommend(n=1), loaded.recommend(n=1), loaded.recommend(history=frame, n=1):
        assert len(lists.merge(frame[["user", "item"]].drop_duplicates())) == frame.user.nunique()
    loaded.save(tmp_path / "model")
    assert len(cf4cf_cli.load(tmp_path / "model").recommend(user, n=1).merge(frame))
    assert loaded.about == model.about
    causes = cf4cf_cli.fit(frame, "ItemKNN").recommend([user, "nobody"], why=True).why_item
    assert set(causes.dropna().tolist()) <= set(frame.item[frame.user == user].tolist()) and causes.count()


def test_ids_that_json_cannot_hold_are_saved_as_text(orders, tmp_path):
    frame = orders.assign(user=[uuid.UUID(int=int(it[1:]) + 1) for it in orders.user])
    model = cf4cf_cli.fit(frame, "ItemKNN")
    model.save(tmp_path / "model")
    assert set(model.recommend().user) == set(frame.user)
    assert cf4cf_cli.load(tmp_path / "model").recommend(frame.user[0]).equals(model.recommend(frame.user[0]))


def test_lists_are_made_with_tuned_parameters(orders, monkeypatch):
    monkeypatch.setattr(run, "tune", lambda *_: {"regularization": 3.0})
    tuned = cf4cf_cli.top_n(orders, {"use": "EASE", "tune": {"trials": 2}})
    assert tuned.equals(cf4cf_cli.top_n(orders, {"use": "EASE", "params": {"regularization": 3.0}}))
    assert not tuned.equals(cf4cf_cli.top_n(orders, "EASE"))


def test_a_bad_request_names_its_fault(orders, ratings):
    ranker, predictor = cf4cf_cli.fit(orders, "ItemKNN"), cf4cf_cli.fit(ratings, "UIB")
    for request, message in [
        (lambda: ranker.recommend(n=0), "n must be"),
        (lambda: ranker.recommend(jobs=-1), "jobs must be"),
        (lambda: cf4cf_cli.fit(orders, None), "an algorithm's name"),
        (lambda: ranker.recommend(items=["gone"]), "none of the model's items"),
        (lambda: ranker.recommend(orders), "one column of ids"),
        (lambda: ranker.recommend(["u1", "u2"], history=["i1"]), "one user's history"),
        (lambda: ranker.predict("u1", "i1"), "predicts no ratings"),
        (lambda: predictor.predict(["u1", "u2"], ["i1"]), "one of each"),
        (lambda: predictor.recommend(history=ratings[["user", "item"]]), "has no ratings"),
        (lambda: cf4cf_cli.fit(ratings, {"use": "MF", "params": {"learning_rate": 9}}), "diverged"),
    ]:
        with pytest.raises(InputError, match=message):
            request()


def test_the_number_of_cores_changes_no_model_and_no_list():
    frame = frame_of(Recipe(users=3000, items=2500, ratings=20_000, skew=0.3, feedback="events").generate())
    for name in "ItemKNN", "iALS":
        assert cf4cf_cli.top_n(frame, name, jobs=1).equals(cf4cf_cli.top_n(frame, name, jobs=3))


def test_the_functions_can_be_found_and_a_mistyped_option_gets_its_spelling(orders):
    assert {"compare", "fit", "load", "recommend", "top_n"} <= set(dir(cf4cf_cli))
    for typed, meant in ("include_seen", "exclude_seen"), ("user_colum", "user_column"):
        with pytest.raises(ValueError, match=f"did you mean '{meant}'"):
            cf4cf_cli.fit(orders, "Trending", **{typed: True})


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")
    exec(page.split("```python\n")[1].split("```")[0], found := {})
    assert found["visitor"].item.tolist() == [11, 13] and found["some"].user.tolist() == [1, 3, 3]
