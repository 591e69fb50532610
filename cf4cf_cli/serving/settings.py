"""What a fit depends on besides the data, and the forms in which `--use` gives it."""

import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from cf4cf_cli.algorithms import registry
from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.baselevel.protocol import EvaluationProtocol, Positives
from cf4cf_cli.datasets.reading import ReadOptions
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.datasets.timeline import Period
from cf4cf_cli.errors import InputError
from cf4cf_cli.serving import model_file
from cf4cf_cli.settings import Settings, checked, naming_faults

MOST_JSON_BYTES = 16 * 2**20
_CLASS_REFERENCE = re.compile(r"([^\s:]+):[^\s:]+")
_FORMS = "an algorithm's name, a config entry as JSON, the output of `recommend --json`, or a saved model"


class FitSettings(Settings):
    config: Configuration
    positives: Positives = "liked"
    exclude_seen: bool = True
    seed: int = Field(1, ge=0)
    horizon: Period | None = None  # how long the lists stay in use; by default it follows from the times
    for_later_time: bool = True  # false if the lists are to fill in random rows

    @property
    def protocol(self) -> EvaluationProtocol:
        return self.protocol_for(self.config.algorithm.task)

    def protocol_for(self, task: Task) -> EvaluationProtocol:
        split = Split(kind="rolling" if self.for_later_time else "kfold")
        return EvaluationProtocol(
            task=task, split=split, positives=self.positives, exclude_seen=self.exclude_seen
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the keys `config` and `settings`, as advice and a saved model hold them."""
        return {"config": self.config.entry(), "settings": self.model_dump(mode="json", exclude={"config"})}


class Use(NamedTuple):
    """What `--use` names. Of `settings`, only those that it gave are in `model_fields_set`."""

    settings: FitSettings
    read_options: ReadOptions
    advice: dict[str, Any] | None = None
    path: Path | None = None  # the file that it came from
    feedback: str | None = None  # what a saved model took the values for
    date_order: str | None = None  # of a saved model's dates

    @property
    def reading(self) -> ReadOptions:
        """`read_options`, and what a saved model found in its data, which other rows might not show."""
        found = {"feedback": self.feedback, "date_format": self.date_order}
        unset = {key: value for key, value in found.items() if getattr(self.read_options, key) is None}
        return self.read_options.model_copy(update=unset)

    def overridden(self, settings: dict[str, Any], options: ReadOptions) -> "Use":
        """With these settings, and with the reading options that were set."""
        given = options.model_dump(exclude_unset=True)
        return self._replace(
            settings=checked(FitSettings, dict(self.settings) | settings),
            read_options=checked(ReadOptions, self.read_options.model_dump(exclude_defaults=True) | given),
            feedback=None if given.keys() & {"value_column", "scale"} else self.feedback,
        )


def pop_read_options(options: dict[str, Any]) -> ReadOptions:
    """Take the reading options out of the keywords of a Python call."""
    return checked(ReadOptions, {key: options.pop(key) for key in ReadOptions.model_fields if key in options})


def parse_use(given: Any, allow_import: Collection[str] = ()) -> Use:
    """Read a name, a config entry, advice or a model. JSON may be a mapping, text or a file.

    A saved model may name a user's class only from the modules in `allow_import`.
    """
    if not isinstance(given, str | Path):
        return _from_mapping(given.to_dict() if hasattr(given, "to_dict") else given)
    text = str(given).strip()
    if text.startswith(("{", "[", '"')):
        return _from_mapping(_parsed(text, "the text given to --use"))
    is_name = isinstance(given, str) and text in registry.BUILT_IN
    if not is_name and os.path.exists(given) and not os.path.isdir(given):  # noqa: PTH110, PTH112 (any length)
        return _from_file(Path(given), allow_import)
    if isinstance(given, Path) or re.search(r"[/\\]|\.(json|cf4cf|ya?ml)$", text):
        raise InputError(f"there is no file {given}; --use takes {_FORMS}")
    return _from_mapping(text if is_name else _bundled_entries().get(text, text))


def _from_file(path: Path, allow_import: Collection[str]) -> Use:
    if path.is_file() and model_file.is_model(path):
        about = model_file.read(path).about
        with model_file.refusing_faults(path):
            for module in _modules_named(about["config"]):
                model_file.require_allowed(module, allow_import, path)
            return _from_mapping(about)._replace(path=path)
    with path.open("rb") as file:
        content = file.read(MOST_JSON_BYTES + 1)
    if len(content) > MOST_JSON_BYTES:
        raise InputError(f"{path} is neither a model nor JSON of up to 16 MB; --use takes {_FORMS}")
    return _from_mapping(_parsed(content, str(path)))._replace(path=path)


def _parsed(content: str | bytes, place: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is not JSON ({error}); --use takes {_FORMS}") from None


def _from_mapping(given: Any) -> Use:
    is_advice = isinstance(given, dict) and "config" in given
    whole = given if is_advice else {"config": given}
    entry, others = whole["config"], whole.get("settings") or {}
    if not isinstance(entry, str | dict) or not isinstance(others, dict):
        raise InputError(f"--use takes {_FORMS}")
    if isinstance(entry, dict) and not entry.keys() & {"name", "use"}:
        raise InputError('a config entry names its algorithm, as in {"use": "EASE", "params": {}}')
    entry = {"use": entry} if isinstance(entry, str) else entry
    config = checked(Configuration, entry | {"folder": Path.cwd()})
    if config.grid:
        raise InputError(f"{config.name} has a grid, which is many models; give one point of it as 'params'")
    with naming_faults(config.name):
        config.algorithm  # noqa: B018 (it checks the name and the parameters)
    data = whole["data"] if "fitted_at" in whole else {}
    return Use(
        checked(FitSettings, others | {"config": config}),
        checked(ReadOptions, whole.get("read_options") or {}),
        whole if "algorithm" in whole else whole.get("advice"),
        feedback=data.get("feedback"),
        date_order=data.get("date_order"),
    )


def _modules_named(entry: Any) -> Iterator[str]:
    """The modules of all the classes that a config entry names, at any depth."""
    if isinstance(entry, str) and (match := _CLASS_REFERENCE.fullmatch(entry)):
        yield match[1]
    elif isinstance(entry, dict):
        yield from _modules_named([it for key, it in entry.items() if key != "name" or "use" not in entry])
    elif isinstance(entry, list):
        for part in entry:
            yield from _modules_named(part)


def _bundled_entries() -> dict[str, dict[str, Any]]:
    """The entries of the portfolios that `recommend` chooses from, by name."""
    from cf4cf_cli.study.artifacts import read_metadata
    from cf4cf_cli.study.published import BUNDLED_FOLDER

    return {
        entry["name"]: {key: entry[key] for key in entry.keys() & {"name", "use", "params", "fallback"}}
        for table in sorted(BUNDLED_FOLDER.glob("*/baselevel.parquet"))
        for entry in read_metadata(table)["config"]["baselevel"]["algorithms"]
    }
