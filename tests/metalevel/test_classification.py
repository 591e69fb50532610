from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

from cf4cf_cli.metalevel import classification
from cf4cf_cli.metalevel.classification import LEARNERS
from cf4cf_cli.metalevel.evaluation import evaluate_study
from cf4cf_cli.metalevel.metaknowledge import relief, rules
from cf4cf_cli.metalevel.settings import EvaluateSettings, MetaSettings


@given(st.integers(0, 999), st.sampled_from(classification.THRESHOLDS))
def test_no_kept_pair_correlates_above_the_threshold(seed, threshold):
    rng = np.random.default_rng(seed)
    correlations = np.corrcoef(rng.normal(size=(12, 3)) @ rng.normal(size=(3, 20)))
    kept = classification.select_uncorrelated(correlations, threshold)
    too_close = np.abs(correlations - np.eye(12)) > threshold
    assert kept.any() and not too_close[np.ix_(kept, kept)].any()
    assert kept[~too_close.any(axis=1)].all()


def test_the_papers_rule_counts_the_deviation_against_a_learner():
    accuracy = np.full((len(LEARNERS), 7), 0.5)
    accuracy[0], accuracy[1] = 0.55, [0.9, 0.3] * 3 + [0.9]
    assert classification.best_learners(accuracy).nonzero()[0].tolist() == [0]


def test_a_guess_never_sees_the_held_out_label_or_scales_by_its_features():
    rng = np.random.default_rng(0)
    features, won = rng.normal(size=(10, 4)), np.eye(3, dtype=bool)[rng.integers(3, size=10)]
    other = np.vstack([np.roll(won[0], 1), won[1:]])
    guesses = classification.predict_held_out(features, [won, other], 0, seed=1)
    np.testing.assert_array_equal(*guesses.algorithms)
    features[0] = 1e6  # which would make all features correlate
    np.testing.assert_array_equal(
        guesses.features, classification.predict_held_out(features, [won], 0, 1).features
    )


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [2, 2, 5, 5]])
def test_learners_cope_with_lone_examples_and_equal_points(learner, labels):
    points = np.array([[-1.0], [-1.0], [1.0], [1.0]])
    assert LEARNERS[learner](points, np.array(labels), points[:1], 1) in labels


def test_the_random_forest_agrees_with_scikit_learns():
    points = np.random.default_rng(0).normal(size=(70, 4))
    labels = np.digitize(points[:, 0] + points[:, 1], [-0.7, 0.7]) * 2
    model = RandomForestClassifier(random_state=0).fit(points[:50], labels[:50])
    clear = points[50:][model.predict_proba(points[50:]).max(axis=1) > 0.6]
    guessed = [LEARNERS["random-forest"](points[:50], labels[:50], point[None], 1) for point in clear]
    assert len(set(guessed)) == 3 and guessed == model.predict(clear).tolist()


def test_a_planted_pattern_is_learnt_and_explained(make_tables):
    settings = EvaluateSettings(classification=True, sweeps=False, holdout="dataset")
    results = evaluate_study(make_tables(datasets=11), MetaSettings(selectors="average-rank"), settings, 1)
    table = results["classification"]
    assert len(table) == 11 * 7
    assert (table.query("learner in ['svm-linear', 'entropy-tree']")[["accuracy", "is_best"]] == 1).all(
        axis=None
    )
    assert not table.query("learner == 'majority'")["is_best"].any()
    importance = results["importance"].set_index(["method", "feature"])["value"]
    assert importance["relief"].idxmax() == "size" and importance["frequency", "same"] == 0
    assert ["a00", 6, 6] in results["rules"][["algorithm", "correct", "datasets"]].to_numpy().tolist()


def test_relief_by_hand():
    values, labels = np.array([[0, 0], [0, 2], [4, 0], [4, 2.0]]), np.array([0, 0, 1, 1])
    assert relief(values, labels) == pytest.approx([1, -0.5])


def test_rules_hold_as_printed_even_for_nearly_equal_values(make_tables):
    study = make_tables().knowledge("ndcg")
    sparsity = 0.999999995 + 1e-9 * study.metafeatures[:, [1]]
    found = rules(replace(study, features=("sparsity",), metafeatures=sparsity), seed=1)
    assert [rule[1:] for rule in found] == [("a00", 6, 6), ("a03", 6, 6)]
    assert np.sum(sparsity <= float(found[0].condition.removeprefix("sparsity <= "))) == 6
