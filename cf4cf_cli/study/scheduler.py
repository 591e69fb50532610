"""Hands runs to an executor's slots: long tasks first, and only as many as the memory holds."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cf4cf_cli.execution.executors import Executor, Host, Slot, Stopped
from cf4cf_cli.execution.job import RunJob, memory_for
from cf4cf_cli.execution.run_store import Record, encode
from cf4cf_cli.execution.worker import Ending, Limits
from cf4cf_cli.study.plan import PlannedRun

log = logging.getLogger(__name__)

MAX_LOSSES = 5  # of hosts, by any one run


@dataclass(eq=False)
class Task:
    """Runs on one fold of one dataset. One slot does them in turn, so that they share work."""

    runs: deque[PlannedRun]
    memory: int


class Finished(NamedTuple):
    run: PlannedRun
    record: Record
    file: bytes


def group_into_tasks(
    runs: list[PlannedRun], seconds: Callable[[PlannedRun], float], memory_limit: int
) -> list[Task]:
    """Longest first, so that no core is left with a long one at the end."""
    by_fold = defaultdict(list)
    estimates: dict[tuple[str, str], int] = {}
    for run in runs:
        by_fold[run.dataset, run.fold].append(run)
        if (pair := (run.dataset, run.configuration.name)) not in estimates:
            estimates[pair] = min(memory_for(run.configuration, run.shape), memory_limit)
    return [
        Task(deque(group), max(estimates[run.dataset, run.configuration.name] for run in group))
        for group in sorted(by_fold.values(), key=lambda group: -sum(map(seconds, group)))
    ]


class Scheduler:
    def __init__(self, executor: Executor, limits: Limits, job_for: Callable[[PlannedRun], RunJob]) -> None:
        self._executor, self._limits, self._job_for = executor, limits, job_for
        self._waiting: list[Task] = []
        self._active: dict[Slot, Task] = {}  # the first of each task's runs is under way
        self._retried: set[str] = set()
        self._losses: dict[str, int] = defaultdict(int)

    def run(self, tasks: list[Task]) -> Iterator[Finished]:
        """Each run as soon as it has ended, whether well or not."""
        self._waiting = list(tasks)
        self._fill_idle_slots()
        while self._active:
            for slot, ending in self._executor.wait().items():
                yield from self._handle(slot, ending)
            self._fill_idle_slots()

    def _fill_idle_slots(self) -> None:
        hosts = self._executor.hosts()
        for name, host in hosts.items():
            for slot in (Slot(name, number) for number in range(host.slots)):
                if slot in self._active:
                    continue
                if task := self._take(self._room(name, hosts)):
                    self._active[slot] = task
                    self._start(slot)
                else:
                    self._executor.release(slot)

    def _room(self, name: str, hosts: dict[str, Host]) -> float:
        taken = [task.memory for slot, task in self._active.items() if slot.host == name]
        if not taken and hosts[name].memory == max(host.memory for host in hosts.values()):
            return float("inf")  # a task that fits nowhere gets the largest host to itself
        return hosts[name].memory - sum(taken)

    def _take(self, room: float) -> Task | None:
        """The longest waiting task that fits or, failing that, half of what a busy slot has before it."""
        if task := next((task for task in self._waiting if task.memory <= room), None):
            self._waiting.remove(task)
            return task
        divisible = [task for task in self._active.values() if len(task.runs) > 1 and task.memory <= room]
        if not divisible:
            return None
        task = max(divisible, key=lambda task: len(task.runs))
        half = [task.runs.pop() for _ in range(len(task.runs) // 2)]
        return Task(deque(reversed(half)), task.memory)

    def _start(self, slot: Slot) -> None:
        self._executor.start(slot, self._job_for(self._active[slot].runs[0]), self._limits)

    def _handle(self, slot: Slot, ending: Ending | None) -> Iterator[Finished]:
        task = self._active[slot]
        run = task.runs[0]
        if ending is None:
            self._losses[run.key] += 1
            if self._losses[run.key] == MAX_LOSSES:
                raise Stopped(f"{MAX_LOSSES} workers were lost while doing {run}; see their logs")
            log.info("lost the worker %s; %s will be done elsewhere", slot.host, run)
            self._waiting.insert(0, self._active.pop(slot))
            return
        if ending.kind == "raised":  # an algorithm's own errors never come this far
            raise Stopped(f"could not do {run}: {ending.value}")
        if ending.kind in ("crashed", "memory") and run.key not in self._retried:
            # The cause may lie with a neighbour, or with what earlier runs left in the process.
            log.debug("%s: %s; trying once more in a fresh process", run, ending.value)
            self._retried.add(run.key)
            self._start(slot)
            return
        yield Finished(task.runs.popleft(), *self._outcome(run, ending))
        if task.runs:
            self._start(slot)
        else:
            del self._active[slot]

    def _outcome(self, run: PlannedRun, ending: Ending) -> tuple[Record, bytes]:
        if ending.kind == "done":
            return ending.value
        met: dict[str, float] = {
            name: limit for name, limit in self._limits._asdict().items() if name == ending.kind
        }
        record = Record("failed", ending.value, label=run.label, stopped_by=met)
        return record, encode(record)
