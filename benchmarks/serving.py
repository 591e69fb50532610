"""From a CSV file to a file of every user's top ten, beside implicit and RecTools."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.inputs import Input
from benchmarks.peer_lists import PEERS
from benchmarks.settings import ENTRIES, MOST_EASE_ITEMS
from benchmarks.timing import CF4CF, OURS, Finished, Timing, execute, fastest

SHARED_AMONG_CORES = ("ItemKNN", "iALS")


def lists(data: Input) -> Iterator[Timing]:
    ours, theirs = data.folder / "ours.csv", data.folder / "theirs.csv"
    for name, peer in PEERS.items():
        path = data.write(data.pairs(MOST_EASE_ITEMS if name == "EASE" else None)[["user", "item"]])
        python = data.python(peer) if peer == "RecTools" else sys.executable
        script = [python, "-m", "benchmarks.peer_lists", path, name, theirs]
        one = fastest(partial(_fit_and_predict, path, name, ours, jobs=1))
        other = fastest(partial(execute, *script, one_core=True))
        work = f"`fit` and `predict` of {name}"
        yield one.timing(work)
        yield other.timing(work, peer, quality=f"{_overlap(ours, theirs):.0%} of its lines are cf4cf's too")
        if name in SHARED_AMONG_CORES:
            work = "`fit` and `predict` with `--jobs 2`"
            yield fastest(partial(_fit_and_predict, path, name, ours, jobs=2)).timing(work, OURS, name)
            yield one.timing(work, "`--jobs 1`", name)


def _fit_and_predict(path: Path, name: str, output: Path, jobs: int) -> Finished:
    model, use = path.with_suffix(".cf4cf"), json.dumps(ENTRIES[name])
    fitted = execute(CF4CF, "fit", path, "--use", use, "--save", model, "--jobs", jobs, one_core=jobs == 1)
    return fitted + execute(CF4CF, "predict", model, "--output", output, "--jobs", jobs, one_core=jobs == 1)


def _overlap(ours: Path, theirs: Path) -> float:
    left, right = (pd.read_csv(it, usecols=[0, 1], header=0, names=["user", "item"]) for it in (ours, theirs))
    return len(left.merge(right)) / len(right)
