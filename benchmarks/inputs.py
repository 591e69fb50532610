"""What a part is timed on: a catalogue dataset, a generated shape, or a file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from benchmarks.timing import ROOT
from cf4cf_cli.baselevel.folds import Fold, prepare_fold
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.reading import read_files
from cf4cf_cli.datasets.source import DatasetSpec, load_dataset

TINY = "generated-tiny"
# A name gives the number of pairs. More rows are drawn, since repeated pairs merge.
GENERATED = {
    TINY: Recipe(users=400, items=300, ratings=12_000, timed=True, drift=3),
    "generated-1m-dense": Recipe(users=6000, items=3700, ratings=1_400_000),
    "generated-1m-sparse": Recipe(users=100_000, items=40_000, ratings=1_000_000),
    "generated-3m": Recipe(users=300_000, items=100_000, ratings=3_000_000, feedback="events"),
    "generated-5m": Recipe(users=50_000, items=10_000, ratings=5_900_000, groups=4),
    # The shapes of MovieLens 20M and of Amazon Clothing, each after one with a tenth of its users and rows.
    "generated-2m": Recipe(users=13_800, items=27_000, ratings=2_293_000, groups=4),
    "generated-20m": Recipe(users=138_000, items=27_000, ratings=22_930_000, groups=4),
    "generated-600k-sparse": Recipe(users=310_000, items=1_100_000, ratings=570_000, skew=0.7),
    "generated-6m-sparse": Recipe(users=3_100_000, items=1_100_000, ratings=5_700_000, skew=0.7),
    "generated-20m-dated": Recipe(users=1_000_000, items=100_000, ratings=20_400_000, timed=True),
}


@dataclass(frozen=True)
class Input:
    name: str  # `NAME:undated` leaves the times out
    folder: Path  # empty, and removed afterwards
    mirror: Path | None
    pythons: dict[str, Path]  # of the peers that have an environment of their own

    @property
    def label(self) -> str:
        """Without a file's folder."""
        return Path(self.name).name

    @cached_property
    def events(self) -> Events:
        name = self.name.removesuffix(":undated")
        if name in GENERATED:
            return GENERATED[name].generate()
        if Path(name).is_file():
            return read_files([Path(name)]).events
        return load_dataset(DatasetSpec(name=name), ROOT / "data", self.mirror).events

    def fold(self, task: str = "ranking") -> Fold:
        """The first of ten random folds."""
        return prepare_fold(self.events, EvaluationProtocol(task=task, positives="all"), 0, 1)

    def log(self) -> pd.DataFrame:
        """Every row, with its value and its time if it has them, oldest first."""
        events = self.events
        rows = pd.DataFrame({"user": events.users, "item": events.items})
        if events.feedback != "events":
            rows["rating" if events.feedback == "explicit" else "count"] = events.values
        if events.times is None or self.name.endswith(":undated"):
            return rows
        return rows.assign(time=events.times.view("datetime64[us]")).sort_values("time", kind="stable")

    def pairs(self, most_items: int | None = None) -> pd.DataFrame:
        """The first row of each pair, without its value, so that every tool sees one matrix of ones."""
        rows = self.log().drop_duplicates(["user", "item"]).filter(["user", "item", "time"])
        return rows[rows.item.isin(rows.item.value_counts().index[:most_items])]

    def write(self, rows: pd.DataFrame, name: str = "rows.csv") -> Path:
        rows.to_csv(path := self.folder / name, index=False)
        return path

    def python(self, peer: str) -> Path:
        if not self.pythons[peer].exists():
            raise RuntimeError(f"{peer} has no environment; run `make bench`, or give --{peer.lower()}")
        return self.pythons[peer]
