"""Work in other threads, so that it uses several cores, and so that a signal is heeded during a kernel.

Python handles a signal only between two steps of the main thread. That thread only waits here, and the others
are daemons, so an interrupted program does not wait for them.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
WORK_THREAD = "cf4cf work"
_POLL_SECONDS = 0.05  # a wait with no end would miss a signal that another thread receives
_cores = ContextVar("cores", default=1)


def cores() -> int:
    """How many threads a fit may use. Runs of a study have one each."""
    return _cores.get()


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    token = _cores.set(count)
    try:
        yield
    finally:
        _cores.reset(token)


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS and OpenMP to one thread, so that their sums do not depend on the number of cores."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> Any:
    """Finding the libraries is slow, so it is done again only after an import, which may have loaded one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def is_work_running() -> bool:
    return any(thread.name == WORK_THREAD for thread in threading.enumerate())


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Iterator[Result]:
    """`map`, with up to `jobs` calls at a time. It holds at most twice as many results."""
    turns, pending = threading.Semaphore(jobs), deque[Future[Result]]()

    def call(item: Item, future: Future[Result]) -> None:
        with turns:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(item))
                except BaseException as error:
                    future.set_exception(error)

    def oldest() -> Result:
        while not wait([pending[0]], _POLL_SECONDS).done:
            pass
        return pending.popleft().result()

    try:
        for item in items:
            pending.append(Future())
            threading.Thread(target=call, args=(item, pending[-1]), name=WORK_THREAD, daemon=True).start()
            if len(pending) == 2 * jobs:
                yield oldest()
        while pending:
            yield oldest()
    except BaseException as error:
        running = [future for future in pending if not future.cancel()]
        if not isinstance(error, KeyboardInterrupt):
            wait(running)
        raise


def on_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, on the cores that a fit may use."""
    return in_threads(function, items, cores()) if cores() > 1 else map(function, items)


def in_a_thread(function: Callable[[], Result]) -> Result:
    return next(in_threads(copy_context().run, [function], 1))
