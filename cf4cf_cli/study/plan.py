"""The runs that a stage needs, and their keys."""

from cf4cf_cli.baselevel.protocol import run_key
from cf4cf_cli.execution.job import Job, data_identity
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.study.config import StudyConfig

PlannedRun = Job


def plan_runs(config: StudyConfig, datasets: dict[str, Prepared], sampled: bool) -> list[Job]:
    """In the order of the tables' rows. Runs that differ only in their names share a key."""
    protocol, seed, metrics = config.protocol(sampled), config.seed, config.baselevel.metrics
    identities = [configuration.identity() for configuration in config.baselevel.algorithms]
    runs = []
    for name, prepared in datasets.items():
        data = data_identity(prepared, protocol)
        for configuration, identity in zip(config.baselevel.algorithms, identities, strict=True):
            for fold in range(protocol.split.n_folds):
                key = run_key(data, fold, identity, seed)
                runs.append(Job(prepared, protocol, fold, seed, configuration, metrics, name, key))
    return runs
