"""A config as YAML text and `--set` options, and errors that name the line and the key."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from cf4cf_cli.errors import InputError, suggest

MAX_BYTES = 500_000
MAX_VALUES = 100_000  # counted with aliases expanded
MAX_DEPTH = 20

KeyPath = tuple[str | int, ...]

_YAML_TAG = "tag:yaml.org,2002:"
# YAML 1.2's plain values. PyYAML follows 1.1, in which 1e-3 is text, 010 is eight and 1:30 is ninety.
_PLAIN_VALUES: list[tuple[str, Any]] = [
    (r"(?i:null)|~|", lambda text: None),
    (r"(?i:true|false)", lambda text: text.lower() == "true"),
    (r"[-+]?(0|[1-9][0-9_]{0,30})", lambda text: int(text.replace("_", ""))),
    (r"[-+]?(?!0\d)(\d{1,30}\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", float),
]
_WORDING = {
    "model_type": "should be a mapping of keys to values",
    "dict_type": "should be a mapping of keys to values",
    "tuple_type": "should be a list",
    "list_type": "should be a list",
    "too_short": "should have more entries",
    "too_long": "should have fewer entries",
    "string_type": "should be text, in quotes if it looks like a number",
}


class Document:
    """A config's `values`, with the place of each."""

    def __init__(self, path: Path, overrides: Iterable[str] = ()) -> None:
        self._places: dict[KeyPath, str] = {(): str(path)}
        self._values_read = 0
        self.values = self._parse(_read(path), (), f"{path}, line {{line}}")
        if not isinstance(self.values, dict):
            raise InputError(
                f"{path}: a config is a YAML mapping with 'name' and 'datasets'; see `cf4cf init`"
            )
        for override in overrides:
            self._override(override)

    def error(self, keys: KeyPath, message: str) -> InputError:
        """An error that names the line or the option, and the key."""
        written = next(keys[:end] for end in range(len(keys), -1, -1) if keys[:end] in self._places)
        dotted = ".".join(map(str, keys))
        return InputError(": ".join(filter(None, [self._places[written], dotted, message])))

    def _override(self, override: str) -> None:
        place = f"--set {override}"
        dotted, equals, text = override.partition("=")
        names = dotted.strip().split(".")
        if not equals or not all(names) or len(names) > MAX_DEPTH:
            raise InputError(f"{place}: write key.path=value, as in --set baselevel.split.folds=5")
        parent: Any = self.values
        keys: KeyPath = ()
        for name in names:
            if keys:
                if not isinstance(parent[keys[-1]], dict | list):
                    if parent[keys[-1]] is not None:
                        raise InputError(f"{place}: '{keys[-1]}' is a single value; set it as a whole")
                    parent[keys[-1]] = {}
                parent = parent[keys[-1]]
            if isinstance(parent, dict):
                parent.setdefault(name, None)
                keys += (name,)
            elif name in map(str, range(len(parent))):
                keys += (int(name),)
            else:
                raise InputError(
                    f"{place}: '{keys[-1]}' is a list of {len(parent)}; count its entries from 0"
                )
            self._places.setdefault(keys, place)
        self._places = {known: at for known, at in self._places.items() if known[: len(keys)] != keys}
        self._places[keys] = place
        parent[keys[-1]] = self._parse(text, keys, place)

    def _parse(self, text: str | bytes, keys: KeyPath, place: str) -> Any:
        """`place` may hold `{line}`."""
        try:
            _check_depth(text, place)
            node = yaml.compose(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            problem = " ".join(filter(None, [error.context, error.problem]))
            if "'\\t'" in problem:
                problem = "a tab is not allowed here; use spaces"
            elif "\xa0" in (getattr(error.problem_mark, "buffer", None) or ""):
                problem += " (the text has no-break spaces; replace them with plain ones)"
            raise InputError(f"{_at(place, error.problem_mark)}: this is not valid YAML: {problem}") from None
        except InputError:
            raise
        except (yaml.YAMLError, ValueError, OverflowError):
            raise InputError(f"{self._places[keys]}: this is not YAML text; save it as UTF-8") from None
        return node and self._value(node, keys, place)

    def _value(self, node: yaml.Node, keys: KeyPath, place: str) -> Any:
        at = _at(place, node.start_mark)
        self._values_read += 1
        if self._values_read > MAX_VALUES or len(keys) > MAX_DEPTH:
            raise InputError(f"{at}: a config may hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep")
        self._places.setdefault(keys, at)
        if node.tag.removeprefix(_YAML_TAG) not in ("str", "seq", "map"):
            raise InputError(f"{at}: YAML tags such as {node.tag} are not supported; remove it")
        if isinstance(node, yaml.ScalarNode):
            if re.search("[\0\ud800-\udfff]", node.value):  # no path or table could hold these
                raise InputError(f"{at}: an escape stands for no valid character; use single quotes")
            return node.value if node.style else _plain(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(entry, (*keys, index), place) for index, entry in enumerate(node.value)]
        return self._mapping(node, keys, place)

    def _mapping(self, node: yaml.Node, keys: KeyPath, place: str) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            at = _at(place, key.start_mark)
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{at}: a key must be a plain name")
            if key.value in own:
                raise InputError(f"{at}: the key '{key.value}' is given twice; keep one")
            self._places[(*keys, key.value)] = at
            own[key.value] = self._value(value, (*keys, key.value), place)
        merged = own.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self.error((*keys, "<<"), "only mappings can be merged")
            own = base | own
        return own


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `cf4cf init` writes a config") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: a config may have {MAX_BYTES:,} bytes; is this a data file?")
    return text


def _check_depth(text: str | bytes, place: str) -> None:
    """Before composing, which recurses."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{_at(place, event.start_mark)}: a config may be nested {MAX_DEPTH} deep")


def _plain(text: str) -> Any:
    return next(
        (read(text) for pattern, read in _PLAIN_VALUES if re.fullmatch(pattern, text, re.ASCII)), text
    )


def _at(place: str, mark: Any) -> str:
    return place.replace("{line}", str(mark.line + 1))


class ConfigError(InputError):
    """An error at `keys`, counted from the value that is being checked."""

    def __init__(self, keys: KeyPath, message: str) -> None:
        super().__init__(message)
        self.keys = keys


@contextmanager
def under(*keys: str | int, parameters_in: str | None = None) -> Iterator[None]:
    """Place any error in the block at `keys`, and pydantic's own at the key `parameters_in` below them."""
    try:
        yield
    except ValidationError as error:
        deeper, message = _first_problem(error)
        raise ConfigError((*keys, *filter(None, [parameters_in]), *deeper), message) from None
    except ValueError as error:
        raise ConfigError((*keys, *getattr(error, "keys", ())), str(error)) from None


@contextmanager
def located(document: Document) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise document.error(*_first_problem(error)) from None


def _first_problem(error: ValidationError) -> tuple[KeyPath, str]:
    problem = error.errors()[0]
    # A union adds the name of the type that it tried, which is no key.
    keys = tuple(key for key in problem["loc"] if not re.search(r"[\[(]|^(str|int|float|bool)$", str(key)))
    context: dict[str, Any] = problem.get("ctx", {})
    given = problem["input"]
    if "error" in context:
        message = str(context["error"])
        unknown_key = re.match(r"unknown key '(.*?)';", message)
        return (
            *keys,
            *getattr(context["error"], "keys", unknown_key.groups() if unknown_key else ()),
        ), message
    if problem["type"] == "missing":
        return keys, "this key is required"
    if problem["type"] == "literal_error":
        choices = re.findall(r"'(.*?)'", context["expected"])
        return keys, f"unknown value '{given}'; {suggest(str(given), choices)}"
    wanted = _WORDING.get(problem["type"], problem["msg"].removeprefix("Input "))
    return keys, f"{wanted}; found {'nothing' if given is None else repr(given)[:60]}"
