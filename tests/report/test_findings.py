import pandas as pd
import pytest

from cf4cf_cli.report.findings import (
    best_algorithm,
    best_selector,
    caveats,
    cf4cf_against_rivals,
    generated_data,
    metafeatures_alone,
)
from cf4cf_cli.report.sections import algorithms, setup
from cf4cf_cli.report.study_view import StudyView


def with_selectors(taus, mean_ranks, p_value=0.0001):
    """A study in which two selectors differ if their mean ranks are more than 1 apart."""
    place = {"metric": "ndcg", "holdout": "dataset"}
    names, ranks = list(taus), pd.Series(mean_ranks)
    n_sl = [4 if name == "cf4cf" else float("nan") for name in names]
    summary = {"selector": names, "measure": "kendall_tau", "mean": list(taus.values()), "n_sl": n_sl}
    tests = {
        "name": names,
        "mean_rank": ranks,
        "ties_with_best": (ranks <= ranks.min() + 1) | (p_value > 0.05),
    }
    tests |= {"datasets": 30, "p_value": p_value, "critical_difference": 1.0}
    return StudyView({"summary": pd.DataFrame(place | summary), "comparisons": pd.DataFrame(place | tests)})


@pytest.mark.parametrize("metric", ["ndcg", "rmse"])
def test_a_steady_lead_is_beyond_noise(make_study, metric):
    finding = best_algorithm(StudyView(make_study(12, 2, metrics=(metric,), noise=0.001)))
    assert finding.answer == f"model-00 leads on {metric.upper()}. The lead is beyond noise."
    assert "wins on 12 of 12 datasets" in finding.details[metric.upper()]


def test_a_chance_lead_is_within_noise(make_study):
    finding = best_algorithm(StudyView(make_study(7, 3, noise=10)))
    assert "No lead over the runner-up is shown to be more than noise" in finding.answer
    assert "Over 4 families, all differences are within noise" in finding.details["NDCG"]


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        (0.01, "The lead is beyond noise"),
        (0.06, "No lead over the runner-up"),
        (None, "too few results to test"),
    ],
)
def test_one_dataset_is_judged_by_its_standard_errors(make_study, error, verdict):
    tables = make_study(1, 3, noise=0)
    one_fold = tables["baselevel"].query("fold == 0")
    study = StudyView(tables | {"baselevel": one_fold.assign(standard_error=error)})
    assert verdict in best_algorithm(study).answer
    assert "model-00 0.6000, model-01 0.5000 and model-02 0.4000" in best_algorithm(study).details["NDCG"]
    assert any("only one dataset" in caveat for caveat in caveats(study))


def test_a_lead_within_two_standard_errors_is_marked(make_study):
    tables = make_study(2, 2, noise=0)
    scores = tables["baselevel"]
    # The lead is 0.2, and the mean of two folds has these errors divided by √2.
    scores["standard_error"] = scores["dataset"].map({"data-00": 0.14, "data-01": 0.15})
    table = next(
        part for part in algorithms.section(StudyView(tables)).parts if part.name == "best algorithms"
    )
    assert table.columns[1].cells == ["model-00", "model-00 ≈"]


def test_selectors_are_set_against_both_baselines():
    taus = {"average-rank": 0.5, "landmarkers": 0.9, "knn-lr": 0.68, "cf4cf": 0.7, "hybrid": 0.91}
    study = with_selectors(taus, [4.6, 1.6, 3.6, 3.4, 1.5])
    assert best_selector(study).answer == (
        "On NDCG, with one dataset held out, a selector clearly beats one fixed order. "
        "No selector clearly beats trying every algorithm on a sample."
    )
    assert best_selector(study).details["NDCG"] == (
        "With one dataset held out, hybrid has the highest tau, 0.91, against 0.50 for average-rank "
        "(beyond noise) and 0.90 for landmarkers (within noise)."
    )
    assert cf4cf_against_rivals(study).answer == (
        "On NDCG, with one dataset held out, it clearly beats average-rank; it clearly trails landmarkers; "
        "it is within noise of knn-lr."
    )


def test_no_pair_differs_unless_the_friedman_test_finds_a_difference():
    study = with_selectors({"average-rank": 0.5, "cf4cf": 0.7}, [2.1, 1.0], p_value=0.2)
    assert "no selector clearly beats" in best_selector(study).answer
    assert "(within noise)" in cf4cf_against_rivals(study).details["NDCG"]


def test_a_higher_mean_with_a_clearly_worse_rank_is_not_called_noise():
    study = with_selectors({"average-rank": 0.5, "cf4cf": 0.7}, [1.0, 2.1])
    assert "(which is still clearly ahead by rank)" in cf4cf_against_rivals(study).details["NDCG"]


def test_learners_are_set_against_the_majority_vote(small_study):
    details = metafeatures_alone(StudyView(small_study)).details["RMSE"]
    assert "other datasets is right on 50%" in details
    assert "knn, is right on 80%, and 1 of the 10 passes" in details


def test_generated_data_is_labelled(small_study):
    def warning(generated):
        return generated_data(StudyView({"datasets": small_study["datasets"].assign(generated=generated)}))

    assert warning(True).startswith("All data in this study is generated")
    assert warning([False, True, False, False, False]).endswith("generated data: data-01.")
    assert warning(False) == ""


def test_what_a_blend_learnt_is_not_listed_as_a_limit(small_study):
    def limits(learnt):
        runs = small_study["runs"].assign(note="leans on what is trending (100%)", learnt=learnt)
        return " ".join(caveats(StudyView(small_study | {"runs": runs})))

    assert "came with a note" in limits("") and "came with a note" not in limits('{"trend": 1}')


def test_failures_skips_and_model_notes_are_all_told(small_study):
    table = small_study["runs"].copy()
    table.loc[:1, ["status", "reason"]] = "failed", "out of time"
    table.loc[2, ["status", "reason"]] = "skipped", "too few test users"
    table.loc[4, "note"] = "max_items applied"
    study = StudyView(small_study | {"runs": table})
    assert "2 of 80 runs failed: model-00, on data-00." in caveats(study)
    assert {
        part.title: [cell.text for cell in next(part.rows())][2:] for part in setup.runs_section(study).parts
    } == {
        "Failed runs": ["model-00", "2", "out of time"],
        "Skipped runs": ["model-01", "1", "too few test users"],
        "Model notes": ["model-02", "1", "max_items applied"],
    }


def test_no_algorithm_leads_by_failing_where_it_would_lose(small_study):
    standings = small_study["standings"].copy()
    standings.loc[standings["algorithm"] == "model-03", ["datasets", "mean_rank"]] = 2, 1.0
    scores = small_study["baselevel"].query(
        "metric == 'rmse' or algorithm != 'model-03' or dataset < 'data-02'"
    )
    study = StudyView({"standings": standings, "baselevel": scores})
    assert best_algorithm(study).answer.startswith("model-00 leads on NDCG.")
    assert "Some results are missing: 3 of 20 on NDCG." in caveats(study)
    standings.loc[standings["algorithm"] != "model-03", "mean_rank"] = 3.0
    study = StudyView({"standings": standings, "baselevel": scores})
    assert best_algorithm(study).answer.endswith("model-03 has no result on at least 3 datasets.")


def test_every_answer_speaks_of_the_first_metric_whatever_wins_on_another():
    taus = {"average-rank": 0.5, "cf4cf": 0.7}
    level, ahead = with_selectors(taus, [1.6, 1.4]), with_selectors(taus, [2.1, 1.0])
    study = StudyView(
        {
            name: pd.concat([level.rows(name), ahead.rows(name).assign(metric="auc")])
            for name in ("summary", "comparisons")
        }
    )
    assert (
        cf4cf_against_rivals(study).answer
        == "On NDCG, with one dataset held out, it is within noise of average-rank."
    )
    assert "no selector clearly beats" in best_selector(study).answer
    assert "(beyond noise)" in cf4cf_against_rivals(study).details["AUC"]


def test_the_answers_hold_out_families_and_no_caveat_excuses_the_tests(small_study):
    study = StudyView(small_study)
    for question in (best_selector, cf4cf_against_rivals):
        assert question(study).answer.startswith("On NDCG, with one family held out")
    assert "RMSE" not in best_algorithm(study).answer
    assert caveats(study) == ["With only 3 families of datasets, a real difference can pass for noise."]


def test_tests_that_release_1_stored_are_not_passed_off_as_tests_by_family(small_study):
    study = StudyView(small_study | {"comparisons": small_study["comparisons"].drop(columns="families")})
    assert "Over 5 datasets" in best_algorithm(study).details["NDCG"]
    assert any("redoes them by family" in caveat for caveat in caveats(study))


def test_a_lead_that_one_window_gave_is_within_noise(make_study):
    tables = make_study(1, 2, noise=0)
    scores = tables["baselevel"]
    assert "The lead is beyond noise" in best_algorithm(StudyView(tables)).answer
    scores.loc[scores["algorithm"] == "model-00", "value"] = [0.9, 0.3]
    assert "No lead over the runner-up" in best_algorithm(StudyView(tables)).answer
