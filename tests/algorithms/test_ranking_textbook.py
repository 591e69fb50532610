"""The ranking models against dense textbook versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.linear_model import ElasticNet

from cf4cf_cli.algorithms.ranking import elastic_net, inversion, least_squares, slim, triples
from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.threads import using_cores
from tests.helpers import training_set_of

matrices = st.builds(
    lambda users, items, density, seed: (np.random.default_rng(seed).random((users, items)) < density) * 1.0,
    st.integers(2, 50),
    st.integers(2, 50),
    st.sampled_from([0.04, 0.2, 0.7]),
    st.integers(0, 10**6),
).filter(np.any)


def scores(name, dense, **params):
    train = training_set_of(dense)
    return create(name, params).fit(train, seed=0).score_histories(train)


def damped(dense, damping):
    weights = np.maximum(dense.sum(axis=1, keepdims=True), 1) ** -damping
    return dense * np.sqrt(weights * dense.sum() / (weights * dense).sum())


def textbook_ease(dense, penalties):
    inverse = np.linalg.inv(dense.T @ dense + np.diag(np.broadcast_to(penalties, dense.shape[1])))
    return (dense > 0) @ (np.eye(len(inverse)) - inverse / np.diag(inverse))


def assert_keeps_the_largest(kept, similarity, count):
    """Which of several equal similarities is kept depends on rounding, so only their values are compared."""
    np.fill_diagonal(similarity, 0)
    assert np.allclose(kept[kept != 0], similarity[kept != 0], rtol=1e-5)
    largest = np.sort(similarity, axis=1)
    largest[:, :-count] = 0
    assert np.allclose(np.sort(kept, axis=1), largest, rtol=1e-5)


def cosine(rows, shrinkage, asymmetry):
    sizes = rows.sum(axis=1)
    return rows @ rows.T / np.maximum(np.outer(sizes**asymmetry, sizes ** (1 - asymmetry)) + shrinkage, 1e-9)


@given(matrices, st.sampled_from([0, 0.5]), st.sampled_from([0, 0.4]))
def test_ease_in_either_form(dense, dropout, damping):
    expected = textbook_ease(damped(dense, damping), 3 + dropout * dense.sum(axis=0))
    assert np.allclose(
        scores("EASE", dense, regularization=3, dropout=dropout, user_damping=damping), expected, atol=2e-4
    )


@pytest.mark.parametrize("density", [0, 0.003])
def test_ease_eliminates_rare_items_first_and_scores_the_same(density):
    dense = ((np.random.default_rng(0).random((900, 400)) < density) | np.eye(900, 400, dtype=bool)) * 1.0
    assert inversion.disjoint_rows(csr_matrix(dense.T)).sum() > 128
    expected = textbook_ease(damped(dense, 0.4), 2 + 0.5 * dense.sum(axis=0))
    found = scores("EASE", dense, regularization=2, dropout=0.5, user_damping=0.4)
    assert np.allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(20, 30), (30, 20)])
def test_ease_penalties_share_the_gram_matrix_and_score_as_they_do_alone(shape):
    dense = (np.random.default_rng(0).random(shape) < 0.5) * 1.0
    train = training_set_of(dense)
    for penalty, dropout, is_shared in (3, 0, False), (30, 0, True), (30, 1, shape[0] > shape[1]):
        params = {"regularization": penalty, "dropout": dropout}
        with train.borrowing() as borrowed:
            model = create("EASE", params).fit(train, 0)
        assert any(borrowed.values()) == is_shared
        assert np.array_equal(model.score_histories(train), scores("EASE", dense, **params))


def test_ease_can_fit_the_most_popular_items_only_and_says_so():
    dense = (np.arange(40)[:, np.newaxis] % np.arange(9, 1, -1) == 0) * 1.0
    expected = np.column_stack([np.zeros((40, 5)), textbook_ease(dense[:, 5:], 2)])
    assert np.allclose(scores("EASE", dense, regularization=2, max_items=3), expected, atol=1e-5)
    assert (
        "3 most popular of 8"
        in create("EASE", {"max_items": 3}).fit(training_set_of(csr_matrix(dense)), 0).note
    )


@given(matrices, st.integers(1, 60), st.sampled_from([0, 5]), st.sampled_from([0.5, 0.2]))
def test_item_and_user_knn(dense, neighbours, shrinkage, asymmetry):
    params = {"neighbours": neighbours, "shrinkage": shrinkage, "asymmetry": asymmetry}
    train = training_set_of(csr_matrix(dense, dtype=np.float32))
    items = create("ItemKNN", params).fit(train, 0).weights.toarray()
    assert_keeps_the_largest(items, cosine(dense.T, shrinkage, asymmetry), neighbours)
    assert np.allclose(scores("ItemKNN", dense, **params), dense @ items, atol=1e-5)
    users = create("UserKNN", params).fit(train, 0).similarities(train).toarray()
    assert_keeps_the_largest(users, cosine(dense, shrinkage, asymmetry), neighbours)
    assert np.allclose(scores("UserKNN", dense, **params), users @ dense, atol=1e-5)


@given(matrices, st.integers(1, 60))
def test_rp3beta(dense, neighbours):
    to_items, to_users = (rows / np.maximum(rows.sum(axis=1, keepdims=True), 1) for rows in (dense, dense.T))
    walk = to_users**0.8 @ to_items**0.8 / np.maximum(dense.sum(axis=0), 1) ** 0.3
    kept = (
        create("RP3beta", {"neighbours": neighbours})
        .fit(training_set_of(csr_matrix(dense)), 0)
        .weights.toarray()
    )
    assert_keeps_the_largest(kept, walk, neighbours)
    assert np.allclose(scores("RP3beta", dense, neighbours=neighbours), dense @ kept, atol=1e-5)


@pytest.mark.parametrize("tabulated", [0, 5, 100])
@pytest.mark.parametrize(("users", "items", "damping"), [(60, 15, 0), (60, 15, 0.5), (6, 90, 0)])
def test_slim_matches_scikit_learns_elastic_net(monkeypatch, tabulated, users, items, damping):
    monkeypatch.setattr(slim, "TABULATED_ITEMS", tabulated)
    monkeypatch.setattr(elastic_net, "_CHEAP_TO_RECOUNT", 0)
    dense = (np.random.default_rng(0).random((users, items)) < np.linspace(0.05, 0.5, items)) * 1.0
    design = damped(dense, damping)
    net = ElasticNet(alpha=5.5 / users, l1_ratio=0.5 / 5.5, positive=True, fit_intercept=False, tol=1e-9)
    weights = [net.fit(design * (np.arange(items) != it), design[:, it]).coef_.copy() for it in range(items)]
    ours = scores("SLIM", dense, regularization=5, sparsity=0.5, user_damping=damping)
    assert np.allclose(ours, dense @ np.transpose(weights), atol=2e-3)


def test_pure_svd_matches_a_full_decomposition():
    dense = (np.random.default_rng(0).random((40, 14)) < 0.3) * 1.0
    leading = np.linalg.svd(dense)[2][:4]
    assert np.allclose(scores("PureSVD", dense, factors=4), dense @ leading.T @ leading, atol=1e-3)


@given(matrices)
def test_pure_svd_with_as_many_factors_as_the_rank_gives_the_matrix_back(dense):
    assert np.allclose(scores("PureSVD", dense, factors=50), dense, atol=1e-3)


def test_pure_svd_finds_the_leading_directions_of_a_matrix_far_wider_than_its_search():
    rng = np.random.default_rng(0)
    tastes = rng.integers(5, size=300)[:, np.newaxis] == rng.integers(5, size=500)
    dense = (rng.random((300, 500)) < np.where(tastes, 0.4, 0.01)) * 1.0
    leading = np.linalg.svd(dense)[2][:5]
    assert np.allclose(scores("PureSVD", dense, factors=5), dense @ leading.T @ leading, atol=1e-3)


def test_ials_ends_at_the_weighted_least_squares_solution():
    dense = np.random.default_rng(0).integers(0, 3, (30, 20)).astype(np.float32)
    model = create("iALS", {"factors": 3, "confidence": 2, "regularization": 1, "epochs": 80}).fit(
        training_set_of(csr_matrix(dense)), 0
    )
    items = model.item_columns
    for row, factors in zip(dense, model.user_factors, strict=True):
        weighted = items * (1 + 2 * row)
        assert np.allclose(
            factors, np.linalg.solve(weighted @ items.T + np.eye(3), weighted @ (row > 0)), atol=0.01
        )


@pytest.mark.parametrize("factors", [5, 16, 37])
def test_ials_follows_exact_alternating_least_squares_on_any_number_of_cores(monkeypatch, factors):
    monkeypatch.setattr(least_squares, "_BLOCK", 32)
    dense = (np.random.default_rng(0).random((150, 90)) < 0.1) * 1.0
    dense[7] = dense[:, 3] = 0
    train = training_set_of(dense)
    algorithm = create("iALS", {"factors": factors, "confidence": 1, "regularization": 2, "epochs": 3})
    found = algorithm.fit(train, 0).score_histories(train)

    def solved(rows, other):
        systems = [(other.T * (1 + row) @ other + 2 * np.eye(factors), 2 * row @ other) for row in rows]
        return np.array([np.linalg.solve(*system) for system in systems])

    items = (
        0.1 * np.random.default_rng(0).standard_normal((90, factors), np.float32) * dense.any(axis=0)[:, None]
    )
    for _ in range(3):
        users = solved(dense, items)
        items = solved(dense.T, users)
    assert np.allclose(found, users @ items.T, atol=2e-3)
    assert not found[7].any() and not found[:, 3].any()
    with using_cores(3):
        assert np.array_equal(algorithm.fit(train, 0).score_histories(train), found)


@pytest.mark.parametrize("negatives_by", ["item", "pair"])
@pytest.mark.parametrize("filter_bits", [64, 0])
def test_negatives_are_never_owned_and_follow_their_distribution(monkeypatch, negatives_by, filter_bits):
    monkeypatch.setattr(triples, "_FILTER_BITS_PER_PAIR", filter_bits)
    rng = np.random.default_rng(0)
    dense = rng.random((30, 12)) < np.linspace(0.05, 0.6, 12)
    sampler = triples.Sampler.of(training_set_of(csr_matrix(dense * 1.0)), "user", negatives_by, rng)
    batch = np.full((40_000, 3), 3, np.uint32)
    triples._draw_negatives(sampler, batch, np.uint64(1))
    drawn = np.bincount(batch[:, 2], minlength=12) / len(batch)
    weights = ~dense[3] * (dense.sum(axis=0) if negatives_by == "pair" else 1)
    assert not drawn[dense[3]].any()
    assert np.allclose(drawn, weights / weights.sum(), atol=0.01)
