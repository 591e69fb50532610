import subprocess
import sys
from dataclasses import replace
from importlib import metadata
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from cf4cf_cli.algorithms.base import Range
from cf4cf_cli.algorithms.ranking import inversion
from cf4cf_cli.algorithms.ranking.ease import EASE, ItemForm
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.estimates import UserScores
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.metrics import measure
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import estimate_memory, run
from cf4cf_cli.datasets.events import Events, Shape
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.errors import InputError
from tests.helpers import pairs_of, with_this_package

STARS = Recipe(users=200, items=80, ratings=4000).generate()
configured = Configuration.model_validate


@pytest.fixture
def fold():
    return prepare_fold(STARS, EvaluationProtocol(), 0, 1)


@pytest.mark.parametrize("algorithm", ["BPRMF", "WBPRMF", "SMRMF", "MBPRMF", "WRMF", "MostPopular"])
@pytest.mark.parametrize(
    ("dataset", "file"), [("amazon-digital-music", "rating.zip"), ("epinions", "Epinion_data.txt")]
)
def test_ranking_algorithms_match_mymedialite(mirror, reference, dataset, file, algorithm):
    rows = pd.read_csv(mirror / dataset / file, header=None, dtype={0: str, 1: str})
    codes = (pd.factorize(rows[column])[0] for column in (0, 1))
    ratings = Events.build(
        *codes, rows[2].to_numpy(), feedback="explicit", in_test=np.arange(len(rows)) % 10 == 0
    )
    protocol = EvaluationProtocol(split=Split(kind="given"), positives="all")
    configuration = configured({"use": algorithm, "params": {"margin": 0} if algorithm == "SMRMF" else {}})
    outcomes = [run(prepare_fold(ratings, protocol, 0, seed), configuration).outcome for seed in (1, 2, 3)]
    figures = pd.read_csv(reference / "scores.csv").query("dataset == @dataset and algorithm == @algorithm")
    figures = figures[~figures.metric.str.endswith("seconds")]
    assert len(figures) == 8
    for metric, mean, sd in figures[["metric", "mean", "sd"]].to_numpy():
        tolerance = 0.015 if metric == "auc" else max(3 * sd, 0.1 * mean)
        assert np.mean([measure(metric, outcome) for outcome in outcomes]) == pytest.approx(
            mean, abs=tolerance
        ), metric


def test_a_run_depends_on_neither_its_name_nor_earlier_runs(fold):
    alone = run(prepare_fold(STARS, EvaluationProtocol(), 0, 1), configured("BPRMF"))
    run(fold, configured("WBPRMF"))
    renamed = run(fold, configured({"name": "mine", "use": "BPRMF", "params": {"factors": 10}}))
    assert np.array_equal(alone.outcome.above, renamed.outcome.above)


FIT_TWICE = """
import sys
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.run import fit
from cf4cf_cli.datasets.generated import Recipe

train = TrainingSet.of(Recipe(users=3000, items=500, ratings=20_000).generate())
first, second = (fit(train, Configuration.model_validate(sys.argv[1]), 0).model for _ in range(2))
assert (first.score_histories(train) == second.score_histories(train)).all()
"""


def test_a_library_that_loads_during_a_fit_is_held_to_one_thread_too():
    environment = with_this_package() | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", FIT_TWICE, "EASE"], env=environment, check=True)


def test_a_diverged_model_is_a_failed_run(fold):
    result = run(fold, configured({"use": "SMRMF", "params": {"learning_rate": 1e6}}))
    assert (result.status, result.outcome) == ("failed", None)
    assert "diverged" in result.reason


def test_a_models_own_blocks_of_scores_are_checked_before_a_kernel_takes_them(monkeypatch):
    fold = prepare_fold(STARS, EvaluationProtocol(list_length=10), 0, 1)
    expected, blocks = run(fold, configured("EASE")).outcome, ItemForm.score_blocks
    monkeypatch.setattr(ItemForm, "score_blocks", lambda *given: (it.astype(float) for it in blocks(*given)))
    assert np.array_equal(run(fold, configured("EASE")).outcome.best_places, expected.best_places)
    monkeypatch.setattr(ItemForm, "score_blocks", lambda *given: (it[:, 1:] for it in blocks(*given)))
    assert "an array of shape" in run(fold, configured("EASE")).reason


def test_what_cannot_fit_in_memory_is_skipped_before_it_starts(fold):
    assert estimate_memory(configured("EASE"), Shape(200_000, 100_000, 10**6)) > 40e9
    assert estimate_memory(configured("UserKNN"), Shape(60_000, 1000, 10**6)) < 1e9
    result = run(fold, configured("EASE"), memory_limit=1000)
    assert result.status == "skipped"
    assert "memory" in result.reason


def test_users_with_nothing_to_train_on_get_the_popular_items_from_every_algorithm():
    newcomers = STARS.users < 20
    ratings = replace(STARS, in_test=newcomers)
    fold = prepare_fold(ratings, EvaluationProtocol(split=Split(kind="given"), positives="all"), 0, 1)
    results = [run(fold, configured(name)) for name in ("MostPopular", "BPRMF", "EASE")]
    assert {result.cold_users for result in results} == {20}
    assert len({measure("ndcg", result.outcome) for result in results}) == 1


def test_a_run_is_charged_for_the_work_that_it_shares(fold):
    fold.train.shared("work", lambda: sum(range(200_000)))
    with fold.train.borrowing() as borrowed:
        assert fold.train.shared("work", lambda: None) == sum(range(200_000))
    assert borrowed["work"] > 0


def test_buying_again_wins_where_it_counts():
    log = Recipe(users=200, items=2000, ratings=3000, feedback="events").generate()
    times = np.repeat([0, 1], len(log))
    twice = Events.build(np.tile(log.users, 2), np.tile(log.items, 2), feedback="events", times=times)
    protocol = EvaluationProtocol(split=Split(kind="temporal", test_fraction=0.5), exclude_seen=False)
    assert measure(
        "ndcg", run(prepare_fold(twice, protocol, 0, 1), configured("BuyAgain")).outcome
    ) == pytest.approx(1)


def test_a_grid_expands_into_named_configurations():
    grid = configured(
        {"use": "ItemKNN", "params": {"asymmetry": 1}, "grid": {"neighbours": [5, 9], "shrinkage": [0]}}
    )
    assert {c.name: c.algorithm.neighbours for c in grid.expanded()} == {
        "ItemKNN-neighbours=5-shrinkage=0": 5,
        "ItemKNN-neighbours=9-shrinkage=0": 9,
    }


def test_tuning_never_reads_the_test_fold(fold, monkeypatch):
    tuned = configured({"use": "EASE", "params": {"dropout": 0}, "tune": 6})
    scrambled = replace(fold, test=fold.test._replace(items=fold.test.items[::-1].copy()))
    trained_on, fit = [], EASE.fit
    expected = run(fold, tuned)
    monkeypatch.setattr(
        EASE, "fit", lambda self, train, seed: trained_on.append(train) or fit(self, train, seed)
    )
    assert run(scrambled, tuned).tuned == expected.tuned
    assert set(expected.tuned) == {"regularization", "user_damping"}
    assert [train.matrix.nnz < fold.train.matrix.nnz for train in trained_on] == [True] * 6 + [False]
    for seen in [*(train.all_rows for train in trained_on), next(fold.train.holdouts()).test_rows]:
        assert not pairs_of(seen) & pairs_of(fold.test_rows)


@pytest.mark.parametrize("kind", ["given", "temporal", "rolling"])
def test_tuning_on_dated_rows_validates_on_earlier_windows(kind):
    log = Recipe(users=200, items=80, ratings=4000, feedback="events", timed=True).generate()
    log = replace(log, in_test=log.times > np.quantile(log.times, 0.9))
    train = prepare_fold(log, EvaluationProtocol(split=Split(kind=kind)), 0, 1).train
    newer, older = islice(train.holdouts(), 2)
    assert older.window.end == newer.window.start
    for fold in newer, older:
        assert fold.window.end - fold.window.start == train.clock.horizon
        assert fold.train.all_rows.times.max() < fold.test_rows.times.min() <= train.clock.now


def test_a_tuned_runs_key_holds_its_search_space_and_optunas_version(monkeypatch):
    before = configured({"use": "EASE", "tune": 3}).identity()
    assert metadata.version("optuna") in str(before)
    monkeypatch.setitem(EASE.search_space, "regularization", Range(1.0, 10.0))
    assert configured({"use": "EASE", "tune": 3}).identity() != before


def test_a_tuned_runs_key_holds_the_ranges_that_are_searched_in_time(monkeypatch):
    before = configured({"use": "EASE", "tune": 3}).identity()
    monkeypatch.setitem(EASE.search_space_in_time, "half_life", Range(1.0, 10.0))
    assert configured({"use": "EASE", "tune": 3}).identity() != before


def test_the_fallback_ranks_for_new_users_and_is_part_of_the_key():
    log = Recipe(users=3000, items=200, ratings=5000, feedback="events", timed=True, drift=4).generate()
    fold = prepare_fold(log, EvaluationProtocol(split=Split(kind="temporal", test_fraction=0.05)), 0, 1)
    scores = {}
    for fallback in "MostPopular", "Trending":
        own, alone = (
            UserScores.of("ndcg@10", [run(fold, configured(entry)).outcome]).among(fold.is_new).value
            for entry in ({"use": "ItemKNN", "fallback": fallback}, fallback)
        )
        assert own == alone
        scores[fallback] = own
    assert scores["Trending"] > 2 * scores["MostPopular"]
    assert configured({"use": "EASE", "fallback": "Trending"}).identity() != configured("EASE").identity()
    with pytest.raises(InputError, match="same for everyone"):
        configured({"use": "EASE", "fallback": "SLIM"}).identity()


def test_the_penalties_of_ease_share_one_gram_matrix_and_score_as_they_would_alone(fold, monkeypatch):
    entries = [{"regularization": 5}, {"regularization": 50}, {"dropout": 1}, {"user_damping": 0.5}]
    configurations = [configured({"use": "EASE", "params": params}) for params in entries]
    alone = [run(prepare_fold(STARS, EvaluationProtocol(), 0, 1), it).outcome.places for it in configurations]
    counted, gram = [], inversion.upper_gram
    monkeypatch.setattr(inversion, "upper_gram", lambda rows: counted.append(rows) or gram(rows))
    assert np.array_equal([run(fold, it).outcome.places for it in configurations], alone)
    assert len(counted) == 2
