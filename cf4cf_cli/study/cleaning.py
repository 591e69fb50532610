"""Finding what a study's store holds that none of its configs needs."""

from pathlib import Path
from typing import NamedTuple

from cf4cf_cli.errors import InputError
from cf4cf_cli.files import PARTIAL, files_in
from cf4cf_cli.study.folder import DIGEST
from cf4cf_cli.study.stages.fetch import Fetch, folder_of, skipped_datasets
from cf4cf_cli.study.stages.scoring import SCORING_STAGES
from cf4cf_cli.study.study import Study


class Unneeded(NamedTuple):
    kind: str  # run, cleaned dataset or unfinished file
    path: Path
    bytes: int
    label: str  # the algorithm and the dataset, as they were called


def find_unneeded(versions: list[Study]) -> list[Unneeded]:
    """`versions` are one or more configs with the same name, and so with the same folder."""
    needed, unavailable = set(), []
    for study in versions:
        # Without a dataset's content its runs' keys are unknown, and they would all seem unneeded.
        missing = skipped_datasets(study)
        if missing and Fetch().state(study) != "done":
            raise InputError(
                f"cannot tell which runs {missing[0]} needs; run `cf4cf fetch` with each config first"
            )
        unavailable += missing
        needed |= {folder_of(study, spec) for spec in study.config.datasets}
        needed |= {study.runs.path(run.key) for stage in SCORING_STAGES for run in stage.plan(study)}
    study = versions[0]
    runs = [path for path in sorted(study.runs.folder.glob(f"{DIGEST}.run")) if path not in needed]
    stored = study.runs.survey(path.stem for path in runs)
    labels = {key: found.record.label for key, found in stored.items()}
    # A dataset that was skipped as unavailable may come back, and only their labels tell which runs are its.
    endings = tuple(f" {name}" for name in unavailable)
    runs = [path for path in runs if not labels.get(path.stem, "").endswith(endings)]
    datasets = [path for path in sorted(study.store.glob(f"datasets/{DIGEST}")) if path not in needed]
    drafts = [f"store/*/.{DIGEST}*{PARTIAL}", *(f".{name}{PARTIAL}" for name in study.manifest.checksums)]
    unfinished = [path for pattern in drafts for path in study.folder.glob(pattern)]
    return [
        *(Unneeded("run", path, _size(path), labels.get(path.stem, "damaged")) for path in runs),
        *(Unneeded("cleaned dataset", path, _size(path), "") for path in datasets),
        *(Unneeded("unfinished file", path, _size(path), "") for path in unfinished),
    ]


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in files_in(path))
