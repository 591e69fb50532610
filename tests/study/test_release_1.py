"""What release 1 stored still opens, and its study carries on."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.metalevel.metamodel import load_metamodel
from cf4cf_cli.study.artifacts import read_metadata, read_table

STORED = Path(__file__).parents[1] / "data" / "release-1"
STUDY = ("-c", "study.yaml", "--results", ".")


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


def cf4cf(*words):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_its_tables_open_whole():
    paths = list(Path("old").glob("*.parquet"))
    assert {"datasets", "baselevel", "landmarkers", "runs", "evaluation"} <= {path.stem for path in paths}
    for path in paths:
        pd.testing.assert_frame_equal(read_table(path), pd.read_parquet(path))
        about = read_metadata(path)
        assert (about["libraries"]["cf4cf"], about["config"]["baselevel"]["split"]["folds"]) == ("1.0.0", 2)


def test_its_metamodel_ranks_a_new_dataset():
    metamodel = load_metamodel(Path("old/metamodel"))
    means = pd.read_parquet("old/baselevel.parquet").pivot_table("value", "dataset", "algorithm")
    by_mean_rank = list(means.rank(axis="columns", ascending=False).mean().sort_values().index)
    assert metamodel.rank("ndcg@10", "average-rank", {}, {}) == by_mean_rank
    landmarkers = {"knn": 0.1, "MostPopular": 0.9}
    assert metamodel.rank("ndcg@10", "landmarkers", {}, landmarkers) == ["MostPopular", "knn"]


def test_it_serves_as_knowledge_and_its_lists_and_page_are_replaced():
    rows = Recipe(users=80, items=40, ratings=1500).generate()
    pd.DataFrame({"user": rows.users, "item": rows.items}).to_csv("log.csv", index=False)
    outputs = ("--output", "lists.csv", "--report", "advice.html")
    advice = json.loads(
        cf4cf("recommend", "log.csv", "--knowledge", "old", "--budget", "10m", "--json", *outputs)
    )
    assert {it["algorithm"] for it in advice["ranking"]} == {"MostPopular", "knn"}
    for name in outputs[1::2]:
        assert Path(name).read_bytes() != (STORED / name).read_bytes()


def test_status_run_and_clean_work_on_it():
    Path("old/mine.parquet").write_text("mine")
    states = [it["state"] for it in json.loads(cf4cf("status", *STUDY, "--json"))["stages"]]
    assert set(states[:-1]) <= {"done", "stale"} and states[-1] == "missing"
    cf4cf("run", *STUDY)
    cf4cf("clean", *STUDY, "--yes")
    assert {it["outcome"] for it in json.loads(cf4cf("run", *STUDY, "--json"))["stages"]} == {"up to date"}
    runs = ["dataset", "algorithm", "fold", "metric"]
    now, then = (read_table(folder / "old" / "baselevel.parquet")[runs] for folder in (Path(), STORED))
    assert now.equals(then) and Path("old/mine.parquet").read_text() == "mine"
    assert len(list(Path("old/store/runs").iterdir())) == len(read_table(Path("old/runs.parquet")))


@pytest.mark.parametrize("missing", ["store", "store/ledger.json"])
def test_it_is_recognised_without_its_manifest(missing):
    Path("old", missing).rename("elsewhere")
    cf4cf("fetch", *STUDY)
