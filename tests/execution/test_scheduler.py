"""The scheduler, against an executor that only pretends."""

import random
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.execution import scheduler
from cf4cf_cli.execution.executors import NO_LIMITS, Host, Stopped
from cf4cf_cli.execution.job import Held
from cf4cf_cli.execution.scheduler import Scheduler
from cf4cf_cli.execution.worker import JobResult


@dataclass(frozen=True)
class Pretended:
    fold_id: int
    number: int
    shape: int  # stands for its memory
    configuration = label = ""


@pytest.fixture(autouse=True, scope="module")
def memory_is_the_shape():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduler, "_estimate_memory", lambda job: job.shape)
        yield


class Pretender:
    """Checks that running jobs and idle workers' folds fit in each host. A fold takes one byte."""

    def __init__(self, hosts, seed=0, loses=False):
        self._hosts, self._random, self._loses = hosts, random.Random(seed), loses
        self.running, self.folds, self.most_at_once, self.prepared = {}, {}, 0, 0

    def hosts(self):
        return self._hosts

    def start(self, slot, assignment):
        assert slot not in self.running
        job = self.running[slot] = assignment.job
        self.prepared += self.folds.get(slot) != job.fold_id
        self.folds[slot] = job.fold_id
        self.most_at_once = max(self.most_at_once, len(self.running))
        here = [it for it in self.folds if it.host == slot.host]
        taken = sum(self.running[it].shape if it in self.running else 1 for it in here)
        memory = self._hosts[slot.host].memory
        assert taken <= memory or (len(here) == 1 and memory == max(h.memory for h in self._hosts.values()))

    def wait(self, seconds):
        slot = self._random.choice(sorted(self.running))
        held = Held(frozenset([self.running.pop(slot).fold_id]), 1)
        return {slot: None if self._loses else JobResult("done", (RunResult("ok"), held))}

    def release(self, slot):
        self.running.pop(slot, None)
        del self.folds[slot]


def groups_of(sizes):
    return [[Pretended(fold, n, memory) for n in range(jobs)] for fold, (jobs, memory) in enumerate(sizes)]


def schedule(executor, sizes):
    return [(job.fold_id, job.number) for job, _ in Scheduler(executor, NO_LIMITS).run(groups_of(sizes))]


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(1, 12)), max_size=8),
    st.lists(st.builds(Host, st.integers(1, 4), st.integers(1, 10)), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_every_job_is_done_once_within_the_memory(sizes, hosts, seed):
    done = schedule(Pretender(dict(zip("abc", hosts, strict=False)), seed), sizes)
    assert sorted(done) == [(fold, n) for fold, (jobs, _) in enumerate(sizes) for n in range(jobs)]


def test_idle_slots_share_a_single_group():
    executor = Pretender({"a": Host(4, 100)})
    schedule(executor, [(5, 1)])
    assert executor.most_at_once == 4


@given(st.permutations(range(4)))
def test_a_group_goes_to_the_worker_that_holds_its_fold(order):
    executor = Pretender({"a": Host(4, 100)})
    jobs, groups = Scheduler(executor, NO_LIMITS), groups_of([(1, 1)] * 5)
    list(jobs.run(groups[:4]))
    list(jobs.run([groups[4], *(groups[fold] for fold in order[:3])]))
    assert executor.prepared == 5


def test_leaving_the_loop_stops_the_running_jobs():
    executor = Pretender({"a": Host(2, 100)})
    results = Scheduler(executor, NO_LIMITS).run(groups_of([(3, 1)] * 2))
    next(results)
    assert len(executor.running) == 2
    results.close()
    assert not executor.running


def test_a_job_that_keeps_losing_hosts_stops_the_work_without_failing():
    with pytest.raises(Stopped, match="5 workers were lost"):
        schedule(Pretender({"a": Host(1, 1)}, loses=True), [(1, 1)])
