"""The executor for a Dask cluster.

Dask carries the jobs and the data. cf4cf's own scheduler decides what runs where, and each run takes place
in the same killable child process as on one machine, so that no run can take a Dask worker down.
"""

import asyncio
import logging
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution import machine
from cf4cf_cli.execution.executors import MEMORY_SHARE, Host, Slot, Stopped
from cf4cf_cli.execution.job import Assignment
from cf4cf_cli.execution.worker import JobResult, Worker, wait_for_any
from cf4cf_cli.units import show_duration

log = logging.getLogger(__name__)

CONNECT_SECONDS = 30
REFRESH_SECONDS = 1.0
PATIENCE_SECONDS = 3600  # with no worker at all; a batch queue can be slow

# Dask has many ways to say that the other end has gone, and one of them is no `Exception`.
_CUT_OFF = (Exception, asyncio.CancelledError)


class ClusterExecutor:
    def __init__(self, address: str) -> None:
        self._address = address
        self._hosts: dict[str, Host] = {}
        self._refreshed = float("-inf")
        self._news = threading.Event()
        # Dask futures. Dropping one frees what it holds on the cluster.
        self._sessions: dict[str, Any] = {}  # by host
        self._datasets: dict[str, dict[Path, Any]] = defaultdict(dict)  # by host, then by local folder
        self._running: dict[Slot, Any] = {}
        self._releases: dict[Slot, Any] = {}
        self._used: set[Slot] = set()
        self._lost: set[Slot] = set()

    @cached_property
    def _client(self) -> Any:
        """Connects at first need, so that a study that is up to date needs no cluster."""
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask; install cf4cf's extra 'cluster'") from None
        # Dask logs tracebacks of a lost connection. What matters is reported here.
        logging.getLogger("distributed").handlers = [logging.NullHandler()]
        try:
            return Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise InputError(f"--scheduler {self._address}: {error}; write tcp://HOST:PORT") from None
        except OSError:
            raise Stopped(f"no Dask scheduler answers at {self._address}") from None

    @cached_property
    def _most_memory(self) -> int:
        return max(host.memory for host in self.hosts().values())

    def most_memory(self) -> int:
        return self._most_memory

    def prepare(self, configurations: Iterable[Configuration]) -> None:
        """Nothing: each worker compiles for its own processor."""

    def hosts(self) -> dict[str, Host]:
        if time.monotonic() - self._refreshed > REFRESH_SECONDS:
            self._refresh()
        if not self._hosts:
            log.info("waiting for workers at %s", self._address)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._hosts:
            if time.monotonic() > deadline:
                raise Stopped(f"{self._address} has had no worker for {show_duration(PATIENCE_SECONDS)}")
            time.sleep(REFRESH_SECONDS)
            self._refresh()
        return self._hosts

    def start(self, slot: Slot, assignment: Assignment) -> None:
        host, prepared = slot.host, assignment.job.prepared
        folder = prepared.folder
        files = (
            {} if folder in self._datasets[host] else {it.name: it.read_bytes() for it in prepared.files()}
        )
        try:
            if host not in self._sessions:
                self._sessions[host] = self._submit(host, Session)
            session = self._sessions[host]
            if files:
                log.debug("sending %s to %s", folder.name, host)
                [sent] = self._client.scatter([files], workers=[host], hash=False, timeout=5)
                self._datasets[host][folder] = self._submit(host, Session.receive, session, folder.name, sent)
            after = [self._datasets[host][folder], self._releases.pop(slot, None)]
            future = self._submit(host, Session.run, session, slot.number, assignment, after)
        except _CUT_OFF as error:
            log.debug("could not reach %s: %r", host, error)
            self._lost.add(slot)
            self._forget(host)
            return
        future.add_done_callback(lambda _: self._news.set())
        self._running[slot] = future
        self._used.add(slot)

    def wait(self, seconds: float) -> dict[Slot, JobResult | None]:
        self._news.wait(min(seconds, REFRESH_SECONDS))
        self._news.clear()
        ended: dict[Slot, JobResult | None] = {}
        for slot, future in list(self._running.items()):
            if future.done():
                ended[slot] = self._result(self._running.pop(slot))
        for slot in [slot for slot, result in ended.items() if result is None]:
            self._forget(slot.host)
        ended |= dict.fromkeys(self._lost)
        self._lost.clear()
        return ended

    def release(self, slot: Slot) -> None:
        was_idle = self._running.pop(slot, None) is None  # dropping a future stops the process that runs it
        if was_idle and slot in self._used and (session := self._sessions.get(slot.host)):
            with suppress(*_CUT_OFF):
                self._releases[slot] = self._submit(slot.host, Session.release, session, slot.number)
        self._used.discard(slot)

    def close(self) -> None:
        if "_client" in vars(self):
            with suppress(*_CUT_OFF):
                self._client.close()

    def _submit(self, host: str, function: Any, *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, workers=[host], pure=False)

    def _result(self, future: Any) -> JobResult | None:
        from distributed import CancelledError, KilledWorker

        try:
            # A result whose worker has just died would be waited for for ever.
            return future.result(timeout=CONNECT_SECONDS)
        except _CUT_OFF as error:
            self._refresh()  # raises if the scheduler is the cause
            if isinstance(error, CancelledError | KilledWorker | TimeoutError):
                return None
            return JobResult("raised", f"{error!r}; is the same cf4cf installed on the whole cluster?")

    def _refresh(self) -> None:
        client, workers = self._client, None
        if client.status == "running":
            with suppress(*_CUT_OFF):
                workers = client.sync(
                    client.scheduler.identity, n_workers=-1, callback_timeout=CONNECT_SECONDS
                )
        if workers is None:
            raise Stopped(f"lost the Dask scheduler at {self._address}")
        self._hosts = {
            address: Host(
                about["nthreads"], int(MEMORY_SHARE * (about["memory_limit"] or machine.total_memory()))
            )
            for address, about in workers["workers"].items()
        }
        self._refreshed = time.monotonic()
        for host in self._sessions.keys() - self._hosts.keys():
            self._forget(host)

    def _forget(self, host: str) -> None:
        """Give up all that the host has and does. If it is still there, it starts afresh."""
        self._sessions.pop(host, None)
        self._datasets.pop(host, None)
        self._refreshed = float("-inf")
        self._lost |= {slot for slot in self._running if slot.host == host}
        self._running = {slot: future for slot, future in self._running.items() if slot.host != host}
        self._releases = {slot: future for slot, future in self._releases.items() if slot.host != host}


class Session:
    """What a Dask worker keeps for one client. Dask drops it when the client goes, which cleans it up."""

    def __init__(self) -> None:
        from distributed import get_worker

        self._folder = tempfile.TemporaryDirectory(prefix="cf4cf-", dir=get_worker().local_directory)
        self._workers: dict[int, Worker] = defaultdict(lambda: Worker(fork=False))

    def __reduce__(self) -> Any:
        """Processes and files cannot move, so a session that Dask copies is an empty one."""
        return Session, ()

    def receive(self, name: str, files: dict[str, bytes]) -> None:
        folder = Path(self._folder.name, name)
        folder.mkdir(exist_ok=True)
        for file, content in files.items():
            (folder / file).write_bytes(content)

    def run(self, number: int, assignment: Assignment, after: Any) -> JobResult | None:
        """Dask calls this once the futures in `after` are done."""
        from distributed import get_worker

        job = assignment.job
        folder = Path(self._folder.name, job.prepared.folder.name)
        if not folder.exists():
            return None
        host, worker = get_worker(), self._workers[number]
        task = host.state.tasks[host.get_current_task()]
        job = replace(job, prepared=replace(job.prepared, folder=folder))
        worker.start(replace(assignment, job=job), assignment.limits)
        while (result := worker.poll()) is None:
            if task.state == "cancelled" or host.status.name in ("closing", "closed"):
                worker.stop()
                return None
            wait_for_any([worker])
        return result

    def release(self, number: int) -> None:
        self._workers[number].stop()
