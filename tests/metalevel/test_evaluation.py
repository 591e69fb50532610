import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cf4cf_cli.cli.summary import summarise, summary_json
from cf4cf_cli.metalevel.evaluation import evaluate_study
from cf4cf_cli.metalevel.holdout import held_out_cases
from cf4cf_cli.metalevel.results import LAYOUTS
from cf4cf_cli.metalevel.settings import EvaluateSettings, MetaSettings
from cf4cf_cli.metalevel.tables import StudyTables

pytestmark = pytest.mark.filterwarnings("error")

EVERY = MetaSettings(
    selectors=[
        *("average-rank", "single-best", "landmarkers", "knn-lr", "cf4cf", "hybrid"),
        {"use": "forest", "params": {"trees": 5}},
        {"name": "mf", "use": "cf4cf", "params": {"model": "mf", "n_sl": 2, "n_ratings": 3}},
        {"name": "tuned", "use": "knn-lr", "tune": {"neighbours": [1, 3, 5]}},
    ]
)


def evaluate(tables, meta=EVERY, map=map, **settings):
    return evaluate_study(
        tables, meta, EvaluateSettings(**{"sweeps": False, "resamples": 100} | settings), 1, map
    )


def same(first, second):
    return {name for name in LAYOUTS if first[name].equals(second[name])}


@pytest.mark.parametrize(("holdout", "changed"), [("dataset", ["d04"]), ("family", ["d01", "d04", "d07"])])
def test_a_held_out_datasets_true_scores_never_change_its_prediction(make_tables, holdout, changed):
    tables = make_tables(datasets=9, gaps=0.1)
    scores = tables.baselevel.copy()
    rows = scores["dataset"].isin(changed)
    scores.loc[rows, "value"] = 100 * np.random.default_rng(0).random(rows.sum())
    scores = scores[~(rows & (scores["algorithm"] == "a00"))]  # not even which runs failed
    before, after = (
        evaluate(each, holdout=holdout)["predictions"] for each in (tables, replace(tables, baselevel=scores))
    )
    held_out = before["dataset"].isin(changed)
    assert before[held_out]["selector"].nunique() == len(EVERY.selectors)
    pd.testing.assert_frame_equal(before[held_out], after[held_out])
    assert not before[~held_out].equals(after[~held_out])  # as training data, the change does tell


def test_a_prediction_does_not_see_the_evidence_of_others_in_its_family(make_tables):
    tables = make_tables(datasets=9)
    features = tables.metafeatures.copy()
    features.loc[features["dataset"] == "d03", ["noise", "size"]] = 1e6
    before, after = (
        evaluate(each, holdout="family")["predictions"].query("dataset in ['d00', 'd06']")
        for each in (tables, replace(tables, metafeatures=features))
    )
    pd.testing.assert_frame_equal(before, after)


def test_the_docs_name_every_table_and_column():
    page = (Path(__file__).parents[2] / "docs" / "selectors.md").read_text(encoding="utf-8")
    for table, columns in LAYOUTS.items():
        row = next(line for line in page.splitlines() if line.startswith(f"| `{table}` |"))
        assert [name for name in columns if f"`{name}`" not in row] == ["metric"]


def test_results_do_not_depend_on_where_jobs_run_or_on_times_or_row_order(make_tables):
    def elsewhere(function, jobs):
        copies = pickle.loads(pickle.dumps((function, jobs[::-1])))
        return pickle.loads(pickle.dumps(list(map(*copies))))[::-1]

    tables = make_tables(datasets=5, algorithms=3)
    other = replace(tables, baselevel=tables.baselevel[::-1], runs=tables.runs.assign(fit_seconds=7.0))
    first, second = evaluate(tables, sweeps=True), evaluate(other, map=elsewhere, sweeps=True)
    assert same(first, second) == set(LAYOUTS) - {"costs"}


def test_the_evaluation_follows_from_the_predictions(make_tables):
    tables = make_tables(metric="rmse", gaps=0.1)
    results = evaluate(tables, MetaSettings(selectors="knn-lr"), holdout="family")
    truth = tables.baselevel.groupby(["dataset", "algorithm"])["value"].mean()
    taus = results["evaluation"].query("measure == 'kendall_tau'").set_index(["selector", "dataset"])["value"]
    assert set(taus.index.levels[0]) == {"average-rank", "landmarkers", "knn-lr"}
    for key, rows in results["predictions"].groupby(["selector", "dataset"]):
        ranks = rows.set_index("algorithm")["rank"][truth[key[1]].index]
        assert taus[key] == pytest.approx(stats.kendalltau(ranks, truth[key[1]]).statistic)
    means = results["summary"].query("measure == 'kendall_tau'").set_index("selector")["mean"]
    assert means.to_dict() == pytest.approx(taus.groupby("selector").mean().to_dict())


def test_each_selector_is_charged_for_the_landmarkers_that_it_needs(make_tables):
    half = {"name": "half", "use": "cf4cf", "params": {"n_sl": 2}}
    full = {"name": "full", "use": "cf4cf", "params": {"n_sl": 2, "positions": "full"}}
    tables, meta = make_tables(), MetaSettings(selectors=[half, full])
    results = evaluate(tables, meta)
    costs = results["costs"].groupby("selector")[["seconds", "share"]].mean().round(9)
    assert costs.T.to_dict("list") == {
        "average-rank": [0, 0],
        "half": [1, 0.05],
        "full": [2, 0.1],
        "landmarkers": [2, 0.1],
    }
    untimed = evaluate(replace(tables, runs=tables.runs.query("stage == 'baselevel'")), meta)
    assert set(untimed["costs"]["selector"]) == {"average-rank"}


def test_sweeps_pass_through_the_selectors_own_result(make_tables):
    results = evaluate(make_tables(), MetaSettings(), sweeps=True, holdout="dataset")
    taus = (
        results["sweeps"].query("measure == 'kendall_tau'").set_index(["parameter", "positions", "setting"])
    )
    own = results["summary"].query("selector == 'cf4cf' and measure == 'kendall_tau'")["mean"].item()
    assert len(taus) == 4 + 3 + 3
    assert taus["mean"]["n_sl", "drawn", 3] == taus["mean"]["n_ratings", "drawn", 4] == own
    assert taus["mean"]["n_sl", "full", 1] > taus["mean"]["n_sl", "drawn", 1]


@pytest.mark.parametrize(
    ("shape", "change", "note", "judged"),
    [
        ({"datasets": 1}, {}, "only one dataset", 1),
        ({"datasets": 2}, {}, "no Friedman test", 9),
        ({"datasets": 3}, {}, "no classification", 9),
        ({"datasets": 4, "families": 1}, {}, "only one family", 9),
        ({"datasets": 4, "algorithms": 1}, {}, "fewer than two algorithms", 0),
        (
            {"datasets": 4, "algorithms": 2},
            {"landmarkers": None, "runs": None},
            "there are no landmarkers",
            6,
        ),
        ({"datasets": 4}, {"metafeatures": None}, "there are no metafeatures", 6),
        ({"datasets": 4, "gaps": 1}, {}, "no run has a result", 0),
        ({"datasets": 9, "gaps": 0.6}, {}, "fewer than two algorithms", 9),
    ],
)
def test_a_small_study_says_what_it_could_not_judge(make_tables, shape, change, note, judged):
    results = evaluate(replace(make_tables(**shape), **change), sweeps=True, classification=True)
    assert {name: list(table) for name, table in results.items()} == {n: list(c) for n, c in LAYOUTS.items()}
    assert results["predictions"]["selector"].nunique() == judged
    assert np.isfinite(results["evaluation"]["value"]).all()
    assert "Note: " in summarise(results)
    assert note in json.dumps(summary_json(results), allow_nan=False)


def test_empty_landmarkers_and_tied_scores(make_tables):
    tables = make_tables(datasets=5)
    results = evaluate(
        replace(tables, baselevel=tables.baselevel.assign(value=0.0), landmarkers=tables.landmarkers[:0])
    )
    assert results["notes"]["note"].str.contains("all algorithms tie").any()
    assert results["evaluation"].query("measure == 'regret@1'")["value"].unique().tolist() == [0]


def test_the_smallest_studies_still_name_the_best_algorithm(make_tables):
    for algorithms in (1, 4):
        lines = summarise(evaluate(make_tables(datasets=1, algorithms=algorithms))).splitlines()
        assert lines[2].split()[0] == "a00"


def test_a_run_without_a_result_has_no_time(make_tables):
    tables = make_tables()
    skipped = (tables.runs["dataset"] == "d00") & (tables.runs["algorithm"] == "a03")
    tables.runs.loc[skipped, ["status", "fit_seconds"]] = "skipped", 0.0
    known = tables.knowledge("ndcg")
    assert np.isnan(known.fold_seconds[0, 3]).all()
    assert np.isnan(known.landmarker_seconds[0, 3])
    assert known.fold_seconds[1, 3].tolist() == [4, 4]


def test_gaps_are_shown_in_the_summary(make_tables):
    tables = make_tables()
    tables = replace(
        tables,
        baselevel=tables.baselevel.query("algorithm != 'a00' or dataset == 'd00'"),
        landmarkers=tables.landmarkers.query("dataset != 'd03'"),
    )
    text = summarise(evaluate(tables))
    assert "without landmarkers on d03" in text
    counts = {words[0]: words[-2] for words in map(str.split, text.splitlines()[2:6])}
    assert counts == {"a00": "1", "a01": "12", "a02": "12", "a03": "12"}


def test_the_race_cannot_be_tuned():
    with pytest.raises(ValueError, match="cannot be tuned"):
        MetaSettings(selectors=[{"use": "race", "tune": {"price": [1, 2]}}])


def test_more_datasets_of_one_family_make_no_test_or_interval_surer(make_tables):
    """Twelve copies of one dataset would decide every test, if they counted as independent."""
    tables = make_tables(datasets=4, families=4)
    copies = {
        name: pd.concat(
            [table, *(table.query("dataset == 'd00'").assign(dataset=f"x{n}") for n in range(12))]
        )
        for name, table in vars(tables).items()
    }
    meta = MetaSettings(selectors="landmarkers")
    alone, copied = (evaluate(each, meta, resamples=2000) for each in (tables, StudyTables(**copies)))
    columns = ["mean_rank", "statistic", "p_value", "critical_difference"]
    before, after = (each["comparisons"].query("compared == 'algorithms'") for each in (alone, copied))
    pd.testing.assert_frame_equal(before[columns], after[columns])
    assert after["ties_with_best"].all()
    assert set(copied["comparisons"]["families"]) == {4}
    assert set(copied["comparisons"]["compared"]) == {"algorithms", "selectors"}
    # Half of the families put a00 first and half last, so its interval must hold the middle rank.
    first = copied["standings"].set_index("algorithm").loc["a00"]
    assert first["mean_rank"] < 1.5 and 1 <= first["low"] < 2.5 < first["high"] <= 4
    tau = copied["summary"].query("selector == 'average-rank' and measure == 'kendall_tau'")
    by_dataset = tau.query("holdout == 'dataset'").iloc[0]
    assert -1 <= by_dataset["low"] < 0 < by_dataset["mean"]


def in_time(tables, starts):
    """The same study with each fold as a window of one day."""
    begins = pd.to_datetime(tables.runs["fold"].map(dict(enumerate(starts))), utc=True)
    ends = {"test_start": begins, "test_end": begins + pd.Timedelta(days=1)}
    dated = tables.runs.assign(**{name: times.map(pd.Timestamp.isoformat) for name, times in ends.items()})
    return replace(tables, runs=dated)


@pytest.mark.parametrize(
    ("starts", "last"), [(["2024-01-01", "2024-01-02"], 1), (["2024-01-02", "2024-01-01"], 0)]
)
def test_nothing_in_the_last_window_changes_the_prediction_for_it(make_tables, starts, last):
    def reversed_in_last_window(table):
        return table.assign(
            value=table["value"].mask(
                (table["fold"] == last) & (table["dataset"] == "d00"), 1 - table["value"]
            )
        )

    tables = in_time(make_tables(datasets=6), starts)
    changed = replace(
        tables,
        baselevel=reversed_in_last_window(tables.baselevel),
        landmarkers=reversed_in_last_window(tables.landmarkers),
    )
    meta = MetaSettings(selectors=["cf4cf", "hybrid", "race"])
    before, after = (evaluate(each, meta, holdout="family") for each in (tables, changed))
    pd.testing.assert_frame_equal(*(it["predictions"].query("dataset == 'd00'") for it in (before, after)))
    wanted = "dataset == 'd00' and measure == 'best_picked' and selector != 'average-rank'"
    assert before["evaluation"].query(wanted)["value"].min() > 0.5
    assert after["evaluation"].query(wanted)["value"].tolist() == [0] * 4


def test_each_window_is_predicted_from_the_earlier_ones_latest_first():
    days = ["2024-03-01", "2024-03-02", "2024-03-03", "2024-03-04"]
    scores = pd.DataFrame({"fold": range(4), "value": [1.0, 2, 4, 8]})
    scores = scores.assign(dataset="x", algorithm="a", metric="auc")
    runs = pd.concat([scores.assign(stage=stage) for stage in ("baselevel", "subsample")], ignore_index=True)
    runs = runs.drop(columns="metric").assign(status="ok", fit_seconds=1.0, eval_seconds=0.0)
    tables = StudyTables(pd.DataFrame({"dataset": ["x"], "family": "x"}), scores, scores, runs=runs)
    cases = held_out_cases(in_time(tables, days).knowledge("auc"), 0, runs_trials=True)
    seen = [[evidence.trial(0, fold).score for fold in range(evidence.folds)] for evidence, _ in cases]
    assert seen == [[4, 2, 1], [2, 1], [1]]
    assert [truth.item() for _, truth in cases] == [8, 4, 2]
    assert [evidence.landmarkers.item() for evidence, _ in cases] == pytest.approx([7 / 3, 1.5, 1])
    random = replace(tables, runs=runs.assign(test_start="", test_end="")).knowledge("auc")
    assert [truth.item() for _, truth in held_out_cases(random, 0, runs_trials=False)] == [3.75]


def test_a_single_window_gives_the_race_no_trial(make_tables):
    tables = in_time(make_tables(datasets=4), ["2024-01-01", "2024-01-02"])
    tables = replace(tables, baselevel=tables.baselevel.query("fold == 0 or dataset != 'd00'"))
    results = evaluate(tables, MetaSettings(selectors="race"), holdout="family")
    seconds = results["costs"].query("selector == 'race'").set_index("dataset")["seconds"]
    assert seconds["d00"] == 0 < seconds["d01"]
