"""A real Dask scheduler and two worker processes, on loopback."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from cf4cf_cli.execution.cluster import ClusterExecutor
from cf4cf_cli.execution.executors import Slot, Stopped

pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(project):
    processes = []

    def start(*words):
        with (project.folder / "dask.log").open("a") as log:
            command = [sys.executable, "-m", "dask", *map(str, words), *LOOPBACK]
            processes.append(psutil.Popen(command, cwd=project.folder, stdout=log, stderr=subprocess.STDOUT))
        return processes[-1]

    file = project.folder / "scheduler.json"
    try:
        scheduler = start("scheduler", "--port", 0, "--scheduler-file", file)
        project.wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = [address, "--nthreads", 1, "--local-directory", project.folder / "scratch"]
        # Under a nanny, a worker is a daemon.
        workers = [start("worker", *options, "--no-nanny"), start("worker", *options, "--nanny")]
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)
    finally:
        for process in processes:
            if process.poll() is None:
                for member in [process, *process.children(recursive=True)]:
                    member.kill()
            process.wait()


def test_scores_equal_the_local_ones_although_a_worker_is_killed(project, cluster):
    datasets = project.config["datasets"]
    project.add_faulty("wait", "crash")
    project.config["datasets"] = datasets
    project.config["baselevel"]["algorithms"].append("BPRMF")
    (project.folder / "wait").unlink()
    project.score(status=3)
    expected = project.table("baselevel")
    shutil.rmtree(project.results)
    for path in project.folder.glob("started-*"):
        path.unlink()

    (project.folder / "wait").touch()
    project("fetch")
    process = project.spawn("baselevel", "--scheduler", cluster.address)
    project.wait_until(lambda: len(project.started()) == 2 or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    cluster.workers[0].kill()
    project.wait_until(lambda: any(map(project.is_gone, project.started())))
    (project.folder / "wait").unlink()
    _, errors = process.communicate(timeout=300)

    assert process.returncode == 3, errors
    assert "lost the worker" in errors
    assert project.table("baselevel").equals(expected)
    runs = project.table("runs")
    assert list(runs[runs["status"] != "ok"]["algorithm"]) == ["crash"] * 4
    sent = [line.split("sending")[1] for line in (project.results / "cf4cf.log").open() if "sending" in line]
    assert len(set(sent)) == len(sent) == 3  # both datasets to the survivor, and one to the other
    # The survivor clears up once its client has gone.
    project.wait_until(lambda: len(list(project.folder.glob("scratch/**/cf4cf-*"))) == 1)
    project.wait_until(lambda: all(map(project.is_gone, project.started())))


def test_a_lost_scheduler_stops_the_study_with_a_message(project, cluster):
    project.add_faulty("wait")
    project("fetch")
    process = project.spawn("baselevel", "--scheduler", cluster.address)
    project.wait_until(lambda: len(project.started()) == 2 or process.poll() is not None)
    cluster.scheduler.kill()
    _, errors = process.communicate(timeout=300)
    assert process.returncode == 1, errors
    assert f"lost the Dask scheduler at {cluster.address}" in errors
    assert "Traceback" not in errors, errors
    project.wait_until(lambda: all(map(project.is_gone, project.started())))


@pytest.mark.parametrize("error", [asyncio.CancelledError, TimeoutError, Exception])
def test_no_way_in_which_dask_reports_a_lost_scheduler_gets_through(error):
    def fail(*_, **__):
        raise error

    executor, slot = ClusterExecutor("tcp://127.0.0.1:1"), Slot("a", 0)
    scheduler = SimpleNamespace(identity=None)
    executor._client = SimpleNamespace(
        status="running", scheduler=scheduler, sync=fail, submit=fail, close=fail
    )
    executor._sessions["a"], executor._used = "a session", {slot}
    executor.release(slot)
    with pytest.raises(Stopped, match="lost the Dask scheduler"):
        executor.hosts()
    executor.close()


def test_a_study_that_is_up_to_date_needs_no_scheduler(project):
    project.score()
    assert "up to date" in project("baselevel", "--scheduler", "nonsense://127.0.0.1").stdout
    project.config["baselevel"]["algorithms"].append("ItemKNN")
    assert "tcp://HOST:PORT" in project("baselevel", "--scheduler", "nonsense://127.0.0.1", status=2).stderr


def test_the_slurm_recipe_gives_srun_the_cores_that_the_worker_uses():
    page = (Path(__file__).parents[2] / "docs/cron-and-clusters.md").read_text(encoding="utf-8")
    recipe = page[page.index("#!/bin/bash") :].split("```")[0]
    stand_ins = (
        'source() { :; }; dask() { :; }; cf4cf() { :; }; srun() { echo "$@"; }; SLURM_CPUS_PER_TASK=16'
    )
    printed = subprocess.check_output(["bash", "-c", f"{stand_ins}\n{recipe}wait"], text=True)
    for_srun, for_worker = printed.split(" dask worker ")
    assert for_srun == "--cpus-per-task 16"
    assert "--nthreads 16" in for_worker


def test_the_algorithms_of_time_score_in_a_rolling_study_as_they_do_locally(project, cluster):
    recipe = {"users": 80, "items": 40, "ratings": 1500, "feedback": "events", "timed": True, "repeats": 0.3}
    project.config["datasets"] = [{"name": "log", "generate": recipe}]
    project.config["baselevel"] = {
        "algorithms": [
            "Trending",
            "Sequential",
            "TIFUKNN",
            "Blend",
            {"use": "EASE", "params": {"half_life": 2}},
        ],
        "split": {"kind": "rolling", "windows": 2},
        "exclude_seen": False,
    }
    project.score()
    expected = project.table("baselevel")
    shutil.rmtree(project.results)
    project("fetch")
    project("baselevel", "--scheduler", cluster.address)
    assert len(expected) == 5 * 2 * 2
    assert project.table("baselevel").equals(expected)
