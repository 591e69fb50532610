"""A study's tables, and how they become the arrays that selectors work on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cf4cf_cli.baselevel.metrics import higher_is_better
from cf4cf_cli.errors import unknown
from cf4cf_cli.metalevel.knowledge import Knowledge, Timeline
from cf4cf_cli.metalevel.rankings import mean_of_known


@dataclass(frozen=True, eq=False)
class StudyTables:
    """DataFrames in the layouts of the artifacts of the same names.

    Imported tables may have more columns. In `baselevel`, `is_rank` marks values that are positions, and
    `higher_is_better` gives the direction of a metric that cf4cf does not compute. In `runs`, `metric`
    confines a run to one metric, for tables that join two tasks.
    """

    datasets: pd.DataFrame
    baselevel: pd.DataFrame
    landmarkers: pd.DataFrame | None = None
    metafeatures: pd.DataFrame | None = None
    runs: pd.DataFrame | None = None

    @property
    def metrics(self) -> list[str]:
        return list(self.baselevel["metric"].unique())

    def knowledge(self, metric: str) -> Knowledge:
        """The datasets and algorithms that have a result on `metric`, each sorted by name."""
        if metric not in self.metrics:
            raise unknown("metric", metric, self.metrics)
        scores = _scores(self.baselevel, metric)
        datasets, algorithms, folds = (
            pd.Index(scores[column].unique()).sort_values() for column in ("dataset", "algorithm", "fold")
        )
        directions = scores.get("higher_is_better", pd.Series()).dropna()
        higher = bool(directions.all()) if len(directions) else higher_is_better(metric)
        families = self.datasets.set_index("dataset")["family"].reindex(datasets)
        features = pd.DataFrame() if self.metafeatures is None else self.metafeatures.set_index("dataset")
        samples = None if self.landmarkers is None else _scores(self.landmarkers, metric)
        sample_folds = pd.Index([] if samples is None else samples["fold"].unique()).sort_values()
        landmarkers = (1 if higher else -1) * _cube(samples, "value", datasets, algorithms, sample_folds)
        sample_seconds = _cube(self._times("subsample", metric), "seconds", datasets, algorithms)
        return Knowledge(
            metric=metric,
            higher_is_better=higher,
            ranks_only=bool(scores.get("is_rank", pd.Series()).any()),
            algorithms=tuple(algorithms),
            features=tuple(features.columns),
            datasets=datasets.to_numpy(str),
            families=families.where(families.notna(), datasets).to_numpy(str),
            fold_scores=_cube(scores, "value", datasets, algorithms, folds),
            fold_errors=_cube(
                scores if "standard_error" in scores else None, "standard_error", datasets, algorithms, folds
            ),
            fold_seconds=_cube(self._times("baselevel", metric), "seconds", datasets, algorithms, folds),
            landmarkers=mean_of_known(landmarkers, axis=2),
            landmarker_seconds=mean_of_known(sample_seconds, axis=2)
            * np.isfinite(sample_seconds).sum(axis=2),
            metafeatures=features.reindex(datasets).replace([np.inf, -np.inf], np.nan).to_numpy(float),
            timeline=_timeline(
                self._dates("baselevel", "test_start", datasets, folds),
                landmarkers,
                self._dates("subsample", "test_end", datasets, sample_folds),
            ),
        )

    def _dates(self, stage: str, column: str, datasets: pd.Index, folds: pd.Index) -> np.ndarray:
        """One end of each test window, as datasets × folds. It is NaT where the split is not in time."""
        dates = pd.Series(pd.NaT, pd.MultiIndex.from_product([datasets, folds]), "datetime64[us]")
        if self.runs is not None and column in self.runs:
            runs = self.runs[self.runs["stage"] == stage]
            dates = to_dates(runs[column]).groupby([runs["dataset"], runs["fold"]]).max().reindex(dates.index)
        return dates.to_numpy("datetime64[us]").reshape(len(datasets), len(folds))

    def _times(self, stage: str, metric: str) -> pd.DataFrame | None:
        if self.runs is None or self.runs.empty:
            return None
        # A run that was skipped or stopped is recorded with no time, which would pass for a quick one.
        runs = self.runs[(self.runs["stage"] == stage) & (self.runs["status"] == "ok")]
        if "metric" in runs:
            runs = runs[runs["metric"] == metric]
        return runs.assign(seconds=runs[["fit_seconds", "eval_seconds"]].sum(axis=1, min_count=1))


def to_dates(texts: pd.Series) -> pd.Series:
    """ISO text as times in UTC, without a zone. Empty text is NaT."""
    return pd.to_datetime(texts, format="ISO8601", utc=True).dt.tz_localize(None)


def _timeline(starts: np.ndarray, landmarkers: np.ndarray, sample_ends: np.ndarray) -> Timeline | None:
    """It goes by dates, since the windows of a sample need not be those of its dataset."""
    if np.isnat(starts).all():
        return None
    earlier = [
        mean_of_known(np.where((sample_ends <= start[:, None])[:, None], landmarkers, np.nan), axis=2)
        for start in starts.T
    ]
    return Timeline(starts, np.stack(earlier, axis=2))


def _scores(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    return table[(table["metric"] == metric) & np.isfinite(table["value"].astype(float))]


def _cube(
    table: pd.DataFrame | None,
    column: str,
    datasets: pd.Index,
    algorithms: pd.Index,
    folds: pd.Index | None = None,
) -> np.ndarray:
    """One column of a long table as datasets × algorithms × folds; by default, the folds that it has."""
    if table is None:
        return np.full((len(datasets), len(algorithms), 1 if folds is None else len(folds)), np.nan)
    if folds is None:
        folds = pd.Index(table["fold"].unique()).sort_values()
    axes = {"dataset": datasets, "algorithm": algorithms, "fold": folds}
    places = np.array([axis.get_indexer(table[name]) for name, axis in axes.items()])
    wanted = (places >= 0).all(axis=0)
    cube = np.full([len(axis) for axis in axes.values()], np.nan)
    cube[tuple(places[:, wanted])] = table[column].to_numpy(float)[wanted]
    return cube
