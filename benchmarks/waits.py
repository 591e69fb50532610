"""How long `recommend` takes, and how much memory all its processes hold, with default options.

    python -m benchmarks.waits --mirror DIR [CASE]...

A case is a catalogue dataset, a generated shape, or a file. `NAME:undated` leaves a dataset's times out.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from benchmarks.commands import CF4CF, wall
from benchmarks.scale import SHAPES, peak_memory
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset

GENERATED = {
    "generated-1m-dense": Recipe(users=6000, items=3700, ratings=1_400_000),
    "generated-1m-sparse": Recipe(users=100_000, items=40_000, ratings=1_000_000),
    "generated-3m": Recipe(users=300_000, items=100_000, ratings=3_000_000, feedback="events"),
    "generated-22m": SHAPES["movielens-20m"][0],
}
CASES = [
    *("epinions", "lastfm-hetrec", "movielens-small-2018:undated", "movietweetings-100k:undated"),
    *GENERATED,
    *("movielens-small-2018", "movietweetings-100k", "library-vaud", "completejourney-full"),
]


def written(case: str, mirror: Path | None, path: Path) -> Path:
    name, _, undated = case.partition(":")
    if name in GENERATED:
        events = GENERATED[name].generate()
    else:
        events = load_dataset(DatasetSpec(name=name), Path("data"), mirror).events
    table = pd.DataFrame({"user": events.users, "item": events.items})
    if events.feedback != "events":
        table["rating" if events.feedback == "explicit" else "count"] = events.values
    if events.times is not None and not undated:
        table["time"] = events.times.view("datetime64[us]")
    table.to_parquet(path)
    return path


@click.command(help=__doc__)
@click.argument("cases", nargs=-1)
@click.option("--mirror", type=click.Path(path_type=Path), envvar="CF4CF_MIRROR")
def main(cases: tuple[str, ...], mirror: Path | None) -> None:
    for case in cases or CASES:
        with TemporaryDirectory() as folder:
            path = case if Path(case).is_file() else written(case, mirror, Path(folder, "rows.parquet"))
            with peak_memory() as peak:
                seconds, printed = wall(CF4CF, "recommend", path, "--json")
        advice = json.loads(printed)
        click.echo(
            f"{case}: {advice['data']['ratings']:,} pairs, {seconds:.1f} s, {peak[0] / 1e9:.1f} GB; "
            f"{advice['algorithm']} scores {advice['score']['value']:.4f} and the baseline "
            f"{advice['baseline']['score']:.4f}, after {advice['trials']} trials"
        )


if __name__ == "__main__":
    main()
