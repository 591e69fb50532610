"""The cores and memory that this process may use, within a container or a batch job."""

import math
import os
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def usable_cpus() -> int:
    limits: list[float] = [os.cpu_count() or 1, *_from_environment("SLURM_CPUS_PER_TASK")]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for folder in _cgroup_folders("cpu"):
        quota = _numbers(folder, "cpu.max") or _numbers(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2:
            limits.append(quota[0] / quota[1])
    return max(1, math.floor(min(limits)))


def total_memory() -> int:
    """The bytes that this process could have if nothing else were running."""
    limits = [psutil.virtual_memory().total]
    limits += [megabytes * 2**20 for megabytes in _from_environment("SLURM_MEM_PER_NODE")]
    limits += [megabytes * 2**20 * usable_cpus() for megabytes in _from_environment("SLURM_MEM_PER_CPU")]
    for folder in _cgroup_folders("memory"):
        limits += _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
    return min(limits)


def available_memory() -> int:
    """The bytes that this process could have now."""
    return min(total_memory(), psutil.virtual_memory().available)


def _cgroup_folders(controller: str) -> list[Path]:
    """This process's control group and all above it, since the limits of each apply."""
    folders = []
    for line in _text(OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            own = Path(path.lstrip("/"))
            folders += [CGROUPS / controllers / group for group in (own, *own.parents)]
    return folders


def _numbers(folder: Path, *names: str) -> list[int]:
    """The numbers in these files. "No limit" is written `max` or -1, and so left out."""
    return [int(word) for name in names for word in _text(folder / name).split() if word.isdecimal()]


def _from_environment(name: str) -> list[int]:
    value = os.environ.get(name, "")
    return [int(value)] if value.isdecimal() and int(value) else []


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
