"""Nothing is computed twice, and nothing stale is taken for current."""

import json
import os
import shutil

import pytest

from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.source import load_dataset
from cf4cf_cli.study.artifacts import read_metadata
from cf4cf_cli.study.config import load_config


def states(project):
    return {row["stage"]: row["state"] for row in json.loads(project("status", "--json").stdout)["stages"]}


def test_a_stored_score_is_that_of_a_direct_run(project):
    project.score()
    config = load_config(project.folder / "study.yaml")
    ratings = load_dataset(config.datasets[1], project.folder).events
    result = run(
        prepare_fold(ratings, config.protocol(), 1, config.seed), Configuration.model_validate("BPRMF")
    )
    row = project.table("baselevel").set_index(["dataset", "algorithm", "fold"]).loc["b", "BPRMF", 1]
    assert row["value"] == metrics.measure("ndcg", result.outcome)
    assert row["standard_error"] == pytest.approx(metrics.standard_error("ndcg", result.outcome))


def test_score_tables_are_the_same_files_with_any_number_of_jobs(project):
    files = []
    for jobs in (1, 2):
        shutil.rmtree(project.results, ignore_errors=True)
        for stage in ("fetch", "baselevel", "subsample", "metafeatures", "evaluate"):
            project(stage, "--jobs", jobs)
        names = ("baselevel", "landmarkers", "predictions", "evaluation")
        files.append([(project.results / f"{name}.parquet").read_bytes() for name in names])
    assert files[0] == files[1]
    assert len(project.table("baselevel")) == len(project.table("landmarkers")) == 8


def test_a_second_run_touches_nothing(project):
    def written():
        files = (path for path in project.results.rglob("*") if path.is_file())
        return {path: path.stat().st_mtime_ns for path in files if path.name not in ("cf4cf.log", "lock")}

    project("run")
    before = written()
    steps = json.loads(project("run", "--json").stdout)["stages"]
    assert {step["outcome"] for step in steps} == {"up to date"}
    assert written() == before
    assert set(states(project).values()) == {"done"}


def test_a_new_metric_refits_nothing_and_equals_a_fresh_study(project):
    project.score()
    before = project.stored()
    project.config["baselevel"]["metrics"].append("ndcg@20")
    project.score()
    assert project.stored() == before
    rescored = project.table("baselevel")
    shutil.rmtree(project.results)
    project.score()
    assert rescored.equals(project.table("baselevel"))
    assert set(rescored["metric"]) == {"ndcg", "ndcg@20"}


def test_a_new_algorithm_computes_only_itself_and_a_new_name_nothing(project):
    project.score()
    before = project.stored()
    project.config["baselevel"]["algorithms"] = [{"name": "Hits", "use": "MostPopular"}, "ItemKNN", "BPRMF"]
    project.config["datasets"][0]["name"] = "../=renamed"
    project.score()
    assert list(project.computed_since(before)["algorithm"]) == ["ItemKNN"] * 4
    assert set(project.table("baselevel")["dataset"]) == {"../=renamed", "b"}
    assert os.listdir(project.results.parent) == ["tiny"]  # noqa: PTH208


def test_an_edit_that_keeps_size_and_mtime_recomputes_only_that_dataset(project):
    project.score()
    before, file = project.stored(), project.folder / "b.csv"
    status = file.stat()
    file.write_text(file.read_text().replace(",4\n", ",1\n", 1))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert states(project)["fetch"] == states(project)["baselevel"] == "stale"
    assert "cf4cf fetch -c" in project("baselevel", status=2).stderr
    assert "fetch: a:" not in project("fetch").stderr
    project("baselevel")
    assert list(project.computed_since(before)["dataset"]) == ["b"] * 4
    assert len(list(project.results.glob("store/datasets/*"))) == 2


def flip_last_byte(content):
    return content[:-1] + bytes([content[-1] ^ 1])


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda it: it[:-20],
        flip_last_byte,
        lambda it: it.replace(b'"ndcg": [0.', b'"ndcg": [9.'),
    ],
)
def test_a_damaged_run_is_noticed_and_redone(project, damage):
    project.score()
    expected, before = project.table("baselevel"), project.stored()
    file = next(project.results.glob("store/runs/*.run"))
    file.write_bytes(damage(file.read_bytes()))
    project("baselevel")
    assert list(project.computed_since(before)["key"]) == [file.stem]
    assert project.table("baselevel").equals(expected)


@pytest.mark.parametrize("pattern", ["baselevel.parquet", "store/ledger.json", "store/datasets/*/items.npy"])
def test_other_damage_is_mended_without_a_refit(project, pattern):
    project.score()
    expected, before = project.table("baselevel"), project.stored()
    file = next(project.results.glob(pattern))
    file.write_bytes(file.read_bytes()[:100])
    assert states(project)["baselevel"] != "done"
    project.score()
    assert project.stored() == before
    assert project.table("baselevel").equals(expected)


def test_switching_landmarkers_off_removes_them(project):
    for stage in ("fetch", "baselevel", "subsample", "metafeatures"):
        project(stage)
    assert set(project.table("runs")["stage"]) == {"baselevel", "subsample"}
    project.config["subsample"] = False
    project("baselevel")
    project("evaluate")
    assert not (project.results / "landmarkers.parquet").exists()
    assert set(project.table("runs")["stage"]) == {"baselevel"}


def test_artifacts_say_how_they_were_made(project):
    project.score("--set", "seed=1")
    about = read_metadata(project.results / "baselevel.parquet")
    assert about["format"] == 1
    assert "numpy" in about["libraries"]
    identity = about["config"]["baselevel"]["algorithms"][1]["identity"]
    assert identity == Configuration.model_validate("BPRMF").identity()


def test_an_unavailable_dataset_does_not_hold_up_the_others(project):
    mirror = ["--mirror", project.folder]  # which lacks it, and keeps the network out
    project.config["datasets"].insert(0, "filmtrust")
    message = project("fetch", *mirror, status=2).stderr
    assert "filmtrust" in message
    assert "skip_unavailable" in message
    project.config["skip_unavailable"] = True
    assert "fetch: a:" not in project("fetch", *mirror).stderr
    project("baselevel", *mirror)
    assert set(project.table("baselevel")["dataset"]) == {"a", "b"}


def test_clean_shows_first_and_keeps_what_any_config_needs(project):
    project.score()
    everything = project.stored()
    shutil.copy(project.folder / "study.yaml", project.folder / "old.yaml")
    project.config["baselevel"]["algorithms"] = ["MostPopular"]
    assert "BPRMF on a: 2 runs" in project("clean").stdout
    project("clean", "--yes", "-c", project.folder / "old.yaml")
    assert project.stored() == everything
    project("clean", "--yes")
    project("baselevel")
    assert project.stored() == {key: everything[key] for key in project.table("runs")["key"]}
    assert len(project.stored()) == 4


def test_clean_refuses_to_guess(project):
    project.score()
    (project.folder / "a.csv").touch()
    assert "cf4cf fetch" in project("clean", "--yes", status=2).stderr
    assert len(project.stored()) == 8


def test_clean_makes_no_folder(project):
    assert "nothing to clean" in project("clean", status=2).stderr
    assert not project.results.parent.exists()


def test_clean_keeps_the_runs_of_a_dataset_that_is_unavailable_for_now(project):
    project.config["datasets"][0]["name"] = "filmtrust"
    project.score()
    project.config["datasets"][0] = "filmtrust"
    project.config["skip_unavailable"] = True
    mirror = ["--mirror", project.folder]  # which lacks it, and keeps the network out
    project("fetch", *mirror)
    project("clean", "--yes", *mirror)
    assert len(project.stored()) == 8
