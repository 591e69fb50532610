"""Recommendations as a file."""

from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

from cf4cf_cli.files import replacing
from cf4cf_cli.formulas import defused

_CHANGED_IDS = " Ids that a spreadsheet would run as formulas start with an apostrophe; .parquet keeps them."


def write_lists(lists: pa.Table, path: Path) -> str:
    """Parquet if the name says so, else delimited text. Returns a note on any id that had to be changed."""
    suffix = path.suffix.lower()
    with replacing(path) as partial:
        if suffix == ".parquet":
            parquet.write_table(lists, partial)
            return ""
        safe = lists
        for place, name in enumerate(("user", "item")):
            safe = safe.set_column(place, name, _defused_ids(lists[name]))
        csv.write_csv(safe, partial, csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ","))
    return "" if safe.equals(lists) else _CHANGED_IDS


def _defused_ids(ids: pa.ChunkedArray) -> pa.Array:
    coded = ids.combine_chunks().dictionary_encode()  # so that each id is looked at once
    return pa.array(map(defused, coded.dictionary.to_pylist()), ids.type).take(coded.indices)
