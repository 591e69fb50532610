"""A child process that does one piece of work at a time, and is killed if that passes its limits."""

import ctypes
import faulthandler
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.util import Finalize
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

import psutil

from cf4cf_cli.units import show_duration, show_size

START_METHOD = "fork" if sys.platform == "linux" else "spawn"
POLL_SECONDS = 0.1
# Before it starts its meter, work has this much longer for imports, compiling and loading data.
SETUP_SECONDS = 600
# Work that starts above its memory limit may grow this much, so that it has the time to decline.
SLACK_BYTES = 16 * 2**20

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_SIGNALLED = 128  # as in a shell, an exit status above it names the signal that ended the process
_launching = threading.Lock()


class Limits(NamedTuple):
    time: float  # seconds on the clock
    memory: int  # bytes, beyond the interpreter, its libraries and the mapped datasets


class JobResult(NamedTuple):
    """`value` is what the work returned if it is done, and otherwise the reason.

    "crowded" work was stopped within its own limit, to leave memory for others. Its value is its bytes.
    """

    kind: Literal["done", "raised", "crashed", "time", "memory", "crowded"]
    value: Any


class _Started(NamedTuple):
    pid: int
    exempt: int  # the bytes that do not count towards the limit
    used: int  # the bytes beyond those


class Meter:
    """The worker's side of the limits."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._exempt = connection, _own_memory(os.getpid())

    def used(self) -> int:
        """The bytes that count towards the memory limit now."""
        return max(0, _own_memory(os.getpid()) - self._exempt)

    @contextmanager
    def exempting(self) -> Iterator[None]:
        """Leave out of the count whatever memory the block keeps, such as that of imports."""
        before = _own_memory(os.getpid())
        yield
        self._exempt += max(0, _own_memory(os.getpid()) - before)

    def start(self) -> None:
        """Apply the limits from now on."""
        self._connection.send(_Started(os.getpid(), self._exempt, self.used()))


Work = Callable[[Meter], Any]  # it must be picklable


class Worker:
    """Keeps its process from job to job, so that jobs share what they cache.

    Neither that process nor any that it starts outlives the parent. A forked process starts at once, with the
    parent's imports and compiled kernels. A parent whose other threads are busy must pass `fork=False`.
    """

    def __init__(self, output: Path | None = None, fork: bool = True) -> None:
        self._output = str(output or os.devnull)  # takes whatever jobs print
        self._context: Any = multiprocessing.get_context(START_METHOD if fork else "spawn")
        self._process: Any = None
        self.memory = 0  # the bytes that counted towards the limit at the last `poll`

    def start(self, work: Work, limits: Limits) -> None:
        if self._process is None or not self._process.is_alive():
            self._launch()
        self._limits, self.memory = limits, 0
        self._started: _Started | None = None
        self._deadline = time.monotonic() + limits.time + SETUP_SECONDS
        with suppress(ConnectionError):  # `poll` will find it dead
            self.connection.send(work)

    def poll(self) -> JobResult | None:
        """The result, or None while the work goes on. Call it every `POLL_SECONDS` to enforce the limits."""
        result = self._receive() or self._check_limits()
        if result and result.kind != "done":
            self.stop()
        return result

    def stop(self) -> None:
        """Kill the process and any that it started. The next job gets a fresh one."""
        if self._process is not None:
            self._kill()
            self._process = None

    def _launch(self) -> None:
        self.stop()
        self.connection, theirs = self._context.Pipe()
        process = self._context.Process(target=_serve, args=(theirs, os.getpid(), self._output), daemon=False)
        with _free_to_start(self._context.get_start_method()):
            process.start()
        theirs.close()
        self._process = process
        # Also runs when the worker is dropped, and at exit before multiprocessing waits for its children.
        self._kill = Finalize(self, _kill, args=(process, self.connection), exitpriority=0)

    def _receive(self) -> JobResult | None:
        is_alive = self._process.is_alive()  # asked first, so that its last message is not missed
        with suppress(EOFError, OSError):
            while self.connection.poll():
                message = self.connection.recv()
                if isinstance(message, JobResult):
                    return message
                self._deadline, self._started = time.monotonic() + self._limits.time, message
        return None if is_alive else JobResult("crashed", _cause_of_death(self._process.exitcode))

    def _check_limits(self) -> JobResult | None:
        seconds, memory = self._limits
        if time.monotonic() > self._deadline:
            return JobResult("time", f"stopped at the time limit of {show_duration(seconds)}")
        if self._started:
            pid, exempt, used = self._started
            self.memory = _own_memory(pid) - exempt
            if self.memory > max(memory, used + SLACK_BYTES):
                return JobResult("memory", f"stopped at the memory limit of {show_size(memory)}")
        return None


def wait_for_any(workers: list[Worker], seconds: float = POLL_SECONDS) -> None:
    """Sleep until one of these busy workers has news, or it is time to check their limits."""
    wait([worker.connection for worker in workers], min(seconds, POLL_SECONDS))


@contextmanager
def _free_to_start(method: str) -> Iterator[None]:
    """Lift two of multiprocessing's rules, which a library cannot ask its callers to keep.

    A daemon, such as a pool's worker, may start no process, lest that outlive it; ours never do. And `spawn`
    runs the caller's script again unless the main module is empty.
    """
    with _launching:
        current, main = multiprocessing.current_process(), sys.modules["__main__"]
        was_daemon, current.daemon = current.daemon, False
        if method == "spawn":
            sys.modules["__main__"] = ModuleType("__main__")
        try:
            yield
        finally:
            current.daemon, sys.modules["__main__"] = was_daemon, main


def _kill(process: Any, connection: Connection) -> None:
    if process.is_alive():
        _kill_descendants(process.pid)
    process.kill()
    process.join()
    connection.close()


def _kill_descendants(pid: int) -> None:
    """Look again after each round, since a process may have started another meanwhile."""
    killed: set[psutil.Process] = set()
    with suppress(psutil.Error):
        while found := set(psutil.Process(pid).children(recursive=True)) - killed:
            for process in found:
                with suppress(psutil.Error):
                    process.kill()
            killed |= found


def _own_memory(pid: int) -> int:
    """Resident bytes without mapped files, which workers share and the system can drop."""
    try:
        usage = psutil.Process(pid).memory_info()
    except psutil.Error:
        return 0
    return usage.rss - getattr(usage, "shared", 0)


def _cause_of_death(status: int) -> str:
    number = -status if status < 0 else status - _SIGNALLED
    if number not in signal.valid_signals():
        return f"its process exited with status {status}"
    if number == getattr(signal, "SIGKILL", None):
        return "its process was killed (SIGKILL), perhaps for lack of memory"
    return f"its process crashed ({signal.strsignal(number)})"


def _serve(connection: Connection, parent: int, output: str) -> None:
    global _launching
    _launching = threading.Lock()  # a forked process inherits it locked
    with Path(output).open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    # A notebook's own streams would lead back to the notebook.
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    _leave_signals_to_the_parent()
    if sys.platform == "linux":
        _fork_under_a_guard(parent, connection)
        _leave_signals_to_the_parent()
    else:
        threading.Thread(target=_watch_the_parent, daemon=True).start()
    faulthandler.enable(2)  # a crash leaves its traceback there too
    meter = Meter(connection)
    while True:
        message = connection.recv_bytes()
        try:
            result = JobResult("done", pickle.loads(message)(meter))
        except MemoryError:
            result = JobResult("memory", "ran out of memory")
        except Exception as error:
            with suppress(OSError):
                traceback.print_exc()
            result = JobResult("raised", f"{type(error).__name__}: {error}")
        with suppress(OSError):
            sys.stdout.flush()
        connection.send(result)


def _leave_signals_to_the_parent() -> None:
    """Requests to stop often reach the whole process group, and no run is to be blamed for them.

    `SIG_IGN` would pass to the processes that an algorithm starts, which it then could not terminate.
    """
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    own = os.getpid()

    def handle(number: int, _: Any) -> None:
        if os.getpid() != own:  # a fork that an algorithm made
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    signal.set_wakeup_fd(-1)  # else the parent's event loop would be told of this process's signals
    for number in numbers:
        signal.signal(number, handle)


def _fork_under_a_guard(parent: int, connection: Connection) -> None:
    """Return in a new process. This one stays as its guard, and kills all below it when either side ends.

    The guard adopts orphans, so it also finds a process that has left the session. It runs no job, so it can
    act while a job holds the interpreter's lock.
    """
    prctl, guard = ctypes.CDLL(None).prctl, os.getpid()
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if not (worker := os.fork()):
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != guard:
            os._exit(1)
        with suppress(OSError):  # if memory runs out between two polls, the system is to kill this process
            Path("/proc/self/oom_score_adj").write_text("1000")
        return
    connection.close()
    os.setsid()  # out of reach of a SIGKILL to the whole process group
    signal.signal(signal.SIGUSR1, lambda *_: _kill_descendants(guard))
    prctl(_PR_SET_PDEATHSIG, signal.SIGUSR1, 0, 0, 0)
    if os.getppid() != parent:
        _kill_descendants(guard)
    while (ended := os.wait())[0] != worker:
        pass
    _kill_descendants(guard)
    status = os.waitstatus_to_exitcode(ended[1])
    os._exit(status if status >= 0 else _SIGNALLED - status)


def _watch_the_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    _kill_descendants(os.getpid())
    os._exit(1)
