"""What every registered algorithm must do, whatever its method."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from threadpoolctl import threadpool_limits

from cf4cf_cli.algorithms import registry
from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.errors import InputError
from tests.helpers import training_set_of

every_algorithm = pytest.mark.parametrize("name", registry.BUILT_IN)
every_ranker = pytest.mark.parametrize(
    "name", [name for name in registry.BUILT_IN if registry.built_in(name).task == "ranking"]
)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ORDINARY = Recipe(users=30, items=20, ratings=260).generate().matrix().toarray()


def changed(rows=(), columns=(), value=0):
    dense = ORDINARY.copy()
    dense[list(rows)] = value
    dense[:, list(columns)] = value
    return dense


MATRICES = {
    "unseen last user and item": changed(rows=[-1], columns=[-1]),
    "empty rows and columns": changed(rows=[0, 7], columns=[0, 3]),
    "a user with every item": changed(rows=[2], value=4),
    "an item with every user": changed(columns=[2], value=4),
    "equal ratings": np.sign(ORDINARY) * 5,
    "fractional ratings": np.where(ORDINARY > 0, np.linspace(1, 5, ORDINARY.size).reshape(ORDINARY.shape), 0),
    "full": np.array([[1, 5, 2], [4, 3, 3]]),
    "tiny": np.array([[5, 0], [0, 1]]),
    "one user": np.array([[5, 0, 2]]),
    "one item": np.array([[5], [0], [2]]),
    "one rating": np.array([[0, 0], [0, 3]]),
    "one cell": np.array([[3]]),
}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded to be limited)

    with threadpool_limits(1):
        yield


def training_set(algorithm, dense):
    times = np.random.default_rng(0).integers(0, 100, dense.shape) * 86_400 * 10**6
    return training_set_of(dense if algorithm.task == "rating" else dense > 0, times)


def scores_of(algorithm, model, train, users):
    users, n_items = np.asarray(users, np.int32), train.n_items
    if algorithm.task == "ranking":
        return model.score_histories(train.take(users))
    items = np.tile(np.arange(n_items, dtype=np.int32), len(users))
    return model.predict(np.repeat(users, n_items), items).reshape(len(users), n_items)


def all_scores(algorithm, dense, seed=1):
    train = training_set(algorithm, dense)
    return scores_of(algorithm, algorithm.fit(train, seed), train, range(len(dense)))


@every_algorithm
@pytest.mark.parametrize("case", MATRICES)
def test_every_pair_gets_a_finite_score(name, case):
    scores = all_scores(registry.create(name, {}), MATRICES[case])
    assert scores.shape == MATRICES[case].shape
    assert np.isfinite(scores).all()


@every_algorithm
@settings(max_examples=8)
@given(arrays(np.int8, (5, 4), elements=st.integers(0, 5), fill=st.just(0)).filter(np.any))
def test_any_small_matrix_gets_finite_scores(name, dense):
    assert np.isfinite(all_scores(registry.create(name, {}), dense)).all()


@every_algorithm
def test_the_same_seed_gives_the_same_scores_even_after_another_fit(name):
    algorithm = registry.create(name, {})
    first = all_scores(algorithm, ORDINARY)
    all_scores(algorithm, MATRICES["full"], seed=2)
    np.testing.assert_array_equal(all_scores(algorithm, ORDINARY), first)


@every_algorithm
def test_the_training_set_is_left_unchanged_and_nothing_is_printed(name, capfd):
    algorithm = registry.create(name, {})
    train = training_set(algorithm, ORDINARY)
    before = train.matrix.copy()
    scores_of(algorithm, algorithm.fit(train, 1), train, range(train.n_users))
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(train.matrix, part), getattr(before, part), strict=True)
    assert capfd.readouterr() == ("", "")


@every_algorithm
def test_scores_depend_neither_on_the_batch_nor_on_what_the_caller_did_with_earlier_ones(name):
    algorithm = registry.create(name, {})
    train = training_set(algorithm, ORDINARY)
    model = algorithm.fit(train, 1)
    handed_out = scores_of(algorithm, model, train, range(30))
    expected = handed_out.copy()
    handed_out[:] = -np.inf
    np.testing.assert_allclose(scores_of(algorithm, model, train, [9, 2, 9]), expected[[9, 2, 9]], atol=1e-4)


@pytest.mark.parametrize(
    "name", [name for name in registry.BUILT_IN if registry.built_in(name).task == "rating"]
)
def test_an_unseen_pair_is_predicted_near_the_mean(name):
    dense = MATRICES["unseen last user and item"]
    assert all_scores(registry.create(name, {}), dense)[-1, -1] == pytest.approx(
        dense[dense > 0].mean(), abs=0.5
    )


@every_ranker
def test_sparse_scores_are_the_dense_ones(name):
    algorithm = registry.create(name, {})
    train = training_set(algorithm, ORDINARY)
    model = algorithm.fit(train, 1)
    dense = model.score_histories(train)
    assert dense.dtype == np.float32
    if hasattr(model, "sparse_scores"):
        np.testing.assert_allclose(model.sparse_scores(train).toarray(), dense, rtol=1e-5)


@pytest.mark.parametrize(
    "name", ["EASE", "SLIM", "ItemKNN", "RP3beta", "PureSVD", "BuyAgain", "implicit.BM25"]
)
@pytest.mark.parametrize("users", [30, 12])
def test_a_visitor_with_a_known_users_history_gets_that_users_scores(name, users):
    algorithm = registry.create(name, {"factors": 5} if name == "PureSVD" else {})
    train = training_set(algorithm, ORDINARY[:users])
    model, visitors = algorithm.fit(train, 1), train.copy()
    visitors.users, visitors.is_trained = np.full(users, NEW), np.zeros(users, bool)
    np.testing.assert_allclose(model.score_histories(visitors), model.score_histories(train), atol=1e-4)


@every_algorithm
def test_parameters_rebuild_the_algorithm_and_a_misspelt_one_is_refused(name):
    algorithm = registry.create(name, {})
    assert registry.create(name, algorithm.parameters()) == algorithm == pickle.loads(pickle.dumps(algorithm))
    for key in algorithm.parameters():
        with pytest.raises(ValueError, match=f"did you mean '{key}'"):
            registry.create(name, {key + "_": 1})


@every_algorithm
def test_both_ends_of_the_search_space_can_be_fitted(name):
    ranges = registry.create(name, {}).search_space
    for end in (0, 1):
        algorithm = registry.create(name, {key: span[end] for key, span in ranges.items()})
        assert np.isfinite(all_scores(algorithm, ORDINARY[:12, :10])).all()


@every_algorithm
def test_memory_grows_with_the_data_and_the_description_is_a_line(name):
    algorithm = registry.create(name, {})
    assert 0 < algorithm.memory(Shape(100, 100, 1000)) < algorithm.memory(Shape(10_000, 10_000, 1_000_000))
    task, line = registry.describe(name)
    assert task == algorithm.task
    assert line.endswith(".")


def test_an_unknown_name_gets_the_nearest_spelling_or_where_to_look():
    with pytest.raises(InputError, match=r"did you mean 'surprise\.SVDpp'"):
        registry.create("surprise.svdpp", {})
    with pytest.raises(InputError, match="cf4cf list algorithms"):
        registry.create("zzzzzz", {})


def test_checking_a_config_imports_no_heavy_library():
    script = """
import sys
from cf4cf_cli.algorithms import registry
for name in registry.BUILT_IN:
    algorithm = registry.create(name, {})
    algorithm.parameters(), algorithm.version(), registry.describe(name)
print(*{"numba", "implicit", "surprise", "sklearn", "pandas"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
