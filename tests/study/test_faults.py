"""No single run can take a study down."""

import errno
import itertools
import json
import os
import signal
import sys
from pathlib import Path

import pytest


def reasons(project):
    runs = project.table("runs")
    return dict(zip(runs["algorithm"], runs["status"] + ": " + runs["reason"], strict=True))


def test_faults_are_recorded_the_rest_go_on_and_a_retry_redoes_them(project):
    project.add_faulty("error", "crash", "hang", "die_once")
    project.config["baselevel"] |= {"time_limit": "2s", "split": "holdout"}
    assert "3 runs failed" in project.score("--quiet", status=3).stderr
    assert reasons(project) == {
        "error": "failed: ValueError: on purpose",
        "crash": "failed: its process crashed (Segmentation fault)",
        "hang": "failed: stopped at the time limit of 2 s",
        "die_once": "ok: ",
        "MostPopular": "ok: ",
    }
    assert all(map(project.is_gone, project.started()))
    assert len(json.loads(project("status", "--json").stdout)["problems"]) == 3

    before = project.stored()
    for fault in ("error", "crash", "hang"):
        (project.folder / fault).unlink()
    project("baselevel", status=3)
    assert project.stored() == before
    project("baselevel", "--set", "baselevel.time_limit=1m", status=3)
    assert list(project.computed_since(before)["algorithm"]) == ["hang"]
    project("baselevel", "--retry-failed")
    assert list(project.computed_since(before)["algorithm"]) == ["error", "crash", "hang"]


def test_a_run_that_outgrows_its_memory_is_stopped(project):
    project.add_faulty("greed")
    project.config["baselevel"] |= {"memory_limit": "400MB", "split": "holdout"}
    project.score(status=3)
    assert reasons(project) == {
        "greed": "failed: stopped at the memory limit of 400 MB",
        "MostPopular": "ok: ",
    }


def test_a_run_skipped_for_memory_is_tried_again_once_more_is_allowed(project):
    project.score("--memory", "1kB")
    assert all("skipped: needs about" in reason for reason in reasons(project).values())
    before = project.stored()
    project("baselevel", "--memory", "1kB")
    assert project.stored() == before
    project("baselevel")
    assert set(reasons(project).values()) == {"ok: "}


def test_a_full_disk_inside_a_run_is_not_its_failure(project):
    project.add_faulty("full_disk")
    assert "No space left" in project.score(status=1).stderr
    (project.folder / "full_disk").unlink()
    project("baselevel")


@pytest.mark.parametrize("writes_left", [0, 3])
def test_a_full_disk_leaves_no_half_file_and_loses_no_finished_run(project, monkeypatch, writes_left):
    project("fetch")
    write, written = Path.write_bytes, []

    def fill_up(path, content):
        written.append(path)
        if len(written) <= writes_left:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert ".run: No space left on device" in project("baselevel", status=1).stderr
    assert len(list(project.results.glob("store/runs/*"))) == writes_left
    before = project.stored()
    project("baselevel")
    assert len(project.computed_since(before)) == 8 - writes_left


def test_the_time_limit_holds_for_a_built_in_algorithm_too(project):
    project.config["baselevel"] |= {"time_limit": 0.5, "split": "holdout"}
    project.config["baselevel"]["algorithms"] = [{"use": "BPRMF", "params": {"epochs": 10**9}}]
    project.score(status=3)
    assert reasons(project) == {"BPRMF": "failed: stopped at the time limit of 0.5 s"}


SPAWNING = """
import multiprocessing, os, subprocess, time
from pathlib import Path

HERE = Path(__file__).parent


class Spawning:
    task = "ranking"

    def fit(self, train, seed):
        for command in ["sleep 600 & touch started-$!; wait", "setsid sleep 600 & touch started-$!"]:
            subprocess.Popen(command, shell=True, cwd=HERE)
        forked = multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,))
        forked.start()
        (HERE / f"started-{forked.pid}").touch()
        while len(list(HERE.glob("started-*"))) < 3:
            time.sleep(0.01)
        while not (HERE / "die").exists():
            time.sleep(0.01)
        os._exit(7)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL", "SIGKILL to the group", "the worker exits"])
def test_no_process_that_an_algorithm_started_is_left(project, ending):
    (project.folder / "spawning.py").write_text(SPAWNING)
    project.config["datasets"] = project.config["datasets"][:1]
    project.config["baselevel"] |= {"algorithms": ["spawning:Spawning"], "split": "holdout"}
    project("fetch")
    process = project.spawn("baselevel")
    project.wait_until(lambda: len(project.started()) == 3)
    if ending == "the worker exits":
        (project.folder / "die").touch()
    else:
        (os.killpg if "group" in ending else os.kill)(process.pid, getattr(signal, ending.split()[0]))
    process.wait(60)
    try:
        project.wait_until(lambda: all(map(project.is_gone, project.started())), seconds=10)
    finally:
        for pid in itertools.filterfalse(project.is_gone, project.started()):
            os.kill(pid, signal.SIGKILL)
