import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from cf4cf_cli.metalevel.classification import LEARNERS
from cf4cf_cli.metalevel.evaluation import evaluate_study
from cf4cf_cli.metalevel.settings import EvaluateSettings, MetaSettings
from cf4cf_cli.metalevel.tables import StudyTables
from cf4cf_cli.report.study_report import write_report

AWKWARD_NAMES = ("<script>", "../x", "=1+1", "$x_1$", "a&b_c%", "_推荐\\input{x}\x07")


def _make_study(datasets=6, algorithms=4, metrics=("ndcg",), holdout=("dataset",), noise=0.05, gaps=0.0):
    """The tables of a generated study, in which earlier algorithms are better but for the `noise`.

    `datasets` and `algorithms` are counts or names. A share `gaps` of the runs fails.
    """
    rng = np.random.default_rng(0)
    names, portfolio = (
        [f"{kind}-{number:02}" for number in range(given)] if isinstance(given, int) else list(given)
        for kind, given in (("data", datasets), ("model", algorithms))
    )
    runs = pd.MultiIndex.from_product([names, portfolio, [0, 1]], names=["dataset", "algorithm", "fold"])
    runs = runs.to_frame(index=False)
    shape = (len(names), len(portfolio))
    quality = np.linspace(0.6, 0.4, len(portfolio)) + rng.normal(0, noise, shape)
    is_ok = np.repeat(rng.random(shape) >= gaps, 2)
    seconds = np.repeat(np.broadcast_to(rng.lognormal(0, 2, len(portfolio)), shape), 2)

    def scores(error):
        values = np.repeat(quality + rng.normal(0, error, shape), 2)
        parts = [
            runs.assign(
                metric=metric, value=values if is_higher else 1.5 - values, higher_is_better=is_higher
            )
            for metric, is_higher in ((metric, metric not in ("rmse", "mae")) for metric in metrics)
        ]
        return pd.concat([part[is_ok] for part in parts]).assign(standard_error=0.001)

    runs_done = runs.assign(
        status=np.where(is_ok, "ok", "failed"), reason=np.where(is_ok, "", "out of memory"), note=""
    )
    tables = StudyTables(
        datasets=pd.DataFrame({"dataset": names, "family": [f"family-{n // 2}" for n in range(len(names))]})
        .assign(users=rng.integers(500, 90_000, len(names)), items=1200, ratings=50_000)
        .assign(feedback="explicit", generated=True, credit=""),
        baselevel=scores(0),
        landmarkers=scores(noise / 2),
        metafeatures=pd.DataFrame({"dataset": names, "sparsity": quality[:, 0], "nusers": quality[:, -1]}),
        runs=pd.concat(
            runs_done.assign(stage=stage, fit_seconds=seconds * share, eval_seconds=0.0)
            for stage, share in (("baselevel", 1), ("subsample", 0.1))
        ).reset_index(drop=True),
    )
    settings = EvaluateSettings(holdout=holdout, resamples=100)
    results = evaluate_study(tables, MetaSettings(), settings, seed=1)
    if len(names) >= 5:
        results["classification"] = _classification(metrics, rng)
    return vars(tables) | results


def _classification(metrics, rng):
    """Generated too, as the real experiment is slow."""
    axes = {"metric": metrics, "learner": LEARNERS, "threshold": (0.6, 0.75, 0.9)}
    table = pd.MultiIndex.from_product(map(list, axes.values()), names=list(axes)).to_frame(index=False)
    is_best = table["learner"] == "knn"
    accuracy = np.select([is_best, table["learner"] == "majority"], [0.8, 0.5], rng.random(len(table)) / 2)
    return table.assign(features=2.0, accuracy=accuracy, is_best=is_best)


class Page(HTMLParser):
    """What an independent parser finds in a page."""

    def __init__(self, path):
        super().__init__()
        self.path, self.tags, self.attributes, self.texts = path, [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.lasttag != "style":
            self.texts.append(data.strip())


@pytest.fixture(scope="session")
def make_study():
    return _make_study


@pytest.fixture(scope="session")
def read_page():
    return Page


@pytest.fixture(scope="session")
def report_on(tmp_path_factory):
    def write(tables, name="study"):
        folder = tmp_path_factory.mktemp("report") / "inner" / "study"
        write_report(name, tables, folder)
        return Page(folder / "report.html")

    return write


@pytest.fixture(scope="session")
def small_study():
    return _make_study(datasets=5, metrics=("ndcg", "rmse"), holdout=("dataset", "family"))


@pytest.fixture(scope="session")
def small(report_on, small_study):
    return report_on(small_study)


@pytest.fixture(scope="session")
def dated_study():
    """Two windows of a week. A fifth of the users are new in the first, and two fifths in the second."""
    tables = _make_study(datasets=3, algorithms=3)
    runs, scores = tables["runs"], tables["baselevel"]
    mondays = np.array(["2024-06-03T00:00:00", "2024-06-10T00:00:00", "2024-06-17T00:00:00"])
    runs = runs.assign(test_start=mondays[runs["fold"]], test_end=mondays[runs["fold"] + 1])
    share, new = 0.2 * (1 + scores["fold"]), 0.1 * (1 + scores["fold"])
    returning = (scores["value"] - share * new) / (1 - share)
    return tables | {
        "runs": runs.assign(test_users=500, cold_users=100 * (1 + runs["fold"])),
        "baselevel": scores.assign(new_users_value=new, returning_users_value=returning),
        "datasets": tables["datasets"].assign(
            protocol="Two windows of 7 days. Seen items are not listed.",
            reading="Users are in <customer>, and items in sku.\nDropped 12 rows with no item.",
        ),
    }


@pytest.fixture(scope="session")
def dated(report_on, dated_study):
    return report_on(dated_study)


@pytest.fixture(scope="session")
def large(report_on):
    return report_on(_make_study(datasets=60, algorithms=21, gaps=0.01))


@pytest.fixture(scope="session")
def awkward_names():
    return AWKWARD_NAMES


@pytest.fixture(scope="session")
def awkward(report_on):
    tables = _make_study(AWKWARD_NAMES, AWKWARD_NAMES, metrics=("../x", "$x$"))
    tables["datasets"]["credit"] = AWKWARD_NAMES
    tables["runs"].loc[0, ["status", "reason"]] = "failed", "</td><script>alert(1)</script>"
    return report_on(tables, name="</title><script>")


@pytest.fixture
def advice():
    def estimate(value):
        return {"value": value, "low": value - 0.01, "high": value + 0.01}

    def windows(month, *scores):
        days = [f"2024-{month:02}-{1 + 7 * week:02}" for week in range(len(scores) + 1)]
        return [
            {"start": start, "end": end, "users": 602, "new_users": 150, "score": score}
            for start, end, score in zip(days, days[1:], scores, strict=False)
        ]

    def scorecard(value):
        return {
            "metrics": {"ndcg@10": estimate(value), "coverage@10": estimate(0.4)},
            "new_users": {"users": 301, "share": 0.25, "score": estimate(0.1)},
            "returning_users": {"users": 903, "share": 0.75, "score": estimate(value + 0.05)},
            "windows": windows(6, value - 0.01, value + 0.01),
        }

    def candidate(algorithm, basis, score=None, **given):
        blank = {"behind": None, "ties": False, "fit_seconds": None, "reason": ""}
        named = {"algorithm": algorithm, "config": {"name": algorithm}, "basis": basis}
        tried = {
            "trials": 2 * bool(score),
            "score": score,
            "windows": windows(5, score, score) if score else [],
        }
        return named | blank | tried | given

    params = {"regularization": 500.0, "max_items": 20_000}
    return scorecard(0.25) | {
        "algorithm": "EASE",
        "params": params,
        "config": {"name": "EASE", "use": "EASE", "params": params},
        "settings": {},
        "task": "ranking",
        "metric": "ndcg@10",
        "score": estimate(0.25),
        "test_users": 1204,
        "baseline": scorecard(0.2)
        | {
            "algorithm": "MostPopular",
            "config": {"name": "MostPopular"},
            "score": 0.2,
            "gain": {"value": 0.25, "low": 0.2, "high": 0.3},
        },
        "why": [],
        "fit_seconds": 3.0,
        "ranking": [
            candidate("EASE", "measured", 0.31, fit_seconds=3.0, behind=0.0),
            candidate("SLIM", "measured", 0.309, ties=True, behind=0.003, fit_seconds=120.0),
            *(
                candidate(f"model-{n}", "measured", 0.3 - n / 90, behind=n / 50, fit_seconds=n)
                for n in range(1, 19)
            ),
            candidate("BPRMF", "predicted"),
            candidate("iALS", "failed", reason="out of memory"),
        ],
        "selector": "race",
        "split": "rolling",
        "tested_on": "the rows of 2024-06-01 to 2024-06-14, in 2 windows of 7d",
        "horizon": "7d",
        "trial_windows": windows(5, 0.2, 0.2),
        "protocol": ["A user's earlier items are neither listed nor hits."],
        "data": {"users": 6040, "items": 3706, "ratings": 1_000_209, "feedback": "explicit"},
        "reading": ["columns: user = 'customer', item = 'sku'", "left out 12 rows with no user"],
        "activity": {"edges": [f"2024-{month:02}-01" for month in range(1, 8)], "rows": [5, 7, 8, 9, 12, 6]},
        "sampled_users": 0.5,
        "similar": ["filmtrust", "jester-1"],
        "notes": ["12% of the test users are new, and are left out."],
        "stopped": "budget",
        "trials": 4,
        "trial_seconds": 20.0,
        "seconds": 24.0,
        "read_options": {},
    }


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """Opens a local file, and gives the document as it is once its scripts have run."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on the PATH")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    )
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def load(path, width):
        own = [f"--user-data-dir={tmp_path_factory.mktemp('profile')}", f"--window-size={width},900"]
        command = [program, *flags.split(), *as_root, *own, path.as_uri()]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout

    return load
