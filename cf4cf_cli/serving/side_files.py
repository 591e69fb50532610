"""The small files of a request: ids, pairs and titles."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.datasets.reading import find_id_column, normalize_ids, read_table
from cf4cf_cli.datasets.reading.table import naming
from cf4cf_cli.errors import InputError
from cf4cf_cli.serving.audience import codes_of
from cf4cf_cli.serving.list_files import taken
from cf4cf_cli.serving.model import Model


def read_ids(path: Path, role: str, model: Model) -> pa.Array:
    """The distinct users or items of a file that has one on each line, or a column of them."""
    table = read_table(path)
    return _ids(table, _place(table, role, model, path), role, model).unique()


def read_pairs(path: Path, model: Model) -> tuple[pa.Array, pa.Array]:
    table = read_table(path)
    if table.num_columns < 2:
        raise InputError(f"{path} has one column; give a user and an item on each line")
    places = (
        [0, 1] if not any(table.column_names) else [_place(table, it, model, path) for it in ("user", "item")]
    )
    return normalize_ids(table.column(places[0])), normalize_ids(table.column(places[1]))


def read_titles(path: Path, model: Model) -> dict[str, pa.Array]:
    """The other columns of a table by item, by the model's codes. An item's first row counts."""
    table = read_table(path)
    if table.num_columns < 2:
        raise InputError(f"{path} has one column; give a table of items and their titles")
    place = _place(table, "item", model, path)
    rows = codes_of(_known("item", model), normalize_ids(table.column(place)))
    if (rows == NEW).all():
        raise InputError(f"{path} has none of the model's items; head the column of their ids 'item'")
    titles: dict[str, pa.Array] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        name = name or "title"
        while name in (*titles, "user", "source", "item", "rank", "score", "rating", "why", "why_item"):
            name = f"item_{name}"
        titles[name if len(titles) != place else "item"] = taken(column.combine_chunks(), rows)
    del titles["item"]
    return titles


def _known(role: str, model: Model) -> pa.Array:
    return getattr(model.recommender.train.all_rows, f"{role}_ids")


def _place(table: pa.Table, role: str, model: Model, path: Path) -> int:
    """The column that has the model's own name for it, else a usual name, else the most known ids."""
    if table.num_columns == 1:
        return 0
    own: Any = getattr(model.read_options, f"{role}_column")
    if own in table.column_names:
        return table.column_names.index(own)
    with naming(str(path)):
        if (place := find_id_column(table, role)) is not None:
            return place
    known = _known(role, model)
    found = [np.count_nonzero(codes_of(normalize_ids(it).unique(), known) != NEW) for it in table.columns]
    if not max(found) or 2 * sorted(found)[-2] > max(found):
        raise InputError(f"{path} has no column that clearly holds the {role}s; head one '{role}'")
    return int(np.argmax(found))


def _ids(table: pa.Table, place: int, role: str, model: Model) -> pa.Array:
    """A lone column's first line is an id if the model knows it, and a header if it reads like one."""
    ids = normalize_ids(table.column(place))
    if table.num_columns == 1:
        known, header = _known(role, model), table.column_names[0]
        if header and header in known.to_pylist() and find_id_column(table, role) is None:
            ids = pa.concat_arrays([pa.array([header]), ids])
    return ids.filter(pa.compute.binary_length(ids).cast(pa.bool_()))
