"""Real runs on a user's data, in a process that is killed when time is up."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.execution.job import cached_fold
from cf4cf_cli.execution.machine import available_memory
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.execution.worker import Limits, Worker, wait_for_any

OUT_OF_TIME = RunResult("skipped", "it did not finish within the budget")


@dataclass(frozen=True)
class _TrialJob:
    data: Prepared
    protocol: EvaluationProtocol
    fold: int
    seed: int
    configuration: Configuration
    memory_limit: int

    def __call__(self, start_clock: Callable[[], None]) -> RunResult:
        from cf4cf_cli.baselevel.run import run

        fold = cached_fold(self.data, self.protocol, self.fold, self.seed)
        start_clock()
        return run(fold, self.configuration, self.memory_limit)


class Bench:
    """Runs configurations one at a time. Leaving its `with` block leaves no process and no file behind."""

    def __init__(self, seed: int, announce: Callable[[str], None] = lambda _: None) -> None:
        self._seed, self._announce = seed, announce
        self._memory = available_memory()
        self._worker = Worker()
        self._folder = tempfile.TemporaryDirectory(prefix="cf4cf-")
        self._shared: dict[Events, Prepared] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._worker.stop()
        self._folder.cleanup()

    def run(
        self,
        ratings: Events,
        protocol: EvaluationProtocol,
        fold: int,
        configuration: Configuration,
        deadline: float,
    ) -> RunResult:
        """The run's result, or `OUT_OF_TIME` once `time.monotonic()` reaches the deadline."""
        if time.monotonic() >= deadline:
            return OUT_OF_TIME
        self._announce(configuration.name)
        if ratings not in self._shared:
            self._shared[ratings] = Prepared.save(Path(self._folder.name, str(len(self._shared))), ratings)
        job = _TrialJob(self._shared[ratings], protocol, fold, self._seed, configuration, self._memory)
        self._worker.start(job, Limits(float("inf"), self._memory))
        while (ending := self._worker.poll()) is None:
            if time.monotonic() >= deadline:
                self._worker.stop()
                return OUT_OF_TIME
            wait_for_any([self._worker])
        return ending.value if ending.kind == "done" else RunResult("failed", ending.value)
