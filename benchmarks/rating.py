"""Training the rating models, beside cornac and Surprise, at equal factors, epochs, step and penalty.

Each tool starts from its own form of the training set, which is built outside the timing. The peers' models
without biases have no mean either, and their biased ones no sigmoid, so the errors differ somewhat.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.inputs import Input
from benchmarks.timing import OURS, Timing, timed
from cf4cf_cli.algorithms.adapters.surprise_fitting import SurpriseModel, convert
from cf4cf_cli.algorithms.rating.models import FactorModel, Link, Side
from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.evaluation import evaluate
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.datasets.generated import Recipe

FACTORS = (10, 100)
EPOCHS = 30
REGULARIZATION = 0.015
LEARNING_RATES = {"MF": 0.01, "BMF": 0.01, "SVD++": 0.007}
# Surprise's SVD++ takes time in proportion to factors × epochs × Σ (a user's ratings)². Both tools get as
# many epochs as keep that product under this, which is some ten seconds' worth, but at least one. A case is
# left out if one epoch is over five times as much.
SVDPP_WORK = 5e9


def compare(data: Input) -> list[Timing]:
    fold = data.fold("rating")
    train = fold.train
    peers = {"cornac": _cornac(train), "Surprise": _surprise(train)}
    tiny = TrainingSet.of(Recipe(users=30, items=20, ratings=300).generate())
    squares = np.square(train.user_counts, dtype=np.float64).sum()
    timings = []
    for name, rate in LEARNING_RATES.items():
        work = "training SVD++" if name == "SVD++" else "training MF and BMF"
        for factors in FACTORS:
            if name == "SVD++" and factors * squares > 5 * SVDPP_WORK:
                continue
            epochs = int(np.clip(SVDPP_WORK / (factors * squares), 1, EPOCHS)) if name == "SVD++" else EPOCHS
            params = {
                "factors": factors,
                "epochs": epochs,
                "learning_rate": rate,
                "regularization": REGULARIZATION,
            }
            ours = create(name, params)
            ours.fit(tiny, 1)
            fits = {OURS: partial(ours.fit, train, 1)}
            fits |= {
                tool: partial(fit, name, factors, epochs)
                for tool, fit in peers.items()
                if (tool, name) != ("cornac", "SVD++")
            }
            for tool, fit in fits.items():
                seconds, model = timed(fit)
                errors = evaluate(
                    Recommender(Configuration(name=name, use=name), model, train, None), fold
                ).errors
                quality = f"rmse {np.sqrt(np.mean(errors**2)):.3f}"
                timings.append(
                    Timing(work, tool, seconds, f"{name}, {factors} factors, {epochs} epochs", quality)
                )
    return timings


def _cornac(train: TrainingSet) -> Callable[[str, int, int], Any]:
    from cornac.data import Dataset
    from cornac.models import MF

    # cornac visits the rows in the order given, so it gets them shuffled, as cf4cf visits them.
    order = np.random.default_rng(1).permutation(train.matrix.nnz)
    rows = train.row_users[order].astype(np.int64), train.matrix.indices[order].astype(np.int64)
    codes = ({code: code for code in range(size)} for size in train.matrix.shape)
    dataset = Dataset(
        *train.matrix.shape, *codes, (*rows, train.matrix.data[order].astype(np.float64)), seed=1
    )

    def fit(name: str, factors: int, epochs: int) -> FactorModel:
        rng = np.random.default_rng(1)  # its own start is ten times smaller than Surprise's and cf4cf's
        starts = (rng.standard_normal((size, factors), np.float32) / 10 for size in train.matrix.shape)
        model = MF(
            k=factors,
            max_iter=epochs,
            learning_rate=LEARNING_RATES[name],
            lambda_reg=REGULARIZATION,
            use_bias=name == "BMF",
            init_params=dict(zip("UV", starts, strict=True)),
            num_threads=1,
            seed=1,
        ).fit(dataset)
        sides = Side(model.u_biases, model.u_factors), Side(model.i_biases, model.i_factors)
        return FactorModel(Link(float(model.global_mean)), *sides)

    return fit


def _surprise(train: TrainingSet) -> Callable[[str, int, int], Any]:
    from surprise import SVD, SVDpp

    trainset = convert(train.matrix)

    def fit(name: str, factors: int, epochs: int) -> SurpriseModel:
        kind = partial(SVDpp, cache_ratings=True) if name == "SVD++" else partial(SVD, biased=name == "BMF")
        model = kind(
            n_factors=factors,
            n_epochs=epochs,
            lr_all=LEARNING_RATES[name],
            reg_all=REGULARIZATION,
            random_state=1,
        )
        return SurpriseModel(model.fit(trainset), train.matrix)

    return fit
