"""The cores and memory that this process may use, within a container or a batch job."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def usable_cpus() -> int:
    """Unlike `joblib.cpu_count`, it heeds SLURM and nested control groups, such as a systemd unit's."""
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
    return min(limit for limit, _ in _memory_limits())


def available_memory() -> int:
    """The bytes that this process could have now."""
    return max(0, min(limit - used for limit, used in _memory_limits()))


def _memory_limits() -> Iterator[tuple[int, int]]:
    """Each limit that applies, and how much of it is in use."""
    system, own = psutil.virtual_memory(), psutil.Process().memory_info().rss
    yield system.total, system.total - system.available
    for name, times in ("SLURM_MEM_PER_NODE", 1), ("SLURM_MEM_PER_CPU", usable_cpus()):
        yield from ((megabytes * 2**20 * times, own) for megabytes in _from_environment(name))
    for folder in _cgroup_folders("memory"):
        used = sum(_numbers(folder, "memory.current", "memory.usage_in_bytes"))
        # Cached files count as used, but the system drops them at need. Version 1 prefixes its sums.
        stat = dict(line.split() for line in _text(folder / "memory.stat").splitlines())
        cached = sum(int(stat.get(f"total_{it}", stat.get(it, 0))) for it in ("active_file", "inactive_file"))
        limits = _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
        yield from ((limit, max(0, used - cached)) for limit in limits)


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
