"""Which work is timed on which datasets."""

from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import commands, ranking, rating
from benchmarks.timing import OURS, Timing, markdown_rows, timed
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import Fold, prepare_fold
from cf4cf_cli.baselevel.metrics import measure
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import run, warm_up
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset

GENERATED = "generated-5m"
LARGE = Recipe(users=50_000, items=10_000, ratings=5_900_000, groups=4)
SMALL_SPARSE_LARGE = ("filmtrust", "netease-playlists", GENERATED)
MYMEDIALITE_SECONDS = 43.0  # recorded for version 3.11 on the same kind of machine; not run here


def _fold(ratings: Events, task: str = "ranking") -> Fold:
    return prepare_fold(ratings, EvaluationProtocol(task=task, positives="all"), 0, 1)


def _paper_algorithms(ratings: Events) -> list[Timing]:
    entries = ["BPRMF", "WBPRMF", {"use": "SMRMF", "params": {"margin": 0}}, "WRMF", "MostPopular"]
    configurations = [Configuration.model_validate(entry) for entry in entries]
    for configuration in configurations:
        warm_up(configuration)

    def one_fold() -> list[float]:
        fold = _fold(ratings)
        outcomes = [run(fold, configuration).outcome for configuration in configurations]
        return [measure(name, outcome) for outcome in outcomes for name in ranking.ALL_METRICS]

    work = "the five paper algorithms, one fold"
    return [
        Timing(work, OURS, timed(one_fold)[0]),
        Timing(work, "MyMediaLite, as recorded", MYMEDIALITE_SECONDS),
    ]


# The work, and its datasets. netease-playlists has no ratings, so ciao-dvd is the sparse one for those.
PARTS: dict[str, tuple[Callable[[Events], list[Timing]], tuple[str, ...]]] = {
    "study": (lambda it: commands.compare_study(it, 10 if len(it) < 10**6 else 2), SMALL_SPARSE_LARGE),
    "paper": (_paper_algorithms, ("amazon-digital-music",)),
    "bpr": (lambda it: ranking.compare_bpr(_fold(it), 10), ("anime", "amazon-sports", *SMALL_SPARSE_LARGE)),
    "rating": (lambda it: rating.compare(_fold(it, "rating")), ("filmtrust", "ciao-dvd", GENERATED)),
    "ease": (lambda it: ranking.compare_ease(_fold(it)), SMALL_SPARSE_LARGE),
    "neighbours": (lambda it: ranking.compare_neighbours(_fold(it)), SMALL_SPARSE_LARGE),
    "evaluation": (
        lambda it: [
            timing for factors in (10, 64) for timing in ranking.compare_evaluation(_fold(it), factors)
        ],
        ("anime", "amazon-sports", *SMALL_SPARSE_LARGE),
    ),
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "startup"]))
@click.option("--dataset", "chosen", multiple=True, help="Use these datasets in place of each part's own.")
@click.option("--mirror", type=click.Path(path_type=Path), envvar="CF4CF_MIRROR")
def main(parts: tuple[str, ...], chosen: tuple[str, ...], mirror: Path | None) -> None:
    """Time PARTS, or all of them, and print a Markdown table."""
    click.echo("| work | dataset | cf4cf | peers, fastest first |\n| --- | --- | --- | --- |")
    for part in parts or [*PARTS, "startup"]:
        if part == "startup":
            _startup()
            continue
        compare, names = PARTS[part]
        for name in chosen or names:
            ratings = (
                LARGE.generate()
                if name == GENERATED
                else load_dataset(DatasetSpec.model_validate(name), Path("data"), mirror).events
            )
            click.echo("\n".join(markdown_rows(name, compare(ratings))))


def _startup() -> None:
    compiled = {
        "ranking": ["BPRMF", "EASE", "ItemKNN", "SLIM"],
        "rating": ["MF", "BMF", "SVD++", "BayesianMF"],
    }
    timings = [
        Timing(f"compiling {', '.join(names)}, once", OURS, commands.compile_seconds(task, names))
        for task, names in compiled.items()
    ]
    click.echo("\n".join(markdown_rows("", commands.compare_help() + timings)))
