"""A study's config: its sections, their defaults, and errors that name the place."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, field_validator, model_validator
from pydantic_core import to_jsonable_python

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.metrics import MetricName, list_length, task_of
from cf4cf_cli.baselevel.protocol import EvaluationProtocol, Positives
from cf4cf_cli.datasets.source import DatasetSpec
from cf4cf_cli.datasets.splits import Sample, Split
from cf4cf_cli.errors import InputError, unknown
from cf4cf_cli.metalevel.settings import EvaluateSettings, MetaSettings
from cf4cf_cli.settings import Settings
from cf4cf_cli.study.config_file import ConfigError, Document, located, under
from cf4cf_cli.study.published import TablesSource
from cf4cf_cli.units import Duration, Size

MAX_CONFIGURATIONS = 5000
MAX_METRICS = 200
DEFAULT_ALGORITHMS: dict[Task, tuple[str, ...]] = {
    "ranking": ("MostPopular", "ItemKNN", "RP3beta", "EASE", "iALS", "BPRMF"),
    "rating": ("GA", "UIB", "MF", "BMF", "SVD++"),
}
DEFAULT_METRICS: dict[Task, tuple[str, ...]] = {"ranking": ("ndcg@10", "auc"), "rating": ("rmse", "mae")}


def _as_list(given: Any) -> Any:
    """A single entry needs no brackets."""
    return [] if given is None else [given] if isinstance(given, str | dict) else given


Listed = BeforeValidator(_as_list)


class BaselevelSettings(Settings):
    task: Task = "ranking"
    algorithms: Annotated[tuple[Configuration, ...], Listed] = Field(  # with grids expanded
        default_factory=lambda earlier: DEFAULT_ALGORITHMS[earlier["task"]],
        validate_default=True,
        min_length=1,
    )
    metrics: Annotated[tuple[MetricName, ...], Listed] = Field(
        default_factory=lambda earlier: DEFAULT_METRICS[earlier["task"]], min_length=1, max_length=MAX_METRICS
    )
    split: Split = Split()
    positives: Positives = "liked"
    exclude_seen: bool = True
    max_test_users: int | None = Field(None, ge=1)
    min_test_users: int = Field(5, ge=1)
    time_limit: Duration = 6 * 3600.0  # for each run
    memory_limit: Size | None = None  # for each run; by default, what the machine allows

    @field_validator("split", mode="before")
    @classmethod
    def _name_kind(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given

    @field_validator("positives", mode="before")
    @classmethod
    def _check_positives(cls, given: Any) -> Any:
        if type(given) not in (int, float) and given not in ("liked", "all"):
            raise unknown("value", str(given), ["liked", "all", "a least rating such as 4"])
        return given

    @field_validator("algorithms", mode="before")
    @classmethod
    def _refuse_folders(cls, given: Any) -> Any:
        for index, entry in enumerate(given if isinstance(given, list) else [given]):
            if isinstance(entry, dict) and "folder" in entry:
                raise ConfigError((index, "folder"), "unknown key; modules are looked for beside the config")
        return given

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        for index, metric in enumerate(self.metrics):
            with under("metrics", index):
                self._require_task(metric, task_of(metric))
                if metric in self.metrics[:index]:
                    raise InputError(f"'{metric}' is listed twice; keep one")
        portfolio: dict[str, Configuration] = {}
        for index, entry in enumerate(self.algorithms):
            with under("algorithms", index):
                for configuration in self._completed(entry, (info.context or {}).get("folder")):
                    if configuration.name in portfolio:
                        raise InputError(f"two are called '{configuration.name}'; give each its own 'name'")
                    portfolio[configuration.name] = configuration
                if len(portfolio) > MAX_CONFIGURATIONS:
                    raise InputError(f"a study may have {MAX_CONFIGURATIONS:,} configurations")
        return self.model_copy(update={"algorithms": tuple(portfolio.values())})

    def _completed(self, entry: Configuration, folder: Path | None) -> list[Configuration]:
        tune = entry.tune and entry.tune.model_copy(update={"metric": entry.tune.metric or self.metrics[0]})
        if tune and tune.metric:
            self._require_task(tune.metric, task_of(tune.metric))
        configurations = entry.model_copy(update={"folder": folder, "tune": tune}).expanded()
        for configuration in configurations:
            with under(parameters_in="grid" if entry.grid else "params"):
                task = configuration.algorithm.task
            self._require_task(entry.use, task)
        return configurations

    def _require_task(self, name: str, task: Task) -> None:
        if task != self.task:
            raise InputError(
                f"{name} is for the {task} task, and baselevel.task is {self.task}; change one of the two"
            )


class ImportedBaselevel(BaselevelSettings):
    """With `tables`, the base level was done elsewhere: all that is left is to choose among its metrics."""

    algorithms: tuple[Configuration, ...] = ()
    metrics: Annotated[tuple[str, ...], Listed] = Field(default=(), max_length=MAX_METRICS)  # by default, all

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        allowed = {"task", "metrics"} if self.metrics else {"metrics"}
        if idle := sorted(self.model_fields_set - allowed):
            raise ConfigError(
                (idle[0],), "this has no effect with 'tables'; only 'metrics' chooses among them"
            )
        return self.model_copy(update={"metrics": tuple(dict.fromkeys(self.metrics))})


def check_name(given: Any) -> str:
    name = unicodedata.normalize("NFC", str(given).strip()) if type(given) in (str, int) else ""
    if not (name.isprintable() and re.fullmatch(r"[^./\\][^/\\]*", name) and len(name.encode()) <= 200):
        raise InputError("it names the results folder, so give a short text with no slash or leading dot")
    return name


class StudyConfig(Settings):
    name: Annotated[str, BeforeValidator(check_name)]
    seed: int = Field(1, ge=0, lt=2**31)
    datasets: Annotated[tuple[DatasetSpec, ...], Listed] = ()
    skip_unavailable: bool = False  # go on without the catalogue's datasets that cannot be had
    tables: TablesSource | None = None  # stands in for `datasets` and the base level
    baselevel: BaselevelSettings = Field(None, validate_default=True)
    subsample: Sample | None = Sample()
    meta: MetaSettings = Field(default_factory=MetaSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)

    _folder: Path = PrivateAttr(Path())  # the config's own

    @field_validator("baselevel", mode="wrap")
    @classmethod
    def _choose_baselevel(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        given = {} if given is None else given
        return ImportedBaselevel.model_validate(given) if info.data.get("tables") else validate(given)

    @field_validator("meta", "evaluate", mode="before")
    @classmethod
    def _allow_empty(cls, given: Any) -> Any:
        return {} if given is None else given

    @field_validator("subsample", mode="before")
    @classmethod
    def _switch(cls, given: Any) -> Any:
        if given is None or given is True or given in ("yes", "on"):
            return {}
        return None if given is False or given in ("no", "off") else given

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        self._folder = (info.context or {}).get("folder", Path())
        if self.datasets and self.tables:
            raise ConfigError(("tables",), "this stands in for 'datasets'; keep one of the two")
        if not self.datasets and not self.tables:
            raise ConfigError(("datasets",), "list at least one dataset, or give 'tables' instead")
        names: set[str] = set()
        for index, dataset in enumerate(self.datasets):
            if dataset.name in names:
                raise ConfigError(("datasets", index), f"two are called '{dataset.name}'; give each a 'name'")
            names.add(dataset.name)
            if self.baselevel.split.kind == "given" and not dataset.test:
                raise ConfigError(("datasets", index), "a given split needs a test file; name one in 'test'")
        return self

    def protocol(self, sampled: bool = False) -> EvaluationProtocol:
        """The protocol of the base level or, `sampled`, of the landmarkers."""
        settings = self.baselevel
        # In a sample few items are frequent, so the rule on rare items would leave little to test.
        split = settings.split.model_copy(update={"min_item_events": 0}) if sampled else settings.split
        return EvaluationProtocol(
            task=settings.task,
            split=split,
            positives=settings.positives,
            exclude_seen=settings.exclude_seen,
            max_test_users=settings.max_test_users,
            min_test_users=settings.min_test_users,
            sample=self.subsample if sampled else None,
            list_length=list_length(list(settings.metrics)),
        )

    @cached_property
    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, and each configuration's `identity`, as JSON values.

        Tables carry it and get published, so it tells nothing of the folders around the config's.
        """
        resolved = to_jsonable_python(self._without_places(self.model_dump()))
        for entry, configuration in zip(
            resolved["baselevel"]["algorithms"], self.baselevel.algorithms, strict=True
        ):
            entry["identity"] = configuration.identity()
        return resolved

    def _without_places(self, value: Any) -> Any:
        """Make each path relative to the config. Of an absolute path to elsewhere, keep the file's name."""
        if isinstance(value, Path):
            is_below = value.is_relative_to(self._folder)
            return value.relative_to(self._folder).as_posix() if is_below else value.name
        if isinstance(value, dict):
            return {key: self._without_places(entry) for key, entry in value.items()}
        return list(map(self._without_places, value)) if isinstance(value, list | tuple) else value


def load_config(path: Path, overrides: Iterable[str] = ()) -> StudyConfig:
    """The checked config, after overrides such as `baselevel.split.folds=5`. Raises `InputError`."""
    document = Document(path, overrides)
    with located(document):
        return StudyConfig.model_validate(document.values, context={"folder": path.absolute().parent})
