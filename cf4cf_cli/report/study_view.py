"""A study's tables as the report and the terminal read them. A table that is absent is empty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.classification import winners
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.results import LAYOUTS
from cf4cf_cli.metalevel.tables import StudyTables

RIVALS = ("knn-lr", "average-rank", "landmarkers")  # of CF4CF: the paper's two, and the one that it left out
NOISE_IN_ERRORS = 2  # on one dataset, a lead of fewer standard errors is within noise

_RUN = {"dataset": "str", "algorithm": "str", "fold": "int64"}
_LAYOUTS = LAYOUTS | {
    "datasets": {"dataset": "str", "family": "str"},
    "baselevel": _RUN | {"metric": "str", "value": "float64"},
    "runs": _RUN | {"stage": "str", "status": "str", "fit_seconds": "float64", "eval_seconds": "float64"},
}
# Columns that imported tables may lack, with the value that stands in.
_OPTIONAL: dict[str, dict[str, object]] = {
    "datasets": dict.fromkeys(("users", "items", "ratings"), np.nan)
    | {"feedback": "", "credit": "", "generated": False},
    "baselevel": {"standard_error": np.nan},
    "runs": {"reason": "", "note": ""},
}


@dataclass(frozen=True)
class RankingTest:
    mean_ranks: pd.Series  # by name, best first
    leaders: list[str]  # the best, and those that the test cannot tell from it
    datasets: int
    p_value: float
    critical_difference: float

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        rows = rows.sort_values("mean_rank", kind="stable").set_index("name")
        datasets, p_value, difference = rows.iloc[0][["datasets", "p_value", "critical_difference"]]
        leaders = list(rows.index[rows["ties_with_best"]])
        return cls(rows["mean_rank"], leaders, int(datasets), p_value, difference)

    @property
    def is_decisive(self) -> bool:
        """Whether any two differ significantly."""
        return len(self.leaders) < len(self.mean_ranks)

    def beats(self, winner: str, loser: str) -> bool:
        lead = self.mean_ranks[loser] - self.mean_ranks[winner]
        return self.is_decisive and lead > self.critical_difference

    def groups(self) -> list[tuple[int, int]]:
        """The first and last place of each longest stretch within which no two differ significantly."""
        ranks = self.mean_ranks.to_numpy()
        reach = self.critical_difference if self.is_decisive else np.inf
        lasts = (ranks - ranks[:, None] <= reach).sum(axis=1) - 1
        return [
            (first, int(last))
            for first, last in enumerate(lasts)
            if last > first and (first == 0 or last > lasts[first - 1])
        ]


class StudyView:
    def __init__(self, tables: dict[str, pd.DataFrame]) -> None:
        self._tables = {name: _completed(name, tables.get(name)) for name in _LAYOUTS}

    def rows(self, table: str, **wanted: object) -> pd.DataFrame:
        """The rows of `table` that have the `wanted` value in each of those columns."""
        rows = self._tables[table]
        for column, value in wanted.items():
            rows = rows[rows[column] == value]
        return rows

    def values(self, table: str, column: str) -> list[Any]:
        return list(self._tables[table][column].unique())

    @cached_property
    def results(self) -> dict[str, Knowledge]:
        """By metric, for those that have a score."""
        tables = StudyTables(self.rows("datasets"), self.rows("baselevel"), runs=self.rows("runs"))
        return {metric: known for metric in tables.metrics if len(known := tables.knowledge(metric))}

    @cached_property
    def datasets(self) -> pd.DataFrame:
        """By name, in the study's order. One that only the scores name is a family of its own."""
        table = self.rows("datasets").set_index("dataset")
        names = table.index.union(self.values("baselevel", "dataset"), sort=False).rename("dataset")
        table = table.reindex(names)
        table["family"] = table["family"].fillna(names.to_series())
        return _completed("datasets", table)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Each run once, although imported tables may repeat it for each metric."""
        runs = self.rows("runs")
        return runs.drop_duplicates([*_RUN, "stage", "status", "reason", "note"])

    @cached_property
    def first_holdout(self) -> str | None:
        return next(iter(self.values("summary", "holdout")), None)

    @cached_property
    def cf4cf(self) -> str | None:
        """The name of the study's first CF4CF selector."""
        with_n_sl = self.rows("summary").dropna(subset="n_sl")["selector"]
        return next(iter([*self.values("sweeps", "selector"), *with_n_sl]), None)

    def standard_errors(self, metric: str) -> pd.Series:
        """Of each mean over the folds, by dataset and algorithm."""
        scores = self.rows("baselevel", metric=metric)
        variances = np.square(scores["standard_error"]).groupby([scores["dataset"], scores["algorithm"]])
        return np.sqrt(variances.mean() / variances.count())

    def winners(self, metric: str) -> pd.DataFrame:
        """By dataset, the list of the `best` algorithms, and whether their lead over the next `is_close`."""
        known = self.results[metric]
        algorithms, won = np.array(known.algorithms), winners(known.utilities)
        best = np.fmax.reduce(known.utilities, axis=1)
        lead = best - np.fmax.reduce(np.where(won, np.nan, known.utilities), axis=1)
        firsts = list(zip(known.datasets, algorithms[won.argmax(axis=1)], strict=True))
        error = self.standard_errors(metric).reindex(firsts).to_numpy()
        columns = {
            "metric": metric,
            "best": [algorithms[row].tolist() for row in won],
            "score": known.sign * best,
            "lead": lead,
            "standard_error": error,
            "is_close": lead < NOISE_IN_ERRORS * error,
        }
        return pd.DataFrame(columns, pd.Index(known.datasets, name="dataset"))

    def learners(self, metric: str) -> pd.DataFrame:
        """By learner, its mean `accuracy` over the thresholds, and whether it `is_best`."""
        rows = self.rows("classification", metric=metric)
        return rows.groupby("learner", sort=False).agg({"accuracy": "mean", "is_best": "any"})

    def standings(self, metric: str) -> pd.DataFrame:
        """By algorithm, best first."""
        rows = self.rows("standings", metric=metric).dropna(subset="mean_rank")
        return rows.sort_values("mean_rank", kind="stable").set_index("algorithm")

    def measure(self, metric: str, holdout: str, measure: str) -> pd.DataFrame:
        """The summary of one measure, by selector."""
        return self.rows("summary", metric=metric, holdout=holdout, measure=measure).set_index("selector")

    def test(self, metric: str, holdout: str = "") -> RankingTest | None:
        """Of the selectors under `holdout` or, without one, of the algorithms."""
        rows = self.rows("comparisons", metric=metric, holdout=holdout)
        return RankingTest.of(rows) if len(rows) else None


def _completed(name: str, table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        table = pd.DataFrame({column: pd.Series(dtype=dtype) for column, dtype in _LAYOUTS[name].items()})
    return table.assign(
        **{
            column: table[column].astype(object).fillna(blank).astype(type(blank))
            if column in table
            else blank
            for column, blank in _OPTIONAL.get(name, {}).items()
        }
    )
