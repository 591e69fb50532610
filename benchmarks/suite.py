"""Which work is timed on which datasets."""

import sys
import time
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from benchmarks import commands, ranking, rating, reading, serving, studies, table
from benchmarks.inputs import TINY, Input
from benchmarks.timing import ROOT, Timing


class Part(NamedTuple):
    measure: Callable[[Input], Iterable[Timing]]
    datasets: tuple[str, ...]
    # It first runs on this input, untimed, so that kernels are compiled and every tool's files are cached.
    rehearsal: str | None = None


SMALL_SPARSE_LARGE = ("filmtrust", "netease-playlists", "generated-5m")
DATED = ("movietweetings-100k", "completejourney-full")
USUAL = {
    "study": Part(studies.five_algorithms, SMALL_SPARSE_LARGE, TINY),
    "penalties": Part(studies.penalties, ("filmtrust", "netease-playlists", "generated-1m-dense"), TINY),
    "backtest": Part(studies.backtest, DATED, TINY),
    "backtest-ease": Part(partial(studies.backtest, with_ease=True), DATED, TINY),
    "lenskit": Part(studies.random_folds, ("filmtrust", "movielens-small-2018"), TINY),
    "bpr": Part(ranking.compare_bpr, SMALL_SPARSE_LARGE),
    "ials": Part(ranking.compare_ials, SMALL_SPARSE_LARGE),
    "ease": Part(ranking.compare_ease, SMALL_SPARSE_LARGE),
    "neighbours": Part(ranking.compare_neighbours, SMALL_SPARSE_LARGE),
    # netease-playlists has no ratings, so ciao-dvd is the sparse one here.
    "rating": Part(rating.compare, ("filmtrust", "ciao-dvd", "generated-5m")),
    "evaluation": Part(ranking.compare_evaluation, SMALL_SPARSE_LARGE),
    "paper": Part(ranking.paper_algorithms, ("amazon-digital-music",)),
    "startup": Part(commands.startup, ("",)),
    "commands": Part(commands.on_a_file, DATED, TINY),
    "functions": Part(commands.functions, DATED, TINY),
    "stages": Part(commands.stages, ("demo", "cf4cf-2018"), "demo"),
}
ON_REQUEST = {
    "lists": Part(serving.lists, ("lastfm-hetrec", "generated-1m-sparse"), TINY),
    "reading": Part(reading.compare, ("movietweetings-100k", "generated-20m-dated"), TINY),
    "waits": Part(
        commands.wait,
        (
            *("epinions", "lastfm-hetrec", "movielens-small-2018:undated", "movietweetings-100k:undated"),
            *("generated-1m-dense", "generated-1m-sparse", "generated-3m", "generated-20m"),
            *("library-vaud", "movielens-small-2018"),
        ),
        f"{TINY}:undated",
    ),
    "scale": Part(
        studies.scale, ("generated-2m", "generated-20m", "generated-600k-sparse", "generated-6m-sparse"), TINY
    ),
    "papers": Part(
        commands.whole_run, ("cf4cf-2018", "metalearning-2016-ranking", "metalearning-2016-rating")
    ),
}
PARTS = USUAL | ON_REQUEST
PATH = click.Path(path_type=Path)


@click.command(epilog=f"The usual parts: {', '.join(USUAL)}.\n\nOnly on request: {', '.join(ON_REQUEST)}.")
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)), metavar="[PART]...")
@click.option(
    "--dataset",
    "chosen",
    multiple=True,
    help="A catalogue dataset, a generated shape or a file, in place of each part's own; for `stages` and "
    "`papers`, the name of a config. It may be repeated.",
)
@click.option("--mirror", type=PATH, envvar="CF4CF_MIRROR", help="A folder with the catalogue's files.")
@click.option("--rectools", type=PATH, default=ROOT / ".peers/rectools/bin/python", help="RecTools' Python.")
@click.option("--lenskit", type=PATH, default=ROOT / ".peers/lenskit/bin/python", help="LensKit's Python.")
@click.option("--table", "path", type=PATH, default=ROOT / "docs/benchmarks.csv", help="The CSV to update.")
@click.option("--summary", is_flag=True, help="Time nothing, and print the summary of the CSV.")
def main(
    parts: tuple[str, ...],
    chosen: tuple[str, ...],
    mirror: Path | None,
    rectools: Path,
    lenskit: Path,
    path: Path,
    summary: bool,
) -> None:
    """Time these parts, or the usual ones. Update their rows of the CSV, and print its summary."""
    pythons = {"RecTools": rectools.absolute(), "LensKit": lenskit.absolute()}
    failures = []
    for name in () if summary else parts or USUAL:
        part = PARTS[name]
        steps = [(part.rehearsal, False)] if part.rehearsal else []
        for dataset, is_kept in steps + [(dataset, True) for dataset in chosen or part.datasets]:
            with TemporaryDirectory() as folder:
                data = Input(dataset, Path(folder), mirror and mirror.absolute(), pythons)
                try:
                    _measure(name, data, path if is_kept else None)
                except Exception:
                    traceback.print_exc()
                    failures.append(f"{name} on {data.label}")
    click.echo(table.summary(table.read(path)))
    if failures:
        sys.exit(f"These failed, and keep their old rows: {'; '.join(failures)}")


def _measure(name: str, data: Input, path: Path | None) -> None:
    start = time.monotonic()
    rows = table.rows_of(name, data.label, list(PARTS[name].measure(data)))
    heading = f"{name}: {data.label if path else 'rehearsal'} ({time.monotonic() - start:.0f} s)"
    click.echo("\n".join([heading, *(table.lines(rows) if path else [])]), err=True)
    if path:
        table.update(path, rows)
