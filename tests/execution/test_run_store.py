import io
import json
import zlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow
import pytest

from cf4cf_cli.baselevel.outcomes import Errors, RunResult
from cf4cf_cli.execution import run_store
from cf4cf_cli.execution.run_store import RunStore

ERRORS = Errors(np.array([0, 2]), np.array([0.5, -1], np.float32))


def store_as_release_1(path, status, stopped_by, arrays=()):
    record = {"status": status, "reason": "why", "fit_seconds": 1.0, "eval_seconds": 0.5, "test_users": 1}
    record |= {"cold_users": 0, "note": "", "tuned": None, "label": "GA on a", "stopped_by": stopped_by}
    record |= {"scores": {}, "scored_with": ""}
    frame = io.BytesIO()
    for array in arrays:
        np.save(frame, array)
    header = {"format": 1, "record": record, "outcome": "Errors" if arrays else None, "bytes": frame.tell()}
    body = json.dumps(header).encode() + b"\n" + pyarrow.compress(frame.getvalue(), "zstd", asbytes=True)
    path.write_bytes(b"%08x\n" % zlib.crc32(body) + body)


def test_a_result_comes_back_the_same(tmp_path):
    store, result = RunStore(tmp_path), RunResult("ok", outcome=ERRORS, scores={"rmse": [0.8, 0.1]})
    store.put("key", result)
    assert store.survey(["key", "absent"], verify=True)["key"].record == replace(result, outcome=None)
    assert all(map(np.array_equal, store.outcome("key"), ERRORS))


@pytest.mark.parametrize(
    ("status", "stopped_by", "cause", "limit"),
    [
        ("ok", {}, None, None),
        ("failed", {}, "unknown", None),
        ("failed", {"seconds": 2.0}, "time", 2.0),
        ("skipped", {"memory": 1000}, "memory", 1000),
    ],
)
def test_release_1s_runs_are_read(tmp_path, status, stopped_by, cause, limit):
    store = RunStore(tmp_path)
    store_as_release_1(store.path("key"), status, stopped_by)
    record = store.survey(["key"], verify=True)["key"].record
    assert (record.status, record.cause, record.limit, record.label) == (status, cause, limit, "GA on a")


def test_an_outcome_that_was_stored_with_fewer_fields_gets_the_defaults(tmp_path, monkeypatch):
    class Longer(NamedTuple):
        starts: np.ndarray
        errors: np.ndarray
        more: np.ndarray | None = None

    store = RunStore(tmp_path)
    store_as_release_1(store.path("key"), "ok", {}, ERRORS[:2])
    monkeypatch.setitem(run_store._OUTCOMES, "Errors", Longer)
    assert (list(store.outcome("key").errors), store.outcome("key").more) == ([0.5, -1], None)
