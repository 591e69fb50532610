"""The bundled knowledge must describe the algorithms as they are now. `make knowledge` rebuilds it."""

from pathlib import Path

import pytest

from cf4cf_cli.advisor.knowledge import KnowledgeBase
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.study.artifacts import read_metadata
from cf4cf_cli.study.config import load_config
from cf4cf_cli.study.published import BUNDLED_FOLDER

CONFIGS = Path(__file__).parents[2] / "configs"


def essentials(settings):
    """All that the scores depend on. A key of the split that the stored config lacks has its default."""
    algorithms = [(entry["name"], entry["identity"]) for entry in settings["algorithms"]]
    return settings | {"split": Split(**settings["split"]), "algorithms": algorithms}


@pytest.mark.parametrize("name", ["ranking", "rating", "temporal", "temporal-repeats"])
def test_the_knowledge_matches_the_portfolio_and_every_algorithms_version(name):
    config = load_config(CONFIGS / f"{name}.yaml")
    stored = read_metadata(BUNDLED_FOLDER / name / "baselevel.parquet")["config"]
    assert essentials(stored["baselevel"]) == essentials(config.resolved["baselevel"]), "run `make knowledge`"
    known = KnowledgeBase.load(BUNDLED_FOLDER / name).about(config.baselevel.metrics[0])
    assert set(known.datasets) == {dataset.name for dataset in config.datasets}
    assert (
        (12 if name.startswith("temporal") else 15)
        <= len(known.algorithms)
        == len(config.baselevel.algorithms)
        <= 25
    )


def test_the_knowledge_is_small():
    assert 0 < sum(file.stat().st_size for file in BUNDLED_FOLDER.rglob("*.parquet")) < 5e6
