"""Saving a recommender with the histories that it scores, and loading it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cf4cf_cli.algorithms.training import Clock, TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.serving import model_file
from cf4cf_cli.serving.parts import Decoder, Encoder, Unsavable

_RULES = (
    "train.matrix sparse[users, items]; train.excluded sparse[users, items]; fallback_scores float[items]?; "
    "train.item_counts int[items]; train.rows.users users[m]; train.all_rows.users users[n]"
)


def encode(recommender: Recommender, about: dict[str, Any]) -> model_file.Stored:
    train, encoder = recommender.train, Encoder()
    parts = {
        "matrix": train.matrix,
        "excluded": train.excluded.astype(np.float32, copy=False),
        "rows": replace(train.rows, file_rows=None, user_ids=None, item_ids=None),
        "all_rows": replace(train.all_rows, file_rows=None),
        "clock": train.clock,
        "is_temporal": train.is_temporal,
        "item_counts": train.item_counts,
        "fallback_scores": recommender.fallback_scores,
        "model": recommender.model,
    }
    content = {name: encoded(encoder, it, recommender.configuration.name) for name, it in parts.items()}
    content["configuration"] = recommender.configuration.entry()
    return model_file.Stored(about, content, encoder.arrays)


def encoded(encoder: Encoder, value: Any, name: str) -> Any:
    try:
        return encoder.encode(value)
    except Unsavable as error:
        raise Unsavable(f"{name} cannot be saved: {error}") from None


def decode(stored: model_file.Stored, path: Path, allow_import: Collection[str]) -> Recommender:
    with model_file.refusing_faults(path):
        content = dict(stored.content)
        configuration = Configuration.model_validate(content.pop("configuration"))
        sizes = dict(zip(("users", "items"), content["matrix"]["shape"], strict=True))
        decoder = Decoder(stored.arrays, sizes, lambda it: model_file.require_allowed(it, allow_import, path))
        parts = {name: decoder.decode(part) for name, part in content.items()}
        all_rows, model, fallback = parts["all_rows"], parts["model"], parts["fallback_scores"]
        rows = replace(parts["rows"], user_ids=all_rows.user_ids, item_ids=all_rows.item_ids)
        train = TrainingSet(
            parts["matrix"],
            parts["excluded"],
            rows,
            all_rows,
            parts["clock"],
            parts["is_temporal"],
            ().__iter__,
        )
        train.item_counts = parts["item_counts"]
        recommender = Recommender(configuration, model, train, fallback)
        decoder.check(recommender, _RULES)
        _check_agreement(recommender)
        return recommender


def _check_agreement(recommender: Recommender) -> None:
    train, rows = recommender.train, recommender.train.all_rows
    spare = recommender.fallback_scores is None  # the rating task's row and column for new users and items
    if not isinstance(rows.user_ids, pa.Array) or not isinstance(rows.item_ids, pa.Array):
        raise ValueError("its ids are not texts")
    sizes = {
        (len(rows.user_ids) + spare, len(rows.item_ids) + spare),
        (rows.n_users + spare, rows.n_items + spare),
        (train.rows.n_users, train.rows.n_items),
    }
    if sizes != {train.matrix.shape}:
        raise ValueError("its ids and its histories differ in number")
    if not isinstance(train.clock, Clock | None) or (train.clock is None) != (train.rows.times is None):
        raise ValueError("its times and its clock disagree")
    if not hasattr(recommender.model, "predict" if spare else "score_histories"):
        raise ValueError("it holds no model of its task")
