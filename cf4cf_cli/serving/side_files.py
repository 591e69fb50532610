"""The small files of a request: ids, pairs and titles."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.datasets.reading import ReadOptions, id_columns, normalize_ids, read_table
from cf4cf_cli.datasets.reading.names import ID, fits
from cf4cf_cli.datasets.reading.table import excerpt
from cf4cf_cli.errors import InputError, NoRowsError
from cf4cf_cli.serving.audience import codes_of
from cf4cf_cli.serving.list_files import taken
from cf4cf_cli.serving.model import Model

_MOST_TITLE_LINES = 10
_OWN_COLUMNS = ("user", "source", "item", "rank", "score", "prediction", "why", "why_item")


def read_ids(path: Path, role: str, model: Model, may_be_empty: bool = False) -> pa.Array:
    """The distinct users or items of a file that has one on each line, or a column of them."""
    try:
        table, place = _read_by_id(path, role, model)
    except InputError as error:
        if may_be_empty and isinstance(error, NoRowsError):
            return _known(role, model)[:0]
        table, place = _whole_lines(path, role, model), 0
        if table is None:
            raise
    ids = normalize_ids(table.column(place), _known(role, model))
    if table.column_names == [""]:
        ids = ids[_header_lines(ids, role, model) :]
    return ids.filter(pc.binary_length(ids).cast(pa.bool_())).unique()


def read_pairs(path: Path, model: Model) -> tuple[pa.Array, pa.Array]:
    table = read_table(path)
    if table.num_columns < 2:
        raise InputError(f"{path} has one column; give a user and an item on each line")
    places = (
        [0, 1] if not any(table.column_names) else [_place(table, it, model, path) for it in ("user", "item")]
    )
    users, items = (table.column(place) for place in places)
    return normalize_ids(users, _known("user", model)), normalize_ids(items, _known("item", model))


def read_titles(path: Path, model: Model) -> dict[str, pa.Array]:
    """The other columns of a table by item, by the model's codes. An item's first row counts."""
    table, place = _read_by_id(path, "item", model)
    if table.num_columns < 2:
        raise InputError(f"{path} has one column; give a table of items and their titles")
    items = _known("item", model)
    rows = codes_of(items, normalize_ids(table.column(place), items))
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


def _read_by_id(path: Path, role: str, model: Model) -> tuple[pa.Table, int]:
    """A table, and the place of its ids. The model's ids show whether the first line is a header."""
    table, known = read_table(path), _known(role, model)
    names = table.column_names
    if table.num_rows == 1 and table.num_columns > 1 and not any(names):
        cells = [column[0].as_py() for column in table.columns]
        named = _named_places(cells, role, model)
        if named and not any(_is_among(cells[at], known) for at in named):
            raise NoRowsError(f"{path}: has no rows of data")
    if any(name and _is_among(name, known) for name in names):  # such as POST, above numbers
        columns = [[name, *it.to_pylist()] for name, it in zip(names, table.columns, strict=True)]
        whole = pa.table(columns, [""] * len(names))
        place = _place(table if _named_places(names, role, model) else whole, role, model, path)
        if _is_among(names[place], known):
            return whole, place
    return table, _place(table, role, model, path)


def _is_among(text: str, ids: pa.Array) -> bool:
    """An Arrow value made of `text` would import pandas."""
    return text in ids.filter(pc.starts_with(ids, text)).to_pylist()


def _whole_lines(path: Path, role: str, model: Model) -> pa.Table | None:
    """The file as one column, if that holds a known id. `Gadget 25` and `Mug, large` look like two."""
    with suppress(InputError):
        table = read_table(path, ReadOptions(separator="none", header=False))
        if table.num_columns == 1 and _count_known(table.column(0), role, model):
            return table
    return None


def _count_known(ids: pa.Array | pa.ChunkedArray, role: str, model: Model) -> int:
    known = _known(role, model)
    return int(np.count_nonzero(codes_of(normalize_ids(ids, known).unique(), known) != NEW))


def _named_places(header: list[str], role: str, model: Model) -> list[int]:
    """The column that has the model's own name for it, else those with a usual name."""
    own: Any = getattr(model.read_options, f"{role}_column")
    return [header.index(own)] if own in header else id_columns(header, role)


def _place(table: pa.Table, role: str, model: Model, path: Path) -> int:
    """The column that is named for the role. Where names do not decide, the one with the most known ids."""
    if table.num_columns == 1:
        return 0
    header = table.column_names
    places = list(named := _named_places(header, role, model))
    if named and fits(header[named[0]], "(name|title)$"):  # as in `id,title`, where either may be the id
        places += [at for at, name in enumerate(header) if fits(name, f"^{ID}")]
    if len(places) == 1:
        return places[0]
    found = {at: _count_known(table.column(at), role, model) for at in places or range(len(header))}
    best, second = sorted(found, key=lambda at: -found[at])[:2]
    if found[best] and found[best] >= 2 * found[second]:
        return best
    if len(named) == 1:
        return named[0]
    among = f" ({' or '.join(repr(excerpt(header[at])) for at in named)}?)" * bool(named)
    raise InputError(f"{path} has no column that clearly holds the {role}s{among}; head only one '{role}'")


def _header_lines(ids: pa.Array, role: str, model: Model) -> int:
    """Of a lone column: up to a line that names the role, if no known id comes before that."""
    first = ids[:_MOST_TITLE_LINES]
    for place, code in enumerate(codes_of(first, _known(role, model))):
        if code != NEW:
            break
        text = first[place].as_py()
        if not any(map(str.isdigit, text)) and id_columns([text], role):
            return place + 1
    return 0
