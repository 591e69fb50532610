"""The papers' rating algorithms against MyMediaLite 3.11's scores on a fixed split."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.folds import prepare_fold
from cf4cf_cli.baselevel.metrics import measure
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.baselevel.run import run
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Split

FILES = {
    "amazon-clothing": ("rating.zip", "amazon_clothing/rating.txt", "\t"),
    "amazon-digital-music": ("rating.zip", "amazon_digital_music/rating.txt", ","),
    "epinions": ("Epinion_data.txt", None, ","),
    "filmtrust": ("filmtrust.zip", "ratings.txt", " "),
}
TOLERANCE = 0.01


@pytest.fixture(scope="module", params=FILES)
def split(request, mirror, reference):
    """The fold that tests every tenth row of the file, and the reference figures."""
    file, member, separator = FILES[request.param]
    path = mirror / request.param / file
    with (zipfile.Path(path, member) if member else path).open() as text:
        rows = pd.read_csv(text, sep=separator, header=None).drop_duplicates([0, 1], keep="last")
    codes = (pd.factorize(rows[column])[0] for column in (0, 1))
    ratings = Events.build(
        *codes, rows[2].to_numpy(), feedback="explicit", in_test=np.arange(len(rows)) % 10 == 0
    )
    figures = pd.read_csv(reference / "scores.csv").query("dataset == @request.param")
    fold = prepare_fold(ratings, EvaluationProtocol(task="rating", split=Split(kind="given")), 0, 1)
    return fold, figures.set_index(["algorithm", "metric"])["mean"]


def mean_errors(name, fold):
    runs = [run(replace(fold, seed=seed), Configuration.model_validate(name)) for seed in (1, 2, 3)]
    return {metric: np.mean([measure(metric, it.outcome) for it in runs]) for metric in ("rmse", "mae")}


@pytest.mark.parametrize("name", ["GA", "IA", "UA", "UIB", "MF", "BMF", "SVD++", "SIAFM", "SUAFM", "SCAFM"])
def test_errors_match_mymedialite(name, split):
    fold, figures = split
    for metric, value in mean_errors(name, fold).items():
        assert value == pytest.approx(figures[name, metric], abs=TOLERANCE), metric


def test_the_softmax_log_linear_model_is_no_worse_than_mymedialite(split):
    fold, figures = split
    for metric, value in mean_errors("LFLLM", fold).items():
        assert value <= figures["LFLLM", metric], metric
