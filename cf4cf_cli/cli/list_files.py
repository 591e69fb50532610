"""Recommendations as a file."""

import pyarrow as pa
from pyarrow import csv, parquet

from cf4cf_cli.formulas import defused
from cf4cf_cli.outputs import Output

_CHANGED_IDS = " Ids that a spreadsheet would run as formulas start with an apostrophe; .parquet keeps them."


def write_lists(lists: pa.Table, output: Output) -> str:
    """Parquet if the name says so, else delimited text. Returns a note on any id that had to be changed."""
    suffix = output.path.suffix.lower()
    with output.writing() as draft:
        if suffix == ".parquet":
            parquet.write_table(lists, draft)
            return ""
        safe = lists
        for place, name in enumerate(("user", "item")):
            safe = safe.set_column(place, name, _defused_ids(lists[name]))
        csv.write_csv(safe, draft, csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ","))
    return "" if safe.equals(lists) else _CHANGED_IDS


def _defused_ids(ids: pa.ChunkedArray) -> pa.Array:
    coded = ids.combine_chunks().dictionary_encode()  # so that each id is looked at once
    return pa.array(map(defused, coded.dictionary.to_pylist()), ids.type).take(coded.indices)
