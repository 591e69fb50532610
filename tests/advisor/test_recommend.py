import json
import os
import signal
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml

import cf4cf_cli
from cf4cf_cli.advisor import choosing
from cf4cf_cli.advisor.consultation import Consultation
from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.advisor.sizing import Sizer
from cf4cf_cli.advisor.trials import OUT_OF_TIME, Bench
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.splits import Sample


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
    assert sum(candidate["trials"] for candidate in advice["ranking"]) == advice["trials"]
    assert "predicted" in {candidate["basis"] for candidate in advice["ranking"]}


def test_the_answer_fits_one_screen_and_the_page_says_the_same(cf4cf, file, tmp_path):
    lines = cf4cf(
        "recommend", file, "--budget", "10m", "--report", tmp_path / "advice.html"
    ).stdout.splitlines()
    assert len(lines) <= 36
    assert lines[0].removeprefix("Use ") in (tmp_path / "advice.html").read_text("utf-8")


def test_the_rating_task_is_judged_against_the_mean_rating(advise, file):
    advice = advise(file, "--metric", "mae")
    assert (advice["task"], advice["baseline"]["algorithm"]) == ("rating", "GA")
    assert advice["score"]["high"] < advice["baseline"]["score"]


def test_no_budget_runs_nothing(advise, file, monkeypatch):
    monkeypatch.delattr(Bench, "run")
    advice = advise(file, "--budget", "0")
    assert (advice["trials"], advice["score"], advice["stopped"]) == (0, None, "no trials")
    assert {candidate["basis"] for candidate in advice["ranking"]} == {"predicted"}


def test_the_papers_selector_runs_landmarkers(advise, file):
    advice = advise(file, "--selector", "cf4cf", "--folds", "2")
    assert advice["trials"] == 2 * len(advice["ranking"])
    assert advice["score"]["value"] > 0


def test_the_test_rows_play_no_part_in_the_choice(monkeypatch):
    ratings = Recipe(users=300, items=100, ratings=6000).generate()
    in_test = np.arange(len(ratings)) % 10 == 0
    seen, run = [], choosing.Trials.run
    monkeypatch.setattr(
        choosing.Trials, "run", lambda self, *words: seen.append(self.rows) or run(self, *words)
    )
    consultations = [
        Consultation(
            replace(ratings, values=values, in_test=in_test),
            Request(budget=600),
            KnowledgeBase.bundled("rating"),
            time.monotonic(),
        )
        for values in (ratings.values, np.where(in_test, 6 - ratings.values, ratings.values))
    ]
    honest, flipped = (consultation.advise() for consultation in consultations)
    assert consultations[0].metafeatures == consultations[1].metafeatures
    assert {rows.fingerprint for rows in seen} == {ratings.take(~in_test).fingerprint}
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
    assert advice["baseline"]["gain"]["low"] > 0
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
    run = choosing.Trials.run

    def interrupt_the_second(self, *words):
        if self.runs:
            os.kill(os.getpid(), signal.SIGINT)
        return run(self, *words)

    monkeypatch.setattr(choosing.Trials, "run", interrupt_the_second)
    before = psutil.Process().children()
    advice = json.loads(cf4cf("recommend", file, "--json", "--budget", "10m", status=1).stdout)
    assert (advice["stopped"], advice["trials"], advice["ranking"][0]["basis"]) == (
        "interrupted",
        1,
        "measured",
    )
    assert psutil.Process().children() == before


def test_a_trial_that_would_never_end_is_killed_at_the_deadline():
    endless = Configuration.model_validate({"use": "BPRMF", "params": {"epochs": 10**12}})
    with Bench(seed=1) as bench:
        ratings = Recipe(users=50, items=40, ratings=900).generate()
        assert bench.run(ratings, EvaluationProtocol(), 0, endless, time.monotonic() + 0.5) == OUT_OF_TIME


def test_a_tight_budget_samples_users_and_foresees_the_samples_size():
    ratings = Recipe(users=20_000, items=30_000, ratings=300_000).generate()
    base = KnowledgeBase.bundled("ranking")
    sizer, known = Sizer(ratings, base, "ndcg@10", None), base.about("ndcg@10")
    assert sizer.workload(0.2)[:3] == pytest.approx(Sample(fraction=0.2).draw(ratings, 1).shape, rel=0.05)
    tight, ample = (sizer.affordable_fraction(known.average_ratings, seconds) for seconds in (1, 1e4))
    assert 0 < tight < 0.5 < ample == 1


def test_a_users_own_study_can_be_the_knowledge(cf4cf, advise, file, tmp_path):
    study = {
        "name": "mine",
        "datasets": [{"name": "one", "path": file.name}],
        "baselevel": {
            "algorithms": ["MostPopular", {"name": "my-knn", "use": "ItemKNN"}],
            "split": {"folds": 2},
        },
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    for stage in "fetch", "baselevel", "metafeatures":
        cf4cf(stage, "-c", tmp_path / "study.yaml", "--results", tmp_path, "--data", tmp_path)
    advice = advise(file, "--knowledge", tmp_path / "mine", "--metric", "recall@5")
    assert ([it["algorithm"] for it in advice["ranking"]], advice["similar"]) == (
        ["my-knn", "MostPopular"],
        ["one"],
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", "soon"], "--budget: 'soon' is not a duration"),
        (["--metric", "ndgc@10"], "did you mean 'ndcg'"),
        (["--task", "rating", "--metric", "auc"], "no metric of the rating task"),
        (["--task", "rating", "--value-column", "none"], "needs explicit ratings"),
        (["--split", "temporal"], "needs times"),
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
    assert lists.merge(frame.astype(str), on=["user", "item"]).empty
