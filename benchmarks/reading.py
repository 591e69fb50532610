"""Reading a CSV file with text ids, beside pandas' `read_csv` and `factorize`."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.inputs import Input
from benchmarks.timing import OURS, Timing, execute, fastest

# Each prints its numbers of users and items. cf4cf also checks every row, sorts them and merges repeats.
SCRIPTS = {
    OURS: """
import pathlib, sys
from cf4cf_cli.datasets.reading import read_files
print(*read_files([pathlib.Path(sys.argv[1])]).events.shape[:2])
""",
    "pandas": """
import pandas, sys
rows = pandas.read_csv(sys.argv[1])
print(*(len(pandas.factorize(rows[side])[1]) for side in ("user", "item")))
""",
}


def compare(data: Input) -> Iterator[Timing]:
    path = _write_shuffled(data)
    for tool, script in SCRIPTS.items():
        done = fastest(partial(execute, sys.executable, "-c", script, path))
        counts = "{} users, {} items".format(*done.printed.split())
        yield done.timing("reading a CSV file", tool, quality=counts)


def _write_shuffled(data: Input) -> Path:
    """Long ids in random order are the hard case for coding them."""
    rng, path = np.random.default_rng(0), data.folder / "rows.csv"
    rows = data.log().sample(frac=1, random_state=rng)
    columns = {name: rows[name].to_numpy() for name in rows}
    for side, size in ("user", data.events.n_users), ("item", data.events.n_items):
        ids = [f"{side[0].upper()}{number:013X}" for number in rng.integers(16**13, size=size)]
        columns[side] = pa.array(ids).take(columns[side])
    if "time" in columns:
        columns["time"] = columns["time"].astype("datetime64[s]").view(np.int64)
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))
    return path
