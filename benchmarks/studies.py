"""Whole studies from a CSV file, beside the peers' scripts. Each side has one core, and starts afresh."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from benchmarks.inputs import Input
from benchmarks.ranking import PAPER_ALGORITHMS
from benchmarks.settings import EASE_PENALTIES, ENTRIES, LENGTH, MOST_EASE_ITEMS
from benchmarks.timing import CF4CF, OURS, Finished, Timing, execute, fastest
from cf4cf_cli.datasets.splits import Split

METRIC = f"ndcg@{LENGTH}"
WINDOWS = 3
HOUR = pd.Timedelta(hours=1)
LARGE = 1_000_000  # rows, from which a study has two folds
MOST_USERS = 1_000_000  # beyond which `scale` tests a sample of 10,000


def five_algorithms(data: Input) -> Iterator[Timing]:
    models, folds = ["MostPopular", "ItemKNN", "BPR", "iALS-32", "EASE"], _folds(data, 10)
    one, theirs = _beside_script(data, "a study of five algorithms", models, folds)
    yield from (one, theirs)
    two = _ours(data.folder / "rows.csv", models, {"folds": folds}, jobs=2)
    work = "a study with `--jobs 2`"
    yield two.timing(work, OURS, one.case)
    yield Timing(work, "`--jobs 1`", one.seconds, one.case, clock="wall", memory_gb=one.memory_gb)


def penalties(data: Input) -> list[Timing]:
    models = ["MostPopular", "iALS", *(f"EASE-{penalty}" for penalty in EASE_PENALTIES)]
    return _beside_script(data, "a study of iALS and four EASE penalties", models, _folds(data, 3))


def random_folds(data: Input) -> list[Timing]:
    models, folds = ["MostPopular", "ItemKNN", "iALS", "EASE"], _folds(data, 3)
    path = data.write(data.pairs(MOST_EASE_ITEMS)[["user", "item"]])
    script = [data.python("LensKit"), "-m", "benchmarks.peer_folds", path, folds]
    work = "a study of four algorithms on random folds"
    return _compare(work, f"{folds} folds", path, models, {"folds": folds}, "LensKit", script)


def backtest(data: Input, with_ease: bool = False) -> list[Timing]:
    models = ["MostPopular", "ItemKNN", "iALS", "PureSVD", *(["EASE"] if with_ease else [])]
    rows, cut, hours = common_windows(data.pairs(MOST_EASE_ITEMS if with_ease else None))
    path = data.write(rows)
    split = {"kind": "rolling", "windows": WINDOWS, "horizon": f"{hours}h", "cut": cut.isoformat()}
    script = [data.python("RecTools"), "-m", "benchmarks.peer_backtest", path, WINDOWS, hours]
    work = "a rolling backtest of " + ("five algorithms, with EASE" if with_ease else "four algorithms")
    return _compare(work, f"{WINDOWS} windows of {hours}h", path, models, split, "RecTools", script)


def common_windows(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Timestamp, int]:
    """The rows, the first cut and the horizon in hours, with which both tools test the same pairs.

    RecTools ends its windows with the hour of the last row, and most of its models have no list for a new
    user. So the log loses its thin tail, and the users who arrive after the cut.
    """
    if "time" not in rows:
        raise RuntimeError("a backtest needs a dataset with times")
    times = rows.time.to_numpy("datetime64[us]").view("int64")
    last, horizon = Split(kind="rolling", windows=1).window(times, 0)
    hours = max(pd.Timedelta(microseconds=horizon) // HOUR, 1)
    rows = rows[times < last.end]
    while True:  # losing the last row's user moves the windows
        cut = rows.time.max().floor("h") + HOUR - WINDOWS * hours * HOUR
        is_known = rows.user.isin(rows.user[rows.time < cut])
        if is_known.all():
            return rows, cut, hours
        rows = rows[is_known]


def scale(data: Input) -> list[Timing]:
    """On all the cores, with no peer."""
    baselevel = {
        "algorithms": PAPER_ALGORITHMS,
        "metrics": ["ndcg", "auc"],
        "split": {"kind": "holdout", "test_fraction": 0.1},
        "max_test_users": 10_000 if data.events.n_users > MOST_USERS else None,
    }
    stages = ["baselevel", "subsample", "metafeatures"]
    done = study(data.write(data.log()), baselevel, stages)
    return [done.timing("one fold of the papers' five algorithms, with landmarkers and metafeatures")]


def study(
    path: Path, baselevel: dict[str, Any], stages: Sequence[str], *options: Any, **how: Any
) -> Finished:
    """Fetch a file into a new study, in the folder `study` beside it, and run these stages."""
    folder = path.parent
    shutil.rmtree(folder / "study", ignore_errors=True)
    config = {
        "name": "study",
        "datasets": [{"path": path.name}],
        "baselevel": {"positives": "all"} | baselevel,
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    options = ("-c", folder / "study.yaml", "--results", folder, "--data", folder / "data", *options)
    first, *others = (execute(CF4CF, stage, *options, **how) for stage in ("fetch", *stages))
    return sum(others, first)


def _folds(data: Input, usual: int) -> int:
    return usual if len(data.events) < LARGE else 2


def _beside_script(data: Input, work: str, models: list[str], folds: int) -> list[Timing]:
    path = data.write(data.pairs()[["user", "item"]])
    script = [sys.executable, "-m", "benchmarks.peer_study", path, folds]
    peer = "a script of the fastest peers"
    return _compare(work, f"{folds} folds", path, models, {"folds": folds}, peer, script)


def _ours(path: Path, models: list[str], split: dict[str, Any], jobs: int = 1) -> Finished:
    algorithms = [{"name": name, **ENTRIES[name]} for name in models]
    baselevel = {"algorithms": algorithms, "metrics": [METRIC], "split": split}
    return fastest(lambda: study(path, baselevel, ["baselevel"], "--jobs", jobs, one_core=jobs == 1))


def _compare(
    work: str, case: str, path: Path, models: list[str], split: dict[str, Any], peer: str, script: list[Any]
) -> list[Timing]:
    """The script takes the models' names last. Its last line has their mean scores, as JSON."""

    def quality(scores: Any) -> str:
        return f"{METRIC} " + ", ".join(f"{name} {scores[name]:.4f}" for name in models)

    ours = _ours(path, models, split)
    scores = pd.read_parquet(path.parent / "study" / "baselevel.parquet").groupby("algorithm")["value"].mean()
    theirs = fastest(lambda: execute(*script, *models, one_core=True))
    return [
        ours.timing(work, OURS, case, quality(scores)),
        theirs.timing(work, peer, case, quality(json.loads(theirs.printed.splitlines()[-1]))),
    ]
