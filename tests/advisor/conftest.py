import json

import pandas as pd
import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main
from cf4cf_cli.datasets.generated import Recipe
from tests.helpers import frame_of


@pytest.fixture(scope="session")
def frame():
    ratings = Recipe(users=500, items=150, ratings=14_000).generate()
    return pd.DataFrame({"user": ratings.users, "item": ratings.items, "rating": ratings.values.astype(int)})


@pytest.fixture
def file(frame, tmp_path):
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"


@pytest.fixture
def cf4cf():
    def invoke(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def advise(cf4cf):
    return lambda *words: json.loads(cf4cf("recommend", "--json", *words).stdout)


@pytest.fixture(scope="session")
def log():
    """Generated: a year of events, in which what is popular keeps changing."""
    return frame_of(
        Recipe(users=700, items=200, ratings=9000, feedback="events", timed=True, drift=3).generate()
    )
