import json
import os
import re
import signal
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml

import cf4cf_cli
from cf4cf_cli.advisor import search
from cf4cf_cli.advisor.advisor import Advisor
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.advisor.trials import Entrant, TrialRunner
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.reading import read_files
from cf4cf_cli.execution.scheduler import JobRunner
from cf4cf_cli.metalevel.metamodel import load_metamodel


def test_the_advice_beats_popularity_and_its_config_rebuilds_the_pick(advise, file):
    advice = advise(file)
    assert (advice["metric"], advice["split"], advice["stopped"]) == ("ndcg@10", "holdout", "settled")
    assert advice["score"]["low"] < advice["score"]["value"] < advice["score"]["high"]
    assert advice["baseline"]["algorithm"] == "MostPopular"
    assert advice["baseline"]["gain"]["low"] > 0
    assert advice["baseline"]["gain"]["value"] == pytest.approx(
        advice["score"]["value"] / advice["baseline"]["score"] - 1
    )
    assert Configuration.model_validate(advice["config"]).algorithm.parameters() == advice["params"]
    first, *_ = advice["ranking"]
    assert (first["algorithm"], first["basis"]) == (advice["algorithm"], "measured")
    measured = [it for it in advice["ranking"] if it["basis"] == "measured"]
    assert {it["config"]["use"] for it in measured} >= {
        "EASE",
        "SLIM",
        "iALS",
        "ItemKNN",
        "UserKNN",
        "RP3beta",
    }
    assert advice["ranking"][: len(measured)] == measured
    assert all(it["behind"] is None for it in advice["ranking"][len(measured) :])


def without_times(advice):
    ranking = [it | {"fit_seconds": 0} for it in advice["ranking"]]
    return advice | {"ranking": ranking, "fit_seconds": 0, "trial_seconds": 0, "seconds": 0}


@pytest.mark.parametrize("data", ["frame", "log"])
def test_the_answer_depends_on_neither_the_cores_nor_the_clock(request, monkeypatch, data):
    table = request.getfixturevalue(data)
    expected = without_times(cf4cf_cli.recommend(table, jobs=2).to_dict())
    # Workers are forked, so their runs seem as slow.
    for name in "monotonic", "process_time":
        monkeypatch.setattr(time, name, partial(lambda clock: 30 * clock(), getattr(time, name)))
    assert without_times(cf4cf_cli.recommend(table, jobs=1).to_dict()) == expected


def test_the_answer_fits_one_screen_and_the_page_says_the_same(cf4cf, file, tmp_path):
    lines = cf4cf("recommend", file, "--report", tmp_path / "advice.html").stdout.splitlines()
    assert len(lines) <= 36
    assert not re.search(r"-[\d.]+% (behind|ahead)", "".join(lines))
    assert lines[0].removeprefix("Use ") in (tmp_path / "advice.html").read_text("utf-8")


def test_the_rating_task_is_judged_against_the_mean_rating(advise, file):
    advice = advise(file, "--metric", "mae")
    assert (advice["task"], advice["baseline"]["algorithm"]) == ("rating", "GA")
    assert advice["score"]["high"] < advice["baseline"]["score"]


def test_no_budget_runs_nothing(advise, file, monkeypatch):
    monkeypatch.delattr(JobRunner, "share")
    advice = advise(file, "--budget", "0")
    assert (advice["trials"], advice["score"], advice["stopped"]) == (0, None, "no trials")
    assert {candidate["basis"] for candidate in advice["ranking"]} == {"predicted"}


def test_the_papers_selector_runs_landmarkers(advise, file):
    advice = advise(file, "--selector", "cf4cf", "--folds", "2")
    assert {it["trials"] for it in advice["ranking"]} == {2}
    assert advice["score"]["value"] > 0


def test_the_test_rows_play_no_part_in_the_choice():
    ratings = Recipe(users=300, items=100, ratings=6000).generate()
    in_test = np.arange(len(ratings)) % 10 == 0
    honest, flipped = (
        Advisor(replace(ratings, values=values, in_test=in_test), Request(task="rating"), 0).advise([])
        for values in (ratings.values, np.where(in_test, 6 - ratings.values, ratings.values))
    )
    assert [(it.algorithm, it.score) for it in honest.ranking] == [
        (it.algorithm, it.score) for it in flipped.ranking
    ]
    assert flipped.score.value > 1.5 * honest.score.value


def order_log():
    """Generated: customers buy from their own shelf, and often the same thing again."""
    rng = np.random.default_rng(0)
    customers = rng.integers(0, 400, 9000)
    skus = np.where(rng.random(9000) < 0.5, customers % 97, customers % 5 * 20 + rng.integers(0, 20, 9000))
    log = pd.DataFrame(
        {
            "order_id": np.arange(9000),
            "date": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(9000), "h"),
            "customer": [f"{customer:05}" for customer in customers],
            "sku": [f"00{sku}-x" for sku in skus],
            "quantity": rng.integers(1, 4, 9000),
            "price": rng.integers(1, 6, 9000),
        }
    )
    log.loc[::50, "customer"] = ""
    log.loc[7::100, ["sku", "quantity"]] = "returned-only", -1
    return log


@pytest.mark.parametrize("again", [False, True])
def test_an_order_log_goes_from_file_to_advice_to_lists(advise, tmp_path, again):
    log = order_log()
    log.to_csv(tmp_path / "orders.csv", index=False)
    advice = advise(
        tmp_path / "orders.csv",
        "--top-n",
        10,
        "--output",
        tmp_path / "lists.csv",
        *["--include-seen"] * again,
    )
    assert (advice["split"], advice["data"]["feedback"]) == ("temporal", "counts")
    assert advice["baseline"]["algorithm"] == "BuyAgain" if again else advice["baseline"]["gain"]["low"] > 0
    lists = pd.read_csv(tmp_path / "lists.csv", dtype={"user": str})
    bought = log[(log.customer != "") & (log.quantity > 0)]
    assert lists.groupby("user")["rank"].agg(list).to_dict() == {
        user: list(range(1, 11)) for user in bought.customer
    }
    assert set(lists["item"]) <= set(bought.sku)
    repeats = set(zip(lists.user, lists["item"], strict=True)) & set(
        zip(bought.customer, bought.sku, strict=True)
    )
    assert bool(repeats) == again
    assert any(it["algorithm"] == "BuyAgain" and it["trials"] for it in advice["ranking"]) == again


def test_ids_stay_text_in_the_lists(cf4cf, frame, tmp_path):
    ids = frame.assign(item=frame["item"].replace({0: "=1+1", 1: "-7", 2: "007"}))
    ids.to_csv(tmp_path / "ratings.csv", index=False)
    for name in "lists.csv", "lists.parquet":
        cf4cf("recommend", tmp_path / "ratings.csv", "--budget", 0, "--output", tmp_path / name)
    assert {"'=1+1", "-7", "007"} <= set(pd.read_csv(tmp_path / "lists.csv", dtype=str)["item"])
    assert {"=1+1", "-7", "007"} <= set(pd.read_parquet(tmp_path / "lists.parquet")["item"])


@pytest.mark.parametrize(
    "rows", ["a,x,4", "\n".join(f"u{n // 10},i{n % 10},{n % 5 + 1}" for n in range(0, 100, 3))]
)
def test_tiny_data_runs_and_says_what_is_needed(advise, tmp_path, rows):
    (tmp_path / "tiny.csv").write_text(f"user,item,rating\n{rows}\n")
    notes = " ".join(advise(tmp_path / "tiny.csv", "--output", tmp_path / "lists.csv")["notes"])
    assert "too small" in notes
    assert "unlike any known" in notes


def test_ctrl_c_prints_the_best_so_far_and_leaves_no_process(cf4cf, file, monkeypatch):
    monkeypatch.setattr(search.Search, "_widen", lambda *_: os.kill(os.getpid(), signal.SIGINT))
    before = psutil.Process().children()
    advice = json.loads(cf4cf("recommend", file, "--json", status=1).stdout)
    assert (advice["stopped"], advice["score"], advice["ranking"][0]["basis"]) == (
        "interrupted",
        None,
        "measured",
    )
    assert psutil.Process().children() == before


def test_a_trial_that_would_never_end_is_killed_at_the_deadline():
    endless = Entrant(Configuration.model_validate({"use": "BPRMF", "params": {"epochs": 10**12}}))
    with JobRunner(1) as runner:
        trials = TrialRunner(
            runner, Recipe(users=50, items=40, ratings=900).generate(), EvaluationProtocol(), 1
        )
        assert not trials.run([(endless, 0)], time.monotonic() + 0.5)
    assert not endless.runs


def test_only_a_tight_budget_samples_users():
    events = Recipe(users=60_000, items=30_000, ratings=900_000).generate()
    tight, default = (Advisor(events, Request(budget=it, jobs=1), time.monotonic()) for it in (0.3, None))
    assert 0 < tight.fraction < 1 == default.fraction
    assert tight.events.n_users == round(tight.fraction * events.n_users)


def test_a_users_own_study_is_the_knowledge_and_its_trained_selectors_advise(
    cf4cf, advise, file, frame, tmp_path
):
    frame[::2].to_csv(tmp_path / "half.csv", index=False)
    study = {
        "name": "mine",
        "datasets": [{"name": "one", "path": file.name}, {"name": "two", "path": "half.csv"}],
        "subsample": {"fraction": 0.5},
        "meta": {"selectors": [{"name": "mine", "use": "knn-lr", "params": {"neighbours": 1}}, "cf4cf"]},
        "baselevel": {
            "algorithms": ["MostPopular", {"name": "my-knn", "use": "ItemKNN"}],
            "split": {"folds": 2},
        },
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    for stage in "fetch", "baselevel", "subsample", "metafeatures", "meta-train":
        cf4cf(stage, "-c", tmp_path / "study.yaml", "--results", tmp_path, "--data", tmp_path)
    advice = advise(file, "--knowledge", tmp_path / "mine", "--metric", "recall@5")
    assert {it["config"]["use"] for it in advice["ranking"]} == {"ItemKNN", "MostPopular"}
    assert (advice["algorithm"].removesuffix("-refined"), advice["similar"]) == ("my-knn", ["one", "two"])

    advisor = Advisor(read_files([file]).events, Request(knowledge=tmp_path / "mine", selector="mine"), 0)
    assert advisor.selector.neighbours == 1
    trained = load_metamodel(tmp_path / "mine" / "metamodel").rank(
        "ndcg@10", "mine", advisor.metafeatures, {}
    )
    assert [it.algorithm for it in advisor.advise([]).ranking] == trained
    assert advise(file, "--knowledge", tmp_path / "mine" / "metamodel", "--selector", "cf4cf")["score"]
    assert (
        "did you mean 'mine'"
        in cf4cf("recommend", file, "--knowledge", tmp_path / "mine", "--selector", "min", status=2).stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", "soon"], "--budget: 'soon' is not a duration"),
        (["--metric", "ndgc@10"], "did you mean 'ndcg'"),
        (["--task", "rating", "--metric", "auc"], "no metric of the rating task"),
        (["--task", "rating", "--value-column", "none"], "needs explicit ratings"),
        (["--split", "temporal"], "needs times"),
        (["--cut", "2024-01-01"], "--cut needs times"),
        (["--horizon", "1m"], "30d for a month"),
        (["--metric", "coverage@10"], "metric of accuracy first"),
        (["--positives", "9"], "no row is a positive"),
        (["--positives", "good"], "--positives"),
        (["--top-n", "5"], "needs --output"),
        (["--output", "ratings.csv"], "would be overwritten"),
        (["--output", "nowhere/lists.csv"], "no folder nowhere"),
        (["--output", "lists.xlsx"], ".csv, .tsv or .parquet"),
        (["--knowledge", "nowhere"], "is missing"),
        (["--selector", "cf4cf", "--budget", "0"], "needs a budget"),
    ],
)
def test_a_bad_request_exits_2_with_the_remedy(cf4cf, file, monkeypatch, options, message):
    monkeypatch.chdir(file.parent)
    assert message in cf4cf("recommend", file, *options, status=2).stderr


def test_the_python_interface_does_the_same_from_a_frame(advise, frame, file):
    renamed = frame.rename(columns={"user": "who"})
    advice = cf4cf_cli.recommend(renamed, budget=0, user_column="who")
    assert advice.to_dict()["ranking"] == advise(file, "--budget", 0)["ranking"]
    lists = cf4cf_cli.top_n(frame, "UIB", n=3)
    assert len(lists) == 3 * frame["user"].nunique()
    assert lists.astype(str).merge(frame.astype(str), on=["user", "item"]).empty
