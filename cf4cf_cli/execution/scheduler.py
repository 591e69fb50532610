"""Hands groups of jobs to workers: in their order, where their fold is, and only as many as memory holds."""

import logging
import math
import tempfile
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.outcomes import Cause, RunResult
from cf4cf_cli.datasets.events import Events, Shape
from cf4cf_cli.execution.executors import Executor, Host, LocalExecutor, Slot, Stopped
from cf4cf_cli.execution.job import Assignment, Held, Job
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.execution.worker import JobResult, Limits

log = logging.getLogger(__name__)

MAX_LOSSES = 5  # of hosts, by any one job
FOLD_SHARE = 0.25  # of a worker's share of the memory, for the folds that it may need again
CANCELLED = RunResult("skipped", "cancelled", "it did not finish within the budget")


@dataclass(eq=False)
class Group:
    """Jobs on one fold. One worker does them in turn, so that they share work."""

    jobs: deque[Job]
    memory: int  # the largest of their estimates


def group_by_fold(jobs: Iterable[Job]) -> list[list[Job]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[job.fold_id].append(job)
    return list(groups.values())


class Scheduler:
    """Workers keep their processes from one `run` to the next, until `close`.

    A worker keeps its last fold, and earlier ones while they take under `fold_share` of its share of the
    memory. `announce` is told of each job as it starts.
    """

    def __init__(
        self,
        executor: Executor,
        limits: Limits,
        fold_share: float = 0.0,
        announce: Callable[[Job], object] = lambda _: None,
    ) -> None:
        self._executor, self.limits, self._fold_share, self._announce = executor, limits, fold_share, announce
        self._hosts: dict[str, Host] = {}
        self._waiting: list[Group] = []
        self._active: dict[Slot, Group] = {}  # the first of each group's jobs is under way
        self._held: dict[Slot, Held] = {}
        self._retried: set[Job] = set()
        self._losses: Counter[Job] = Counter()

    def run(
        self, groups: Iterable[Sequence[Job]], deadline: float | None = None
    ) -> Iterator[tuple[Job, RunResult]]:
        """Yield every job once, with its result, as soon as it has ended.

        When `time.monotonic()` reaches the deadline, the running jobs are killed, and all that have not ended
        have the cause "cancelled". Leaving the loop early kills them too. A fault that is no job's own, such
        as a full disk, raises `Stopped`.
        """
        deadline = math.inf if deadline is None else deadline
        self._cancel(self._active)
        self._waiting, self._active = waiting, active = self._sized(groups), dict[Slot, Group]()
        try:
            while (waiting or active) and time.monotonic() < deadline:
                self._fill_idle_slots()
                yield from self._collect(deadline)
            if active:  # jobs may have ended while the caller was busy
                yield from self._collect(deadline)
            waiting += active.values()
            self._cancel(active)
            yield from ((job, CANCELLED) for group in waiting for job in group.jobs)
        finally:
            self._cancel(active)

    def close(self) -> None:
        """Stop every worker that this scheduler has used."""
        self._cancel(self._active)
        for slot in list(self._held):
            self._release(slot)

    def _sized(self, groups: Iterable[Sequence[Job]]) -> list[Group]:
        estimates: dict[tuple[int, Shape], int] = {}

        def memory(job: Job) -> int:
            if (key := (id(job.configuration), job.shape)) not in estimates:
                estimates[key] = min(_estimate_memory(job), self.limits.memory)
            return estimates[key]

        return [Group(deque(jobs), max(map(memory, jobs))) for jobs in groups if jobs]

    def _cancel(self, active: dict[Slot, Group]) -> None:
        while active:
            self._release(active.popitem()[0])

    def _release(self, slot: Slot) -> None:
        self._held.pop(slot, None)
        self._executor.release(slot)

    def _fill_idle_slots(self) -> None:
        self._hosts = self._executor.hosts()
        slots = [Slot(name, number) for name, host in self._hosts.items() for number in range(host.slots)]
        while idle := [slot for slot in slots if slot not in self._active]:
            rooms = {name: self._room(name) for name in {slot.host for slot in idle}}
            if (group := self._take(max(rooms.values()))) is None:
                break
            slot = self._best_slot([slot for slot in idle if group.memory <= rooms[slot.host]], group)
            self._active[slot] = group
            self._make_room(slot.host)
            self._start(slot)

    def _room(self, name: str) -> float:
        taken = [group.memory for slot, group in self._active.items() if slot.host == name]
        if not taken and self._hosts[name].memory == max(host.memory for host in self._hosts.values()):
            return math.inf  # a group that fits nowhere gets the largest host to itself
        return self._hosts[name].memory - sum(taken)

    def _take(self, room: float) -> Group | None:
        """The first waiting group that fits or, failing that, half of what a busy slot has before it."""
        if group := next((group for group in self._waiting if group.memory <= room), None):
            self._waiting.remove(group)
            return group
        divisible = [group for group in self._active.values() if len(group.jobs) > 1 and group.memory <= room]
        if not divisible:
            return None
        group = max(divisible, key=lambda group: len(group.jobs))
        half = [group.jobs.pop() for _ in range(len(group.jobs) // 2)]
        return Group(deque(reversed(half)), group.memory)

    def _best_slot(self, slots: list[Slot], group: Group) -> Slot:
        """One that holds the group's fold, else one that no waiting group wants, else one that is up."""
        wanted = {waiting.jobs[0].fold_id for waiting in self._waiting}

        def preference(slot: Slot) -> tuple[bool, ...]:
            folds = self._held.get(slot, Held()).folds
            return group.jobs[0].fold_id in folds, wanted.isdisjoint(folds), slot in self._held

        return max(slots, key=preference)

    def _make_room(self, name: str) -> None:
        """Stop the idle workers whose folds do not fit beside the running jobs."""
        room = self._room(name)
        for slot, held in list(self._held.items()):
            if slot.host == name and slot not in self._active:
                if held.memory > room:
                    self._release(slot)
                else:
                    room -= held.memory

    def _start(self, slot: Slot) -> None:
        group, host = self._active[slot], self._hosts.get(slot.host, Host(1, 0))
        spare = min(int(self._fold_share * host.memory / host.slots), self.limits.memory - group.memory)
        self._announce(group.jobs[0])
        self._executor.start(slot, Assignment(group.jobs[0], self.limits, spare))

    def _collect(self, deadline: float) -> Iterator[tuple[Job, RunResult]]:
        for slot, result in self._executor.wait(max(0, deadline - time.monotonic())).items():
            if ended := self._handle(slot, result, deadline):
                yield ended

    def _handle(self, slot: Slot, result: JobResult | None, deadline: float) -> tuple[Job, RunResult] | None:
        """Go on with the slot's group, and give the job that has ended, unless it is to be done again."""
        group = self._active[slot]
        self._held.pop(slot, None)
        ended, goes_on = None, False
        if result is None:
            self._count_loss(slot)
        elif result.kind == "crowded":  # it waits for more room, and in the end has the host to itself
            group.memory = 2 * max(group.memory, result.value)
        else:
            goes_on = True
            if run := self._conclude(slot, result):
                ended = group.jobs.popleft(), run
        if goes_on and group.jobs and time.monotonic() < deadline:
            self._start(slot)
        else:
            del self._active[slot]
            if group.jobs:
                self._waiting.insert(0, group)
        return ended

    def _count_loss(self, slot: Slot) -> None:
        job = self._active[slot].jobs[0]
        self._losses[job] += 1
        if self._losses[job] == MAX_LOSSES:
            raise Stopped(f"{MAX_LOSSES} workers were lost while doing {job}; see their logs")
        log.info("lost the worker %s; %s will be done elsewhere", slot.host, job)

    def _conclude(self, slot: Slot, result: JobResult) -> RunResult | None:
        job = self._active[slot].jobs[0]
        if result.kind == "raised":  # an algorithm's own errors never come this far
            raise Stopped(f"could not do {job}: {result.value}")
        if result.kind == "done":
            run, self._held[slot] = result.value
        elif result.kind == "time" or job in self._retried:
            run = RunResult("failed", cast(Cause, result.kind), result.value)
        else:  # the cause may lie with a neighbour, or with what earlier jobs left in the process
            log.debug("%s: %s; trying once more in a fresh process", job, result.value)
            self._retried.add(job)
            return None
        if run.cause == "disk full":
            raise Stopped(f"could not do {job}: {run.reason}")
        return replace(run, label=job.label, limit=self.limits._asdict().get(run.cause))


class JobRunner(Scheduler):
    """A scheduler with its own workers on this machine, for data that is in memory.

        with JobRunner(workers=4) as runner:
            data = runner.share(events)
            groups = [[Job(data, protocol, fold, seed, each) for each in configurations] for fold in range(3)]
            for job, result in runner.run(groups, deadline):
                ...

    Leaving the block leaves no process and no file behind. `memory` caps the bytes of all jobs together.
    """

    def __init__(
        self, workers: int, memory: int | None = None, announce: Callable[[Job], object] = lambda _: None
    ) -> None:
        executor = LocalExecutor(workers, memory, None)
        [host] = executor.hosts().values()
        super().__init__(executor, Limits(math.inf, host.memory), FOLD_SHARE, announce)
        self._folder = tempfile.TemporaryDirectory(prefix="cf4cf-")
        self._shared = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._folder:
            self._executor.close()

    def prepare(self, configurations: Iterable[Configuration]) -> None:
        """Before the first job, compile side by side what these need, so that no two workers do the same."""
        self._executor.prepare(configurations)

    def share(self, events: Events) -> Prepared:
        """Save the events where every worker can map them. Each call saves another copy."""
        self._shared += 1
        return Prepared.save(Path(self._folder.name, str(self._shared)), events)


def _estimate_memory(job: Job) -> int:
    from cf4cf_cli.baselevel.run import estimate_memory

    try:
        return estimate_memory(job.configuration, job.shape)
    except Exception:  # a user's own code; the run itself will fail with the reason
        return 0
