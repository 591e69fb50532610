"""One writer at a time for each study. The system frees the lock of a holder that dies."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cf4cf_cli.files import read_json, write_json

# Long enough for `status` to finish looking, or for the workers of a killed holder to go.
PATIENCE_SECONDS = 1.0


class Busy(Exception):
    """Another process holds the study."""


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=PATIENCE_SECONDS)
    except Timeout:
        raise Busy(describe(read_json(folder / "holder.json") or {})) from None
    try:
        about = {
            "pid": os.getpid(),
            "host": socket.gethostname(),
            "since": datetime.now().astimezone().isoformat(timespec="seconds"),
            "command": " ".join(["cf4cf", *sys.argv[1:]]),
        }
        write_json(folder / "holder.json", about)
        yield
    finally:
        (folder / "holder.json").unlink(missing_ok=True)
        lock.release()


def announce(folder: Path, **doing: Any) -> None:
    """For the holder: tell those who look what it is doing now."""
    if about := read_json(folder / "holder.json"):
        write_json(folder / "holder.json", about | doing)


def holder(folder: Path) -> dict[str, Any] | None:
    """The live process that holds the study, if there is one."""
    about = read_json(folder / "holder.json")
    if about is None:
        return None
    try:
        with FileLock(folder / "lock", timeout=0):
            return None
    except (Timeout, PermissionError):  # who may only read the folder has to take its word
        return about


def describe(about: dict[str, Any]) -> str:
    if not about:
        return "another process"
    return f"process {about['pid']} on {about['host']} (`{about['command']}`, since {about['since']})"
