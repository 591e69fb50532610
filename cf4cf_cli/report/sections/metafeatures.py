"""The 2016 paper: naming the best algorithm from metafeatures, and what that teaches."""

from functools import partial

import pandas as pd

from cf4cf_cli.metalevel.classification import MAJORITY
from cf4cf_cli.report.exhibits import Chart, Exhibit, Section, Table, group_names, numbers, words
from cf4cf_cli.report.figures.canvas import INK, look
from cf4cf_cli.report.figures.plots import Curve, bars, curves
from cf4cf_cli.report.study_view import StudyView
from cf4cf_cli.report.wording import metric_name

_PAPER_FIGURES = {"mae": 1, "rmse": 2, "ndcg": 3, "auc": 4}
_FEATURES_SHOWN = 10
_DODGE = 0.0016  # learners often have the same accuracy, and would hide each other
_IMPORTANCE = {
    "relief": (
        "The most telling metafeatures",
        "RELIEF weight",
        "A longer bar means that the metafeature better tells apart similar datasets with different winners. "
        "It describes these datasets, and is not tested on others.",
    ),
    "frequency": (
        "The metafeatures that the best learners are given most often",
        "share of the models",
        "How often feature selection kept each one, over all thresholds and held-out datasets. A long bar "
        "means that it repeats no other metafeature, which is not to say that it predicts the winner.",
    ),
}
_INTRODUCTION = (
    "Cunha, Soares and de Carvalho (2016) describe each dataset by metafeatures, and train classifiers to "
    "name its best algorithm. Accuracy is measured the paper's way: one dataset is held out, and its family "
    "is not. A name such as U.count.gini reads from the right: the Gini index of the number of ratings per "
    "user. I stands for items, and R for all ratings."
)


def section(study: StudyView) -> Section:
    metrics = study.values("classification", "metric")
    parts: list[Exhibit | str] = [
        _accuracy(study, metric, is_folded=metric != metrics[0] and metric not in _PAPER_FIGURES)
        for metric in metrics
    ]
    if metrics:
        parts.append(_learners(study, metrics))
    else:
        parts.append(
            "Figures 1 to 4 of the paper need evaluate.classification to be true, and five datasets with "
            "metafeatures."
        )
    parts += [chart for method in _IMPORTANCE for chart in _importance(study, method)]
    if len(study.rows("rules")):
        parts.append(_rules(study.rows("rules")))
    return Section("metafeatures", "The 2016 paper: metafeatures", _INTRODUCTION, parts)


def _accuracy(study: StudyView, metric: str, is_folded: bool) -> Chart:
    drawn = []
    learners = study.rows("classification", metric=metric).groupby("learner", sort=False)
    for place, (learner, rows) in enumerate(learners):
        its_look = look(place) | {"linewidth": 1.3}
        if learner == MAJORITY:
            its_look = {"color": INK, "linestyle": "--", "linewidth": 2}
        elif not rows["is_best"].any():
            its_look |= {"markerfacecolor": "white", "linestyle": ":", "linewidth": 1}
        x = rows["threshold"].to_numpy() + _DODGE * (place - len(learners) / 2 + 0.5)
        drawn.append(Curve(str(learner), its_look, x, rows["accuracy"].to_numpy()))
    figure = _PAPER_FIGURES.get(metric)
    caption = (
        "The share of held-out datasets whose best algorithm a learner names; a higher threshold keeps more "
        "metafeatures. Solid lines beat the dashed majority vote by the paper's rule; dotted ones do not. "
        "The lines are shifted a little sideways, so that equal ones can be seen. "
        f"After {f'Figure {figure}' if figure else 'Figures 1 to 4'} of the 2016 paper."
    )
    labels = "correlation threshold of feature selection", "leave-one-out accuracy"
    return Chart(
        f"2016 {f'figure {figure}' if figure else ''} accuracy {metric}",
        f"Accuracy in naming the best algorithm on {metric_name(metric)}",
        caption,
        partial(curves, {metric_name(metric): drawn}, *labels, study.values("classification", "threshold")),
        is_folded=is_folded,
    )


def _learners(study: StudyView, metrics: list[str]) -> Table:
    names = study.values("classification", "learner")
    columns = [words("Learner", names)]
    for metric in metrics:
        rows = study.learners(metric).reindex(names)
        columns.append(numbers(metric_name(metric), rows["accuracy"], "{:.1%}".format, rows["is_best"]))
    caption = (
        "Mean accuracy over the thresholds. Bold marks the best learners by the paper's rule: the mean, less "
        "its standard deviation, is above the majority vote. That rule is not a test of significance."
    )
    return Table("best learners", "The best learners", caption, columns, study.rows("classification"))


def _importance(study: StudyView, method: str) -> list[Chart]:
    title, x_label, caption = _IMPORTANCE[method]
    rows = study.rows("importance", method=method)
    by_metrics: dict[tuple[object, ...], tuple[list[str], pd.Series]] = {}
    for metric, its_rows in rows[rows["value"] > 0].groupby("metric", sort=False):
        values = its_rows.set_index("feature")["value"].nlargest(_FEATURES_SHOWN)
        # Metrics with the same bars share a panel.
        by_metrics.setdefault(tuple(values.items()), ([], values))[0].append(metric_name(str(metric)))
    draw = partial(bars, {", ".join(names): values for names, values in by_metrics.values()}, x_label)
    chart = Chart(f"importance {method}", title, caption, draw, is_folded=method == "frequency")
    return [chart] if by_metrics else []


def _rules(rules: pd.DataFrame) -> Table:
    columns = [
        group_names("Metric", rules["metric"].map(metric_name)),
        words("If", rules["condition"]),
        words("then the best is", rules["algorithm"]),
        numbers("Right on", map("{} of {}".format, rules["correct"], rules["datasets"]), str),
    ]
    caption = (
        "The leaves of a small decision tree. They are counted on the datasets that they were learnt from, "
        "so expect them to be right less often on new ones."
    )
    return Table("rules", "Rules of thumb", caption, columns, rules)
