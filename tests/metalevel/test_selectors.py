import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats
from scipy.spatial.distance import cosine
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cf4cf_cli.errors import InputError
from cf4cf_cli.metalevel.fitting import choose, fit
from cf4cf_cli.metalevel.knowledge import Evidence
from cf4cf_cli.metalevel.metamodel import load_metamodel, save_metamodel
from cf4cf_cli.metalevel.selectors import SELECTORS
from cf4cf_cli.metalevel.selectors.cf4cf import CF4CF, draw_subsets, factorised, similarities, user_based
from cf4cf_cli.metalevel.selectors.hybrid import Hybrid, held_out_errors
from cf4cf_cli.metalevel.settings import EvaluateSettings, MetaSettings, SelectorEntry

NAN = np.nan
EVERY = [kind() for kind in SELECTORS.values()] + [
    CF4CF(model="mf"),
    CF4CF(n_ratings=2, similarity="pearson"),
]
every_selector = pytest.mark.parametrize("selector", EVERY, ids=lambda selector: type(selector).__name__)


@every_selector
@pytest.mark.parametrize("datasets", [1, 2, 12])
def test_any_evidence_gives_a_full_ranking(make_tables, selector, datasets):
    study = make_tables(datasets=datasets, gaps=0.2).knowledge("ndcg")
    nothing = study.evidence_from({}, {})
    for evidence in (
        study.evidence(0),
        nothing,
        replace(nothing, landmarkers=np.ones(len(study.algorithms))),
    ):
        fitted = fit(selector, study, seed=1)
        assert np.isfinite(fitted.predict(evidence).utilities).all()
        ranks = fitted.rank(evidence).ranks
        assert (np.sort(ranks) == np.arange(1, len(study.algorithms) + 1)).all()
        np.testing.assert_array_equal(ranks, fit(selector, study, seed=1).rank(evidence).ranks)


@pytest.mark.parametrize("name", ["landmarkers", "knn-lr", "forest", "hybrid"])
@pytest.mark.parametrize(("metric", "best_first"), [("ndcg", [4, 3, 2, 1]), ("rmse", [1, 2, 3, 4])])
def test_a_planted_pattern_is_found_on_both_tasks(make_tables, name, metric, best_first):
    study = make_tables(datasets=20, metric=metric).knowledge(metric)
    fitted = fit(SELECTORS[name](), study.take(np.arange(18)), seed=1)
    assert fitted.rank(study.evidence(19)).ranks.tolist() == [best_first]
    assert fitted.rank(study.evidence(18)).ranks.tolist() == [best_first[::-1]]


@pytest.mark.parametrize("name", ["average-rank", "single-best", "knn-lr", "cf4cf", "hybrid"])
def test_the_order_of_the_known_datasets_plays_no_part(make_tables, name):
    study = make_tables(gaps=0.1).knowledge("ndcg")
    first, second = (fit(SELECTORS[name](), study.take(rows), 1) for rows in (np.r_[1:12], np.r_[11:0:-1]))
    np.testing.assert_array_equal(first.rank(study.evidence(0)).ranks, second.rank(study.evidence(0)).ranks)


def test_single_best_weighs_losses_and_average_rank_counts_wins(make_tables):
    study = make_tables(datasets=3, algorithms=2).knowledge("ndcg")
    study = replace(study, fold_scores=np.array([[0.51, 0.5], [0.51, 0.5], [0.1, 0.5]])[..., None])
    ranks = [
        fit(SELECTORS[n](), study, 1).rank(study.evidence(0)).ranks for n in ("average-rank", "single-best")
    ]
    assert np.vstack(ranks).tolist() == [[1, 2], [2, 1]]


def test_knn_matches_scikit_learn(make_tables):
    study = make_tables().knowledge("ndcg")
    known = study.take(np.r_[1:12])
    model = make_pipeline(StandardScaler(), KNeighborsRegressor(7)).fit(known.metafeatures, known.ratings)
    predicted = SELECTORS["knn-lr"](neighbours=7).fit(known, 1)(study.evidence(0)).utilities
    assert predicted == pytest.approx(model.predict(study.metafeatures[:1])[0])


@pytest.mark.parametrize(("positions", "expected"), [("drawn", [4, 5]), ("full", [1, 2])])
def test_the_ratings_of_drawn_landmarkers(make_tables, positions, expected):
    known = make_tables(algorithms=5).knowledge("ndcg")
    evidence = Evidence(known.metafeatures[0], np.array([0.1, 0.2, 0.3, 0.4, 0.5]))
    prediction = CF4CF(n_sl=2, positions=positions).fit(known, 1)(evidence)
    drawn = draw_subsets(np.ones(5, bool), 2, 40, np.random.default_rng(1))
    assert prediction.utilities[drawn[:, :2].all(axis=1), :2].tolist() == [expected]
    charged = np.broadcast_to(prediction.landmarkers_run, (10, 5)).sum(axis=1)
    assert (charged == (2 if positions == "drawn" else 5)).all()


def test_draws_are_all_subsets_if_few_and_else_a_sample():
    available, rng = np.arange(9) > 0, np.random.default_rng(0)
    for size, count in ((2, 28), (4, 40), (20, 1)):
        drawn = draw_subsets(available, size, 40, rng)
        assert len(drawn) == count and not drawn[:, 0].any()
        assert (drawn.sum(axis=1) == min(size, 8)).all()
    assert len(np.unique(draw_subsets(available, 2, 40, rng), axis=0)) == 28


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("msd", lambda x, y: 1 / (1 + np.mean((x - y) ** 2))),
        ("cosine", lambda x, y: 1 - cosine(x, y)),
        ("pearson", lambda x, y: stats.pearsonr(x, y).statistic),
    ],
)
def test_similarities_use_the_shared_ratings(name, formula):
    active, other = np.array([5, NAN, 3, 1, 2]), np.array([4, 2, NAN, 3, 1])
    found = similarities(active[None], np.array([other, [NAN, 1, NAN, NAN, NAN]]), name)
    assert found[0] == pytest.approx([formula(active[[0, 3, 4]], other[[0, 3, 4]]), 0])


def test_user_based_cf_by_hand():
    ratings = np.array([[5, 1, NAN], [4, 4, NAN], [1, 5, 2]])
    predicted = user_based(ratings, 2, "msd")(np.array([[5, NAN, NAN]]))
    assert predicted[0, 1:] == pytest.approx([(1 * 1 + 0.5 * 4) / 1.5, 2])


def test_factorisation_recovers_a_low_rank_matrix_with_gaps():
    rng = np.random.default_rng(0)
    full = 3 + rng.normal(size=(31, 2)) @ rng.normal(size=(2, 8))
    full -= full[1:].mean(axis=0)
    seen = np.where(rng.random(full.shape) < 0.15, NAN, full)
    active = np.where(np.arange(8) < 6, full[:1], NAN)
    assert factorised(seen[1:], 2, 0.1)(active) == pytest.approx(full[:1], abs=0.3)


def test_closed_form_errors_match_refitting():
    rng = np.random.default_rng(0)
    points, targets, groups = rng.normal(size=(9, 4)), rng.normal(size=(9, 2)), np.arange(9) % 4
    precision = np.linalg.inv(points @ points.T + 0.3 * np.eye(9))
    errors = held_out_errors(precision, precision @ targets, groups)
    for out in groups == np.arange(4)[:, None]:
        refitted = KernelRidge(alpha=0.3).fit(points[~out], targets[~out])
        assert errors[out] == pytest.approx(targets[out] - refitted.predict(points[out]))


@pytest.mark.parametrize("useless", ["landmarkers", "metafeatures"])
@pytest.mark.parametrize("how", ["missing", "misleading"])
def test_the_hybrid_leans_on_whichever_input_is_sound(make_tables, useless, how):
    study = make_tables(datasets=30).knowledge("ndcg")
    noise = np.random.default_rng(0).random(getattr(study, useless).shape)
    study = replace(study, **{useless: noise * NAN if how == "missing" else noise})
    fitted = fit(Hybrid(), study.take(np.r_[:28]), 1)
    assert [fitted.rank(study.evidence(row)).ranks[0].tolist() for row in (28, 29)] == [
        [1, 2, 3, 4],
        [4, 3, 2, 1],
    ]
    assert fitted.rank(study.evidence(28)).landmarkers_run.any() == study.has_landmarkers


def test_tuning_takes_the_better_value(make_tables):
    entry = SelectorEntry(use="knn-lr", tune={"features": [["noise"], ["size"]]})
    assert choose(entry, make_tables().knowledge("ndcg"), 1).features == ("size",)


@pytest.mark.parametrize(
    ("selectors", "message"),
    [
        (["knnlr"], "did you mean 'knn-lr'"),
        ([{"use": "cf4cf", "params": {"nsl": 2}}], "did you mean 'n_sl'"),
        ([{"use": "cf4cf", "tune": {"n_sl": [1, 0]}}], "'n_sl': Input should be greater"),
        ([{"use": "cf4cf", "tune": {"n_sl": []}}], "from 1 to 200"),
        (["cf4cf", "cf4cf"], "two selectors are called"),
        ([], "at least one"),
    ],
)
def test_bad_settings_are_named(selectors, message):
    with pytest.raises(ValidationError, match=message):
        MetaSettings(selectors=selectors)


def test_settings_take_single_values_and_survive_a_round_trip():
    assert EvaluateSettings(holdout="family").holdout == ("family",)
    meta = MetaSettings(selectors=["forest", {"name": "mf", "use": "cf4cf", "params": {"model": "mf"}}])
    assert MetaSettings.model_validate(meta.model_dump(mode="json")) == meta


def test_settings_import_no_heavy_library():
    code = (
        "import sys, cf4cf_cli.metalevel.settings, cf4cf_cli.study.published, cf4cf_cli.cli.stage_command;"
        "print(*{'sklearn', 'scipy', 'pandas', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_saved_metamodel_ranks_a_new_dataset(make_tables, tmp_path):
    tuned = {"name": "tuned", "use": "knn-lr", "tune": {"features": [["noise"], ["size"]]}}
    save_metamodel(tmp_path, make_tables(metric="rmse"), MetaSettings(selectors=[tuned]), seed=3)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".parquet"}
    model = load_metamodel(tmp_path)
    assert (model.seed, model.choices["rmse"]["tuned"]["params"]["features"]) == (3, ["size"])
    assert model.rank("rmse", "tuned", {"size": 1.0}, {}) == ["a00", "a01", "a02", "a03"]
    assert model.rank("rmse", "landmarkers", {}, {"a00": 0.9, "a02": 0.8})[::3] == ["a02", "a00"]
    with pytest.raises(InputError, match="did you mean 'tuned'"):
        model.rank("rmse", "tune", {}, {})


def test_a_metamodel_says_what_is_wrong(make_tables, tmp_path):
    save_metamodel(tmp_path, replace(make_tables(), landmarkers=None), MetaSettings(), seed=1)
    with pytest.raises(InputError, match="there are no landmarkers"):
        load_metamodel(tmp_path).fitted("ndcg", "cf4cf")
    (tmp_path / "baselevel.parquet").write_text("damaged")
    with pytest.raises(InputError, match="cf4cf meta-train"):
        load_metamodel(tmp_path)
