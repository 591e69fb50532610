"""Lists as a file, made and written in blocks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.machine import usable_cpus
from cf4cf_cli.formulas import defused
from cf4cf_cli.outputs import LISTS, Output
from cf4cf_cli.serving.model import Model
from cf4cf_cli.threads import in_threads

_CHANGED_IDS = " Ids that a spreadsheet would run as formulas start with an apostrophe; .parquet keeps them."


def lists_output(path: Path, inputs: Sequence[Path], force: bool) -> Output:
    output = Output(path, LISTS, inputs, force)
    if not output.is_stream and path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise InputError(
            f"{path} names no format that lists are written in; end it in .csv, .tsv or .parquet"
        )
    return output


def write_lists(model: Model, output: Output, length: int = 10, jobs: int | None = None) -> str:
    """Write every user's list, on all cores by default. Return a sentence that says what was written."""
    n_users = model.recommender.train.all_rows.n_users
    blocks = np.array_split(np.arange(n_users), 1 + n_users // 4096)
    lists = pa.concat_tables(in_threads(lambda it: model.lists(it, length), blocks, jobs or usable_cpus()))
    suffix, safe = output.path.suffix.lower(), lists
    with output.writing() as draft:
        if suffix == ".parquet":
            parquet.write_table(lists, draft)
        else:
            for place, name in enumerate(("user", "item")):
                safe = safe.set_column(place, name, _defused_ids(lists[name]))
            csv.write_csv(safe, draft, csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ","))
    note = "" if safe.equals(lists) else _CHANGED_IDS
    return f"Wrote {len(lists):,} recommendations to {output.path}.{note}"


def _defused_ids(ids: pa.ChunkedArray) -> pa.Array:
    coded = ids.combine_chunks().dictionary_encode()  # so that each id is looked at once
    return pa.array(map(defused, coded.dictionary.to_pylist()), ids.type).take(coded.indices)
