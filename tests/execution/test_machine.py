import os

import pytest

from cf4cf_cli.errors import InputError
from cf4cf_cli.execution import machine
from cf4cf_cli.execution.executors import WORKER_BYTES, LocalExecutor, parallel_map
from cf4cf_cli.units import parse_duration, parse_size

VERSION_2 = {
    "own": "0::/job/step",
    "job/cpu.max": "350000 100000",
    "job/memory.max": "2000000",
    "job/step/cpu.max": "max 100000",
    "job/step/memory.max": "max",
}
VERSION_1 = {
    "own": "4:cpu,cpuacct:/box\n3:memory:/box",
    "cpu,cpuacct/cpu.cfs_quota_us": "-1",
    "cpu,cpuacct/cpu.cfs_period_us": "100000",
    "cpu,cpuacct/box/cpu.cfs_quota_us": "300000",
    "cpu,cpuacct/box/cpu.cfs_period_us": "100000",
    "memory/memory.limit_in_bytes": "2000000",
}
STAT_1 = "active_file 1\ninactive_file 2\ntotal_active_file 100000\ntotal_inactive_file 200000"
STAT_2 = "anon 1100000\nshmem 100000\nactive_file 100000\ninactive_file 200000"


def write_all(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")


@pytest.fixture
def large_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32), raising=False)
    for name in ("SLURM_CPUS_PER_TASK", "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_containers_limits_are_respected(large_machine, files):
    write_all(large_machine, files)
    assert machine.usable_cpus() == 3
    assert machine.total_memory() == machine.available_memory() == 2_000_000


def test_a_batch_jobs_limits_are_respected(large_machine, monkeypatch):
    assert machine.usable_cpus() == 32
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "6")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    assert (machine.usable_cpus(), machine.total_memory()) == (6, 100 * 2**20)
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "10")
    assert machine.total_memory() == 60 * 2**20


def test_units():
    assert [parse_size(text) for text in ("1.5GB", "2 MiB", "8g")] == [1_500_000_000, 2 * 2**20, 8 * 10**9]
    assert [parse_duration(given) for given in (90, "30m", "1.5 h")] == [90, 1800, 5400]
    for bad in (8, "0GB", "-1GB", "lots"):
        with pytest.raises(InputError):
            parse_size(bad)


def test_parallel_map_keeps_order_and_raises_an_items_own_error():
    assert parallel_map(int, list("31415"), jobs=2) == [3, 1, 4, 1, 5]
    with pytest.raises(ValueError, match="'x'"):
        parallel_map(int, list("3x1"), jobs=2)


@pytest.mark.parametrize(
    "files",
    [
        VERSION_1 | {"memory/memory.usage_in_bytes": "1500000", "memory/memory.stat": STAT_1},
        VERSION_2 | {"job/memory.current": "1500000", "job/memory.stat": STAT_2},
    ],
)
def test_what_a_container_uses_is_not_available_but_its_cached_files_are(large_machine, files):
    write_all(large_machine, files)
    assert (machine.total_memory(), machine.available_memory()) == (2_000_000, 800_000)


def test_workers_and_their_jobs_leave_some_of_a_small_memory_free(monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 2**30)
    [host] = LocalExecutor(64, None, None).hosts().values()
    assert host.slots == 2
    assert 2**29 < host.memory < 0.9 * (2**30 - 2 * WORKER_BYTES)
