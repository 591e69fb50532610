"""Whole commands, by the wall clock, each in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml

from benchmarks import peer_study
from benchmarks.timing import OURS, Timing
from cf4cf_cli.datasets.events import Events

CF4CF = str(Path(sys.executable).with_name("cf4cf"))


def wall(*words: Any, **environment: str) -> tuple[float, str]:
    """The seconds that a command takes, and what it prints."""
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, env=os.environ | environment, check=False
    )
    if done.returncode:
        raise RuntimeError(f"{words} failed:\n{done.stderr}")
    return time.perf_counter() - start, done.stdout


def write_csv(ratings: Events, path: Path) -> Path:
    merged = ratings.merged()
    columns = {"user": merged.users, "item": merged.items}
    pd.DataFrame(columns | ({"rating": merged.values} if ratings.feedback == "explicit" else {})).to_csv(
        path, index=False
    )
    return path


def study_seconds(
    config: dict[str, Any], folder: Path, stages: list[str], jobs: int, **environment: str
) -> float:
    """Of a study from nothing, whose tables are then in `folder / config["name"]`."""
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    options = ["-c", folder / "study.yaml", "--results", folder, "--data", folder / "data", "--jobs", jobs]
    return sum(wall(CF4CF, stage, *options, **environment)[0] for stage in stages)


def compare_study(ratings: Events, folds: int) -> list[Timing]:
    baselevel = {
        "algorithms": peer_study.ALGORITHMS,
        "metrics": ["ndcg@10"],
        "positives": "all",
        "split": {"folds": folds},
    }
    with TemporaryDirectory() as name:
        folder = Path(name)
        path = write_csv(ratings, folder / "rows.csv")
        config = {"datasets": [{"name": "rows", "path": path.name}], "baselevel": baselevel}
        one, two = (
            study_seconds({"name": f"jobs-{jobs}", **config}, folder, ["fetch", "baselevel"], jobs)
            for jobs in (1, 2)
        )
        ours = pd.read_parquet(folder / "jobs-1" / "baselevel.parquet")["value"].mean()
        seconds, printed = wall(sys.executable, "-m", "benchmarks.peer_study", path, folds)
    theirs = pd.Series(json.loads(printed.splitlines()[-1])).mean()
    work = f"a whole study, {folds} folds"
    return [
        Timing(work, OURS, one, f"mean ndcg@10 {ours:.4f}"),
        Timing(work, "the peers' script", seconds, f"mean ndcg@10 {theirs:.4f}"),
        Timing("the same with `--jobs 2`", OURS, two),
        Timing("the same with `--jobs 2`", "`--jobs 1`", one),
    ]


def compare_help() -> list[Timing]:
    commands = {OURS: [CF4CF, "--help"], "importing click": [sys.executable, "-c", "import click"]}
    return [
        Timing("`cf4cf --help`", tool, min(wall(*words)[0] for _ in range(10)))
        for tool, words in commands.items()
    ]


def compile_seconds(task: str, algorithms: list[str]) -> float:
    """What a first tiny study takes, less what it takes once its kernels are cached."""
    dataset = {"name": "tiny", "generate": {"users": 50, "items": 40, "ratings": 900}}
    config = {"datasets": [dataset], "baselevel": {"task": task, "algorithms": algorithms}}
    with TemporaryDirectory() as folder:
        cold, warm = (
            study_seconds(
                {"name": name, **config}, Path(folder), ["fetch", "baselevel"], 1, NUMBA_CACHE_DIR=folder
            )
            for name in ("cold", "warm")
        )
    return cold - warm
