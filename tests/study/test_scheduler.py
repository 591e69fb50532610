"""The scheduler, against an executor that only pretends."""

import random
from collections import deque
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.execution.executors import NO_LIMITS, Host, Stopped
from cf4cf_cli.execution.run_store import Record
from cf4cf_cli.execution.worker import Ending
from cf4cf_cli.study.scheduler import Scheduler, Task, group_into_tasks


class Pretender:
    def __init__(self, hosts, seed=0, loses=False):
        self._hosts, self._random, self._loses = hosts, random.Random(seed), loses
        self.running, self.most_at_once = {}, 0

    def hosts(self):
        return self._hosts

    def start(self, slot, run, limits):
        assert slot not in self.running
        self.running[slot] = run
        self.most_at_once = max(self.most_at_once, len(self.running))
        here = [run.memory for other, run in self.running.items() if other.host == slot.host]
        memory = self._hosts[slot.host].memory
        assert sum(here) <= memory or (
            len(here) == 1 and memory == max(h.memory for h in self._hosts.values())
        )

    def wait(self):
        slot = self._random.choice(sorted(self.running))
        del self.running[slot]
        return {slot: None if self._loses else Ending("done", (Record("ok"), b""))}

    def release(self, slot):
        assert slot not in self.running


def schedule(executor, sizes):
    tasks = [
        Task(deque(SimpleNamespace(key=(number, run), memory=memory) for run in range(runs)), memory)
        for number, (runs, memory) in enumerate(sizes)
    ]
    return [finished.run.key for finished in Scheduler(executor, NO_LIMITS, lambda run: run).run(tasks)]


@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 12)), max_size=8),
    st.lists(st.builds(Host, st.integers(1, 4), st.integers(1, 10)), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_every_run_is_done_once_within_the_memory(sizes, hosts, seed):
    done = schedule(Pretender(dict(zip("abc", hosts, strict=False)), seed), sizes)
    assert sorted(done) == [(number, run) for number, (runs, _) in enumerate(sizes) for run in range(runs)]


def test_idle_slots_share_a_single_task():
    executor = Pretender({"a": Host(4, 100)})
    schedule(executor, [(5, 1)])
    assert executor.most_at_once == 4


def test_a_run_that_keeps_losing_hosts_stops_the_study_without_failing():
    with pytest.raises(Stopped, match="5 workers were lost"):
        schedule(Pretender({"a": Host(1, 1)}, loses=True), [(1, 1)])


def test_tasks_are_one_fold_each_and_the_longest_comes_first():
    runs = [
        SimpleNamespace(
            dataset=dataset,
            fold=fold,
            shape=Shape(size, size, size),
            configuration=Configuration.model_validate(use),
        )
        for dataset, size in [("small", 10), ("large", 1000)]
        for use in ("MostPopular", "EASE")
        for fold in range(2)
    ]
    tasks = group_into_tasks(runs, lambda run: run.shape.ratings, 2**40)
    assert [[(run.dataset, run.fold) for run in task.runs] for task in tasks] == [
        [(dataset, fold)] * 2 for dataset in ("large", "small") for fold in range(2)
    ]
    assert tasks[0].memory > tasks[-1].memory
