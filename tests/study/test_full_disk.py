"""Whichever writer meets a full disk, the message names a place, the cause and the remedy."""

import gzip
import resource
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main
from cf4cf_cli.errors import explain
from cf4cf_cli.files import replacing

STAGES = ["fetch", "baselevel", "subsample", "metafeatures", "meta-train", "evaluate", "report"]


@contextmanager
def files_limited_to(size):
    """Writes are cut short as on a full disk. Python ignores the signal that comes with that."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # which would be cut short too
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_short_write_by_numpy(tmp_path):
    with pytest.raises(OSError) as caught, files_limited_to(25_568), replacing(tmp_path / "a.npy") as draft:
        np.zeros(90_004).tofile(draft)
    assert explain(caught.value).startswith(f"{tmp_path / 'a.npy'}: ") and "make room" in explain(
        caught.value
    )
    assert not list(tmp_path.iterdir())


def test_every_stage(project):
    for stage in STAGES:
        project(stage)
        with files_limited_to(2000):
            message = project(stage, "--force", "--quiet", status=1).stderr
        assert message.startswith(f"Error: {project.results}") and "make room" in message
        assert not list(project.results.rglob("*.partial"))
        assert "up to date" in project(stage).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["inspect", "a.csv.gz"],
        ["fetch", "-c", "packed.yaml", "--force"],
        ["recommend", "a.csv", "--budget", "0", "--report", "advice.html"],
        ["recommend", "a.csv", "--budget", "0", "--output", "lists.parquet"],
    ],
)
def test_unpacked_data_pages_and_lists(project, monkeypatch, words):
    monkeypatch.chdir(project.folder)
    (project.folder / "a.csv.gz").write_bytes(gzip.compress((project.folder / "a.csv").read_bytes()))
    (project.folder / "packed.yaml").write_text("name: s\ndatasets: [{path: a.csv.gz}]")
    CliRunner().invoke(main, words)  # compiles the kernels
    with files_limited_to(2000):
        failed = CliRunner().invoke(main, words, catch_exceptions=False)
    assert failed.exit_code == 1 and "make room" in failed.stderr
