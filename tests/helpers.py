"""Small builders that several test modules share."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import coo_matrix

import cf4cf_cli
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.datasets.events import Events


def training_set_of(matrix, times=None):
    """With exactly these entries, empty rows and columns included. `times` has the matrix's shape."""
    entries = coo_matrix(matrix)
    user_ids, item_ids = (pa.array(map(str, range(size)), pa.string()) for size in entries.shape)
    events = Events.build(
        entries.row,
        entries.col,
        entries.data,
        feedback="counts",
        times=None if times is None else np.asarray(times, np.int64)[entries.row, entries.col],
        user_ids=user_ids,
        item_ids=item_ids,
    )
    return TrainingSet.of(events)


def predict_ratings(model, train, users, items):
    """As a run asks for them: checked, then clipped."""
    return Recommender(None, model, train, None).predict(users, items)


def frame_of(events):
    """As a user's table, with text ids."""
    frame = pd.DataFrame({"user": [f"u{n}" for n in events.users], "item": [f"i{n}" for n in events.items]})
    if events.feedback != "events":
        frame["rating" if events.feedback == "explicit" else "quantity"] = events.values
    return frame if events.times is None else frame.assign(time=events.times.view("datetime64[us]"))


def pairs_of(events):
    """The set of (user id, item id)."""
    users, items = events.user_ids.take(events.users), events.item_ids.take(events.items)
    return set(zip(users.to_pylist(), items.to_pylist(), strict=True))


def with_this_package():
    return os.environ | {"PYTHONPATH": str(Path(cf4cf_cli.__file__).parents[1])}
