"""The results of an evaluation, as text for a terminal and as JSON."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cf4cf_cli.report.study_view import RankingTest
from cf4cf_cli.report.wording import chance, listed

Tables = dict[str, pd.DataFrame]

_ALGORITHMS_SHOWN = 12
_FEATURES_SHOWN = 3
_SHORT_TABLES = ("standings", "comparisons", "sweeps", "classification", "importance", "rules", "notes")


def summarise(results: Tables) -> str:
    blocks = []
    for metric in results["standings"]["metric"].unique():
        tables = {name: table[table["metric"] == metric] for name, table in results.items()}
        blocks += [f"{metric}\n{'=' * len(metric)}", _algorithms(tables)]
        blocks += [_selectors(tables, holdout) for holdout in tables["summary"]["holdout"].unique()]
        blocks += [_sweeps(tables["sweeps"]), _learners(tables)]
    blocks += [_legend(results["summary"]), _notes(results["notes"])]
    return "\n\n".join(block for block in blocks if block)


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


def _algorithms(tables: Tables) -> str:
    standings = tables["standings"].sort_values("mean_rank", kind="stable")
    shown = standings.head(_ALGORITHMS_SHOWN)
    has_gaps = standings["datasets"].nunique() > 1  # an algorithm can lead by failing where it would lose
    rows = [
        [
            row.algorithm,
            _number(row.mean_rank, ".2f"),
            str(row.wins),
            _number(row.mean_score, ".4f"),
            str(row.datasets) if has_gaps else "",
        ]
        for row in shown.itertuples()
    ]
    title = (
        "Algorithms"
        if len(shown) == len(standings)
        else f"The best {len(shown)} of {len(standings)} algorithms"
    )
    table = _aligned([title, "mean rank", "wins", "mean score", "datasets"], rows)
    return table + _friedman(tables["comparisons"].query("compared == 'algorithms'"))


def _selectors(tables: Tables, holdout: str) -> str:
    summary = tables["summary"][tables["summary"]["holdout"] == holdout]
    costs = _mean_costs(tables["costs"])
    rows = []
    for key, group in summary.groupby(["metric", "holdout", "selector"], sort=False):
        measures = group.set_index("measure").reindex(
            ["kendall_tau", "spearman", "best_picked", "regret@1", "regret@3", "landmarkers_run"]
        )
        means, tau, n_sl = measures["mean"], measures.loc["kendall_tau"], group["n_sl"].iloc[0]
        cost = costs.get(key)
        rows.append(
            [
                key[2] + _number(n_sl, ".0f", " (N_SL={})"),
                _number(tau["mean"], ".3f"),
                _number(tau["low"], ".2f", "[{}, ") + _number(tau["high"], ".2f", "{}]"),
                _number(measures.loc["spearman", "median"], ".3f"),
                _number(means["best_picked"], ".0%"),
                _number(means["regret@1"], ".2%"),
                _number(means["regret@3"], ".2%"),
                _number(means["landmarkers_run"], ".3g"),
                f"{cost['seconds']:.2f} s, {cost['share']:.1%}" if cost else "",
            ]
        )
    header = [
        f"One {holdout} held out",
        "tau",
        "interval",
        "rho",
        "best",
        "regret@1",
        "regret@3",
        "landmarkers",
        "cost",
    ]
    comparisons = tables["comparisons"]
    return _aligned(header, rows) + _friedman(comparisons[comparisons["holdout"] == holdout])


def _friedman(comparison: pd.DataFrame) -> str:
    if comparison.empty:
        return ""
    test = RankingTest.of(comparison)
    best, *tied = test.leaders
    if not test.is_decisive:
        verdict = "no two differ significantly"
    elif tied:
        verdict = f"{best} leads, but not significantly over {listed(tied)}"
    else:
        verdict = f"{best} beats the rest"
    return f"\n  Friedman, {test.datasets} datasets, {chance(test.p_value)}: {verdict}"


def _sweeps(sweeps: pd.DataFrame) -> str:
    taus = sweeps[sweeps["measure"] == "kendall_tau"]
    if taus.empty:
        return ""
    holdout, selector = taus.iloc[0][["holdout", "selector"]]
    lines = [f"Tau of {selector}, one {holdout} held out"]
    for (parameter, positions), curve in taus[taus["holdout"] == holdout].groupby(["parameter", "positions"]):
        name = {"n_ratings": "N_ratings", "n_sl": "N_SL"}[parameter] + (
            ", full positions" * (positions == "full")
        )
        points = "  ".join(f"{row.setting}: {row.mean:.2f}" for row in curve.itertuples())
        lines.append(f"  by {name:<21} {points}")
    return "\n".join(lines)


def _learners(tables: Tables) -> str:
    lines = []
    if not tables["classification"].empty:
        learners = tables["classification"].groupby("learner", sort=False)[["accuracy", "is_best"]].mean()
        best = learners[learners["is_best"] > 0]["accuracy"].sort_values(ascending=False, kind="stable")
        lines += [
            f"Accuracy in naming the best algorithm: majority vote {learners['accuracy']['majority']:.0%}",
            "  learners that beat it: "
            + (", ".join(f"{name} {share:.0%}" for name, share in best.items()) or "none"),
        ]
    relief = tables["importance"].query("method == 'relief' and value > 0")
    if not relief.empty:
        features = relief.nlargest(_FEATURES_SHOWN, "value")["feature"]
        lines.append(f"Most telling metafeatures, by RELIEF: {', '.join(features)}")
    if len(tables["rules"]) > 1:
        lines.append("Rules that describe these datasets (not tested on others)")
        for rule in tables["rules"].itertuples():
            lines.append(f"  if {rule.condition}: {rule.algorithm} ({rule.correct} of {rule.datasets})")
    return "\n".join(lines)


def _legend(summary: pd.DataFrame) -> str:
    if summary.empty:
        return ""
    return (
        f"tau: mean Kendall's tau, with its {summary['confidence'].iloc[0]:.0%} bootstrap interval. "
        "rho: median Spearman. best: best picked.\n"
        "regret@t: share of the best score lost with the best of the top t. landmarkers: how many it ran.\n"
        "cost: the mean time of those and of any trials, and its share of the full cross-validation."
    )


def _notes(notes: pd.DataFrame) -> str:
    lines = [
        f"Note: {selector}{': ' * bool(selector)}{note}"
        + (f" ({', '.join(metrics)})" if any(metrics) else "")
        for (selector, note), metrics in notes.groupby(["selector", "note"], sort=False)["metric"]
    ]
    return "\n".join(lines)


def _number(value: float, style: str, frame: str = "{}") -> str:
    return frame.format(format(value, style)) if value == value else ""


def _aligned(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Names to the left and figures to the right, without the columns that are empty."""
    names, *figures = zip(header, *([f"  {row[0]}", *row[1:]] for row in rows), strict=True)
    columns = [[name.ljust(max(map(len, names))) for name in names]]
    columns += [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in figures if any(cells[1:])]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
