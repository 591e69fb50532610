"""The small files of a request: ids, pairs and titles."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.datasets.reading import find_id_column, normalize_ids, read_table
from cf4cf_cli.datasets.reading.table import naming
from cf4cf_cli.errors import InputError
from cf4cf_cli.serving.audience import codes_of
from cf4cf_cli.serving.list_files import taken
from cf4cf_cli.serving.model import Model

_MOST_TITLE_LINES = 10
_OWN_COLUMNS = ("user", "source", "item", "rank", "score", "prediction", "why", "why_item")


def read_ids(path: Path, role: str, model: Model, may_be_empty: bool = False) -> pa.Array:
    """The distinct users or items of a file that has one on each line, or a column of them."""
    try:
        table = read_table(path)
    except InputError as error:
        if may_be_empty and str(error).endswith("has no rows of data"):
            return _known(role, model)[:0]
        raise
    ids = normalize_ids(table.column(_place(table, role, model, path)))
    if table.column_names == [""]:
        ids = ids[_header_lines(ids, role, model) :]
    elif (
        table.num_columns == 1
        and find_id_column(table, role) is None
        and table.column_names[0] in _known(role, model).to_pylist()
    ):
        ids = pa.concat_arrays([pa.array(table.column_names), ids])  # it only looked like a header
    return ids.filter(pc.binary_length(ids).cast(pa.bool_())).unique()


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
    for at, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if at != place and (name or any(column.to_pylist())):  # a trailing separator makes an empty column
            name = name or "title"
            while name in (*titles, *_OWN_COLUMNS):
                name = f"item_{name}"
            titles[name] = taken(column.combine_chunks(), rows)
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


def _header_lines(ids: pa.Array, role: str, model: Model) -> int:
    """Of a lone column: up to a line that names the role, if no known id comes before that."""
    first = ids[:_MOST_TITLE_LINES]
    for place, code in enumerate(codes_of(first, _known(role, model))):
        if code != NEW:
            break
        text = first[place].as_py()
        if (
            not any(map(str.isdigit, text))
            and find_id_column(pa.Table.from_arrays([first], [text]), role) == 0
        ):
            return place + 1
    return 0
