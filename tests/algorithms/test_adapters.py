"""The adapters against their libraries' own predictions, and against the libraries' traps."""

import tracemalloc
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import surprise
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from cf4cf_cli.algorithms.registry import BUILT_IN, create
from cf4cf_cli.baselevel.outcomes import RunFailure
from cf4cf_cli.datasets.generated import Recipe
from tests.helpers import predict_ratings, training_set_of

DENSE = Recipe(users=40, items=25, ratings=420).generate().matrix().toarray()
DENSE[[3, -1]] = DENSE[:, [5, -1]] = 0
TRAIN = training_set_of(csr_matrix(DENSE))
USERS, ITEMS = (codes.ravel() for codes in np.indices(DENSE.shape))

SURPRISE_CASES = [(name, {}) for name in BUILT_IN if name.startswith("surprise.")] + [
    ("surprise.SVD", {"biased": False, "n_factors": 4, "reg_bu": 1.0}),
    ("surprise.NMF", {"biased": True}),
    ("surprise.BaselineOnly", {"bsl_options": {"method": "sgd", "learning_rate": 0.02}}),
]
SURPRISE_CASES += [
    (
        f"surprise.KNN{kind}",
        {"k": 3, "min_k": 2, "sim_options": {"name": similarity, "user_based": user_based}},
    )
    for kind in ("Basic", "WithMeans", "WithZScore", "Baseline")
    for similarity in ("msd", "cosine", "pearson", "pearson_baseline")
    for user_based in (True, False)
]


def surprise_predictions(name, params, seed):
    """By the library's public route, but with ids numbered in order, on which its random starts depend."""
    users, items = np.nonzero(DENSE)
    rows = pd.DataFrame({"user": users, "item": items, "rating": DENSE[users, items].astype(float)})
    trainset = surprise.Dataset.load_from_df(rows, surprise.Reader()).build_full_trainset()
    in_order = {raw: inner for inner, raw in enumerate(np.unique(items).tolist())}
    renumbered = {trainset.to_inner_iid(raw): inner for raw, inner in in_order.items()}
    trainset.ur = {user: [(renumbered[i], r) for i, r in rated] for user, rated in trainset.ur.items()}
    trainset.ir = dict(sorted((renumbered[item], raters) for item, raters in trainset.ir.items()))
    trainset._raw2inner_id_items = in_order
    model = getattr(surprise, name.removeprefix("surprise."))(**params)
    model.random_state = seed
    model.fit(trainset)
    return [model.predict(user, item, clip=False).est for user, item in zip(USERS, ITEMS, strict=True)]


@pytest.mark.parametrize(("name", "params"), SURPRISE_CASES, ids=str)
def test_surprise_models_predict_as_the_library_does_without_calling_it(name, params, monkeypatch):
    expected = surprise_predictions(name, params, 7)
    model = create(name, params).fit(TRAIN, 7)
    monkeypatch.setattr(surprise.Trainset, "knows_user", None)
    np.testing.assert_allclose(model.predict(USERS, ITEMS), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["surprise.SlopeOne", "surprise.CoClustering"])
def test_fractional_ratings_are_not_truncated(name):
    """Both models are linear in the ratings, so squeezing the ratings must squeeze the predictions."""
    squeezed = training_set_of(csr_matrix(np.where(DENSE > 0, 2 + DENSE / 8, 0)))
    whole, fractional = (create(name, {}).fit(train, 7).predict(USERS, ITEMS) for train in (TRAIN, squeezed))
    np.testing.assert_allclose(fractional, 2 + whole / 8, atol=1e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["surprise.SVD", "surprise.SVDpp"])
def test_a_diverged_surprise_model_is_not_clipped_into_a_result(name):
    with pytest.raises(RunFailure):
        predict_ratings(create(name, {"lr_all": 10}).fit(TRAIN, 1), TRAIN, USERS, ITEMS)


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name.startswith("implicit.")])
@pytest.mark.filterwarnings("ignore::implicit.utils.ParameterWarning")
def test_implicit_models_score_as_the_library_does(name):
    algorithm = create(name, {})
    matrix = csr_matrix(np.log2(1 + DENSE))
    with threadpool_limits(1):
        model = resolve_name(algorithm.wraps)(num_threads=1)
        model.random_state = 7
        model.fit(matrix.astype(np.float64 if hasattr(model, "K") else np.float32), show_progress=False)
        scores = algorithm.fit(train := training_set_of(matrix), 7).score_histories(train)
    expected = np.zeros(DENSE.shape)
    for user, row in enumerate(expected):
        own = matrix[user].astype(np.float64)
        items, values = model.recommend(user, own, N=len(row), filter_already_liked_items=False)
        row[items] = values
    np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("surprise.SVD", {"factors": 5}, "did you mean 'n_factors'"),
        ("surprise.KNNBasic", {"sim_options": {"userbased": False}}, "did you mean 'user_based'"),
        ("surprise.KNNBasic", {"sim_options": {"name": "jaccard"}}, "pearson_baseline"),
        ("surprise.BaselineOnly", {"bsl_options": {"reg": 1}}, "no effect with the method als"),
        ("implicit.BM25", {"k": 5}, "did you mean 'K'"),
        ("implicit.ALS", {"factors": 0}, "greater than or equal to 1"),
    ],
)
def test_parameters_are_checked(name, params, message):
    with pytest.raises(ValueError, match=message):
        create(name, params)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in ("surprise.SlopeOne", "surprise.KNNBasic", "BaselineKNN", "implicit.BM25")),
        ("surprise.KNNBaseline", {"sim_options": {"name": "pearson", "user_based": False}}),
        ("surprise.SVD", {"n_epochs": 1}),
        ("implicit.BPR", {"iterations": 1}),
        *((name, {"epochs": 8}) for name in ("BMF", "SCAFM", "LFLLM", "BayesianMF")),
    ],
    ids=str,
)
def test_the_memory_estimate_covers_the_peak_without_wild_excess(name, params):
    ratings = Recipe(users=900, items=600, ratings=12_000).generate()
    algorithm, train = create(name, params), training_set_of(ratings.matrix())
    algorithm.fit(TRAIN, 1)  # imports and compiles
    tracemalloc.start()
    algorithm.fit(train, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= algorithm.memory(ratings.shape) <= 5 * peak
