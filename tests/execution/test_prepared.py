import errno
import multiprocessing
import os
import resource
import shutil
import signal
import time
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.execution import prepared
from cf4cf_cli.execution.prepared import Prepared


@pytest.mark.parametrize(("feedback", "timed"), [("explicit", False), ("counts", True)])
def test_a_dataset_comes_back_the_same_and_memory_mapped(tmp_path, feedback, timed):
    events = Recipe(users=20, items=10, ratings=150, feedback=feedback, timed=timed).generate()
    events = replace(events, user_ids=pa.array([f"é{n}" for n in range(events.n_users)]))
    Prepared.save(tmp_path / "d", events)
    allocated = pa.total_allocated_bytes()
    loaded = Prepared.find(tmp_path / "d").load()
    assert pa.total_allocated_bytes() <= allocated
    assert isinstance(loaded.users.base, np.memmap)
    for field in fields(events):
        ours, theirs = getattr(loaded, field.name), getattr(events, field.name)
        assert np.array_equal(ours, theirs)
        assert type(ours) is type(theirs)
    assert replace(loaded).fingerprint == loaded.fingerprint == events.fingerprint


@pytest.fixture
def saved(tmp_path):
    return Prepared.save(tmp_path / "d", Recipe(users=20, items=10, ratings=150).generate())


def flip_last_byte(file):
    status, content = file.stat(), file.read_bytes()
    file.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("damage", [flip_last_byte, Path.unlink])
def test_a_damaged_dataset_is_not_found(saved, damage):
    time.sleep(0.02)  # past the tick of the file system's clock
    damage(saved.folder / "items.npy")
    assert Prepared.find(saved.folder) is None


def test_damage_that_changes_no_stamp_is_refused_on_loading_and_then_not_found(tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "source_stamps", lambda files: [])
    saved = Prepared.save(tmp_path / "d", Recipe(users=20, items=10, ratings=150).generate())
    flip_last_byte(saved.folder / "items.npy")
    with pytest.raises(OSError, match=r"items\.npy is damaged"):
        Prepared.find(saved.folder).load()
    assert Prepared.find(saved.folder) is None


def test_a_copy_is_found_and_its_arrays_are_read_only_the_first_time(saved, tmp_path, monkeypatch):
    shutil.copytree(saved.folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert Prepared.find(tmp_path / "copy").about == saved.about
    monkeypatch.delattr(prepared, "_checksum")
    assert Prepared.find(tmp_path / "copy")
    assert Prepared.find(saved.folder)


def save_without_room(folder, users, id_length):
    events = Recipe(users=users, items=40, ratings=10 * users).generate()
    events = replace(events, user_ids=pa.array(["x" * id_length] * events.n_users))
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
    Prepared.save(folder, events)


@pytest.mark.parametrize(("users", "id_length"), [(1000, 1), (20, 10_000)], ids=["rows", "ids"])
def test_a_write_that_fails_names_the_systems_reason_and_the_folder(tmp_path, users, id_length):
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(OSError) as raised:
        pool.apply(save_without_room, (tmp_path / "d", users, id_length))
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, str(tmp_path / "d"))
    assert not list(tmp_path.iterdir())
