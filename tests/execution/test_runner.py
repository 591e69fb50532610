"""Real workers on this machine, as the advisor uses them."""

import multiprocessing
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import cf4cf_cli
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.execution.job import Job
from cf4cf_cli.execution.scheduler import JobRunner

EVENTS = Recipe(users=60, items=40, ratings=900).generate()
PROTOCOL = EvaluationProtocol()
POPULAR = Configuration.model_validate("MostPopular")
ENDLESS = Configuration.model_validate({"use": "BPRMF", "params": {"epochs": 10**9}})

UNGUARDED_SCRIPT = """
import multiprocessing, sys

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.execution import worker
from cf4cf_cli.execution.job import Job
from cf4cf_cli.execution.scheduler import JobRunner

worker.START_METHOD = sys.argv[1]
print("began", flush=True)


def statuses():
    with JobRunner(1) as runner:
        data = runner.share(Recipe(users=60, items=40, ratings=900).generate())
        job = Job(data, EvaluationProtocol(task="rating"), 0, 1, Configuration.model_validate("GA"))
        return [result.status for _, result in runner.run([[job]])]


with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.apply(statuses))
"""


def test_results_equal_those_of_runs_in_this_process_and_nothing_is_left():
    before = psutil.Process().children(recursive=True)
    with JobRunner(2) as runner:
        data = runner.share(EVENTS)
        configurations = [POPULAR, Configuration.model_validate("ItemKNN")]
        groups = [[Job(data, PROTOCOL, fold, 1, each) for each in configurations] for fold in range(3)]
        results = dict(runner.run(groups))
        workers = psutil.Process().children(recursive=True)
        assert len(dict(runner.run(groups))) == 6
        assert psutil.Process().children(recursive=True) == workers != before
    assert psutil.Process().children(recursive=True) == before
    assert not data.folder.parent.exists()
    for job in (job for group in groups for job in group):
        expected = run(prepare_fold(EVENTS, PROTOCOL, job.fold, 1), job.configuration)
        assert all(map(np.array_equal, results[job].outcome, expected.outcome))


def test_the_deadline_cancels_running_and_waiting_jobs_and_the_runner_goes_on():
    with JobRunner(1) as runner:
        data = runner.share(EVENTS)
        jobs = [Job(data, PROTOCOL, 0, 1, each) for each in (ENDLESS, POPULAR, POPULAR)]
        results = dict(runner.run([jobs[:2], jobs[2:]], time.monotonic() + 0.3))
        assert [results[job].cause for job in jobs] == ["cancelled"] * 3
        assert [result.cause for _, result in runner.run([jobs[1:]], deadline=0)] == ["cancelled"] * 2
        assert [result.status for _, result in runner.run([jobs[1:]])] == ["ok"] * 2


def test_a_job_that_cannot_fit_is_skipped_with_the_limit_that_it_met():
    with JobRunner(1, memory=1000) as runner:
        [(_, result)] = runner.run([[Job(runner.share(EVENTS), PROTOCOL, 0, 1, POPULAR)]])
    assert (result.status, result.cause, result.limit) == ("skipped", "memory", 1000)


def test_a_worker_prepares_each_of_a_few_small_folds_once():
    with JobRunner(1) as runner:
        data = runner.share(EVENTS)
        groups = [[Job(data, PROTOCOL, fold, 1, POPULAR)] for fold in range(3)]
        list(runner.run(groups))
        for file in data.files():  # so a fold that is prepared again fails
            file.unlink()
        assert [result.status for _, result in runner.run(groups)] == ["ok"] * 3


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_it_works_in_a_pools_worker_of_a_script_without_a_main_guard(tmp_path, method):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    ended = subprocess.run([sys.executable, tmp_path / "script.py", method], capture_output=True, text=True)
    assert (ended.stdout.split(), ended.stderr) == (["began", "ok"], "")


OWN = """
import multiprocessing, os, subprocess, time
from pathlib import Path

import numpy as np


class Base:
    task = "rating"

    def predict(self, users, items):
        return np.full(len(users), 3.0)


class Terminating(Base):
    def fit(self, train, seed):
        child = subprocess.Popen(["sleep", "20"])
        child.terminate()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.note = f"{child.wait()} {pool.apply(abs, (-1,))}"


class Hoarding(Base):
    def fit(self, train, seed):
        here = Path(__file__).parent
        with (here / f"started-{os.getpid()}").open("a") as file:
            file.write("x")
        while len(list(here.glob("started-*"))) < 2:
            time.sleep(0.01)
        hoard = np.ones(120_000_000, np.uint8)  # only now, as a job can be stopped halfway through this
        while sum(Path("/proc", it.name[8:]).exists() for it in here.glob("started-*")) > 1:
            if (here / "done").exists():
                break
            time.sleep(0.01)
        (here / "done").touch()
"""


def own_jobs(runner, folder, name, folds):
    (folder / "own.py").write_text(OWN)
    configuration = Configuration.model_validate({"use": f"own:{name}", "folder": folder})
    data, protocol = runner.share(EVENTS), EvaluationProtocol(task="rating")
    return [[Job(data, protocol, fold, 1, configuration)] for fold in range(folds)]


def test_an_algorithm_can_terminate_its_own_processes(tmp_path):
    with JobRunner(1) as runner:
        [(_, result)] = runner.run(own_jobs(runner, tmp_path, "Terminating", 1), time.monotonic() + 60)
    assert result.note == "-15 1"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_jobs_that_outgrow_the_memory_together_take_turns(tmp_path):
    with JobRunner(2, memory=200_000_000) as runner:
        results = runner.run(own_jobs(runner, tmp_path, "Hoarding", 2), time.monotonic() + 60)
        assert [result.status for _, result in results] == ["ok", "ok"]
    assert sum(len(file.read_text()) for file in tmp_path.glob("started-*")) == 3  # one was stopped once


def advise(frame):
    return cf4cf_cli.recommend(frame, metric="rmse", budget="3s").task


def test_recommend_works_in_a_pools_worker():
    frame = pd.DataFrame({"user": EVENTS.users, "item": EVENTS.items, "rating": EVENTS.values})
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(advise, (frame,)) == "rating"
