from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
import pytest

from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.execution.prepared import Prepared


@pytest.mark.parametrize(("feedback", "timed"), [("explicit", False), ("counts", True)])
def test_a_dataset_comes_back_the_same_and_memory_mapped(tmp_path, feedback, timed):
    events = Recipe(users=20, items=10, ratings=150, feedback=feedback, timed=timed).generate()
    events = replace(events, user_ids=pa.array([f"é{n}" for n in range(events.n_users)]), item_ids=None)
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
