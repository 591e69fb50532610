"""`init` gives each project a name of its own, and splits dated files in time."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.study.config import load_config


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = Recipe(users=80, items=40, ratings=1500).generate()
    frame = pd.DataFrame({"user": rows.users, "item": rows.items})
    frame.to_csv("undated.csv", index=False)
    random = np.random.default_rng(0)
    for name, days in {"dated": random.integers(0, 200, len(frame)), "brief": frame.index % 10 == 0}.items():
        dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days * 1, "D")
        frame.assign(date=dates).to_csv(f"{name}.csv", index=False)


def cf4cf(*words, status=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def study(path="study.yaml"):
    config = load_config(Path(path))
    return config.baselevel.split.kind, [dataset.name for dataset in config.datasets]


def test_projects_that_share_a_results_folder_get_different_names():
    paths = ["one/shop/study.yaml", "two/shop/study.yaml", "one/shop/config.yaml", "two/shop/config.yaml"]
    printed = [cf4cf("init", "undated.csv", "-o", path).stdout for path in paths]
    names = [load_config(Path(path)).name for path in paths]
    assert len(set(names)) == 4 and all(name.startswith("shop-") for name in names)
    assert f"results/{names[0]}" in printed[0]
    cf4cf("init", "dated.csv", "-o", paths[0], "--force")
    assert load_config(Path(paths[0])).name == names[0]


def test_a_name_can_be_given():
    assert "no slash" in cf4cf("init", "--name", "../up", status=2).stderr
    cf4cf("init", "--name", "2024: no")
    assert load_config(Path("study.yaml")).name == "2024: no"


@pytest.mark.parametrize(
    ("name", "kind", "folds"), [("dated", "rolling", 3), ("brief", "temporal", 1), ("undated", "kfold", 5)]
)
def test_the_split_suits_the_file_and_runs(name, kind, folds):
    cf4cf("init", f"{name}.csv")
    assert study() == (kind, [name])
    settings = load_config(Path("study.yaml")).baselevel
    uses_time = {"Trending", "Blend"} <= {it.use for it in settings.algorithms}
    assert (uses_time, "auc" in settings.metrics) == (kind != "kfold", kind == "kfold")
    options = ("-c", "study.yaml", "--set", "baselevel.algorithms=MostPopular")
    for stage in "fetch", "baselevel":
        cf4cf(stage, *options)
    assert json.loads(cf4cf("status", *options, "--json").stdout)["stages"][1]["runs"]["ok"] == folds


def test_dated_files_are_split_at_random_only_on_request():
    both = ("init", "undated.csv", "dated.csv")
    assert "run -c study-undated.yaml" in cf4cf(*both).stdout
    assert (study(), study("study-undated.yaml")) == (("rolling", ["dated"]), ("kfold", ["undated"]))
    assert len({load_config(path).name for path in Path().glob("*.yaml")}) == 2
    cf4cf(*both, "--split", "kfold", "-o", "all.yaml")
    assert study("all.yaml") == ("kfold", ["undated", "dated"])
    assert "undated.csv has no times" in cf4cf(*both, "--split", "rolling", "-o", "-", status=2).stderr
    assert "two configs" in cf4cf(*both, "-o", "-", status=2).stderr


def test_neither_config_is_written_if_one_is_in_the_way():
    Path("study-undated.yaml").write_text("mine")
    assert "--force" in cf4cf("init", "undated.csv", "dated.csv", status=2).stderr
    assert not Path("study.yaml").exists() and Path("study-undated.yaml").read_text() == "mine"
