"""The results of an evaluation, as one screen of text, and in full as JSON."""

import json
import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cf4cf_cli.report import findings
from cf4cf_cli.report.study_view import StudyView, scores_of
from cf4cf_cli.report.wording import held_out, metric_name, number, printable, score
from cf4cf_cli.wording import counted

Tables = dict[str, pd.DataFrame]

_WIDTH = 100
_ALGORITHMS_SHOWN = 10
_DATASETS_SHOWN = 12
_NOTES_SHOWN = 2
_SHORT_TABLES = ("standings", "comparisons", "sweeps", "classification", "importance", "rules", "notes")


def summarise(results: Tables) -> str:
    """The standings on the first metric, with a line each on noise, the other metrics and the selectors.

    `results` holds the tables of `evaluate`. The scores by dataset need `datasets` and `baselevel` too.
    """
    study, table, lines = StudyView(results), [], []
    if metrics := study.values("standings", "metric"):
        first, *others = metrics
        table = [_title(study, first), *_standings(study, first)]
        lines += _noise(study, first)
        if others:
            lines.append(f"{findings.leads(study, others)}.")
        lines += _selectors(study, first)
    notes = findings.notes(study)
    lines += [f"Note: {textwrap.shorten(note, 2 * _WIDTH - 30)}" for note in notes[:_NOTES_SHOWN]]
    if notes[_NOTES_SHOWN:]:
        lines[-1] += f" The report has {len(notes) - _NOTES_SHOWN} more."
    wrapped = [
        textwrap.fill(printable(line), _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for line in lines
    ]
    return "\n".join([*table, *wrapped])


def summary_json(results: Tables) -> dict[str, Any]:
    """The short tables as lists of rows. `selectors` has a row for each metric, holdout and selector."""
    selectors = []
    costs = _mean_costs(results["costs"])
    for key, rows in results["summary"].groupby(["metric", "holdout", "selector"], sort=False):
        first = _records(rows)[0]
        measures = _records(rows[["datasets", "mean", "low", "high", "median"]])
        selectors.append(
            {name: first[name] for name in ("metric", "holdout", "selector", "n_sl", "confidence")}
            | {"cost": costs.get(key), "measures": dict(zip(rows["measure"], measures, strict=True))}
        )
    return {"selectors": selectors} | {name: _records(results[name]) for name in _SHORT_TABLES}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    # By way of pandas' own JSON, which writes a gap as null.
    return json.loads(table.to_json(orient="records"))


def _mean_costs(costs: pd.DataFrame) -> dict[Any, dict[str, float]]:
    return costs.groupby(["metric", "holdout", "selector"])[["seconds", "share"]].mean().to_dict("index")


def _title(study: StudyView, metric: str) -> str:
    standings = study.standings(metric)
    is_generated = len(study.datasets) > 0 and study.datasets["generated"].all()
    count = len(study.results[metric]) if metric in study.results else standings["datasets"].max()
    algorithms = counted(len(standings), "algorithm")
    if len(standings) > _ALGORITHMS_SHOWN:
        algorithms = f"the best {_ALGORITHMS_SHOWN} of {algorithms}"
    datasets = counted(count, "generated dataset" if is_generated else "dataset")
    return f"{printable(metric_name(metric))} on {datasets}, {algorithms}:"


def _standings(study: StudyView, metric: str) -> list[str]:
    """With the scores by dataset if they fit: as more columns or, failing that, with the table turned."""
    standings = study.standings(metric)
    shown, counts = standings.head(_ALGORITHMS_SHOWN), standings["datasets"]
    means = [["", *shown.index]]
    if counts.max() > 1:
        means += [["mean rank", *shown["mean_rank"].map("{:.2f}".format)], ["wins", *shown["wins"].map(str)]]
    if counts.nunique() > 1:
        means.append(["datasets", *shown["datasets"].map(str)])
    if (
        metric in study.results
        and len(known := study.results[metric]) <= _DATASETS_SHOWN
        and not known.ranks_only
    ):
        scores = scores_of(known).sort_index(key=study.place)[shown.index]
        columns = means + [[name, *(score(value) or "-" for value in row)] for name, row in scores.iterrows()]
        for lines in (_aligned(list(zip(*columns, strict=True))), _aligned(columns)):
            if max(map(len, lines)) <= _WIDTH:
                return lines
    if shown["mean_score"].notna().any():
        means.append(["mean score", *shown["mean_score"].map(score)])
    return _aligned(list(zip(*means, strict=True)))


def _noise(study: StudyView, metric: str) -> list[str]:
    if study.test(metric):
        return [findings.noise(study, metric)]
    return [findings.algorithms_answer(study, metric)]


def _selectors(study: StudyView, metric: str) -> list[str]:
    holdout = study.main_holdout or ""
    taus = study.measure(metric, holdout, "kendall_tau")["mean"].sort_values(ascending=False, kind="stable")
    if len(taus) < 2:
        return []
    # The best, and whether it beats one fixed order, are what a reader needs first.
    names = dict.fromkeys([*taus.index[:2], *taus.index.intersection(["average-rank"])])
    figures = ", ".join(f"{name} {number(taus[name], '.2f')}" for name in names)
    return [f"Selectors by Kendall's tau, {held_out(holdout)}: {figures}."]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Names to the left, and figures to the right."""
    names, *figures = ([printable(cell) for cell in column] for column in zip(*rows, strict=True))
    columns = [[name.ljust(max(map(len, names))) for name in names]]
    columns += [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in figures]
    return ["  " + "  ".join(line) for line in zip(*columns, strict=True)]
