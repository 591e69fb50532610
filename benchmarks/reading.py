"""Reading a large generated CSV with text ids: cf4cf against pandas' `read_csv` and `factorize`.

    python benchmarks/reading.py [--rows 20000000]

Each reader runs in a fresh process, and its time includes its imports. cf4cf also checks every row, and
sorts the ids and the rows. pandas only parses and codes, so a third line has it sort them too.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

BATCH = 1_000_000


def write_ratings(path: Path, rows: int) -> None:
    """Rows in random order, which is the hard case for coding: 20 for each user and 200 for each item."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    rng = np.random.default_rng(0)
    users = pa.array([f"U{n:013X}" for n in rng.integers(0, 16**13, rows // 20 + 1)])
    items = pa.array([f"B{n:09X}" for n in rng.integers(0, 16**9, rows // 200 + 1)])
    with path.open("wb") as file:
        file.write(b"user,item,rating,timestamp\n")
        for start in range(0, rows, BATCH):
            size = min(BATCH, rows - start)
            columns = [
                users.take(rng.integers(0, len(users), size)),
                items.take((len(items) * rng.random(size) ** 2).astype(int)),
                rng.integers(1, 6, size),
                rng.integers(10**9, 17 * 10**8, size),
            ]
            style = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(columns, names=list("uirt")), file, style)


def with_pandas(path: Path) -> tuple[int, int]:
    import pandas as pd

    frame = pd.read_csv(path)
    (_, users), (_, items) = pd.factorize(frame["user"]), pd.factorize(frame["item"])
    return len(users), len(items)


def with_pandas_and_sorting(path: Path) -> tuple[int, int]:
    import pandas as pd

    from cf4cf_cli.datasets.events import Events

    frame = pd.read_csv(path)
    users, items = (pd.factorize(frame.pop(side), sort=True)[0] for side in ("user", "item"))
    values, times = frame["rating"].to_numpy(), frame["timestamp"].to_numpy()
    ratings = Events.build(users, items, values, feedback="explicit", times=times)
    return ratings.n_users, ratings.n_items


def with_cf4cf(path: Path) -> tuple[int, int]:
    from cf4cf_cli.datasets.reading import read_files

    ratings = read_files([path]).events
    return ratings.n_users, ratings.n_items


def measure(reader: Callable[[Path], tuple[int, int]], path: Path) -> str:
    start = time.perf_counter()
    users, items = reader(path)
    wall, cpu = time.perf_counter() - start, time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{wall:8.1f}{cpu:8.1f}{peak / 1e9:9.2f}{users:11,}{items:9,}"


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


@click.command(help=__doc__)
@click.option("--rows", default=20_000_000, show_default=True)
def main(rows: int) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        in_fresh_process(write_ratings, path, rows)
        print(f"{rows:,} generated rows, {path.stat().st_size / 1e6:,.0f} MB")
        print(f"{'':15}{'wall s':>8}{'CPU s':>8}{'peak GB':>9}{'users':>11}{'items':>9}")
        readers = {"cf4cf": with_cf4cf, "pandas": with_pandas, "pandas, sorted": with_pandas_and_sorting}
        for name, reader in readers.items():
            print(f"{name:15}{in_fresh_process(measure, reader, path)}")


if __name__ == "__main__":
    main()
