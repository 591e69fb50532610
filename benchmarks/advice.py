"""How good the advisor's choice is, and what it costs, with whole families held out.

python -m benchmarks.advice replay --mirror DIR    stored trials, judged on the folds that they did not use
python -m benchmarks.advice live --mirror DIR      the real advisor on fresh splits, judged on stored folds
python -m benchmarks.advice temporal --mirror DIR  the dated datasets, judged on their latest rows
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

from benchmarks.timing import timed
from cf4cf_cli.advisor.consultation import Consultation
from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.advisor.request import Request
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.metrics import DEFAULT_METRIC, measure
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset
from cf4cf_cli.metalevel.fitting import fit
from cf4cf_cli.metalevel.holdout import rotations
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.metafeatures import compute_metafeatures
from cf4cf_cli.metalevel.race.policy import DEFAULT_PRICE, FULL_FOLDS
from cf4cf_cli.metalevel.rankings import mean_of_known, regrets
from cf4cf_cli.metalevel.selectors import SELECTORS

# A random third of the families, which was set aside while the portfolios and the race were designed.
FINAL_FAMILIES = [
    *("amazon", "beibei", "coat", "facebook", "filmtrust", "foursquare"),
    *("goodreads", "librarything", "movielens", "opentable", "steam", "yoochoose"),
]
PRICES = [DEFAULT_PRICE * factor for factor in (16, 4, 2, 1, 1 / 2, 1 / 8)]
FRESH_SEED = 101


class Choice(NamedTuple):
    method: str
    row: int  # the dataset's, in the knowledge
    regret: float
    seconds: float


def replay(study: Knowledge, describing: np.ndarray) -> Iterator[Choice]:
    """`describing` is the seconds that each dataset's metafeatures take."""
    for family in np.unique(study.families):
        known = study.take(study.families != family)
        plain = {
            name: fit(SELECTORS[name](), known, 1)
            for name in ("single-best", "forest", "landmarkers", "cf4cf")
        }
        racers = {price: fit(SELECTORS["race"](price=price), known, 1) for price in PRICES}
        for row in np.flatnonzero(study.families == family).tolist():
            rankings = {name: fitted.rank(study.evidence(row)) for name, fitted in plain.items()}
            unraced = racers[DEFAULT_PRICE].rank(study.evidence(row)).ranks[0].argmin()
            top_three = rankings["forest"].ranks[0].argsort()[:3]
            for seen, unseen in rotations(study.fold_scores.shape[2]):
                lost = regrets(study.sign * mean_of_known(study.fold_scores[row][:, unseen], axis=1))
                merits, seconds = (
                    study.sign * study.fold_scores[row][:, seen],
                    study.fold_seconds[row][:, seen],
                )
                for name, ranking in rankings.items():
                    cost = ranking.landmarkers_run.mean(axis=0) @ study.landmarker_seconds[row]
                    cost += describing[row] * (name == "forest")
                    yield Choice(name, row, lost[ranking.ranks.argmin(axis=1)].mean(), cost)
                yield Choice("race with no trials", row, lost[unraced], describing[row])
                best_of_three = top_three[np.nanargmax(merits[top_three, 0])]
                yield Choice(
                    "the forest's top three",
                    row,
                    lost[best_of_three],
                    describing[row] + seconds[top_three, 0].sum(),
                )
                yield Choice(
                    "one holdout of everything", row, lost[np.nanargmax(merits[:, 0])], seconds[:, 0].sum()
                )
                yield Choice(
                    "two holdouts of everything", row, lost[np.nanargmax(merits.mean(axis=1))], seconds.sum()
                )
                for price, racer in racers.items():
                    ranking = racer.rank(study.replay(row, seen))
                    name = f"race, price {price:g}{' (default)' * (price == DEFAULT_PRICE)}"
                    yield Choice(
                        name, row, lost[ranking.ranks[0].argmin()], describing[row] + ranking.seconds
                    )


def live(base: KnowledgeBase, study: Knowledge, datasets: list[Events]) -> Iterator[Choice]:
    for row, ratings in enumerate(datasets):
        lost = regrets(study.utilities[row])
        advice = _consultation(base, study, row, ratings, "random").advise()
        yield Choice("race", row, lost[study.algorithms.index(advice.algorithm)], advice.trial_seconds)
        yield Choice("single-best", row, lost[_single_best(study, row)], 0)


def temporal(base: KnowledgeBase, study: Knowledge, datasets: list[Events]) -> Iterator[Choice]:
    for row, ratings in enumerate(datasets):
        if ratings.times is None:
            continue
        consultation = _consultation(base, study, row, ratings, "temporal")
        advice, protocols = consultation.advise(), consultation.protocols
        inner = protocols.final.split.divide(consultation.marked, 0, 0)[0]
        folds = (
            prepare_fold(consultation.marked, protocols.final, 0, FRESH_SEED),
            prepare_fold(inner, protocols.trial, 0, FRESH_SEED),
        )
        if any(fold.problem for fold in folds):
            continue
        finals, trials = ([run(fold, candidate) for candidate in consultation.candidates] for fold in folds)
        truth, tried = (
            np.array([study.sign * measure(study.metric, it.outcome) for it in runs])
            for runs in (finals, trials)
        )
        lost = regrets(truth)
        yield Choice("race", row, lost[study.algorithms.index(advice.algorithm)], advice.trial_seconds)
        yield Choice("single-best", row, lost[_single_best(study, row)], 0)
        yield Choice("one holdout of everything", row, lost[tried.argmax()], sum(it.seconds for it in trials))


def _consultation(
    base: KnowledgeBase, study: Knowledge, row: int, ratings: Events, split: str
) -> Consultation:
    scores = base.tables.baselevel
    strangers = scores[scores["dataset"].isin(study.datasets[study.families != study.families[row]])]
    others = replace(base, tables=replace(base.tables, baselevel=strangers))
    return Consultation(ratings, Request(split=split, seed=FRESH_SEED), others, time.monotonic())


def _single_best(study: Knowledge, row: int) -> int:
    known = study.take(study.families != study.families[row])
    return int(fit(SELECTORS["single-best"](), known, 1).rank(study.evidence(row)).ranks[0].argmin())


def summary(choices: list[Choice], study: Knowledge) -> pd.DataFrame:
    """Percentages. A dataset counts as within 5% in the share of its rotations in which it is."""
    table = pd.DataFrame(choices)
    table["within"] = table["regret"] <= 0.05
    table = table.groupby(["method", "row"], sort=False).mean().reset_index()
    table["full"] = FULL_FOLDS * np.nansum(mean_of_known(study.fold_seconds, axis=2), axis=1)[table["row"]]
    table["share"] = table["seconds"] / table["full"]
    is_final = np.isin(study.families[table["row"]], FINAL_FAMILIES)
    means = table.groupby("method", sort=False).mean()
    return pd.DataFrame(
        {
            "regret": 100 * means["regret"],
            "design families": 100 * table[~is_final].groupby("method")["regret"].mean(),
            "final families": 100 * table[is_final].groupby("method")["regret"].mean(),
            "within 5%": 100 * means["within"],
            "cost, mean share": 100 * means["share"],
            "cost, of the total": 100 * means["seconds"] / means["full"],
            "mean seconds": means["seconds"],
            "of seconds": means["full"],
            "datasets": table.groupby("method").size(),
        }
    ).loc[means.index]


@click.command(help=__doc__)
@click.argument("check", type=click.Choice(["replay", "live", "temporal"]))
@click.option("--task", type=click.Choice(["ranking", "rating"]), default="ranking")
@click.option("--mirror", type=click.Path(path_type=Path), envvar="CF4CF_MIRROR")
@click.option("--details", type=click.Path(path_type=Path), help="Also write every choice to this CSV file.")
def main(check: str, task: str, mirror: Path | None, details: Path | None) -> None:
    base = KnowledgeBase.bundled(task)
    study = base.about(DEFAULT_METRIC[task])
    datasets = [
        load_dataset(DatasetSpec.model_validate(name), Path("data"), mirror).events
        for name in study.datasets.tolist()
    ]
    if check == "replay":
        describing = np.array(
            [timed(lambda it=ratings: compute_metafeatures(it), repeats=1)[0] for ratings in datasets]
        )
        choices = list(replay(study, describing))
    else:
        choices = list({"live": live, "temporal": temporal}[check](base, study, datasets))
    if details:
        table = pd.DataFrame(choices)
        table.assign(dataset=study.datasets[table["row"]]).to_csv(details, index=False)
    click.echo(summary(choices, study).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
