"""How good the lists are on the future of dated logs, beside those of release 1.

    python -m benchmarks.future --mirror DIR                     # the advisor's pick
    python -m benchmarks.future --mirror DIR --use '"Trending"'  # a fixed config entry, with no race
    python -m benchmarks.future --mirror DIR --ingredients       # Blend, with more and more of its evidence

A log is cut at the time before which 90% of its rows lie. The advisor gets those rows, and knowledge without
the log's family. Every user with a liked item after the cut gets ten items, and is scored by NDCG@10. New
users and new items count. Items that a user already had are left out, except with `include_seen`.

future_release_1.csv has the same scores for what release 1 picked, with its most popular items for new users.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

import cf4cf_cli
from benchmarks.ingredients import partial_blends
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset
from cf4cf_cli.serving.model import Model
from cf4cf_cli.study.artifacts import read_metadata, read_table, write_table
from cf4cf_cli.study.published import BUNDLED_FOLDER

RELEASE_1 = Path(__file__).with_name("future_release_1.csv")
# A random third of the dated families, which played no part in the design.
SET_ASIDE = ("ciao", "coco", "ifdb", "movielens", "movietweetings", "stackexchange")
LENGTH, MOST_RATIO = 10, 2


class Case(NamedTuple):
    past: pd.DataFrame  # user, item, time, and rating if there are ratings
    wanted: pd.DataFrame  # user and item: the hits
    options: dict[str, Any]  # for reading and listing


def case_of(spec: DatasetSpec, include_seen: bool, mirror: Path | None) -> Case:
    events = load_dataset(spec, Path("data"), mirror).events
    assert events.times is not None
    log = pd.DataFrame(
        {
            "user": events.user_ids.take(events.users).to_pandas(),
            "item": events.item_ids.take(events.items).to_pandas(),
            "time": events.times.view("datetime64[us]"),
        }
    )
    options = {"exclude_seen": not include_seen, "feedback": "events"}
    if events.feedback == "explicit":
        log["rating"] = events.values
        options |= {"feedback": "explicit", "scale": events.rating_scale}
    log = log.sort_values("time", kind="stable", ignore_index=True)
    is_past = log["time"] < log["time"][int(0.9 * len(log))]
    past, future = log[is_past], log[~is_past].drop_duplicates(["user", "item"], keep="last")
    if "rating" in log:
        future = future[future["rating"] > np.mean(events.rating_scale)]
    if not include_seen:
        future = future[~_pairs(future).isin(_pairs(past))]
    return Case(past, future[["user", "item"]], options)


def ndcg(lists: pd.DataFrame, wanted: pd.DataFrame) -> float:
    """The mean over the users of `wanted`. `lists` has user, item, and rank from 1."""
    discounts = 1 / np.log2(np.arange(LENGTH) + 2)
    ideal = wanted.groupby("user").size().clip(upper=LENGTH).map(lambda count: discounts[:count].sum())
    hits = lists[lists["rank"] <= LENGTH].merge(wanted)
    return float((discounts[hits["rank"] - 1] / ideal[hits["user"]]).sum() / len(ideal))


def advised(case: Case, family: str) -> dict[str, Any]:
    """The advisor's pick, from a copy of the bundled knowledge without `family`."""
    bundled = BUNDLED_FOLDER / ("temporal" if case.options["exclude_seen"] else "temporal-repeats")
    datasets = read_table(bundled / "datasets.parquet")
    others = datasets["dataset"][datasets["family"] != family]
    with tempfile.TemporaryDirectory() as folder:
        for file in bundled.glob("*.parquet"):
            table = read_table(file)
            write_table(
                Path(folder, file.name), table[table["dataset"].isin(others)], read_metadata(file)["config"]
            )
        return cf4cf_cli.recommend(case.past, knowledge=Path(folder), **case.options).config


def models(case: Case, family: str, entries: tuple[str, ...], in_parts: bool) -> Iterator[tuple[str, Model]]:
    """Each method's name, and its model."""
    if in_parts:
        yield from partial_blends(case.past, case.options)
    elif not entries:
        yield "the advisor", cf4cf_cli.fit(case.past, advised(case, family), **case.options)
    for entry in entries:
        yield entry, cf4cf_cli.fit(case.past, json.loads(entry), **case.options)


def _pairs(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[["user", "item"]])


@click.command(help=__doc__)
@click.option("--mirror", type=click.Path(path_type=Path), envvar="CF4CF_MIRROR")
@click.option(
    "--use", "entries", multiple=True, help="A config entry as JSON, in place of the advisor's pick."
)
@click.option("--ingredients", is_flag=True, help="Parts of Blend, in place of the advisor's pick.")
@click.option("--families", type=click.Choice(["all", "design", "set-aside"]), default="all")
@click.option("--dataset", "names", multiple=True, help="Only this dataset.")
@click.option("--output", type=click.Path(path_type=Path), help="A CSV file for the table.")
def main(
    mirror: Path | None,
    entries: tuple[str, ...],
    ingredients: bool,
    families: str,
    names: tuple[str, ...],
    output: Path | None,
) -> None:
    rows = []
    for name, include_seen, _, before in pd.read_csv(RELEASE_1).itertuples(index=False):
        spec = DatasetSpec(name=name)
        group = "set-aside" if spec.family in SET_ASIDE else "design"
        if families not in ("all", group) or name not in (names or [name]):
            continue
        case, start = case_of(spec, include_seen, mirror), time.monotonic()
        for method, model in models(case, spec.family, entries, ingredients):
            score = ndcg(model.recommend(case.wanted["user"].unique(), LENGTH), case.wanted)
            pick, seconds, start = model.settings.config.name, time.monotonic() - start, time.monotonic()
            rows.append((method, group, name, include_seen, pick, score, score / before, seconds))
            click.echo("{:24} {:9} {:22} include_seen {!s:5} {:16} {:.4f} {:5.2f}x".format(*rows[-1]))
    columns = ["method", "families", "dataset", "include_seen", "pick", "ndcg", "ratio", "seconds"]
    table = pd.DataFrame(rows, columns=columns)
    if output:
        table.to_csv(output, index=False)
    ratios = pd.concat([table, table.assign(families="all")]).groupby(["families", "method"], sort=False)[
        "ratio"
    ]
    summary = ratios.agg(
        cases="size",
        mean=lambda it: np.exp(np.log(it.clip(upper=MOST_RATIO)).mean()),
        median="median",
        worst="min",
        better=lambda it: (it > 1).sum(),
    )
    click.echo(summary.round(3).to_string())


if __name__ == "__main__":
    main()
