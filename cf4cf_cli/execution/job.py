"""What a worker does for one run, on this machine or on another."""

import errno
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cf4cf_cli.baselevel import metrics, ranking_metrics
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.keys import run_key
from cf4cf_cli.baselevel.outcomes import Outcome, RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.execution.run_store import Record, encode
from cf4cf_cli.hashing import digest

if TYPE_CHECKING:
    from cf4cf_cli.baselevel.folds import Fold


_DISK_IS_FULL = tuple(f"OSError: [Errno {number}]" for number in (errno.ENOSPC, errno.EDQUOT))

_last_fold: dict[str, "Fold"] = {}  # at most one; the runs of a task share it, and the work it caches


@dataclass(frozen=True)
class RunJob:
    key: str
    label: str
    prepared: Prepared
    protocol: EvaluationProtocol
    fold: int
    seed: int
    configuration: Configuration
    metrics: tuple[str, ...]
    memory_limit: int

    def __call__(self, start_clock: Callable[[], None]) -> tuple[Record, bytes]:
        """The run's record, and its file for the store."""
        from cf4cf_cli.baselevel.run import run, warm_up

        data = self.protocol.identity(self.prepared.fingerprint, self.prepared.scale)
        if run_key(data, self.fold, self.configuration.identity(), self.seed) != self.key:
            raise RuntimeError(f"the worker has another version of cf4cf, or of {self.configuration.use}")
        warm_up(self.configuration)
        fold = cached_fold(self.prepared, self.protocol, self.fold, self.seed)
        is_too_large = memory_for(self.configuration, fold.train_rows.shape) > self.memory_limit
        if not is_too_large:  # else it is about to be skipped, and must not be stopped first
            start_clock()
        result = run(fold, self.configuration, self.memory_limit)
        if result.reason.startswith(_DISK_IS_FULL):  # no fault of the algorithm's, so not to be stored
            raise RuntimeError(result.reason)
        lacked_memory = (is_too_large and not fold.problem) or result.reason.startswith("MemoryError")
        described: dict[str, Any] = {
            field.name: getattr(result, field.name) for field in fields(RunResult) if field.name != "outcome"
        }
        record = Record(
            **described,
            label=self.label,
            stopped_by={"memory": self.memory_limit} if lacked_memory else {},
            scores=score(self.metrics, result.outcome) if result.outcome else {},
            scored_with=metrics_version(),
        )
        return record, encode(record, result.outcome)


def cached_fold(prepared: Prepared, protocol: EvaluationProtocol, number: int, seed: int) -> "Fold":
    """The fold, prepared only if it is not the one that this process used last."""
    from cf4cf_cli.baselevel.folds import prepare_fold

    identity = digest(protocol.identity(prepared.fingerprint, prepared.scale), number, seed)
    if identity not in _last_fold:
        _last_fold.clear()
        _last_fold[identity] = prepare_fold(prepared.load(), protocol, number, seed)
    return _last_fold[identity]


def memory_for(configuration: Configuration, shape: Shape) -> int:
    from cf4cf_cli.baselevel.run import estimate_memory

    try:
        return estimate_memory(configuration, shape)
    except Exception:  # a user's own code; the run itself will fail with the reason
        return 0


def score(names: Iterable[str], outcome: Outcome) -> dict[str, list[float]]:
    """Each metric's value and standard error."""
    with _thread_pools().limit(limits=1):  # sums must not depend on the number of cores
        return {
            name: [metrics.measure(name, outcome), metrics.standard_error(name, outcome)] for name in names
        }


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def metrics_version() -> str:
    """Changes with the metrics' source, so that scores are then taken afresh from the stored outcomes."""
    return digest([Path(str(module.__file__)).read_text("utf-8") for module in (metrics, ranking_metrics)])
