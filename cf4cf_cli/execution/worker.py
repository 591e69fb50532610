"""A child process that does one job at a time, and is killed if the job takes too long or too much memory."""

import contextlib
import ctypes
import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any, Literal, NamedTuple

import psutil

from cf4cf_cli.units import show_duration, show_size

POLL_SECONDS = 0.1
# Before it starts its clock, a job has this much longer for imports, compiling and loading data.
SETUP_SECONDS = 600
_PR_SET_PDEATHSIG = 1

# A job is a picklable function. It is handed a function to call when its timed part begins.
Job = Callable[[Callable[[], None]], Any]


class Limits(NamedTuple):
    seconds: float  # of wall time
    memory: int  # bytes, beyond the interpreter and the mapped datasets


class Ending(NamedTuple):
    """How a job ended. `value` is what it returned if it is done, and otherwise the reason."""

    kind: Literal["done", "raised", "crashed", "seconds", "memory"]
    value: Any


class Worker:
    """Keeps its process from job to job, so that jobs share what they cache. It never outlives its parent.

    A forked process starts at once, with the parent's imports and compiled kernels. A parent whose other
    threads are busy must pass `fork=False`.
    """

    def __init__(self, output: Path | None = None, fork: bool = True) -> None:
        self._output = str(output or os.devnull)  # takes whatever jobs print
        self._context: Any = multiprocessing.get_context(
            "fork" if fork and sys.platform == "linux" else "spawn"
        )
        self._process: Any = None

    def start(self, job: Job, limits: Limits) -> None:
        if self._process is None or not self._process.is_alive():
            self._launch()
        self._limits = limits
        self._deadline = time.monotonic() + limits.seconds + SETUP_SECONDS
        with contextlib.suppress(ConnectionError):  # `poll` will find it dead
            self.connection.send(job)

    def poll(self) -> Ending | None:
        """The job's ending, or None while it runs. Call it every `POLL_SECONDS` to enforce the limits."""
        ending = self._receive() or self._check_limits()
        if ending and ending.kind != "done":
            self.stop()
        return ending

    def stop(self) -> None:
        """Kill the process and any that it started. The next job gets a fresh one."""
        if self._process is not None:
            self._kill()
            self._process = None

    def _launch(self) -> None:
        self.stop()
        self.connection, theirs = self._context.Pipe()
        process = self._context.Process(target=_serve, args=(theirs, os.getpid(), self._output))
        process.start()
        theirs.close()
        self._process, self._idle_memory = process, None
        # Also runs when the worker is dropped, and at exit before multiprocessing waits for its children.
        self._kill = Finalize(self, _kill, args=(process, self.connection), exitpriority=0)

    def _receive(self) -> Ending | None:
        is_alive = self._process.is_alive()  # asked first, so that its last words are not missed
        with contextlib.suppress(EOFError, OSError):
            while self.connection.poll():
                message = self.connection.recv()
                if isinstance(message, Ending):
                    return message
                self._deadline, self._idle_memory = time.monotonic() + self._limits.seconds, message
        return None if is_alive else Ending("crashed", _cause_of_death(self._process.exitcode))

    def _check_limits(self) -> Ending | None:
        seconds, memory = self._limits
        if time.monotonic() > self._deadline:
            return Ending("seconds", f"stopped at the time limit of {show_duration(seconds)}")
        if self._idle_memory is not None and _own_memory(self._process.pid) - self._idle_memory > memory:
            return Ending("memory", f"stopped at the memory limit of {show_size(memory)}")
        return None


def wait_for_any(workers: list[Worker]) -> None:
    """Sleep until one of these busy workers has news, or it is time to check their limits."""
    wait([worker.connection for worker in workers], POLL_SECONDS)


def _kill(process: Any, connection: Connection) -> None:
    with contextlib.suppress(psutil.Error):
        descendants = psutil.Process(process.pid).children(recursive=True) if process.is_alive() else []
        for descendant in descendants:
            descendant.kill()
    process.kill()
    process.join()
    connection.close()


def _own_memory(pid: int) -> int:
    """Resident bytes without mapped files, which workers share and the system can drop."""
    try:
        usage = psutil.Process(pid).memory_info()
    except psutil.Error:
        return 0
    return usage.rss - getattr(usage, "shared", 0)


def _cause_of_death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"its process exited with status {exit_code}"
    if -exit_code == signal.SIGKILL:
        return "its process was killed (SIGKILL), perhaps for lack of memory"
    return f"its process crashed ({signal.strsignal(-exit_code)})"


def _serve(connection: Connection, parent: int, output: str) -> None:
    _die_with(parent)
    # These often reach the whole process group. The parent decides, so that no run is blamed for them.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    with Path(output).open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    faulthandler.enable(2)  # a crash leaves its traceback there too
    idle_memory = _own_memory(os.getpid())
    while True:
        job = connection.recv()
        try:
            ending = Ending("done", job(lambda: connection.send(idle_memory)))
        except MemoryError:
            ending = Ending("memory", "ran out of memory")
        except Exception as error:
            traceback.print_exc()
            ending = Ending("raised", f"{type(error).__name__}: {error}")
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        connection.send(ending)


def _die_with(parent: int) -> None:
    if sys.platform == "linux":  # works even while a job holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
