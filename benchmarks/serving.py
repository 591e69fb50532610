"""From a log to every user's top ten, beside implicit and RecTools; and the time of one user's list.

    python -m benchmarks.serving LOG [PARTS]... --rectools PYTHON

PYTHON is that of an environment with rectools and pyarrow<21. `peers` and `latency` are in CPU seconds on one
core. `cores` is by the clock, so it needs an idle machine. `fold-in` is run alone, on a file of ratings.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd

import cf4cf_cli
from benchmarks.commands import wall
from benchmarks.timing import OURS, Timing, markdown_rows
from cf4cf_cli.datasets.reading import read_files

MOST_EASE_ITEMS = 5000  # RecTools has no cap of its own, so both get a log of the most popular items
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
CF4CF = (sys.executable, "-m", "cf4cf_cli")
WORK = {
    "ItemKNN": ('{"use": "ItemKNN", "params": {"shrinkage": 0}}', "implicit"),
    "EASE": ("EASE", "RecTools"),
    "MostPopular": ("MostPopular", "RecTools"),
    "iALS": ("iALS", "implicit"),
}
FOLDED_IN = [
    "iALS",
    "BPRMF",
    "implicit.ALS",
    "implicit.BPR",
    "implicit.LMF",
    "BMF",
    "BayesianMF",
    "surprise.SVD",
]
# Runs commands, first on a tiny log so that all is imported, and prints the CPU seconds of the others.
LOADED = """
import json, sys, time
from cf4cf_cli.cli.main import main
for commands in json.loads(sys.argv[1]):
    start = time.process_time()
    for words in commands:
        main(words, standalone_mode=False)
print(time.process_time() - start)
"""


def cpu(*words: Any) -> tuple[float, str]:
    """The CPU seconds of a whole process, and what it prints."""
    before = os.times()
    printed = wall(*words, **ONE_THREAD, PYTHONDONTWRITEBYTECODE="")[1]
    return sum(os.times()[2:4]) - sum(before[2:4]), printed


def commands(use: str, log: Path, jobs: int = 1) -> list[list[str]]:
    model, lists = (str(log.with_suffix(it)) for it in (".cf4cf", ".ours.csv"))
    return [
        ["fit", str(log), "--use", use, "--save", model, "--jobs", str(jobs)],
        ["predict", model, "--output", lists, "--jobs", str(jobs)],
    ]


def beside_peers(log: pd.DataFrame, folder: Path, works: list[str], rectools: str | None) -> Iterator[Timing]:
    """Each with its imports, which for cf4cf are those of two commands, and without."""
    path, tiny, theirs = folder / "pairs.csv", folder / "tiny.csv", folder / "theirs.csv"
    log[["user", "item"]].sample(2000, replace=True, random_state=1).to_csv(tiny, index=False)
    for work in works:
        use, peer = WORK[work]
        if peer == "RecTools" and not rectools:
            click.echo(f"{work} is left out, as it needs --rectools", err=True)
            continue
        popular = log.item.value_counts().index[: MOST_EASE_ITEMS if work == "EASE" else None]
        log.loc[log.item.isin(popular), ["user", "item"]].to_csv(path, index=False)
        timed = commands(use, path)
        if work == "iALS":
            cpu(*CF4CF, *timed.pop(0))
        loaded = float(cpu(sys.executable, "-c", LOADED, json.dumps([commands(use, tiny), timed]))[1])
        whole = sum(cpu(*CF4CF, *words)[0] for words in timed)
        python = rectools if peer == "RecTools" else sys.executable
        their_whole, printed = cpu(python, Path(__file__).with_name("peer_lists.py"), work, path, theirs)
        shared = f"{_overlap(path.with_suffix('.ours.csv'), theirs):.0%} of its lines are ours"
        name = "iALS, `predict` against `recommend`" if work == "iALS" else f"{work}, file to lists"
        yield Timing(name, OURS, loaded)
        yield Timing(name, peer, float(printed.split()[-1]), shared)
        yield Timing(f"{name}, with imports", OURS, whole)
        yield Timing(
            f"{name}, with imports", peer, float(printed.split()[-1]) if work == "iALS" else their_whole
        )


def on_two_cores(path: Path, works: list[str]) -> Iterator[Timing]:
    for work in works:
        seconds = {
            jobs: [wall(*CF4CF, *words)[0] for words in commands(WORK[work][0], path, jobs)]
            for jobs in (1, 2)
        }
        for name, first in (
            (f"{work}, `fit` and `predict`, `--jobs 2`", 0),
            (f"{work}, `predict`, `--jobs 2`", 1),
        ):
            yield Timing(name, OURS, sum(seconds[2][first:]))
            yield Timing(name, "`--jobs 1`", sum(seconds[1][first:]))


def folding_in(log: pd.DataFrame, names: list[str]) -> Iterator[str]:
    """A fifth of the users are served by the fallback, by 70% of their rows folded in, and by a refit."""
    is_visitor, is_hidden = log.user % 5 == 0, np.random.default_rng(1).random(len(log)) < 0.3
    known, history, hidden = log[~is_visitor], log[is_visitor & ~is_hidden], log[is_visitor & is_hidden]

    def quality(model: Any, given: pd.DataFrame | None) -> str:
        if model.about["task"] == "rating":
            errors = model.predict(hidden.user, hidden.item, history=given) - hidden.rating
            return f"rmse {np.sqrt(np.mean(errors**2)):.3f}"
        lists = model.recommend(hidden.user, history=given)
        return f"precision@10 {len(lists.merge(hidden, on=['user', 'item'])) / len(lists):.3f}"

    for name in names:
        model, refitted = (
            cf4cf_cli.fit(rows, name, positives="all") for rows in (known, pd.concat([known, history]))
        )
        plain = (
            cf4cf_cli.fit(known, "MostPopular", positives="all") if model.about["task"] == "ranking" else None
        )
        cells = (
            quality(plain, history) if plain else quality(model, None),
            quality(model, history),
            quality(refitted, None),
        )
        yield f"| {name} | {' | '.join(cells)} |"


def latency(log: pd.DataFrame, path: Path, names: tuple[str, ...] = ("ItemKNN", "Blend")) -> Iterator[Timing]:
    """The median over visitors who have the histories of 300 random users."""
    users = log.user.drop_duplicates().sample(300, replace=True, random_state=1)
    histories = log[log.user.isin(users)].groupby("user").item.agg(list).tolist()
    (one := path.with_name("one.txt")).write_text(f"{users.iloc[0]}\n")
    for name in names:
        cpu(*CF4CF, *commands(name, path)[0])
        model, seconds = cf4cf_cli.load(saved := path.with_suffix(".cf4cf")), []
        for history in histories:
            start = time.process_time()
            model.recommend(history=history)
            seconds.append(time.process_time() - start)
        yield Timing(f"{name}, one visitor from Python", OURS, float(np.median(seconds)))
        shell = min(cpu(*CF4CF, "predict", saved, "--users", one)[0] for _ in range(3))
        yield Timing(f"{name}, `predict` for one user", OURS, shell)


def _overlap(ours: Path, theirs: Path) -> float:
    left, right = (pd.read_csv(it, usecols=[0, 1], header=0, names=["user", "item"]) for it in (ours, theirs))
    return len(left.merge(right)) / len(right)


@click.command(help=__doc__)
@click.argument("log", type=click.Path(exists=True, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(["peers", "latency", "cores", "fold-in"]))
@click.option("--rectools", metavar="PYTHON")
@click.option("--work", "works", multiple=True, type=click.Choice(list(WORK)), default=list(WORK))
def main(log: Path, parts: tuple[str, ...], rectools: str | None, works: list[str]) -> None:
    events = read_files([log]).events
    frame = pd.DataFrame({"user": events.users, "item": events.items})
    if "fold-in" in parts:
        click.echo("\n".join(folding_in(frame.assign(rating=events.values), FOLDED_IN)))
        return
    if events.times is not None:
        frame = frame.assign(time=events.times.view("datetime64[us]")).sort_values("time")
    with TemporaryDirectory() as folder:
        frame.to_parquet(path := Path(folder, "log.parquet"), index=False)
        timings = {
            "peers": beside_peers(frame, Path(folder), works, rectools),
            "latency": latency(frame, path),
            "cores": on_two_cores(path, [it for it in works if it != "EASE"]),
        }
        for part in parts or timings:
            click.echo("\n".join(markdown_rows(log.stem, list(timings[part]))))


if __name__ == "__main__":
    main()
