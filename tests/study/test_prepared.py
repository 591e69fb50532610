import numpy as np
import pytest

from cf4cf_cli.datasets.events import ROW_FIELDS
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.execution.prepared import Prepared


@pytest.mark.parametrize(("feedback", "timed"), [("explicit", False), ("counts", True)])
def test_a_dataset_comes_back_the_same_and_memory_mapped(tmp_path, feedback, timed):
    ratings = Recipe(users=20, items=10, ratings=150, feedback=feedback, timed=timed).generate()
    Prepared.save(tmp_path / "d", ratings)
    loaded = Prepared.find(tmp_path / "d").load()
    for name in (*ROW_FIELDS, "feedback", "scale", "shape"):
        assert np.array_equal(getattr(loaded, name), getattr(ratings, name))
    assert loaded.take(slice(None)).fingerprint == loaded.fingerprint == ratings.fingerprint
    assert isinstance(loaded.users.base, np.memmap)
