"""How well the selectors ranked the algorithms on datasets that they had not seen."""

from functools import partial

import pandas as pd

from cf4cf_cli.report.exhibits import Chart, Exhibit, Section, Table, group_names, numbers, words
from cf4cf_cli.report.figures.plots import intervals, trade_off
from cf4cf_cli.report.sections.algorithms import difference_chart
from cf4cf_cli.report.study_view import StudyView
from cf4cf_cli.report.wording import held_out, interval, metric_name, number, percent

_INTRODUCTION = (
    "A selector predicts the order of the algorithms on a dataset that it has not seen. Kendall's tau is 1 "
    "for the true order and 0 for a guess. There are two baselines: average-rank gives every dataset the "
    "same order, and landmarkers takes the order found on a small sample. Holding out a whole family of "
    "related datasets is the harder test, and the one that is like meeting new data."
)


def section(study: StudyView) -> Section:
    parts: list[Exhibit | str] = []
    metrics, holdouts = study.values("summary", "metric"), study.values("summary", "holdout")
    if study.rows("summary", measure="kendall_tau")["selector"].nunique() > 1:
        parts.append(_taus(study))
    parts += [_table(study, metric, is_folded=place > 0) for place, metric in enumerate(metrics)]
    parts += [
        difference_chart(
            "selectors", metric, test, (metric, holdout) != (metrics[0], study.main_holdout), holdout
        )
        for metric in metrics
        for holdout in holdouts
        if (test := study.test(metric, holdout))
    ]
    parts += [chart for holdout in holdouts for chart in _regret_against_cost(study, holdout)]
    return Section("selectors", "The selectors", _INTRODUCTION, parts or ["No selector was judged."])


def _taus(study: StudyView) -> Chart:
    taus = study.rows("summary", measure="kendall_tau")
    taus = taus.assign(name=taus["selector"], series=taus["holdout"].map(held_out))
    by_metric = {metric_name(str(metric)): rows for metric, rows in taus.groupby("metric", sort=False)}
    caption = (
        f"Further right is better. A mark is the mean over the datasets, and its line the "
        f"{taus['confidence'].iloc[0]:.0%} bootstrap interval, from resampling whole families. "
        "With fewer than three families, there is no line."
    )
    draw = partial(intervals, by_metric, "Kendall's tau")
    return Chart("selectors tau", "How well each selector orders the algorithms", caption, draw)


def _table(study: StudyView, metric: str, is_folded: bool) -> Table:
    summary, keys = study.rows("summary", metric=metric), ["holdout", "selector"]
    first = summary.drop_duplicates(keys).sort_values("holdout", kind="stable").set_index(keys)

    def of(measure: str) -> pd.DataFrame:
        return summary[summary["measure"] == measure].set_index(keys).reindex(first.index)

    tau, costs = of("kendall_tau"), study.rows("costs", metric=metric).groupby(keys)
    data = first[["metric", "n_sl"]].assign(
        kendall_tau=tau["mean"],
        low=tau["low"],
        high=tau["high"],
        median_spearman=of("spearman")["median"],
        **{name: of(name)["mean"] for name in ("best_picked", "regret@1", "regret@3", "landmarkers_run")},
        seconds=costs["seconds"].mean(),
        share=costs["share"].mean(),
    )
    data = data.reset_index()
    show = partial(number, style=".3f")
    highest = data["kendall_tau"] == data.groupby("holdout")["kendall_tau"].transform("max")
    columns = [
        group_names("Held out", data["holdout"]),
        words("Selector", data["selector"]),
        numbers("N_SL", data["n_sl"], "{:.0f}".format),
        numbers("Tau", data["kendall_tau"], show, highest),
        numbers("Interval", map(interval, data["low"], data["high"]), str),
        numbers("Rho", data["median_spearman"], show),
        numbers("Best picked", data["best_picked"], "{:.0%}".format),
        numbers("Regret@1", data["regret@1"], percent),
        numbers("Regret@3", data["regret@3"], percent),
        numbers("Runs", data["landmarkers_run"], "{:.3g}".format),
        numbers("Cost", data["share"], percent),
    ]
    caption = (
        "Means over the held-out datasets, but for rho, which is the median Spearman correlation. The "
        "highest tau is bold. Regret@t is the share of the best score lost with the best of the top t. Runs "
        "counts the landmarkers needed. Cost, where times are known, is a share of the time to "
        "cross-validate everything."
    )
    title = f"The selectors on {metric_name(metric)}"
    return Table(f"selectors {metric}", title, caption, columns, data, is_folded=is_folded)


def _regret_against_cost(study: StudyView, holdout: str) -> list[Chart]:
    keys = ["metric", "selector"]
    regrets, runs = (
        study.rows("summary", holdout=holdout, measure=measure).set_index(keys)["mean"]
        for measure in ("regret@1", "landmarkers_run")
    )
    shares = study.rows("costs", holdout=holdout).groupby(keys)["share"].mean()
    points = pd.DataFrame({"regret": 100 * regrets}).assign(cost=100 * shares)
    x_label = "time, as a share of cross-validating everything (%)"
    if points["cost"].isna().any():
        points, x_label = points.assign(cost=runs).dropna(), "landmarkers run"
    if points["cost"].nunique() < 2 or len(study.values("summary", "selector")) < 2:
        return []
    by_metric = {
        metric_name(str(metric)): rows.droplevel("metric")
        for metric, rows in points.groupby("metric", sort=False)
    }
    caption = (
        "What a selector's first pick loses, against the work that it takes on a new dataset. Down and to "
        "the left is better. No other selector is both cheaper and better than a filled one."
    )
    draw = partial(trade_off, by_metric, x_label, "mean regret@1 (%)", False)
    title, is_folded = f"Regret against cost, {held_out(holdout)}", holdout != study.main_holdout
    return [Chart(f"selectors regret against cost {holdout}", title, caption, draw, is_folded=is_folded)]
