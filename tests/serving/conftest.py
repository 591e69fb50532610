import io

import pandas as pd
import pytest
from click.testing import CliRunner

from cf4cf_cli.cli.main import main
from cf4cf_cli.datasets.generated import Recipe
from tests.helpers import frame_of


@pytest.fixture(scope="session")
def orders():
    """A generated log with counts, repeats and times."""
    recipe = Recipe(users=120, items=60, ratings=2000, feedback="counts", timed=True, repeats=0.2)
    return frame_of(recipe.generate())


@pytest.fixture(scope="session")
def ratings():
    return frame_of(Recipe(users=120, items=60, ratings=2500, timed=True).generate())


@pytest.fixture
def cf4cf(tmp_path, monkeypatch, orders, ratings):
    """Runs a command line in a folder that has both logs. `lines` is its output as a frame."""
    monkeypatch.chdir(tmp_path)
    orders.to_csv("orders.csv", index=False)
    ratings.to_csv("ratings.csv", index=False)

    def invoke(line, *words, status=0):
        result = CliRunner().invoke(main, [*line.split(), *words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        if result.stdout.startswith(('"user"', '"source"')):
            result.lines = pd.read_csv(io.StringIO(result.stdout), dtype={"user": str, "item": str})
        return result

    return invoke
