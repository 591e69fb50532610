"""How good the advisor's pick is on undated data, with each dataset's family held out of its knowledge.

    python -m benchmarks.advice --mirror DIR [--task rating] [--budget 5s] [--seed N]

A fresh fifth of each dataset's pairs is the judge. The advisor gets the rest, and its pick is fitted on all
of that. Regret is the share of the best score that the pick loses, where the best is that of the portfolio's
configurations on the same judge, in hindsight. A refined pick or a blend can make it negative.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

import click
import pandas as pd

from cf4cf_cli.advisor.advisor import Advisor
from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import Fold, divide, prepare_fold
from cf4cf_cli.baselevel.metrics import DEFAULT_METRIC, higher_is_better, measure
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset
from cf4cf_cli.datasets.splits import Split

# A random third of the families, on which the race's live behaviour was not designed.
FINAL_FAMILIES = [
    *("amazon", "beibei", "coat", "facebook", "filmtrust", "foursquare"),
    *("goodreads", "librarything", "movielens", "opentable", "steam", "yoochoose"),
]


def without_family(base: KnowledgeBase, family: str) -> KnowledgeBase:
    datasets, scores = base.tables.datasets.query("family != @family"), base.tables.baselevel
    others = scores[scores["dataset"].isin(datasets["dataset"])]
    return replace(base, tables=replace(base.tables, datasets=datasets, baselevel=others))


def score(fold: Fold, configuration: Configuration) -> float:
    outcome = run(fold, configuration).outcome
    return measure(DEFAULT_METRIC[fold.protocol.task], outcome) if outcome else float("nan")


def hindsight(fold: Fold, base: KnowledgeBase, cache: Path) -> dict[str, float]:
    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text(json.dumps({name: score(fold, each) for name, each in base.portfolio.items()}))
    return json.loads(cache.read_text())


@click.command(help=__doc__)
@click.option("--task", type=click.Choice(["ranking", "rating"]), default="ranking")
@click.option("--mirror", type=click.Path(path_type=Path), envvar="CF4CF_MIRROR")
@click.option("--families", type=click.Choice(["all", "design", "final"]), default="all")
@click.option("--budget", help="As for recommend.")
@click.option("--seed", default=101, help="Draws the judge. The stored folds have the seed 1.")
@click.option("--jobs", type=int, default=2)
@click.option(
    "--cache", type=click.Path(path_type=Path), default="results/hindsight", help="Keeps the best scores."
)
def main(
    task: Task, mirror: Path | None, families: str, budget: str | None, seed: int, jobs: int, cache: Path
) -> None:
    base, metric = KnowledgeBase.bundled(task), DEFAULT_METRIC[task]
    protocol, sign = (
        EvaluationProtocol(task=task, split=Split(kind="holdout")),
        1 if higher_is_better(metric) else -1,
    )
    request, rows = Request(task=task, split="random", budget=budget, jobs=jobs), []
    for name, family in base.tables.datasets[["dataset", "family"]].to_numpy():
        group = "final" if family in FINAL_FAMILIES else "design"
        if families not in ("all", group):
            continue
        events = load_dataset(DatasetSpec.model_validate(name), Path("data"), mirror).events
        fold = prepare_fold(events, protocol, 0, seed)
        scores = pd.Series(hindsight(fold, base, cache / f"{task}-{name}-{seed}.json"))
        given = divide(events, protocol, 0, seed).train.compacted()
        advice = Advisor(given, request, time.monotonic(), without_family(base, family)).advise([])
        best = sign * (sign * scores).max()
        regret = sign * (best - score(fold, Configuration.model_validate(advice.config))) / best
        rows.append(
            (name, group, len(given), advice.algorithm, 100 * regret, advice.trial_seconds, advice.seconds)
        )
        click.echo("{:24} {:6} {:9,} rows  {:26} regret {:6.2f}%  {:5.1f} CPU s  {:5.1f} s".format(*rows[-1]))
    table = pd.DataFrame(rows, columns=["dataset", "families", "rows", "pick", "regret", "cpu", "seconds"])
    summary = pd.concat([table, table.assign(families="all")]).groupby("families")["regret"]
    click.echo(
        summary.agg(
            datasets="size", mean="mean", median="median", worst="max", over_2=lambda it: (it > 2).sum()
        ).round(2)
    )


if __name__ == "__main__":
    main()
