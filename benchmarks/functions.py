"""Every Python function, called once and in turn, as in a notebook. It prints their seconds as JSON.

python -m benchmarks.functions FILE.parquet
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import pandas as pd

import cf4cf_cli

COMPARED = ("ItemKNN", "SLIM")
VISITORS = 200


def main(path: Path) -> None:
    frame, saved, times = pd.read_parquet(path), path.with_suffix(".cf4cf"), dict[str, list[float]]()

    @contextmanager
    def clocked(work: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        times.setdefault(work, []).append(time.perf_counter() - start)

    with clocked("`cf4cf_cli.recommend`"):
        advice = cf4cf_cli.recommend(frame)
    with clocked(f"`cf4cf_cli.compare` of {' and '.join(COMPARED)}"):
        cf4cf_cli.compare(frame, use=COMPARED)
    with clocked("`cf4cf_cli.fit` of the pick"):
        model = cf4cf_cli.fit(frame, advice)
    with clocked("`model.save`"):
        model.save(saved)
    with clocked("`cf4cf_cli.load`"):
        model = cf4cf_cli.load(saved)
    with clocked("`model.recommend`"):
        model.recommend()
    users = frame.user.drop_duplicates().sample(VISITORS, replace=True, random_state=1)
    for history in frame[frame.user.isin(users)].groupby("user").item.agg(list):
        with clocked("`model.recommend` for one visitor"):
            model.recommend(history=history)
    with clocked("`model.similar`"):
        model.similar()
    with clocked("`cf4cf_cli.top_n` of ItemKNN"):
        cf4cf_cli.top_n(frame, "ItemKNN")
    print(json.dumps({work: median(seconds) for work, seconds in times.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
