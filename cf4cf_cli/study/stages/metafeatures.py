"""`metafeatures`: describe each dataset, once for each version of its content."""

from pathlib import Path
from typing import Any

from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.files import read_json, write_json
from cf4cf_cli.hashing import digest
from cf4cf_cli.metalevel.metafeatures import REVISION, compute_metafeatures
from cf4cf_cli.study.config import StudyConfig
from cf4cf_cli.study.stages.base import Stage
from cf4cf_cli.study.stages.fetch import prepared_datasets
from cf4cf_cli.study.study import Study


class Metafeatures(Stage):
    name = "metafeatures"
    needs = ("fetch",)

    def is_used(self, config: StudyConfig) -> bool:
        return config.tables is None

    def inputs(self, study: Study) -> Any:
        return [(name, _stored_in(prepared).name) for name, prepared in prepared_datasets(study).items()]

    def make(self, study: Study) -> list[str]:
        import pandas as pd

        datasets, rows = prepared_datasets(study), []
        with study.options.track(self.name, 0, len(datasets)) as advance:
            for name, prepared in datasets.items():
                features = None if study.options.force else read_json(_stored_in(prepared))
                if features is None:
                    features = compute_metafeatures(prepared.load())
                    write_json(_stored_in(prepared), features)
                rows.append({"dataset": name, **features})
                advance()
        return [study.write("metafeatures", pd.DataFrame(rows))]


def _stored_in(prepared: Prepared) -> Path:
    return prepared.folder / f"metafeatures-{digest(prepared.fingerprint, REVISION)}.json"
