"""The stages of the meta level: `metafeatures`, `meta-train`, `evaluate` and `report`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.executors import parallel_map
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.files import read_json, write_json
from cf4cf_cli.hashing import digest
from cf4cf_cli.metalevel import metafeatures
from cf4cf_cli.study.config import StudyConfig
from cf4cf_cli.study.stages.base import Stage
from cf4cf_cli.study.stages.fetch import prepared_datasets
from cf4cf_cli.study.study import Study

if TYPE_CHECKING:
    import pandas as pd

    from cf4cf_cli.metalevel.tables import StudyTables

TABLE_STAGES = ("fetch", "baselevel", "subsample", "metafeatures")

ReportWriter = Callable[[str, dict[str, "pd.DataFrame"], Path], None]


class Metafeatures(Stage):
    name = "metafeatures"
    needs = ("fetch",)

    def is_used(self, config: StudyConfig) -> bool:
        return config.tables is None

    def inputs(self, study: Study) -> Any:
        return [
            (name, _stored_in(prepared, study).name) for name, prepared in prepared_datasets(study).items()
        ]

    def make(self, study: Study) -> list[str]:
        import pandas as pd

        datasets, rows = prepared_datasets(study), []
        with study.options.track(self.name, 0, len(datasets)) as advance:
            for name, prepared in datasets.items():
                features = None if study.options.force else read_json(_stored_in(prepared, study))
                if features is None:
                    features = described(prepared.load(), study.config.baselevel.split)
                    write_json(_stored_in(prepared, study), features)
                rows.append({"dataset": name, **features})
                advance()
        return [study.write("metafeatures", pd.DataFrame(rows))]


class MetaTrain(Stage):
    name = "meta-train"
    needs = TABLE_STAGES

    def inputs(self, study: Study) -> Any:
        from cf4cf_cli.metalevel.evaluation import REVISION

        return _checksums(study, self.needs), study.config.meta.model_dump(), study.config.seed, REVISION

    def make(self, study: Study) -> list[str]:
        from cf4cf_cli.metalevel.metamodel import save_metamodel

        tables, meta, seed = _study_tables(study), study.config.meta, study.config.seed
        return study.write_files(lambda draft: save_metamodel(draft / "metamodel", tables, meta, seed))


class Evaluate(Stage):
    name = "evaluate"
    needs = TABLE_STAGES

    def inputs(self, study: Study) -> Any:
        return MetaTrain().inputs(study), study.config.evaluate.model_dump()

    def make(self, study: Study) -> list[str]:
        from threadpoolctl import threadpool_limits

        from cf4cf_cli.metalevel.evaluation import evaluate_study

        config, jobs = study.config, study.options.jobs
        mapper: Any = partial(parallel_map, jobs=jobs) if jobs > 1 else map
        with threadpool_limits(1):
            results = evaluate_study(_study_tables(study), config.meta, config.evaluate, config.seed, mapper)
        return [study.write(name, table) for name, table in results.items()]


class Report(Stage):
    name = "report"
    needs = (*TABLE_STAGES, "evaluate")

    def __init__(self, write: ReportWriter) -> None:
        self._write = write

    def inputs(self, study: Study) -> Any:
        return study.config.name, _checksums(study, self.needs)

    def make(self, study: Study) -> list[str]:
        return study.write_files(partial(self._write, study.config.name, study.read(*self.needs)))


def described(events: Events, split: Split) -> dict[str, float]:
    """In a split by time, only the rows before the first test rows are described."""
    if events.times is not None and not split.is_random:
        for fold in range(split.n_folds):
            with suppress(InputError):  # the log is too short for this window, so nothing is judged on it
                rows, _, _, horizon = split.divide(events, fold, 0)
                return metafeatures.compute_metafeatures(rows) | metafeatures.time_metafeatures(rows, horizon)
    return metafeatures.compute_metafeatures(events)


def _stored_in(prepared: Prepared, study: Study) -> Path:
    split = study.config.baselevel.split
    key = digest(
        prepared.fingerprint, metafeatures.REVISION, *([] if split.is_random else [split.model_dump()])
    )
    return prepared.folder / f"metafeatures-{key}.json"


def _checksums(study: Study, stages: tuple[str, ...]) -> dict[str, str | None]:
    return {name: study.manifest.checksums[name] for name in study.table_files(*stages)}


def _study_tables(study: Study) -> "StudyTables":
    from cf4cf_cli.metalevel.tables import StudyTables

    return StudyTables(**study.read(*TABLE_STAGES))
