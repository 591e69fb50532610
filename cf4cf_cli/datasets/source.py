"""One entry of a config's `datasets`: where the data comes from, and how it is read and prepared."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cf4cf_cli.datasets.catalogue import Entry, catalogue
from cf4cf_cli.datasets.download import Unavailable, locate, obtain
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.generated import Recipe
from cf4cf_cli.datasets.preparation import Preparation
from cf4cf_cli.datasets.reading import REVISION, Reading, read_files
from cf4cf_cli.datasets.reading.options import ReadOptions
from cf4cf_cli.errors import InputError, suggest


class DatasetSpec(ReadOptions, Preparation):
    """A catalogue dataset, the user's own files, or a generated dataset. The name is only ever a label."""

    name: str = Field(min_length=1)  # when left out: the stem of `path`, or `use`
    use: str | None = None  # a catalogue dataset, when it goes by another name
    path: tuple[Path, ...] = ()
    test: tuple[Path, ...] = ()
    generate: Recipe | None = None
    family: str = ""  # when left out: the catalogue's, or else the name

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        given = _default_name(given) | given
        if given.get("family"):
            return given
        is_own = given.get("path") or given.get("generate")
        entry = None if is_own else catalogue().get(str(given.get("use") or given.get("name")))
        return given | {"family": entry.family if entry else str(given.get("name"))}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.use, self.path, self.generate))) > 1:
            raise InputError("a dataset takes only one of 'use', 'path' and 'generate'")
        if self.test and not self.path:
            raise InputError("'test' needs a training file in 'path'")
        options = self.reading_options  # refuses an unknown name, and options at odds with the catalogue's
        if self.generate and options != ReadOptions():
            raise InputError("a generated dataset is not read from a file; remove its reading options")
        return self

    @field_validator("path", "test", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | Path) else given

    @field_validator("path", "test")
    @classmethod
    def _resolve(cls, paths: tuple[Path, ...], info: ValidationInfo) -> tuple[Path, ...]:
        folder = (info.context or {}).get("folder", Path())
        return tuple(folder / (path.expanduser() if path.parts[:1] == ("~",) else path) for path in paths)

    @property
    def entry(self) -> Entry | None:
        if self.path or self.generate:
            return None
        name = self.use or self.name
        if name not in catalogue():
            hint = suggest(name, catalogue())
            hint = hint if hint.endswith("?") else "see 'cf4cf list', or give your own file in 'path'"
            raise InputError(f"unknown dataset '{name}'; {hint}")
        return catalogue()[name]

    @property
    def reading_options(self) -> ReadOptions:
        """The catalogue's options, overridden by the config's."""
        own = self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)
        published = dict(self.entry.read) if self.entry else {}
        if own.get("feedback") in ("counts", "events"):
            published.pop("scale", None)
        return ReadOptions(**published | own)

    def identity(self) -> dict[str, Any]:
        """All that decides the loaded ratings, but for the files' contents and the seed."""
        return {
            "reader": REVISION,
            "published": self.entry and [[file.name, file.sha256] for file in self.entry.files],
            "files": [len(self.path), len(self.test)],
            "generate": self.generate and self.generate.model_dump(mode="json"),
            "read": self.reading_options.to_dict(),
            "prepare": self.model_dump(include=set(Preparation.model_fields)),
        }


def _default_name(given: dict[str, Any]) -> dict[str, str]:
    """The stem of the first file, or the catalogue's name."""
    path = given.get("path")
    first = path[0] if path and isinstance(path, list | tuple) else path
    if isinstance(first, str | Path):
        return {"name": Path(first).stem}
    return {"name": given["use"]} if isinstance(given.get("use"), str) else {}


@dataclass(frozen=True)
class LoadedDataset:
    events: Events
    family: str
    generated: bool
    credit: str
    notes: list[str]  # its columns, and what was merged, left out or sampled


def local_files(spec: DatasetSpec, data_dir: Path, mirror: Path | None = None) -> list[Path]:
    """Where the dataset's files are or will be, without the network or any hashing."""
    if entry := spec.entry:
        return [locate(file, entry.name, data_dir, mirror) for file in entry.files]
    from cf4cf_cli.datasets.reading.formats import parquet_parts

    paths = (*spec.path, *spec.test)
    return [file for path in paths for file in (parquet_parts(path) if path.is_dir() else [path])]


def source_files(
    spec: DatasetSpec, data_dir: Path, mirror: Path | None = None, progress: bool = False
) -> list[Path]:
    """The dataset's files, downloaded if need be, and verified."""
    if entry := spec.entry:
        paths = [obtain(file, entry.name, data_dir, mirror, progress) for file in entry.files]
        if entry.item_table:
            with suppress(Unavailable):  # no stage needs it
                obtain(entry.item_table, entry.name, data_dir, mirror, progress)
        return paths
    for path in (*spec.path, *spec.test):
        if not path.exists():
            raise InputError(f"{spec.name}: there is no file {path}; paths are relative to the config")
    return [*spec.path, *spec.test]


def load_dataset(
    spec: DatasetSpec, data_dir: Path, mirror: Path | None = None, seed: int = 0, progress: bool = False
) -> LoadedDataset:
    if spec.generate:
        ratings, notes = spec.generate.generate(), []
    else:
        reading = _read(spec, source_files(spec, data_dir, mirror, progress))
        # Without the files' paths, as these lines go out with published tables.
        named = tuple(f"{file.name}: " for file in reading.files)
        ratings, notes = (
            reading.events,
            [it for it in dict.fromkeys(reading.describe()) if not it.startswith(named)],
        )
    try:
        ratings, steps = spec.prepare(ratings, seed)
    except InputError as error:
        raise InputError(f"{spec.name}: {error}") from None
    credit = spec.entry.credit if spec.entry else ""
    return LoadedDataset(ratings, spec.family, spec.generate is not None, credit, notes + steps)


def _read(spec: DatasetSpec, files: list[Path]) -> Reading:
    if spec.entry and spec.entry.conversion:
        from cf4cf_cli.datasets.conversions import converted

        with converted(files[0], spec.entry.conversion) as table:
            return read_files([table], spec.reading_options)
    return read_files(spec.path or files, spec.reading_options, spec.test)
