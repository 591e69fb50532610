"""Advice on dated logs: the windows, the baselines, and that nothing after the cut reaches a model."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import cf4cf_cli
from cf4cf_cli.advisor.advisor import Advisor
from cf4cf_cli.advisor.backtest import Backtest
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.run import fit
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.reading import ReadOptions, read_files
from cf4cf_cli.datasets.timeline import DAY, parse_time
from cf4cf_cli.errors import InputError
from tests.helpers import frame_of

CUT = "2020-11-15"
STARS = frame_of(Recipe(users=120, items=40, ratings=2500, timed=True, drift=1).generate())
MODELS = ["Trending", "BPRMF", "iALS", "SLIM", "Blend", {"use": "EASE", "tune": 3}]

later_rows = st.lists(
    st.tuples(
        st.sampled_from(["u0", "u7", "u55", "a-new-user", "zz"]),
        st.sampled_from(["i0", "i3", "i21", "a-new-item", "zz"]),
        st.sampled_from([1.0, 2.0, 5.0, 5.5]),
        st.integers(0, 90),
    ),
    min_size=1,
    max_size=20,
)


def trials_and_models(table, path):
    """Every trial's score, the pick, and what each of some models scores once it is fitted at the cut."""
    table.to_csv(path, index=False)
    advice = cf4cf_cli.recommend(pd.read_csv(path), cut=CUT, drop_bad_rows=True)
    events = read_files([path], ReadOptions(drop_bad_rows=True)).events
    fold = prepare_fold(events, Backtest.plan(events, Request(cut=CUT), "ranking").protocol, 0, 1)
    models = [fit(fold.train, Configuration.model_validate(entry), fold.seed) for entry in MODELS]
    return (
        [replace(it, fit_seconds=0) for it in advice.ranking],
        advice.config,
        [(it.configuration.params, it.model.score_histories(fold.train).tobytes()) for it in models],
    )


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "log.csv"
    return path, trials_and_models(STARS, path)


@settings(max_examples=4)
@given(later_rows, st.integers(0, 99))
def test_rewriting_the_rows_after_the_cut_changes_no_trial_and_no_model(untouched, rows, seed):
    path, expected = untouched
    rng, is_later = np.random.default_rng(seed), STARS["time"] >= CUT
    kept = STARS[is_later].sample(frac=0.7, random_state=seed)
    kept = kept.assign(rating=rng.choice([1, 3, 5, 5.5], len(kept)), item=rng.permutation(kept["item"]))
    added = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    added["time"] = pd.Timestamp(CUT) + pd.to_timedelta(added["time"], "D")
    rated_again = STARS[~is_later].sample(50, random_state=seed).assign(rating=1.0, time=pd.Timestamp(CUT))
    table = pd.concat([STARS[~is_later], kept, added, rated_again]).sample(frac=1, random_state=seed)
    assert trials_and_models(table, path) == expected


def test_the_number_of_rows_after_the_cut_does_not_change_the_work_allowed():
    events = Recipe(users=9000, items=300, ratings=200_000, feedback="events", timed=True).generate()
    fewer = events.take((events.times < parse_time(CUT)) | (events.users < 100))
    assert len({Advisor(it, Request(cut=CUT), 0).search.race.limit for it in (events, fewer)}) == 1


def test_with_a_test_file_the_tested_model_has_the_horizon_that_was_asked_for():
    events = Recipe(users=50, items=30, ratings=900, feedback="events", timed=True).generate()
    events = replace(events, in_test=events.times >= parse_time(CUT))
    backtest = Backtest.plan(events, Request(horizon="2d"), "ranking")
    assert prepare_fold(events, backtest.protocol, 0, 1).train.clock.horizon == backtest.horizon == 2 * DAY


@pytest.fixture(scope="module")
def advice(log):
    return cf4cf_cli.recommend(log, horizon="14d", windows=2, metric=["ndcg@10", "recall@5"])


def test_the_trials_use_earlier_windows_of_the_tests_length(advice):
    assert [(it.start, it.end) for it in advice.windows] == [
        ("2020-12-03", "2020-12-17"),
        ("2020-12-17", "2020-12-31"),
    ]
    starts = pd.to_datetime([it.start for it in advice.trial_windows + advice.windows])
    assert set(starts[1:] - starts[:-1]) == {pd.Timedelta("14D")}
    assert "2020-12-03 to 2020-12-30, in 2 windows of 14d" in " ".join(str(advice).split())


def test_the_gain_is_over_trending_where_popularity_drifts(advice):
    trivial = {it.algorithm: it.score for it in advice.ranking if it.algorithm in ("Trending", "MostPopular")}
    fallbacks = {it.config["fallback"]["use"] for it in advice.ranking if "fallback" in it.config}
    assert {advice.baseline.algorithm} == fallbacks == {"Trending"}
    assert trivial["Trending"] > 1.5 * trivial["MostPopular"]
    assert advice.baseline.gain.low > 0


def test_the_segments_and_the_per_user_table_add_up_to_the_score(advice):
    table = advice.per_user().query("recommender == @advice.algorithm")
    assert list(advice.metrics) == ["ndcg@10", "recall@5", "coverage@10", "novelty@10"]
    assert table["recall@5"].mean() == pytest.approx(advice.metrics["recall@5"].value)
    assert table.groupby("window")["ndcg@10"].mean().tolist() == pytest.approx(
        [it.score for it in advice.windows]
    )
    assert table.query("~is_new")["ndcg@10"].mean() == pytest.approx(advice.returning_users.score.value)
    assert table["is_new"].mean() == advice.new_users.share


def test_what_was_measured_is_what_a_fit_on_the_earlier_rows_delivers(log, advice):
    last = advice.windows[-1]
    lists = cf4cf_cli.top_n(log[log["time"] < last.start], advice)
    delivered = (
        cf4cf_cli.compare(log, lists, cut=last.start, horizon=advice.horizon).per_user().query("~is_new")
    )
    measured = advice.per_user().query(
        "recommender == @advice.algorithm and window == @last.start and ~is_new"
    )
    assert delivered["ndcg@10"].tolist() == pytest.approx(measured["ndcg@10"].tolist())


def test_where_nothing_is_personal_the_baseline_is_the_advice():
    events = Recipe(users=900, items=150, ratings=9000, feedback="events", timed=True, loyalty=0).generate()
    advice = cf4cf_cli.recommend(frame_of(events))
    assert advice.algorithm == advice.baseline.algorithm in ("MostPopular", "Trending")
    assert "Nothing beat it beyond noise" in " ".join(advice.why)


def test_with_one_item_for_each_user_the_advice_is_popularity():
    items = np.random.default_rng(0).zipf(1.5, 500) % 30
    frame = pd.DataFrame({"user": np.arange(500), "item": items})
    assert {cf4cf_cli.recommend(frame, budget=budget).algorithm for budget in (None, 0)} == {"MostPopular"}


@pytest.mark.parametrize("has_test_file", [False, True])
def test_a_small_shop_is_split_in_time_and_buying_again_is_its_baseline(advise, tmp_path, has_test_file):
    shop = frame_of(
        Recipe(users=70, items=400, ratings=1500, feedback="events", timed=True, repeats=0.85).generate()
    )
    is_later = (shop["time"] >= "2020-12-01") & has_test_file
    shop[~is_later].to_csv(tmp_path / "orders.csv", index=False)
    shop[is_later].to_csv(tmp_path / "later.csv", index=False)
    advice = advise(
        tmp_path / "orders.csv", "--include-seen", *["--test", tmp_path / "later.csv"] * has_test_file
    )
    assert len(advice["trial_windows"]) > 2
    assert len(advice["windows"]) > 1 or has_test_file
    assert advice["baseline"]["algorithm"] == "BuyAgain"
    assert advice["score"]["value"] > 0.6
    assert "rough" in " ".join(advice["notes"])


def test_only_the_target_is_a_hit_while_views_still_train(cf4cf, log, tmp_path):
    views = log.assign(event="view")
    purchases = log.sample(frac=0.3, random_state=0).assign(event="purchase")
    purchases["time"] += pd.Timedelta("10D")
    pd.concat([views, purchases[purchases["time"] < "2020-12-31"]]).to_csv(
        tmp_path / "events.csv", index=False
    )
    words = (
        "--target",
        "event=purchase",
        "--cut",
        "2020-12-17",
        "--json",
        "--per-user",
        tmp_path / "users.csv",
    )
    advice = json.loads(cf4cf("recommend", tmp_path / "events.csv", *words).stdout)
    buyers = purchases[purchases["time"].between("2020-12-17", "2020-12-31")]["user"]
    assert set(pd.read_csv(tmp_path / "users.csv")["user"]) <= set(buyers)
    assert advice["baseline"]["algorithm"] == "BuyAgain"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cut": "2031-01-01"}, "the last is at 2020-12-30"),
        ({"cut": "2001-01-01"}, "no row lies before"),
        ({"cut": "2020-12-20", "horizon": "7d", "windows": 4}, "before the last window"),
        ({"horizon": "900d"}, "shorter --horizon"),
        ({"horizon": "90d", "windows": 9}, "too short for 9 windows"),
        ({"cut": "2020-06-01", "split": "random"}, "for a split in time"),
        ({"cut": "2020-06-01", "test_fraction": 0.2}, "keep one"),
    ],
)
def test_windows_that_do_not_fit_the_log_are_refused(log, options, message):
    with pytest.raises(InputError, match=message):
        cf4cf_cli.recommend(log, **options)


@pytest.mark.parametrize(
    ("files", "score"),
    [
        (["repeat-small-shop.csv"], 0.79),
        (["repeat-test-file-train.csv", "--test", "repeat-test-file-test.csv"], 0.77),
    ],
)
def test_the_reference_shops_score_as_buying_again_does(advise, mirror, monkeypatch, files, score):
    monkeypatch.chdir(mirror.parent / "cases")
    advice = advise(*files, "--include-seen")
    assert advice["trial_windows"]
    assert advice["score"]["low"] < score < advice["score"]["high"]


def test_a_config_of_the_advice_is_fitted_as_it_was_tested(log):
    events = log.assign(step=np.where(log.index % 3, "view", "buy"))
    options = {"horizon": "3d", "exclude_seen": False, "target": "step=buy"}
    advice = cf4cf_cli.recommend(events, budget=0, **options)
    other = next(it.config for it in advice.ranking if it.config["use"] == "Sequential")
    for config in advice, advice.config, other:
        about = cf4cf_cli.fit(events, config).about
        assert (about["settings"], about["read_options"]) == (advice.settings, {"target": "step=buy"})
    assert cf4cf_cli.fit(events, other, horizon="9d").settings.horizon == "9d"
    assert yaml.safe_load(yaml.safe_dump(advice.config)) == yaml.safe_load(yaml.dump(advice.config))
    assert "with --horizon 3d --include-seen" in str(replace(advice, config=other))


def test_a_short_test_of_a_large_log_is_not_blamed_on_the_data(log):
    advice = cf4cf_cli.recommend(log, horizon="1d", windows=1, selector="single-best")
    assert any(note.startswith(f"Only {advice.test_users} users had something") for note in advice.notes)


def test_rare_targets_call_for_more_windows():
    events = Recipe(users=6000, items=50, ratings=80_000, feedback="events", timed=True).generate()
    rare = replace(events, is_target=np.arange(len(events)) % 200 == 0)
    plain, targeted = (Backtest.plan(it, Request(), "ranking") for it in (events, rare))
    assert plain.protocol.split.n_folds == 1 < targeted.protocol.split.n_folds
    assert plain.trial_split(5).n_folds < targeted.trial_split(5).n_folds
