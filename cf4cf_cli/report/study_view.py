"""A study's tables as the report and the terminal read them. A table that is absent is empty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.classification import winners
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import filled
from cf4cf_cli.metalevel.results import LAYOUTS
from cf4cf_cli.metalevel.statistics import fold_margin
from cf4cf_cli.metalevel.tables import StudyTables, to_dates
from cf4cf_cli.report.wording import families

RIVALS = ("knn-lr", "average-rank", "landmarkers")  # of CF4CF: the paper's two, and the one that it left out
NOISE_IN_ERRORS = 2  # on one dataset, a lead of fewer standard errors is within noise
_CONFIDENCE = 0.95  # which those standard errors stand for

_RUN = {"dataset": "str", "algorithm": "str", "fold": "int64"}
_LAYOUTS = LAYOUTS | {
    "datasets": {"dataset": "str", "family": "str"},
    "baselevel": _RUN | {"metric": "str", "value": "float64"},
    "runs": _RUN | {"stage": "str", "status": "str", "fit_seconds": "float64", "eval_seconds": "float64"},
}
# Columns that imported or older tables may lack, with the value that stands in.
_OPTIONAL: dict[str, dict[str, Any]] = {
    "datasets": dict.fromkeys(("users", "items", "ratings"), np.nan)
    | {"feedback": "", "credit": "", "generated": False, "protocol": "", "reading": ""},
    "baselevel": dict.fromkeys(("standard_error", "new_users_value", "returning_users_value"), np.nan),
    "runs": dict.fromkeys(("reason", "note", "learnt", "test_start", "test_end"), "")
    | dict.fromkeys(("test_users", "cold_users"), np.nan),
    "comparisons": {"families": 0},
}


@dataclass(frozen=True)
class RankingTest:
    mean_ranks: pd.Series  # by name, best first
    leaders: list[str]  # the best, and those that the test cannot tell from it
    datasets: int
    p_value: float
    critical_difference: float
    families: int = 0  # 0 in stored tables whose test had a block for each dataset

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        rows = rows.sort_values("mean_rank", kind="stable").set_index("name")
        datasets, p_value, difference = rows.iloc[0][["datasets", "p_value", "critical_difference"]]
        leaders = list(rows.index[rows["ties_with_best"]])
        return cls(
            rows["mean_rank"], leaders, int(datasets), p_value, difference, int(rows["families"].iloc[0])
        )

    @property
    def blocks(self) -> str:
        """What the test takes as independent, such as '36 families'."""
        return families(self.families) if 0 < self.families < self.datasets else f"{self.datasets} datasets"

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
    def windows(self) -> pd.DataFrame:
        """By dataset and fold, the `start` and `end` of each test window in time, and its users."""
        runs = self.rows("runs", stage="baselevel")
        runs = runs.assign(start=to_dates(runs["test_start"]), end=to_dates(runs["test_end"]))
        columns = ["start", "end", "test_users", "cold_users"]
        windows = runs.dropna(subset="start").groupby(["dataset", "fold"], sort=False)[columns].max()
        windows["new_share"] = windows["cold_users"] / windows["test_users"]
        return windows.sort_values("start").sort_values("dataset", key=self.place, kind="stable")

    @cached_property
    def main_holdout(self) -> str | None:
        """The one that the findings speak of: the family, where families matter and there are enough.

        A held-out dataset often has a near twin in its family, which flatters the selectors that learn.
        """
        judged = self.rows("summary").groupby("holdout", sort=False)["selector"].nunique()
        if judged.empty:
            return None
        if self.datasets["family"].duplicated().any() and judged.get("family") == judged.max():
            return "family"
        return str(judged.idxmax())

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
        """By dataset, the list of the `best` algorithms, and whether their `lead` over the next `is_close`.

        A clear lead exceeds a `margin` for the sample of users, and for how it varies between the folds.
        """
        known = self.results[metric]
        algorithms, won = np.array(known.algorithms), winners(known.utilities)
        best, others = np.fmax.reduce(known.utilities, axis=1), np.where(won, np.nan, known.utilities)
        lead = best - np.fmax.reduce(others, axis=1)
        rows, first, second = (
            np.arange(len(known)),
            won.argmax(axis=1),
            filled(others, -np.inf).argmax(axis=1),
        )
        by_fold = known.fold_scores[rows, first] - known.fold_scores[rows, second]
        firsts = list(zip(known.datasets, algorithms[first], strict=True))
        error = self.standard_errors(metric).reindex(firsts).to_numpy()
        margin = np.fmax(NOISE_IN_ERRORS * error, [fold_margin(each, _CONFIDENCE) for each in by_fold])
        columns = {
            "metric": metric,
            "best": [algorithms[row].tolist() for row in won],
            "score": known.sign * best,
            "lead": lead,
            "standard_error": error,
            "margin": margin,
            "is_close": lead < margin,
        }
        return pd.DataFrame(columns, pd.Index(known.datasets, name="dataset"))

    def by_kind_of_user(self, metric: str) -> pd.DataFrame:
        """Each algorithm's mean score on each dataset that is split in time, for returning and for new users.

        A window weighs by its share of that kind of user, so the two means and the `new_share` give the mean
        of all users. Each dataset's best algorithm comes first.
        """
        shares, keys = self.windows["new_share"], ["dataset", "algorithm"]
        rows = self.rows("baselevel", metric=metric).merge(shares.reset_index(), on=["dataset", "fold"])
        groups = [rows[key] for key in keys]
        means = rows.groupby(keys)[["value"]].mean()
        for column, share in (
            ("returning_users_value", 1 - rows["new_share"]),
            ("new_users_value", rows["new_share"]),
        ):
            weights = share.fillna(1).where(rows[column].notna())
            means[column] = (weights * rows[column]).groupby(groups).sum() / weights.groupby(groups).sum()
        means = means.reset_index().sort_values(
            "value", ascending=not self.results[metric].higher_is_better, kind="stable"
        )
        means["new_share"] = means["dataset"].map(shares.groupby("dataset").mean())
        return means.sort_values("dataset", key=self.place, kind="stable", ignore_index=True)

    def place(self, names: Any) -> Any:
        """Where each dataset comes in the study, as a key to sort by."""
        return pd.Index(self.datasets.index.get_indexer(names))

    def learners(self, metric: str) -> pd.DataFrame:
        """By learner, its mean `accuracy` over the thresholds, and whether it `is_best`."""
        rows = self.rows("classification", metric=metric)
        return rows.groupby("learner", sort=False).agg({"accuracy": "mean", "is_best": "any"})

    def standings(self, metric: str) -> pd.DataFrame:
        """By algorithm, best first.

        The `order` is the mean rank with each gap as a last place, so that none leads by failing where it
        would lose.
        """
        rows = self.rows("standings", metric=metric).dropna(subset="mean_rank")
        datasets = len(self.results[metric]) if metric in self.results else rows["datasets"].max()
        gaps = 1 - rows["datasets"] / datasets
        rows = rows.assign(order=((1 - gaps) * rows["mean_rank"] + gaps * len(rows)).round(9))
        return rows.sort_values("order", kind="stable").set_index("algorithm")

    def leaders(self, metric: str) -> list[str]:
        """The first in the standings, and any that tie with it."""
        order = self.standings(metric)["order"]
        return list(order.index[order == order.min()])

    def measure(self, metric: str, holdout: str, measure: str) -> pd.DataFrame:
        """The summary of one measure, by selector."""
        return self.rows("summary", metric=metric, holdout=holdout, measure=measure).set_index("selector")

    def test(self, metric: str, holdout: str = "") -> RankingTest | None:
        """Of the selectors under `holdout` or, without one, of the algorithms."""
        rows = self.rows("comparisons", metric=metric, holdout=holdout)
        return RankingTest.of(rows) if len(rows) else None


def scores_of(known: Knowledge) -> pd.DataFrame:
    """Datasets × algorithms: the means over the folds."""
    datasets = pd.Index(known.datasets, name="dataset")
    return pd.DataFrame(known.sign * known.utilities, datasets, list(known.algorithms))


def _completed(name: str, table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        table = pd.DataFrame({column: pd.Series(dtype=dtype) for column, dtype in _LAYOUTS[name].items()})
    for column, blank in _OPTIONAL.get(name, {}).items():
        given = (
            np.where(table[column].isna(), blank, table[column].astype(object)) if column in table else blank
        )
        table = table.assign(**{column: given}).astype({column: type(blank)})
    return table
