"""Nothing is computed twice, and nothing stale is taken for current."""

import hashlib
import json
import os
import shutil

import pytest

from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.estimates import UserScores
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.catalogue import Entry, catalogue
from cf4cf_cli.datasets.download import RemoteFile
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
    assert row["standard_error"] == pytest.approx(UserScores.of("ndcg", [result.outcome]).standard_error)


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
    assert "8 of 8 runs; only the table is out of date" in project("status").stdout
    project.score()
    assert project.stored() == before
    rescored = project.table("baselevel")
    shutil.rmtree(project.results)
    project.score()
    assert rescored.equals(project.table("baselevel"))
    assert set(rescored["metric"]) == {"ndcg", "ndcg@20"}


def test_status_does_not_blame_only_the_table_while_a_dataset_awaits_fetching(project):
    project.score()
    project.config["datasets"].append({"name": "c", "generate": {"users": 60, "items": 40, "ratings": 600}})
    said = project("status").stdout
    assert "2 of 3 datasets" in said and "only the table" not in said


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


def test_tables_tell_nothing_of_the_folders_around_them(project, tmp_path_factory):
    elsewhere = shutil.copy(project.folder / "b.csv", tmp_path_factory.mktemp("private"))
    (project.folder / "in").mkdir()
    (project.folder / "a.csv").rename(project.folder / "in" / "a.csv")
    project.config["datasets"] = [{"path": "in/a.csv"}, {"path": str(elsewhere)}]
    project.score()
    about = read_metadata(project.results / "baselevel.parquet")
    assert [dataset["path"] for dataset in about["config"]["datasets"]] == [["in/a.csv"], ["b.csv"]]
    assert str(project.folder.parent) not in json.dumps(about)
    project.config = {"name": "tiny", "tables": {"performance": "scores.csv"}}
    project.arguments("fetch")
    assert load_config(project.folder / "study.yaml").resolved["tables"]["performance"] == "scores.csv"


@pytest.fixture(params=["pinned", "unpinned"])
def lost_from_the_mirror(project, monkeypatch, request):
    """A finished study, copied as `cp -r` does, whose dataset `public` is no longer in the mirror."""
    (folder := project.folder / "public").mkdir()
    content = (project.folder / "b.csv").rename(folder / "b.csv").read_bytes()
    file = RemoteFile(
        "b.csv", sha256=hashlib.sha256(content).hexdigest() if request.param == "pinned" else None
    )
    entry = Entry(name="public", family="public", files=(file,), read={}, credit="generated")
    monkeypatch.setitem(catalogue(), "public", entry)
    monkeypatch.setenv("CF4CF_MIRROR", str(project.folder))
    project.config |= {"datasets": [project.config["datasets"][0], "public"], "skip_unavailable": True}
    project.score()
    copy = project.folder / "copy" / "tiny"
    project.results = shutil.copytree(project.results, copy, copy_function=shutil.copyfile)
    shutil.rmtree(folder)


def test_a_copied_study_keeps_a_dataset_that_the_mirror_lacks(project, lost_from_the_mirror):
    expected = project.table("baselevel")
    project.score()
    assert "going on without" not in project("fetch", "--force").stderr
    assert project.table("baselevel").equals(expected)


def test_finished_results_are_dropped_only_by_the_config(project, lost_from_the_mirror):
    shutil.rmtree(project.results / "store" / "datasets")
    assert "have results on public" in project("run", "--quiet", status=2).stderr
    assert (
        set(project.table("baselevel")["dataset"])
        == set(project.table("datasets")["dataset"])
        == {"a", "public"}
    )
    project.config["datasets"].pop()
    project.score()
    assert set(project.table("baselevel")["dataset"]) == {"a"}


def test_an_unavailable_dataset_does_not_hold_up_the_others(project):
    mirror = ["--mirror", project.folder]  # which lacks it, and keeps the network out
    project.config["datasets"].insert(0, "filmtrust")
    message = project("fetch", *mirror, status=2).stderr
    assert "filmtrust" in message
    assert "skip_unavailable" in message
    project.config["skip_unavailable"] = True
    assert "fetch: a:" not in project("fetch", *mirror).stderr
    for stage in "fetch", "baselevel":
        assert "going on without filmtrust" in project(stage, "--quiet", *mirror).stderr
    assert json.loads(project("baselevel", "--json", *mirror).stdout)["skipped_datasets"] == ["filmtrust"]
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
