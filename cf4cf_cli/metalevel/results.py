"""The tables of an evaluation, and how their rows are made. docs/selectors.md explains each column."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.holdout import HeldOutResult
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import mean_of_known, positions, regrets
from cf4cf_cli.metalevel.selectors.cf4cf import CF4CF
from cf4cf_cli.metalevel.settings import EvaluateSettings, SelectorEntry
from cf4cf_cli.metalevel.statistics import MIN_FAMILIES, bootstrap_intervals, friedman

_SELECTOR_KEY = {"metric": "str", "holdout": "str", "selector": "str"}
_INTERVAL = {"low": "float64", "high": "float64"}
_SUMMARY = {"measure": "str", "datasets": "int64", "mean": "float64", **_INTERVAL, "median": "float64"}

_RANGES = {
    "kendall_tau": (-1, 1),
    "spearman": (-1, 1),
    "best_picked": (0, 1),
    "regret": (0, np.inf),
    "landmarkers_run": (0, np.inf),
}
_SWEPT_MEASURES = ("kendall_tau", "regret@1")

LAYOUTS: dict[str, dict[str, str]] = {
    "predictions": {**_SELECTOR_KEY, "dataset": "str", "algorithm": "str", "rank": "int64"},
    "evaluation": {**_SELECTOR_KEY, "dataset": "str", "measure": "str", "value": "float64"},
    "summary": {
        **_SELECTOR_KEY,
        **_SUMMARY,
        "confidence": "float64",
        "n_sl": "float64",
    },
    "costs": {**_SELECTOR_KEY, "dataset": "str", "seconds": "float64", "share": "float64"},
    "sweeps": {
        **_SELECTOR_KEY,
        "parameter": "str",
        "positions": "str",
        "setting": "int64",
        **_SUMMARY,
    },
    "standings": {
        "metric": "str",
        "algorithm": "str",
        "datasets": "int64",
        "wins": "int64",
        "mean_rank": "float64",
        **_INTERVAL,
        "mean_score": "float64",
        "mean_regret": "float64",
    },
    "comparisons": {
        "metric": "str",
        "compared": "str",
        "holdout": "str",
        "name": "str",
        "mean_rank": "float64",
        "ties_with_best": "bool",
        "datasets": "int64",
        "families": "int64",
        "statistic": "float64",
        "p_value": "float64",
        "critical_difference": "float64",
    },
    "classification": {
        "metric": "str",
        "learner": "str",
        "threshold": "float64",
        "features": "float64",
        "accuracy": "float64",
        "is_best": "bool",
    },
    "importance": {"metric": "str", "method": "str", "feature": "str", "value": "float64"},
    "rules": {
        "metric": "str",
        "condition": "str",
        "algorithm": "str",
        "datasets": "int64",
        "correct": "int64",
    },
    "notes": {**_SELECTOR_KEY, "note": "str"},
}


class SweepPoint(NamedTuple):
    parameter: str
    positions: str
    setting: int


class Results:
    """Gathers rows, and gives every table in its layout, even if it has none."""

    def __init__(self) -> None:
        self._columns: dict[str, dict[str, list[Any]]] = {name: defaultdict(list) for name in LAYOUTS}

    def add(self, table: str, **columns: Any) -> None:
        """Adds a row for each entry of the arrays among `columns`. Single values are repeated."""
        arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
        for name, array in zip(columns, arrays, strict=True):
            self._columns[table][name] += array.tolist()

    def note(self, note: str, metric: str = "", holdout: str = "", selector: str = "") -> None:
        self.add("notes", metric=metric, holdout=holdout, selector=selector, note=note)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            table: pd.DataFrame(
                {name: pd.Series(self._columns[table][name], dtype=dtype) for name, dtype in layout.items()}
            )
            for table, layout in LAYOUTS.items()
        }


class Tabulator:
    """Makes one metric's rows. A list of results is empty, or has one for each dataset, in their order."""

    def __init__(self, study: Knowledge, settings: EvaluateSettings, seed: int, results: Results) -> None:
        self.study, self.settings, self.seed, self.results = study, settings, seed, results
        self.holdouts = list(dict.fromkeys(settings.holdout))
        self._taus: dict[str, dict[str, np.ndarray]] = defaultdict(dict)

    def add_selector(self, entry: SelectorEntry, by_holdout: dict[str, list[HeldOutResult]]) -> None:
        study, add = self.study, self.results.add
        for holdout, held_out in by_holdout.items():
            if not held_out:
                continue
            place = {"metric": study.metric, "holdout": holdout, "selector": entry.name}
            for result in held_out:
                here = {**place, "dataset": result.dataset}
                defined = {name: value for name, value in result.measures.items() if not np.isnan(value)}
                add("predictions", **here, algorithm=study.algorithms, rank=result.ranks)
                add("evaluation", **here, measure=list(defined), value=list(defined.values()))
                if not np.isnan(result.seconds):
                    add("costs", **here, seconds=result.seconds, share=result.share)
            summary = self._summary(held_out, list(held_out[0].measures))
            add("summary", **place, **summary, confidence=self.settings.confidence, n_sl=self._n_sl(entry))
            self._taus[holdout][entry.name] = np.array([it.measures["kendall_tau"] for it in held_out])

    def add_sweep(
        self, entry: SelectorEntry, point: SweepPoint, by_holdout: dict[str, list[HeldOutResult]]
    ) -> None:
        for holdout, held_out in by_holdout.items():
            if held_out:
                measures = [name for name in _SWEPT_MEASURES if name in held_out[0].measures]
                summary = self._summary(held_out, measures)
                place = {"metric": self.study.metric, "holdout": holdout, "selector": entry.name}
                self.results.add("sweeps", **place, **point._asdict(), **summary)

    def compare_algorithms(self) -> None:
        study = self.study
        ranks = positions(study.utilities)
        low, high = self._intervals(ranks).clip(1, len(study.algorithms))
        self.results.add(
            "standings",
            metric=study.metric,
            algorithm=study.algorithms,
            datasets=np.sum(~np.isnan(ranks), axis=0),
            wins=np.sum(regrets(study.utilities) == 0, axis=0),
            mean_rank=mean_of_known(ranks),
            low=low,
            high=high,
            mean_score=np.nan if study.ranks_only else study.sign * mean_of_known(study.utilities),
            mean_regret=np.nan if study.ranks_only else mean_of_known(regrets(study.utilities)),
        )
        if not self._compare("algorithms", "", study.algorithms, study.utilities) and len(study) > 1:
            note = f"no Friedman test, as it takes two algorithms and {MIN_FAMILIES} families without gaps"
            self.results.note(note, study.metric)

    def compare_selectors(self) -> None:
        for holdout, taus in self._taus.items():
            self._compare("selectors", holdout, tuple(taus), np.column_stack(list(taus.values())).round(9))
        if tied := self.study.datasets[np.nanmax(regrets(self.study.utilities), axis=1) == 0].tolist():
            self.results.note(
                f"tau is undefined where all algorithms tie: {', '.join(tied)}", self.study.metric
            )

    def _compare(self, compared: str, holdout: str, names: tuple[str, ...], utilities: np.ndarray) -> bool:
        test = friedman(utilities, self.study.families, self.settings.confidence)
        if test is None:
            return False
        behind = test.mean_rank - test.mean_rank.min()
        no_difference = test.p_value > 1 - self.settings.confidence
        self.results.add(
            "comparisons",
            metric=self.study.metric,
            compared=compared,
            holdout=holdout,
            name=names,
            ties_with_best=no_difference | (behind <= test.critical_difference),
            **test._asdict(),
        )
        return True

    def _summary(self, held_out: list[HeldOutResult], measures: list[str]) -> dict[str, Any]:
        values = np.array([[result.measures[name] for name in measures] for result in held_out])
        counts = np.sum(~np.isnan(values), axis=0)
        names, values = np.array(measures)[counts > 0], values[:, counts > 0]
        limits = np.reshape(
            [_RANGES.get(name.partition("@")[0], (-np.inf, np.inf)) for name in names], (-1, 2)
        )
        low, high = self._intervals(values).clip(*limits.T)
        return {
            "measure": names,
            "datasets": counts[counts > 0],
            "mean": mean_of_known(values),
            "low": low,
            "high": high,
            "median": np.nanmedian(values, axis=0),
        }

    def _intervals(self, values: np.ndarray) -> np.ndarray:
        settings = self.settings
        return bootstrap_intervals(
            values, self.study.families, settings.resamples, settings.confidence, self.seed
        )

    def _n_sl(self, entry: SelectorEntry) -> float:
        selector = entry.candidates()[0]
        if isinstance(selector, CF4CF) and "n_sl" not in entry.tune:
            return selector.landmarkers_drawn(len(self.study.algorithms))
        return np.nan
