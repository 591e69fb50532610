"""The rating kernels against slow versions that follow the formulas step by step."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.special import expit, softmax

from cf4cf_cli.algorithms import lanes
from cf4cf_cli.algorithms.factors import random_factors, zero_factors
from cf4cf_cli.algorithms.rating import gibbs_kernels
from cf4cf_cli.algorithms.rating.asymmetric import Groups
from cf4cf_cli.algorithms.rating.factorization import shuffled_rows
from cf4cf_cli.algorithms.rating.levels import Levels
from cf4cf_cli.algorithms.rating.traits import traits
from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.baselevel.outcomes import RunFailure
from cf4cf_cli.datasets.generated import Recipe
from tests.helpers import predict_ratings, training_set_of

TRAIN = training_set_of(Recipe(users=40, items=25, ratings=400).generate().matrix())
USERS, ITEMS = (codes.ravel() for codes in np.indices(TRAIN.matrix.shape))
MEAN = TRAIN.matrix.data.mean(dtype=np.float64)
RATE, PENALTY, BIAS_STEP, BIAS_PENALTY, EPOCHS, SEED = 0.05, 0.1, 0.7, 0.3, 3, 5


def predictions(name, factors):
    params = {"factors": factors, "epochs": EPOCHS, "learning_rate": RATE, "regularization": PENALTY}
    if name != "MF":
        params |= {"bias_step": BIAS_STEP, "bias_penalty": BIAS_PENALTY}
    return create(name, params).fit(TRAIN, SEED).predict(USERS, ITEMS).reshape(TRAIN.matrix.shape)


def start(counts, factors, rng):
    return random_factors(counts, factors, rng)[:, :factors].astype(np.float64)


def link(score, sigmoid):
    """The rating, and its derivative."""
    if not sigmoid:
        return MEAN + score, 1
    share = expit(np.log((MEAN - 1) / (5 - MEAN)) + score)
    return 1 + 4 * share, 4 * share * (1 - share)


def stepped(values, gradient):
    return values + RATE * (gradient - PENALTY * values)


def stepped_bias(values, gradient):
    return values + BIAS_STEP * RATE * (gradient - BIAS_PENALTY * PENALTY * values)


@pytest.mark.parametrize("factors", [10, 20])
@pytest.mark.parametrize("name", ["MF", "BMF"])
def test_factorisation_takes_one_step_after_another(name, factors):
    rng = np.random.default_rng(SEED)
    rows = list(zip(*shuffled_rows(TRAIN, TRAIN.matrix.data, rng), strict=True))
    p, q = start(TRAIN.user_counts, factors, rng), start(TRAIN.item_counts, factors, rng)
    b, c = np.zeros(TRAIN.n_users), np.zeros(TRAIN.n_items)
    for u, i, rating in rows * EPOCHS:
        predicted, slope = link(b[u] + c[i] + p[u] @ q[i], name == "BMF")
        g = (rating - predicted) * slope
        p[u], q[i] = stepped(p[u], g * q[i]), stepped(q[i], g * p[u])
        if name == "BMF":
            b[u], c[i] = stepped_bias(b[u], g), stepped_bias(c[i], g)
    expected = link(b[:, None] + c + p @ q.T, name == "BMF")[0]
    np.testing.assert_allclose(predictions(name, factors), expected, atol=1e-4)


@pytest.mark.parametrize("factors", [10, 20])
@pytest.mark.parametrize("name", ["SVD++", "SIAFM", "SUAFM"])
def test_carrying_the_pool_equals_updating_every_member_at_every_step(name, factors):
    matrix = TRAIN.matrix.T.tocsr() if name == "SUAFM" else TRAIN.matrix
    rng = np.random.default_rng(SEED)
    groups = Groups.shuffle(matrix, rng)
    q, y = (start(matrix.getnnz(axis=0), factors, rng) for _ in range(2))
    p = start(matrix.getnnz(axis=1), factors, rng) * (name == "SVD++")
    b, c = np.zeros(len(p)), np.zeros(len(q))
    visits = list(zip(np.repeat(groups.owners, np.diff(groups.starts)), groups.members, strict=True))
    assert sorted(visits) == sorted(zip(*matrix.nonzero(), strict=True))
    for u, i in visits * EPOCHS:
        rated = matrix[u].indices
        whole = p[u] + y[rated].sum(axis=0) / np.sqrt(len(rated))
        predicted, slope = link(b[u] + c[i] + whole @ q[i], name != "SVD++")
        g = (matrix[u, i] - predicted) * slope
        y[rated] = stepped(y[rated], g * q[i] / np.sqrt(len(rated)))
        p[u], q[i] = stepped(p[u], g * q[i]) * (name == "SVD++"), stepped(q[i], g * whole)
        b[u], c[i] = stepped_bias(b[u], g), stepped_bias(c[i], g)
    pools = matrix.sign() @ y / np.sqrt(matrix.getnnz(axis=1))[:, None]
    expected = link(b[:, None] + c + (p + pools) @ q.T, name != "SVD++")[0]
    np.testing.assert_allclose(
        predictions(name, factors), expected.T if name == "SUAFM" else expected, atol=1e-4
    )


def test_the_log_linear_model_is_a_softmax():
    rng = np.random.default_rng(SEED)
    rows = list(zip(*shuffled_rows(TRAIN, TRAIN.matrix.data, rng), strict=True))
    values, counts = np.unique(TRAIN.matrix.data, return_counts=True)
    p, q = (start(np.ones(size * 5), 10, rng).reshape(size, 5, 10) for size in TRAIN.matrix.shape)
    b, c = np.zeros(p.shape[:2]), np.zeros(q.shape[:2])
    for u, i, rating in rows * EPOCHS:
        g = (values == rating) - softmax(np.log(counts) + b[u] + c[i] + np.vecdot(p[u], q[i]))
        p[u], q[i] = stepped(p[u], g[:, None] * q[i]), stepped(q[i], g[:, None] * p[u])
        b[u], c[i] = stepped_bias(b[u], g), stepped_bias(c[i], g)
    scores = np.log(counts) + b[:, None] + c + np.einsum("ulf,ilf->uil", p, q)
    np.testing.assert_allclose(predictions("LFLLM", 10), softmax(scores, axis=2) @ values, atol=1e-4)


@given(st.lists(st.floats(1, 5, width=32), min_size=1, max_size=60), st.integers(2, 12))
def test_levels_are_few_ordered_and_keep_the_mean(ratings, most):
    ratings = np.array(ratings, np.float32)
    levels = Levels.find(ratings, most)
    assert len(levels.values) <= most
    assert (np.diff(levels.of_rows[np.argsort(ratings)]) >= 0).all()
    assert levels.shares @ levels.values == pytest.approx(ratings.mean(), abs=1e-5)


def test_the_fast_sigmoid_is_as_close_as_it_says():
    scores = np.linspace(-40, 40, 4001, dtype=np.float32)
    np.testing.assert_allclose([lanes.sigmoid(score) for score in scores], expit(scores), atol=1e-5)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["MF", "BMF", "LFLLM", "SVD++", "SIAFM", "SUAFM", "SCAFM"])
def test_a_diverged_model_never_passes_for_a_result(name):
    model = create(name, {"learning_rate": 1000}).fit(TRAIN, SEED)
    with pytest.raises(RunFailure):
        predict_ratings(model, TRAIN, USERS, ITEMS)


@pytest.mark.parametrize("neighbours", [2, 40])
def test_undamped_baseline_knn_is_surprises(neighbours):
    shared = {"user_regularization": 15, "item_regularization": 10}
    ours = create("BaselineKNN", {"neighbours": neighbours, "damping": 0, **shared})
    similarity = {"name": "pearson_baseline", "user_based": False}
    theirs = create("surprise.KNNBaseline", {"k": neighbours, "sim_options": similarity})
    unrated = TRAIN.matrix.toarray().ravel() == 0
    estimates = (each.fit(TRAIN, 0).predict(USERS[unrated], ITEMS[unrated]) for each in (ours, theirs))
    np.testing.assert_allclose(*estimates, atol=1e-4)


def test_gibbs_draws_have_the_mean_and_covariance_of_the_exact_posterior():
    rng = np.random.default_rng(0)
    size, n_ratings, copies = 3, 7, 20_000
    regressors, precision, pulls = (
        zero_factors(n_ratings, size),
        zero_factors(16, size),
        zero_factors(copies, size),
    )
    regressors[:, :size], precision[:size, :size] = rng.normal(size=(n_ratings, size)), np.eye(size) + 0.5
    targets, biases, scales = rng.uniform(0.5, 1.5, (3, n_ratings)).astype(np.float32)
    starts, members = (
        np.arange(copies + 1) * n_ratings,
        np.tile(np.arange(n_ratings, dtype=np.uint32), copies),
    )
    own = zero_factors(copies, size), np.full(copies, 0.8, np.float32)
    for _ in range(60):
        pulls[:, :size] = [1, 0, -1]
        noise = rng.standard_normal((copies, size), np.float32)
        observed = starts, members, np.tile(targets, copies)
        scratch = zero_factors(16 + 4, size)  # fewer rows than ratings, so that they are gathered in turns
        gibbs_kernels.draw_rows(
            observed, (regressors, biases, scales), (precision, pulls), noise, own, scratch
        )
    weighted = regressors[:, :size].T * (0.8 * scales) ** 2
    covariance = np.linalg.inv(precision[:size, :size] + weighted @ regressors[:, :size])
    mean = covariance @ ([1, 0, -1] + weighted @ (targets - biases))
    np.testing.assert_allclose(own[0][:, :size].mean(axis=0), mean, atol=0.015)
    np.testing.assert_allclose(np.cov(own[0][:, :size].T), covariance, atol=0.01)


def test_bayesian_factorisation_finds_a_planted_matrix_under_noise():
    rng = np.random.default_rng(0)
    truth = 3 + 0.5 * rng.normal(size=(300, 2)) @ rng.normal(size=(2, 200))
    seen = rng.random(truth.shape) < 0.2
    train = training_set_of(csr_matrix((truth + rng.normal(0, 0.4, truth.shape)) * seen, dtype=np.float32))
    errors = create("BayesianMF", {}).fit(train, 1).predict(*np.nonzero(~seen)) - truth[~seen]
    assert np.sqrt(np.mean(errors**2)) < 0.2  # the noise is 0.4, and the mean alone is off by 0.7


def test_traits_are_orthonormal_and_span_the_log_counts():
    both = traits(TRAIN.binary, 6, np.random.default_rng(0))
    for columns, counts in zip(both, (TRAIN.user_counts, TRAIN.item_counts), strict=True):
        np.testing.assert_allclose(columns.T @ columns, np.eye(columns.shape[1]), atol=1e-4)
        np.testing.assert_allclose(columns @ (columns.T @ np.log(counts)), np.log(counts), atol=1e-4)
