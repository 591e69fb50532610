"""A study never overwrites or deletes what is the user's."""

import shutil

import pytest

from cf4cf_cli.study.folder import MARKER


@pytest.mark.parametrize(
    "name",
    [
        "figures/datasets.csv",
        "datasets.parquet",
        "store/datasets/orders.csv",
        "store/ledger.json",
        "metamodel/metamodel.json",
        "report.html",
    ],
)
@pytest.mark.parametrize("command", [["run"], ["clean", "--yes"]])
def test_a_folder_of_the_users_is_refused_even_if_a_log_is_sent_there(project, name, command):
    file, log = project.results / name, project.results / "cf4cf.log"
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    log.touch()
    assert "another 'name'" in project(*command, status=2).stderr
    assert {path for path in project.results.rglob("*") if path.is_file()} == {file, log}
    assert file.read_text() == "mine"


def test_clean_deletes_its_own_drafts_and_none_of_the_users(project):
    project.score()
    mine = [project.results / name for name in (".draft.partial", "store/datasets/a.csv", "store/runs/a.run")]
    drafts = [
        project.results / it for it in (".baselevel.parquet.partial", f"store/runs/.{'a' * 32}.run.partial")
    ]
    for file in mine + drafts:
        file.touch()
    project("clean", "--yes")
    assert [file for file in mine + drafts if file.exists()] == mine


def test_the_users_files_in_a_studys_folder_stay(project):
    for stage in "fetch", "baselevel", "subsample", "metafeatures", "meta-train":
        project(stage)
    mine = [project.results / name for name in ("metamodel/notes.txt", "summary.parquet")]
    for file in mine:
        file.write_text("mine")
    project("meta-train", "--force")
    assert "summary.parquet is not a study's table" in project("evaluate", status=2).stderr
    assert [file.read_text() for file in mine] == ["mine", "mine"]


def test_a_file_in_the_place_of_the_folder_is_refused(project):
    project.results.parent.mkdir()
    project.results.touch()
    assert "is a file" in project("fetch", status=2).stderr


def test_a_folder_with_other_files_is_used_and_its_store_may_be_deleted(project):
    project.results.mkdir(parents=True)
    project.config["datasets"][0]["path"] = str(shutil.copy(project.folder / "a.csv", project.results))
    project("fetch")
    shutil.rmtree(project.results / "store")
    project("fetch")


def test_an_input_is_never_written_over(project):
    project.score()
    file = project.results / "baselevel.parquet"
    before = file.read_bytes()
    project.config = {"name": "tiny", "tables": {"performance": str(file)}}
    assert "is an input" in project("run", status=2).stderr
    assert file.read_bytes() == before


def test_a_new_report_keeps_the_users_figures_and_drops_its_own_old_ones(project):
    project("run")
    mine, old = project.results / "figures" / "mine.pdf", project.results / "figures" / "heat-map-ndcg.svg"
    mine.write_text("mine")
    assert "up to date" in project("report").stdout
    assert old.exists()
    (edited := old.with_suffix(".csv")).write_text("mine")
    project("run", "--set", "baselevel.metrics=auc")
    assert mine.read_text() == edited.read_text() == "mine"
    assert not old.exists()


def test_a_renamed_study_keeps_its_runs_and_gets_its_new_title(project):
    project("run")
    before = project.stored()
    project.results = project.results.rename(project.results.with_name("renamed"))
    project.config["name"] = "renamed"
    project("run")
    assert project.stored() == before
    assert "renamed" in (project.results / "report.html").read_text()
    (project.results / MARKER).unlink()
    shutil.rmtree(project.results / "store")
    project("fetch")  # its tables, metamodel and report still show whose folder it is
