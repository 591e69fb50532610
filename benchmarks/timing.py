"""Timing a call in this process, or a command in a process of its own."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import psutil

Value = TypeVar("Value")

OURS = "cf4cf"
ROOT = Path(__file__).resolve().parents[1]
CF4CF = Path(sys.executable).with_name("cf4cf")
REPEATS, PATIENCE = 3, 3.0  # work is repeated up to so many times, until it has taken so many seconds
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
SAMPLE_SECONDS = 0.25  # between two readings of the memory


@dataclass(frozen=True)
class Timing:
    """Timings of the same work and case are compared."""

    work: str  # a row of the summary, such as "training MF and BMF"
    tool: str  # OURS, or a peer's name
    seconds: float
    case: str = ""  # such as "BMF, 10 factors"
    quality: str = ""  # such as "ndcg@10 0.123"
    clock: Literal["cpu", "wall"] = "cpu"
    memory_gb: float | None = None


@dataclass(frozen=True)
class Finished:
    """One command, or with `+` several in turn."""

    seconds: float  # by the clock
    memory: int  # the most bytes that all its processes held together
    printed: str

    def __add__(self, later: "Finished") -> "Finished":
        return Finished(self.seconds + later.seconds, max(self.memory, later.memory), later.printed)

    def timing(self, work: str, tool: str = OURS, case: str = "", quality: str = "") -> Timing:
        is_sampled = self.seconds > 4 * SAMPLE_SECONDS
        memory = self.memory / 1e9 if is_sampled else None
        return Timing(work, tool, self.seconds, case, quality, "wall", memory)


def timed(work: Callable[[], Value]) -> tuple[float, Value]:
    """The least CPU time of a few calls, and the last result.

    Compile beforehand, on a tiny input: a slow first call may be the only one.
    """
    times = []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def fastest(command: Callable[[], Finished], repeats: int = REPEATS) -> Finished:
    """The best of a few runs of a command, which must do the same work each time."""
    runs: list[Finished] = []
    while len(runs) < repeats and sum(run.seconds for run in runs) < PATIENCE:
        runs.append(command())
    return min(runs, key=lambda run: run.seconds)


def execute(*words: Any, one_core: bool = False, **variables: Any) -> Finished:
    """Run a command with all the cores, as a user would, or with one core and one thread."""
    dropped = (*THREAD_LIMITS, "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    environment |= dict.fromkeys(THREAD_LIMITS if one_core else (), "1")
    environment |= {name: str(value) for name, value in variables.items()}
    command = list(map(str, words))
    with _peak_memory() as peak, _pinned() if one_core else nullcontext():
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=ROOT, check=False)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr[-3000:]}")
    return Finished(seconds, peak[0], done.stdout)


@contextmanager
def _pinned() -> Iterator[None]:
    """Hold this thread, and so the processes that it starts, to one core, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def _peak_memory() -> Iterator[list[int]]:
    """The most bytes that this process's descendants hold together. Linux counts shared pages once."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(SAMPLE_SECONDS):
            with suppress(psutil.Error):
                family = [process.memory_full_info() for process in psutil.Process().children(recursive=True)]
                peak[0] = max(peak[0], sum(getattr(it, "pss", it.rss) for it in family))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()
