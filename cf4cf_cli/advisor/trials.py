"""Real runs on a user's data, in a process that is killed when time is up."""

import time
from collections.abc import Callable
from typing import Self

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.execution.job import Job
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.execution.scheduler import CANCELLED, JobRunner

OUT_OF_TIME = CANCELLED


class Bench:
    """Runs configurations one at a time. Leaving its `with` block leaves no process and no file behind."""

    def __init__(self, seed: int, announce: Callable[[str], None] = lambda _: None) -> None:
        self._seed = seed
        self._runner = JobRunner(1, announce=lambda job: announce(job.configuration.name))
        self._shared: dict[Events, Prepared] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._runner.__exit__(*error)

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
        if ratings not in self._shared:
            self._shared[ratings] = self._runner.share(ratings)
        job = Job(self._shared[ratings], protocol, fold, self._seed, configuration)
        [(_, result)] = self._runner.run([[job]], deadline)
        return result
