"""Figures 1 to 4 of the CF4CF paper, on this study's results."""

from functools import partial

import numpy as np
import pandas as pd

from cf4cf_cli.report.exhibits import Chart, Exhibit, Section
from cf4cf_cli.report.figures.canvas import GREY, INK, Look, look
from cf4cf_cli.report.figures.diagrams import procedure
from cf4cf_cli.report.figures.plots import Curve, curves
from cf4cf_cli.report.study_view import RIVALS, StudyView
from cf4cf_cli.report.wording import held_out, metric_name

_BASELINE_LOOKS: dict[str, Look] = {
    "average-rank": {"color": GREY, "linestyle": "--"},
    "landmarkers": {"color": INK, "linestyle": ":"},
}
_FULL_POSITIONS_LOOK: Look = {"linestyle": "-.", "markerfacecolor": "white"}
_LAST_T = 12  # the curves have met long before the end of a large portfolio
_SWEEPS = {
    "n_ratings": (
        2,
        "N_ratings",
        "CF4CF learns from only N_ratings results of each known dataset. N_SL is as in the tables above.",
    ),
    "n_sl": (
        3,
        "N_SL",
        "CF4CF is told N_SL landmarkers of the new dataset. With full positions, they keep their places "
        "among all landmarkers, so every one has to be run.",
    ),
}
_INTRODUCTION = (
    "Cunha, Soares and de Carvalho (2018) treat datasets as users and algorithms as items, and let "
    "collaborative filtering choose a collaborative-filtering algorithm. The paper's figures are redrawn "
    "here, as far as this study's results allow. The paper's way is to hold out one dataset, while the rest "
    "of its family stays among the known ones."
)


def section(study: StudyView) -> Section:
    caption = (
        "The top row is done once. For a new dataset, the bottom row turns a few cheap runs on a sample, the "
        "landmarkers, into ratings, and the model fills in the rest. After Figure 1 of the 2018 paper."
    )
    parts: list[Exhibit | str] = []
    if study.cf4cf:
        parts.append(Chart("2018 figure 1 procedure", "How CF4CF works", caption, procedure))
    if study.rows("sweeps").empty:
        parts.append("Figures 2 and 3 of the paper need a CF4CF selector that can be judged, and its sweeps.")
    for holdout in study.values("summary", "holdout"):
        parts += [chart for parameter in _SWEEPS for chart in _sweep(study, holdout, parameter)]
        parts += _impact(study, holdout)
    return Section("cf4cf", "The 2018 paper: CF4CF", _INTRODUCTION, parts)


def _setting(holdout: str) -> str:
    return held_out(holdout) + " (the paper's way)" * (holdout == "dataset")


def _is_folded(study: StudyView, holdout: str) -> bool:
    return holdout != "dataset" and "dataset" in study.values("summary", "holdout")


def _looks(study: StudyView) -> dict[str, Look]:
    """A selector looks the same in each of these figures."""
    names = [study.cf4cf or "", *RIVALS, *study.values("summary", "selector")]
    coloured = dict.fromkeys(name for name in names if name not in _BASELINE_LOOKS)
    return {name: look(number) for number, name in enumerate(coloured)} | _BASELINE_LOOKS


def _sweep(study: StudyView, holdout: str, parameter: str) -> list[Chart]:
    figure, name, meaning = _SWEEPS[parameter]
    swept = study.rows("sweeps", holdout=holdout, parameter=parameter, measure="kendall_tau")
    looks, by_metric = _looks(study), {}
    for metric in swept["metric"].unique():
        rows = swept[swept["metric"] == metric]
        drawn = [_swept_curve(points, looks) for _, points in rows.groupby("positions")]
        ends = np.array([rows["setting"].min(), rows["setting"].max()]) + np.array([-0.1, 0.1])
        taus = study.measure(metric, holdout, "kendall_tau")["mean"]
        drawn += [
            Curve(rival, looks[rival] | {"marker": ""}, ends, np.full(2, taus[rival]))
            for rival in RIVALS
            if rival in taus
        ]
        by_metric[metric_name(metric)] = drawn
    caption = (
        f"{meaning} Higher is better, and a band is the bootstrap interval over families. The level lines "
        f"are selectors that do not depend on {name}. After Figure {figure} of the 2018 paper."
    )
    chart = Chart(
        f"2018 figure {figure} {parameter} {holdout}",
        f"Ranking accuracy by {name}, {_setting(holdout)}",
        caption,
        partial(curves, by_metric, name, "Kendall's tau"),
        is_folded=_is_folded(study, holdout),
    )
    return [chart] if by_metric else []


def _swept_curve(points: pd.DataFrame, looks: dict[str, Look]) -> Curve:
    name, positions = points.iloc[0][["selector", "positions"]]
    its_look = looks.get(name, look(0))
    if positions == "full":
        name, its_look = f"{name}, full positions", its_look | _FULL_POSITIONS_LOOK
    x, y, low, high = points[["setting", "mean", "low", "high"]].to_numpy().T
    return Curve(name, its_look, x, y, (low, high))


def _impact(study: StudyView, holdout: str) -> list[Chart]:
    summary, looks = study.rows("summary", holdout=holdout), _looks(study)
    impacts = summary[summary["measure"].str.startswith("impact@")]
    impacts = impacts.assign(t=impacts["measure"].str.removeprefix("impact@").astype(int))
    by_metric: dict[str, list[Curve]] = {}
    for (metric, name), rows in impacts[impacts["t"] <= _LAST_T].groupby(["metric", "selector"], sort=False):
        n_sl = rows["n_sl"].iloc[0]
        shown = name if np.isnan(n_sl) else f"{name} (N_SL = {n_sl:.0f})"
        curve = Curve(shown, looks[name], rows["t"].to_numpy(), rows["mean"].to_numpy())
        by_metric.setdefault(metric_name(metric), []).append(curve)
    caption = (
        "The mean score of a user who tries a selector's top t algorithms and keeps the best. The sooner a "
        "line levels out, the better the selector. After Figure 4 of the 2018 paper."
    )
    chart = Chart(
        f"2018 figure 4 impact {holdout}",
        f"Impact on the base level, {_setting(holdout)}",
        caption,
        partial(curves, by_metric, "t, the number of algorithms tried", "best score among them"),
        is_folded=_is_folded(study, holdout),
    )
    return [chart] if by_metric else []
