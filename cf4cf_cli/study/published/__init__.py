"""Tables of results that stand in for a study's datasets and base level: published, bundled or a user's."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, field_validator

import cf4cf_cli
from cf4cf_cli.errors import InputError, suggest
from cf4cf_cli.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from cf4cf_cli.metalevel.tables import StudyTables

BUNDLED_FOLDER = Path(cf4cf_cli.__file__).parent / "knowledge"
BUNDLED_TABLES = ("datasets", "baselevel", "landmarkers", "metafeatures", "runs")
SCORE_COLUMNS = ["dataset", "algorithm", "fold", "metric", "value"]
_SIZES = {"users": "nusers", "items": "nitems", "ratings": "nratings"}
_NAMES = ("cunha", "wegmeth", "bundled")


class OwnTables(Settings):
    """A user's files. docs/selectors.md gives their layouts."""

    performance: Path
    landmarkers: Path | None = None
    metafeatures: Path | None = None
    datasets: Path | None = None  # gives each dataset's family
    metric: str | None = Field(None, min_length=1)  # of tables that do not name theirs
    better: dict[str, Literal["higher", "lower"]] = Field(default_factory=dict)  # for metrics of their own
    # As for a dataset, and as seldom needed. They hold for all the files.
    separator: str | None = Field(None, min_length=1)
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    member: str | None = None

    @field_validator("performance", "landmarkers", "metafeatures", "datasets")
    @classmethod
    def _beside_the_config(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        # Unlike Path's method, the function leaves `~name` alone where there is no such user.
        return path and (info.context or {}).get("folder", Path()) / os.path.expanduser(path)  # noqa: PTH111


def _source(given: Any, info: ValidationInfo) -> str | OwnTables:
    if not isinstance(given, str):
        return OwnTables.model_validate(given, context=info.context)
    if given not in _NAMES:
        raise InputError(
            f"unknown tables '{given}'; {suggest(given, _NAMES)} (for a file, write {{performance: FILE}})"
        )
    return given


TablesSource = Annotated[str | OwnTables, PlainValidator(_source), PlainSerializer(lambda source: source)]


def local_files(source: TablesSource, data_dir: Path, mirror: Path | None) -> list[Path]:
    """The files whose content could change the tables. Published ones are pinned by checksum: none can."""
    if isinstance(source, OwnTables):
        paths = (source.performance, source.landmarkers, source.metafeatures, source.datasets)
        return [path for path in paths if path]
    if source == "bundled":
        tasks = [folder for task in ("ranking", "rating") if (folder := BUNDLED_FOLDER / task).is_dir()]
        return [folder / f"{name}.parquet" for folder in tasks for name in BUNDLED_TABLES]
    return []


def load_tables(
    source: TablesSource,
    data_dir: Path,
    mirror: Path | None,
    task_metrics: list[str] | None,
    progress: bool,
) -> "StudyTables":
    """The tables, with only `task_metrics` if those are given. Downloads them if need be."""
    from cf4cf_cli.study.published import own, papers

    if isinstance(source, OwnTables):
        tables = own.read(source, task_metrics)
    elif source == "bundled":
        if not (paths := local_files(source, data_dir, mirror)):
            raise InputError(f"this installation has no bundled tables in {BUNDLED_FOLDER}; reinstall cf4cf")
        tables = _read_bundled(paths)
    else:
        tables = papers.PUBLICATIONS[source].load(data_dir, mirror, progress)
    return tables if task_metrics is None else _only(tables, task_metrics)


def _only(tables: "StudyTables", metrics: list[str]) -> "StudyTables":
    import pandas as pd

    for metric in metrics:
        if metric not in tables.metrics:
            raise InputError(
                f"baselevel.metrics: the tables have no '{metric}'; choose from {', '.join(tables.metrics)}"
            )
    kept = {
        name: pd.concat([table[table["metric"] == metric] for metric in metrics], ignore_index=True)
        for name in ("baselevel", "landmarkers", "runs")
        if (table := getattr(tables, name)) is not None and "metric" in table
    }
    return replace(tables, **kept)


def _read_bundled(paths: list[Path]) -> "StudyTables":
    """Read cf4cf's own results for both tasks as one study. Each task is a folder of artifacts."""
    import pandas as pd

    from cf4cf_cli.metalevel.tables import StudyTables

    by_task: dict[Path, dict[str, pd.DataFrame]] = {}
    for path in paths:
        by_task.setdefault(path.parent, {})[path.stem] = pd.read_parquet(path)
    for tables in by_task.values():
        # Both tasks may have an algorithm of one name, and neither is to be charged the other's time.
        tables["runs"] = tables["runs"].merge(tables["baselevel"][["metric"]].drop_duplicates(), how="cross")
    joined = {
        table.name: pd.concat([tables[table.name] for tables in by_task.values()], ignore_index=True)
        for table in fields(StudyTables)
    }
    for name in ("datasets", "metafeatures"):
        joined[name] = joined[name].drop_duplicates("dataset", ignore_index=True)
    return StudyTables(**joined)


def long_scores(scores: "pd.DataFrame", metric: str) -> "pd.DataFrame":
    """Datasets × algorithms as one fold of `baselevel` or `landmarkers`. A gap gets no row."""
    values = scores.rename_axis(index="dataset", columns="algorithm").stack().dropna().astype(float)
    return values.reset_index(name="value").assign(fold=0, metric=metric)[SCORE_COLUMNS]


def dataset_table(families: "pd.Series", metafeatures: "pd.DataFrame", credit: str = "") -> "pd.DataFrame":
    """The `datasets` artifact, with the sizes that the metafeatures tell. Both are indexed by dataset."""
    sizes = metafeatures.reindex(index=families.index, columns=list(_SIZES.values())).round().astype("Int64")
    table = sizes.set_axis(list(_SIZES), axis="columns")
    table.insert(0, "family", families)
    return table.assign(credit=credit).rename_axis("dataset").reset_index()
