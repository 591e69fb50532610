"""The runs that a stage needs, and their keys."""

from dataclasses import dataclass

from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.keys import run_key
from cf4cf_cli.baselevel.protocol import EvaluationProtocol
from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.study.config import StudyConfig


@dataclass(frozen=True, eq=False)
class PlannedRun:
    key: str
    dataset: str
    prepared: Prepared
    protocol: EvaluationProtocol
    fold: int
    configuration: Configuration

    @property
    def shape(self) -> Shape:
        """About the size of what the run sees."""
        users, items, ratings = self.prepared.shape
        if sample := self.protocol.sample:
            ratings = round(ratings * sample.fraction) + 1
            users = round(users * sample.fraction) + 1 if sample.by == "user" else users
        return Shape(min(users, ratings), min(items, ratings), ratings)

    @property
    def label(self) -> str:
        return f"{self.configuration.name} on {'a sample of ' if self.protocol.sample else ''}{self.dataset}"

    def __str__(self) -> str:
        return f"{self.label}, fold {self.fold}"


def plan_runs(config: StudyConfig, datasets: dict[str, Prepared], sampled: bool) -> list[PlannedRun]:
    """In the order of the tables' rows. Runs that differ only in their names share a key."""
    protocol = config.protocol(sampled)
    identities = [configuration.identity() for configuration in config.baselevel.algorithms]
    runs = []
    for name, prepared in datasets.items():
        data = protocol.identity(prepared.fingerprint, prepared.scale)
        for configuration, identity in zip(config.baselevel.algorithms, identities, strict=True):
            for fold in range(protocol.split.n_folds):
                key = run_key(data, fold, identity, config.seed)
                runs.append(PlannedRun(key, name, prepared, protocol, fold, configuration))
    return runs
