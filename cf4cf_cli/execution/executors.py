"""Where runs take place: the interface, and the executor for this machine."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.execution import machine
from cf4cf_cli.execution.job import Assignment
from cf4cf_cli.execution.worker import START_METHOD, JobResult, Limits, Meter, Worker, wait_for_any

MEMORY_SHARE = 0.85  # the rest is for the mapped datasets, the system, and growth between two polls
WORKER_BYTES = 200 * 2**20  # about what a worker's libraries and compiler take
MOST_WINDOWS_WORKERS = 60  # it cannot wait for more at once
NO_LIMITS = Limits(float("inf"), 2**63)


class Stopped(OSError):
    """The work cannot go on for now, through no fault of a run. What has finished is kept."""


class Slot(NamedTuple):
    """A place for one run at a time."""

    host: str
    number: int


class Host(NamedTuple):
    slots: int
    memory: int  # the bytes that its slots share


class Executor(Protocol):
    def most_memory(self) -> int:
        """The bytes that a run may have if it has a host to itself."""

    def prepare(self, configurations: Iterable[Configuration]) -> None:
        """Load what these configurations need, where that saves each worker from doing so."""

    def hosts(self) -> dict[str, Host]:
        """At least one. They may come and go."""

    def start(self, slot: Slot, assignment: Assignment) -> None: ...

    def wait(self, seconds: float) -> dict[Slot, JobResult | None]:
        """The runs that end soon, within `seconds` at most. None stands for one lost with its host."""

    def release(self, slot: Slot) -> None:
        """Stop what the slot is doing, and free its memory."""

    def close(self) -> None:
        """Stop whatever is running."""


class LocalExecutor:
    def __init__(self, jobs: int, memory: int | None, output: Path | None) -> None:
        self._jobs, self._memory = jobs, memory or NO_LIMITS.memory
        self._workers: dict[Slot, Worker] = defaultdict(lambda: Worker(output))
        self._busy: set[Slot] = set()
        self._host: Host | None = None

    def most_memory(self) -> int:
        # From the total, so that whether a run is skipped does not depend on what else is running.
        return min(self._memory, int(MEMORY_SHARE * machine.total_memory()))

    def prepare(self, configurations: Iterable[Configuration]) -> None:
        from cf4cf_cli.baselevel.run import warm_up

        warm_ups = [partial(warm_up, configuration) for configuration in configurations]
        if START_METHOD == "fork" and (jobs := self.hosts()["local"].slots) > 1:
            _compile_side_by_side(warm_ups, jobs)
        for each in warm_ups:
            each()
        self._host = None

    def hosts(self) -> dict[str, Host]:
        if self._host is None:  # measured while no run takes any of the memory
            available = machine.available_memory()
            slots = max(1, min(self._jobs, available // 2 // WORKER_BYTES))
            if sys.platform == "win32":
                slots = min(slots, MOST_WINDOWS_WORKERS)
            left = max(available - slots * WORKER_BYTES, available // 2)
            self._host = Host(slots, min(self._memory, int(MEMORY_SHARE * left)))
        return {"local": self._host}

    def start(self, slot: Slot, assignment: Assignment) -> None:
        self._workers[slot].start(assignment, assignment.limits)
        self._busy.add(slot)

    def wait(self, seconds: float) -> dict[Slot, JobResult | None]:
        wait_for_any([self._workers[slot] for slot in self._busy], seconds)
        ended = {slot: result for slot in self._busy if (result := self._workers[slot].poll())}
        self._busy -= ended.keys()
        used = {slot: self._workers[slot].memory for slot in self._busy}
        if len(used) > 1 and sum(used.values()) > self.hosts()["local"].memory:  # the estimates were too low
            largest = max(used, key=used.__getitem__)
            self.release(largest)
            ended[largest] = JobResult("crowded", used[largest])
        return dict(ended)

    def release(self, slot: Slot) -> None:
        self._workers[slot].stop()
        self._busy.discard(slot)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        self._busy.clear()


def _compile_side_by_side(warm_ups: Sequence[Callable[[], None]], jobs: int) -> None:
    """Fill the cache of kernels. An idle worker gets the next one that some warm-up lacks."""
    from cf4cf_cli.jit import Variant, first_uncompiled

    workers, busy = [Worker() for _ in range(jobs)], list[Worker]()
    given: set[Variant | None] = {None}  # each once, as one that could not be saved is still lacking
    try:
        while True:
            lacking = (it for it in map(first_uncompiled, warm_ups) if it not in given)
            for worker, variant in zip([it for it in workers if it not in busy], lacking, strict=False):
                worker.start(partial(_apply, Variant.compile, variant), NO_LIMITS)
                given.add(variant)
                busy.append(worker)
            if not busy:
                return
            while not (ended := [worker for worker in busy if worker.poll()]):
                wait_for_any(busy)
            busy = [worker for worker in busy if worker not in ended]
    finally:
        for worker in workers:
            worker.stop()


def parallel_map(function: Callable[[Any], Any], items: list[Any], jobs: int) -> list[Any]:
    """`map` on local workers. An item that fails there is tried here, so that its own error is raised."""
    workers = [Worker() for _ in range(jobs)]
    idle = list(workers)
    busy: dict[Worker, int] = {}
    results: dict[int, Any] = {}
    try:
        while len(results) < len(items):
            while idle and (index := len(results) + len(busy)) < len(items):
                busy[worker := idle.pop()] = index
                worker.start(partial(_apply, function, items[index]), NO_LIMITS)
            wait_for_any(list(busy))
            for worker, index in list(busy.items()):
                if result := worker.poll():
                    results[index] = result.value if result.kind == "done" else function(items[index])
                    del busy[worker]
                    idle.append(worker)
    finally:
        for worker in workers:
            worker.stop()
    return [results[index] for index in range(len(items))]


def _apply(function: Callable[[Any], Any], item: Any, meter: Meter) -> Any:
    return function(item)
