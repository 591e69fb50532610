"""How the algorithms did."""

from functools import partial

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.classification import winners
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import mean_of_known, positions, regrets
from cf4cf_cli.report.exhibits import (
    LONGEST_OPEN_TABLE,
    Chart,
    Exhibit,
    Section,
    Table,
    group_names,
    numbers,
    words,
)
from cf4cf_cli.report.figures.diagrams import critical_difference, heat_map
from cf4cf_cli.report.figures.plots import intervals, trade_off
from cf4cf_cli.report.study_view import NOISE_IN_ERRORS, RankingTest, StudyView, scores_of
from cf4cf_cli.report.wording import chance, dates, held_out, metric_name, number, percent, score
from cf4cf_cli.wording import listed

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
        parts += _by_window(study) + _by_kind_of_user(study)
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
        "that it wins, alone or tied. In the order of the rows, a gap counts as a last place. Where the test "
        "finds any difference, bold marks its leader and those within noise of that."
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
    if data["margin"].notna().any():
        caption += (
            "≈ marks a lead within noise, given the number of test users and how it varies between folds."
        )
    else:
        caption += "These tables have no standard errors or folds, so a lead may be within noise."
    return Table("best algorithms", "The best algorithm for each dataset and metric", caption, columns, data)


def _by_window(study: StudyView) -> list[Table]:
    """The first metric in each window, for the datasets that have several."""
    metric, windows = next(iter(study.results)), study.windows
    scores = study.rows("baselevel", metric=metric).pivot_table("value", ["dataset", "fold"], "algorithm")
    windows = windows[windows.index.get_level_values("dataset").duplicated(keep=False)]
    if windows.empty:
        return []
    known = study.results[metric]
    scores = scores.reindex(index=windows.index, columns=_in_order(known).columns)
    columns = [
        group_names("Dataset", windows.index.get_level_values("dataset")),
        words("From", dates(windows)["start"]),
    ]
    for name, won in zip(scores.columns, winners(known.sign * scores.to_numpy()).T, strict=True):
        columns.append(numbers(name, scores[name], score, won))
    caption = "The best of each row is bold. A winner that changes between windows may well change again."
    data = scores.set_index(windows["start"], append=True).reset_index(allow_duplicates=True)
    title, is_folded = f"{metric_name(metric)} in each window", len(scores) > LONGEST_OPEN_TABLE
    return [Table(f"windows {metric}", title, caption, columns, data, is_folded=is_folded)]


def _by_kind_of_user(study: StudyView) -> list[Table]:
    tables = []
    for place, metric in enumerate(study.results):
        data = study.by_kind_of_user(metric)
        if data[["returning_users_value", "new_users_value"]].isna().all(axis=None):
            continue
        sign, is_first = study.results[metric].sign, ~data["dataset"].duplicated()
        columns = [group_names("Dataset", data["dataset"]), words("Algorithm", data["algorithm"])]
        for heading, column, shares in (
            ("All users", "value", None),
            ("Returning users", "returning_users_value", 1 - data["new_share"]),
            ("New users", "new_users_value", data["new_share"]),
        ):
            utilities = sign * data[column]
            by_dataset = utilities.groupby(data["dataset"])
            is_best = (utilities == by_dataset.transform("max")) & (utilities > by_dataset.transform("min"))
            columns.append(numbers(heading, data[column], score, is_best))
            if shares is not None:
                columns.append(numbers("their share", shares.where(is_first), percent))
        caption = (
            "A new user has no row to train on before the window, and so is served without a history. "
            "Each share is the mean over the windows. The best on each dataset is bold."
        )
        title = f"{metric_name(metric)} for returning and new users"
        is_folded = place > 0 or len(data) > 2 * LONGEST_OPEN_TABLE
        tables.append(Table(f"new users {metric}", title, caption, columns, data, is_folded=is_folded))
    return tables


def _one_dataset(study: StudyView) -> Chart:
    """With one dataset, its scores say more than their ranks."""
    by_metric = {}
    for metric, known in study.results.items():
        scores = known.sign * _in_order(known).iloc[0]
        margin = NOISE_IN_ERRORS * study.standard_errors(metric).droplevel("dataset")
        columns = {
            "mean": scores,
            "low": scores - margin,
            "high": scores + margin,
            "series": known.datasets[0],
        }
        by_metric[metric_name(metric)] = pd.DataFrame(columns, scores.index).reset_index(names="name")
    caption = (
        "Best first. A mark is the mean over the folds, and its line spans two standard errors each way."
    )
    return Chart("scores", "The scores", caption, partial(intervals, by_metric, "score"))


def _in_order(known: Knowledge) -> pd.DataFrame:
    """The utilities, with the best algorithm on the left and each family's datasets together."""
    utilities = known.sign * scores_of(known)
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
    blocks = "Only datasets without a gap count."
    if 0 < test.families < test.datasets:
        blocks = f"The {test.datasets} datasets without a gap are pooled into one ranking for each family."
    bold = ", and bold marks the leader's group" * test.is_decisive
    caption = (
        f"Mean ranks {basis}over {test.blocks}: further left is better. {blocks} A thick bar joins those "
        f"whose differences are within noise{bold}. Friedman test: {chance(test.p_value)}. CD is Nemenyi's "
        "critical difference."
    )
    return Chart(
        f"critical difference {compared} {holdout} {metric}",
        f"Which {compared} really differ: {setting}",
        caption,
        partial(critical_difference, test, f"{setting}, over {test.blocks}"),
        is_folded=is_folded,
    )
