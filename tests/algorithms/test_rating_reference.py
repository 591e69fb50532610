"""The papers' rating algorithms against MyMediaLite 3.11's scores on a fixed split."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.algorithms.training import TrainingSet
from cf4cf_cli.datasets.events import Events

FILES = {
    "amazon-clothing": ("rating.zip", "amazon_clothing/rating.txt", "\t"),
    "amazon-digital-music": ("rating.zip", "amazon_digital_music/rating.txt", ","),
    "epinions": ("Epinion_data.txt", None, ","),
    "filmtrust": ("filmtrust.zip", "ratings.txt", " "),
}
TOLERANCE = 0.01


@pytest.fixture(scope="module", params=FILES)
def split(request, mirror, reference):
    """The training set, the test rows (every tenth of the file) and the reference figures."""
    file, member, separator = FILES[request.param]
    path = mirror / request.param / file
    with (zipfile.Path(path, member) if member else path).open() as text:
        rows = pd.read_csv(text, sep=separator, header=None).drop_duplicates([0, 1], keep="last")
    codes = (pd.factorize(rows[column])[0] for column in (0, 1))
    ratings = Events.build(
        *codes, rows[2].to_numpy(), feedback="explicit", in_test=np.arange(len(rows)) % 10 == 0
    )
    figures = pd.read_csv(reference / "scores.csv").query("dataset == @request.param")
    train = TrainingSet(ratings.take(~ratings.in_test).matrix())
    return train, ratings.take(ratings.in_test), figures.set_index(["algorithm", "metric"])["mean"]


def mean_errors(name, train, test):
    models = (create(name, {}).fit(train, seed) for seed in (1, 2, 3))
    errors = np.array([model.predict(test.users, test.items).clip(1, 5) - test.values for model in models])
    return {"rmse": np.sqrt(np.mean(errors**2, axis=1)).mean(), "mae": np.abs(errors).mean()}


@pytest.mark.parametrize("name", ["GA", "IA", "UA", "UIB", "MF", "BMF", "SVD++", "SIAFM", "SUAFM", "SCAFM"])
def test_errors_match_mymedialite(name, split):
    train, test, figures = split
    for metric, value in mean_errors(name, train, test).items():
        assert value == pytest.approx(figures[name, metric], abs=TOLERANCE), metric


def test_the_softmax_log_linear_model_is_no_worse_than_mymedialite(split):
    train, test, figures = split
    for metric, value in mean_errors("LFLLM", train, test).items():
        assert value <= figures["LFLLM", metric], metric
