"""The time left, on runs whose true times are known."""

from pathlib import Path

import pytest

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.execution.job import Job
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.execution.run_store import Stored
from cf4cf_cli.study.forecast import Forecast
from cf4cf_cli.study.progress import pace

SHAPES = [(60_000, 40_000, 300_000), (25_000, 100, 1_800_000), (50_000, 18_000, 330_000)]
SHAPES += [(30_000, 24_000, 290_000), *((12_000 - 500 * n, 9000 - 500 * n, 90_000) for n in range(12))]


def planned(shape):
    prepared, configuration = Prepared(Path(), {"shape": shape}), Configuration.model_validate("EASE")
    return Job(prepared, EvaluationProtocol(), 0, 1, configuration, key=str(shape))


def stored(seconds, written=0):
    return Stored(RunResult("ok", fit_seconds=seconds), (0, written * 10**9))


def capped(shape):
    return 5 * (min(*shape[:2], 8000) / 8000) ** 3 + 1e-7 * shape[2]


def linear(shape):
    return 2e-6 * shape[2]


@pytest.mark.parametrize("cost", [capped, linear])
def test_the_largest_datasets_foretell_the_rest(cost):
    runs = [planned(shape) for shape in SHAPES]
    forecast = Forecast(runs, {run.key: stored(cost(run.shape)) for run in runs[:4]})
    assert forecast.seconds(runs[0]) == cost(SHAPES[0])
    assert 0.5 < sum(map(forecast.seconds, runs[4:])) / sum(map(cost, SHAPES[4:])) < 2


def test_one_odd_dataset_gives_no_wild_guess():
    runs = [planned(shape) for shape in SHAPES]
    forecast = Forecast(runs, {runs[1].key: stored(linear(SHAPES[1]))})
    assert sum(map(forecast.seconds, runs)) < 5 * sum(map(linear, SHAPES))


def test_the_pace_is_that_of_the_running_command():
    earlier, recent = [stored(50, written=10)], [stored(1, written=100 + 3 * n) for n in range(1, 11)]
    assert pace(earlier + recent, jobs=2, began=100) == 3
    assert pace(earlier + recent[:2], jobs=2, began=100) == 0.5
    assert pace(earlier + recent, jobs=2, began=None) == 0.5
