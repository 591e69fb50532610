"""How the algorithms did."""

from functools import partial

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.classification import winners
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import mean_of_known, positions, regrets
from cf4cf_cli.report.exhibits import Chart, Exhibit, Section, Table, numbers, words
from cf4cf_cli.report.figures.diagrams import critical_difference, heat_map
from cf4cf_cli.report.figures.plots import intervals, trade_off
from cf4cf_cli.report.study_view import NOISE_IN_ERRORS, RankingTest, StudyView
from cf4cf_cli.report.wording import chance, held_out, listed, metric_name, number, score

_REGRET_EDGES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_RANK_BANDS = 9


def section(study: StudyView) -> Section:
    parts: list[Exhibit | str] = []
    metrics = study.values("standings", "metric")
    if len(study.datasets) == 1 and study.results:
        parts.append(_one_dataset(study))
    if metrics:
        parts.append(_mean_ranks(study, metrics))
    tests = {metric: test for metric in metrics if (test := study.test(metric))}
    parts += [
        difference_chart("algorithms", metric, test, is_folded=place > 0)
        for place, (metric, test) in enumerate(tests.items())
    ]
    if study.results:
        parts.append(_winners(study))
        parts += [_heat_map(known, place > 0) for place, known in enumerate(study.results.values())]
        parts += [_scores(known) for known in study.results.values()]
        parts += _regret_against_time(study)
    else:
        parts.append("There are no scores to show.")
    introduction = (
        "Scores cannot be compared between datasets, so the algorithms are compared by rank, and by regret: "
        "the share of a dataset's best score that an algorithm loses."
    )
    return Section("algorithms", "The algorithms", introduction, parts)


def _mean_ranks(study: StudyView, metrics: list[str]) -> Table:
    standings = {metric: study.standings(metric) for metric in metrics}
    names = pd.Index([name for rows in standings.values() for name in rows.index]).unique()
    columns = [words("Algorithm", names)]
    for metric, rows in standings.items():
        rows, test = rows.reindex(names), study.test(metric)
        leaders = names.isin(test.leaders) if test and test.is_decisive else ()
        columns.append(numbers(metric_name(metric), rows["mean_rank"], "{:.2f}".format, leaders))
        columns.append(numbers("wins", rows["wins"], "{:.0f}".format))
    caption = (
        "Each algorithm's mean rank over the datasets on which it has a result (1 is best), and the number "
        "that it wins, alone or tied. Where the test finds any difference, bold marks the leader and those "
        "within noise of it."
    )
    return Table("mean ranks", "Mean ranks and wins", caption, columns, study.rows("standings"))


def _winners(study: StudyView) -> Table:
    found = {metric: study.winners(metric) for metric in study.results}
    names = study.datasets.index
    columns = [words("Dataset", names)]
    for metric, rows in found.items():
        cells = rows["best"].map(partial(listed, most=3)) + np.where(rows["is_close"], " ≈", "")
        columns.append(words(metric_name(metric), cells.reindex(names, fill_value="no result")))
    data = pd.concat(found.values()).explode("best").reset_index()
    caption = (
        "The best mean score on each dataset, as in Table 2 of the 2016 paper. Tied algorithms share it. "
    )
    if data["standard_error"].notna().any():
        caption += "≈ marks a lead within noise: less than two standard errors of the winner's score."
    else:
        caption += "These tables have no standard errors, so a lead may be within noise."
    return Table("best algorithms", "The best algorithm for each dataset and metric", caption, columns, data)


def _one_dataset(study: StudyView) -> Chart:
    """With one dataset, its scores say more than their ranks."""
    by_metric = {}
    for metric, known in study.results.items():
        scores = known.sign * _in_order(known).iloc[0]
        reach = NOISE_IN_ERRORS * study.standard_errors(metric).droplevel("dataset")
        columns = {"mean": scores, "low": scores - reach, "high": scores + reach, "series": known.datasets[0]}
        by_metric[metric_name(metric)] = pd.DataFrame(columns, scores.index).reset_index(names="name")
    caption = (
        "Best first. A mark is the mean over the folds, and its line spans two standard errors each way."
    )
    return Chart("scores", "The scores", caption, partial(intervals, by_metric, "score"))


def _in_order(known: Knowledge) -> pd.DataFrame:
    """The utilities, with the best algorithm on the left and each family's datasets together."""
    utilities = pd.DataFrame(
        known.utilities, pd.Index(known.datasets, name="dataset"), list(known.algorithms)
    )
    columns = np.argsort(mean_of_known(positions(known.utilities)), kind="stable")
    return utilities.iloc[np.argsort(known.families, kind="stable"), columns]


def _heat_map(known: Knowledge, is_folded: bool) -> Chart:
    utilities, metric = _in_order(known), metric_name(known.metric)
    values = utilities.to_numpy()
    if known.ranks_only:
        edges = np.unique(np.linspace(0, values.shape[1], _RANK_BANDS + 1).round())[1:].astype(int)
        bands = np.searchsorted(edges, positions(values))
        names, meaning = [f"top {edge}" for edge in edges], "its rank on the dataset"
    else:
        bands = np.searchsorted(_REGRET_EDGES, regrets(values))
        names = [f"≤{100 * edge:g}%" for edge in _REGRET_EDGES] + [f">{_REGRET_EDGES[-1]:.0%}"]
        meaning = "how much of the dataset's best score it loses"
    cells = pd.DataFrame(bands, utilities.index, utilities.columns).where(utilities.notna())
    texts = (known.sign * utilities).map(_show_rank if known.ranks_only else score).to_numpy()
    caption = (
        f"An algorithm's colour says {meaning}: darker is better. A dot marks the winner, and a cross a gap. "
        "The algorithms are in order of mean rank, and each family's datasets stand together."
    )
    draw = partial(heat_map, cells, names, winners(values), texts, metric)
    return Chart(f"heat map {known.metric}", f"Heat map of {metric}", caption, draw, is_folded=is_folded)


def _scores(known: Knowledge) -> Table:
    utilities = _in_order(known)
    scores, show = known.sign * utilities, _show_rank if known.ranks_only else score
    columns = [words("Dataset", scores.index)]
    for name, won in zip(scores.columns, winners(utilities.to_numpy()).T, strict=True):
        columns.append(numbers(name, scores[name], show, won))
    caption = (
        f"{'Ranks' if known.ranks_only else 'Means over the folds that have a result'}. "
        f"{'Higher' if known.higher_is_better else 'Lower'} is better, and the best of each row is bold."
    )
    title, data = f"Every result on {metric_name(known.metric)}", scores.reset_index(allow_duplicates=True)
    return Table(f"scores {known.metric}", title, caption, columns, data, is_folded=True)


def _show_rank(rank: float) -> str:
    return number(rank, "g")


def _regret_against_time(study: StudyView) -> list[Chart]:
    by_metric = {}
    for metric, known in study.results.items():
        cost = mean_of_known(mean_of_known(known.fold_seconds, axis=2))
        points = pd.DataFrame({"cost": cost}, list(known.algorithms))
        points = points.assign(regret=100 * study.standings(metric)["mean_regret"]).dropna().query("cost > 0")
        if len(points) > 1:
            by_metric[metric_name(metric)] = points
    caption = (
        "Down and to the left is better. No other algorithm is both faster and better than a filled one. "
        "Both means are over the datasets on which the algorithm has a result. In a crowd, some go unnamed."
    )
    draw = partial(trade_off, by_metric, "mean seconds to fit and score a fold", "mean regret (%)", True)
    chart = Chart("algorithms regret against time", "Regret against time, for algorithms", caption, draw)
    return [chart] if by_metric else []


def difference_chart(
    compared: str, metric: str, test: RankingTest, is_folded: bool, holdout: str = ""
) -> Chart:
    setting = metric_name(metric) + (f", {held_out(holdout)}" if holdout else "")
    basis = "by Kendall's tau " * bool(holdout)
    bold = ", and bold marks the leader's group" * test.is_decisive
    caption = (
        f"Mean ranks {basis}over the {test.datasets} datasets that have no gap: further left is better. A "
        f"thick bar joins those whose differences are within noise{bold}. Friedman test: "
        f"{chance(test.p_value)}. CD is Nemenyi's critical difference."
    )
    return Chart(
        f"critical difference {compared} {holdout} {metric}",
        f"Which {compared} really differ: {setting}",
        caption,
        partial(critical_difference, test, setting),
        is_folded=is_folded,
    )
