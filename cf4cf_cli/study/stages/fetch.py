"""`fetch`: get and clean each dataset once, or import published tables."""

import logging
from pathlib import Path
from typing import Any

from cf4cf_cli import __version__
from cf4cf_cli.datasets import source
from cf4cf_cli.datasets.download import Unavailable
from cf4cf_cli.datasets.source import DatasetSpec
from cf4cf_cli.errors import InputError, out_of_space
from cf4cf_cli.execution.prepared import ABOUT, Prepared, source_stamps
from cf4cf_cli.files import write_json
from cf4cf_cli.hashing import digest
from cf4cf_cli.study import published
from cf4cf_cli.study.artifacts import is_table, read_table, table_of
from cf4cf_cli.study.folder import require_outside
from cf4cf_cli.study.stages.base import Stage
from cf4cf_cli.study.study import Study

log = logging.getLogger(__name__)

_COLUMNS = {
    "dataset": "str",
    "family": "str",
    "users": "int64",
    "items": "int64",
    "ratings": "int64",
    "feedback": "str",
    "generated": "bool",
    "credit": "str",
    "reading": "str",
    "protocol": "str",
}


class Fetch(Stage):
    name = "fetch"

    def inputs(self, study: Study) -> Any:
        if study.config.tables:
            files = _input_files(study)
            return study.config.resolved["tables"], source_stamps(files), study.config.baselevel.metrics
        contents = [it and it.fingerprint for it in find_prepared(study).values()]
        return _rows(study), contents, study.config.skip_unavailable

    def has_work(self, study: Study) -> bool:
        return not all(find_prepared(study).values())

    def make(self, study: Study) -> list[str]:
        options = study.options
        require_outside(study.folder, _input_files(study))
        if study.config.tables:
            metrics = list(study.config.baselevel.metrics) or None
            tables = published.load_tables(
                study.config.tables, options.data, options.mirror, metrics, options.download_bars
            )
            return [study.write(name, table) for name, table in vars(tables).items() if table is not None]
        _prepare_all(study)
        rows = [tuple(row[name] for name in _COLUMNS) for row in _rows(study)]
        return [study.write("datasets", table_of(rows, _COLUMNS))]


def find_prepared(study: Study) -> dict[str, Prepared | None]:
    """Each dataset's cleaned arrays, or None where they are missing or older than its files."""
    for spec in study.config.datasets:
        if spec.name not in study.prepared:
            found = Prepared.find(folder_of(study, spec))
            study.prepared[spec.name] = (
                found if found and found.about["sources"] == _stamps(study, spec) else None
            )
    return study.prepared


def prepared_datasets(study: Study) -> dict[str, Prepared]:
    return {name: prepared for name, prepared in find_prepared(study).items() if prepared}


def skipped_datasets(study: Study) -> list[str]:
    """Name the datasets that a finished `fetch` went on without."""
    return [name for name, prepared in find_prepared(study).items() if not prepared]


def folder_of(study: Study, spec: DatasetSpec) -> Path:
    """Editing a dataset's files keeps its folder, so that old versions do not pile up."""
    return study.store / "datasets" / digest(__version__, spec.name, spec.identity(), study.config.seed)


def _input_files(study: Study) -> list[Path]:
    config, places = study.config, (study.options.data, study.options.mirror)
    if config.tables:
        return published.local_files(config.tables, *places)
    return [file for spec in config.datasets for file in source.local_files(spec, *places)]


def _rows(study: Study) -> list[dict[str, Any]]:
    protocol = study.config.protocol()
    return [
        {"dataset": spec.name, "family": spec.family, **prepared.shape._asdict()}
        | {key: prepared.about[key] for key in ("feedback", "generated", "credit", "reading")}
        | {
            "protocol": " ".join(
                protocol.describe(prepared.about["feedback"], bool(spec.reading_options.target))
            )
        }
        for spec in study.config.datasets
        if (prepared := find_prepared(study)[spec.name])
    ]


def _prepare_all(study: Study) -> None:
    """One dataset that cannot be had does not keep the others from being fetched."""
    specs, found = study.config.datasets, find_prepared(study)
    pending = [spec for spec in specs if study.options.force or not found[spec.name]]
    errors: dict[str, InputError] = {}
    with study.options.track("fetch", len(specs) - len(pending), len(specs)) as advance:
        for spec in pending:
            try:
                study.prepared[spec.name] = _prepare(study, spec)
            except InputError as error:
                if out_of_space(error):
                    raise
                errors[spec.name] = error
            advance()
    if errors:
        _go_on_or_refuse(study, errors)


def _go_on_or_refuse(study: Study, errors: dict[str, InputError]) -> None:
    """`skip_unavailable` spares a study the datasets that it never had. It costs it none that it has."""
    specs = {spec.name: spec for spec in study.config.datasets}
    lines = {name: f"{name}: {str(error).removeprefix(f'{name}: ')}" for name, error in errors.items()}
    if not all(isinstance(error, Unavailable) for error in errors.values()):
        raise InputError("\n".join(lines.values()))
    if study.config.skip_unavailable:
        for name in errors:
            if _keep_stored_copy(study, specs[name]):
                log.warning("fetch: keeping the stored copy of %s", lines.pop(name))
    if lost := [name for name in lines if _is_in_the_tables(study, specs[name])]:
        advice = (
            f"The study's tables have results on {', '.join(lost)}, and are left as they are. "
            "Restore the files or, to drop those results, remove the dataset from the config."
        )
    elif len(lines) == len(specs):
        advice = ""
    elif not study.config.skip_unavailable:
        advice = "The other datasets are ready. To go on with those alone, set `skip_unavailable: true`."
    else:
        for line in lines.values():
            log.warning("fetch: going on without %s", line)
        return
    raise InputError("\n".join([*lines.values(), advice]).strip())


def _keep_stored_copy(study: Study, spec: DatasetSpec) -> bool:
    """Let the stored arrays, if there are any, stand for the dataset until its files are back."""
    if stored := Prepared.find(folder_of(study, spec)):
        write_json(stored.folder / ABOUT, stored.about | {"sources": _stamps(study, spec)})
        study.prepared[spec.name] = stored
    return bool(stored)


def _is_in_the_tables(study: Study, spec: DatasetSpec) -> bool:
    if not (spec.entry and is_table(path := study.folder / "datasets.parquet")):
        return False
    rows = read_table(path)
    # A user's own file has no credit, and is another dataset even if it had this name.
    return bool(((rows["dataset"] == spec.name) & (rows["credit"] != "")).any())


def _prepare(study: Study, spec: DatasetSpec) -> Prepared:
    data, mirror, bars = study.options.data, study.options.mirror, study.options.download_bars
    if not _is_pinned(spec):
        source.source_files(spec, data, mirror, bars)
    stamps = _stamps(study, spec)  # before reading, so that an edit meanwhile is noticed next time
    loaded = source.load_dataset(spec, data, mirror, study.config.seed, bars)
    prepared = Prepared.save(
        folder_of(study, spec),
        loaded.events,
        sources=stamps,
        generated=loaded.generated,
        credit=loaded.credit,
        reading="\n".join(loaded.notes),
    )
    size = "{:,} users, {:,} items, {:,} ratings".format(*prepared.shape)
    log.debug(
        "fetch: %s: %s", spec.name, "; ".join([size + " (generated)" * loaded.generated, *loaded.notes])
    )
    return prepared


def _is_pinned(spec: DatasetSpec) -> bool:
    """Whether checksums settle the content, so that it does not matter where the files are now."""
    return spec.entry is not None and all(file.sha256 for file in spec.entry.files)


def _stamps(study: Study, spec: DatasetSpec) -> list[Any]:
    if _is_pinned(spec):
        return []
    return source_stamps(source.local_files(spec, study.options.data, study.options.mirror))
