"""A fitted model as JSON and arrays, and back.

Only the classes in `CLASSES` are ever built from a file, and a user's own if its module is allowed. Kernels
check no index, so each array is checked here against the sizes of all the others.
"""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Any, get_args

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from cf4cf_cli.errors import InputError
from cf4cf_cli.serving.model_file import ARRAY_TYPES

# A class's name in files, its present home, and what its fields must be. The names and the fields are part of
# the format: a class may move, and may gain a field that has a default.
#
# `float[users, k]` and `sparse[users, items]` give sizes, and `items[n]` holds codes of items. `users` and
# `items` are the same throughout a model, and any other size within one object. `count` is from 1, `?` allows
# None, and `*` stands for each value of a mapping.
_BY_USER_AND_ITEM = "by_user sparse[users, items]; by_item sparse[items, users]; neighbours count"
CLASSES = {
    "events": (
        "datasets.events:Events",
        "users users[n]; items items[n]; values float[n]; times int[n]?; is_target bool[n]?; "
        "file_rows int[n]?; in_test bool[n]?",
    ),
    "clock": ("algorithms.training:Clock", "horizon count"),
    "tie order": ("algorithms.top_items:TieOrder", "items items[items]; places items[items]"),
    "popularity": ("algorithms.ranking.popularity:Popularity", "item_scores float[items]"),
    "own items": ("algorithms.ranking.popularity:OwnItems", ""),
    "ranking factors": (
        "algorithms.ranking.models:FactorModel",
        "user_factors float[users, k]; item_columns float[k, items]; rivals items[n]?",
    ),
    "item weights": ("algorithms.ranking.models:ItemWeights", "weights sparse[items, items]"),
    "user neighbours": ("algorithms.ranking.neighbours:UserNeighbours", _BY_USER_AND_ITEM),
    "ease by item": ("algorithms.ranking.ease:ItemForm", "weights float[n, n]; fitted_items items[n]"),
    "ease by user": (
        "algorithms.ranking.ease:UserForm",
        "inverse float[users, users]; columns sparse[items, users]; user_scales float[users]; "
        "penalties float[items]; residuals float[items]",
    ),
    "successors": ("algorithms.ranking.sequential:Successors", "weights sparse[items, items]"),
    "basket neighbours": (
        "algorithms.ranking.sequential:BasketNeighbours",
        f"{_BY_USER_AND_ITEM}; lengths float[users]",
    ),
    "blend": ("algorithms.ranking.blend:BlendModel", "item_scores float[items]"),
    "blend evidence": (
        "algorithms.ranking.evidence:Evidence",
        "items *float[items]; tastes float[items, k]; length count",
    ),
    "link": ("algorithms.rating.models:Link", ""),
    "side": ("algorithms.rating.models:Side", "biases float[n]; factors float[n, k]"),
    "rating factors": (
        "algorithms.rating.models:FactorModel",
        "users.factors float[m, k]; items.factors float[n, k]",
    ),
    "softmax factors": ("algorithms.rating.loglinear:SoftmaxModel", "intercepts float[n]; values float[n]"),
    "rating neighbours": (
        "algorithms.rating.neighbours:NeighbourModel",
        f"{_BY_USER_AND_ITEM}; asked sparse[users, items]?",
    ),
    "slope one": (
        "algorithms.adapters.surprise_scoring:SlopeModel",
        "deviations float[items, items]; is_shared bool[items, items]; ratings sparse[users, items]",
    ),
    "surprise neighbours": (
        "algorithms.adapters.surprise_scoring:NearestModel",
        "ratings sparse[users, items]; similarities float[n, n]; k count",
    ),
    "by user": ("algorithms.adapters.calling:ByUser", ""),
    "surprise subclass": (
        "algorithms.adapters.surprise_fitting:SurpriseModel",
        "ratings sparse[users, items]",
    ),
    "implicit subclass": ("algorithms.adapters.implicit_models:ListModel", "matrix sparse[users, items]"),
}
_NAMES = {f"cf4cf_cli.{home}": name for name, (home, _) in CLASSES.items()}
_RULE = re.compile(r"(\S+) (\*?)(\w+)(?:\[(.*)\])?(\??)")
_KINDS = {"float": "f", "sparse": "f", "bool": "b"}
_PLAIN = {int: (int,), float: (int, float), str: (str,), bool: (bool,), NoneType: (NoneType,)}


class Unsavable(InputError):
    pass


def can_be_saved(own_class: type) -> bool:
    return all(callable(getattr(own_class, name, None)) for name in ("to_arrays", "from_arrays"))


def is_built_in(model: Any) -> bool:
    """Whether a fitted model holds no object of a user's class."""
    if isinstance(model, dict):
        return all(map(is_built_in, model.values()))
    if f"{type(model).__module__}:{type(model).__qualname__}" in _NAMES:
        return all(is_built_in(getattr(model, name)) for name in _annotations(type(model)))
    return isinstance(model, np.ndarray | np.generic | csr_matrix | str | int | float | None)


class Encoder:
    """Turns values into JSON, and collects their arrays. One that several values share is kept once."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._places: dict[Any, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.bool_ | np.integer | np.floating):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype.str in ARRAY_TYPES:
            key = value.ctypes.data, value.shape, value.strides, value.dtype
            if self._places.setdefault(key, len(self.arrays)) == len(self.arrays):
                self.arrays.append(value)
            return {"array": self._places[key]}
        if getattr(value, "format", None) == "csr":
            return {"sparse": self.encode([value.data, value.indices, value.indptr]), "shape": value.shape}
        if isinstance(value, pa.Array):
            texts = pa.concat_arrays([value]).cast(pa.large_string())  # a copy that starts at its first text
            starts, content = texts.buffers()[1:]
            starts = np.frombuffer(starts, np.int64, len(texts) + 1)
            return {"texts": self.encode([starts, np.frombuffer(content, np.uint8, starts[-1])])}
        reference = f"{type(value).__module__}:{type(value).__qualname__}"
        if reference in _NAMES:
            parts = {name: self.encode(getattr(value, name)) for name in _annotations(type(value))}
            return {"class": _NAMES[reference], "fields": parts}
        if can_be_saved(type(value)) and "<" not in reference:
            return {"own": reference, "state": self.encode(value.to_arrays())}
        if type(value) in (list, tuple):
            return [self.encode(part) for part in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"mapping": {key: self.encode(part) for key, part in value.items()}}
        if type(value).__module__.partition(".")[0] in ("builtins", "numpy", "scipy", "pandas"):
            raise Unsavable(
                f"it holds a {getattr(value, 'dtype', '')} {type(value).__name__}; to_arrays() may return "
                "arrays of numbers, csr matrices, numbers and text, in lists and in dicts with text keys"
            )
        raise Unsavable(
            f"give its fitted model, {reference}, a method to_arrays() and a class method "
            "from_arrays(arrays), as docs/own-algorithms.md shows"
        )


class Decoder:
    """Undoes `Encoder`. A fault raises a ValueError, or whatever a value of the wrong type leads to."""

    def __init__(self, arrays: list[np.ndarray], sizes: dict[str, int], allow: Callable[[str], None]) -> None:
        self._arrays, self._sizes, self._allow = arrays, sizes, allow
        self._decoded: dict[str, Any] = {}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(part) for part in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return self._arrays[value["array"]]
        if "mapping" in value:
            return {key: self.decode(part) for key, part in value["mapping"].items()}
        if "own" in value:
            return self._own(value["own"], self.decode(value["state"]))
        if (key := repr(value)) not in self._decoded:  # what was one object stays one, and is checked once
            build = self._sparse if "sparse" in value else self._texts if "texts" in value else self._instance
            self._decoded[key] = build(value)
        return self._decoded[key]

    def check(self, holder: Any, rules: str) -> None:
        sizes = dict(self._sizes)
        for path, is_mapping, kind, shape, is_optional in (
            _RULE.findall(it)[0] for it in rules.split("; ") if it
        ):
            found = attrgetter(path)(holder)
            for value in found.values() if is_mapping else [found]:
                if not ((value is None and is_optional) or _fits(value, kind, shape.split(", "), sizes)):
                    raise ValueError(f"'{path}' has the wrong type, size or values")

    def _sparse(self, value: dict[str, Any]) -> csr_matrix:
        data, indices, starts = self.decode(value["sparse"])
        matrix = csr_matrix((data, indices, starts), tuple(value["shape"]))
        counts, width = np.diff(matrix.indptr.astype(np.int64)), matrix.shape[1]
        if not (_are_codes(counts, width + 1) and _are_codes(matrix.indices, width)):
            raise ValueError("a sparse matrix has an index out of range")
        return matrix

    def _texts(self, value: dict[str, Any]) -> pa.Array:
        starts, content = self.decode(value["texts"])
        buffers = [None, pa.py_buffer(starts), pa.py_buffer(content)]
        texts = pa.Array.from_buffers(pa.large_string(), len(starts) - 1, buffers)
        texts.validate(full=True)
        return texts.cast(pa.string())

    def _instance(self, value: dict[str, Any]) -> Any:
        if value["class"] not in CLASSES:
            raise ValueError(
                f"it holds a {value['class']!r}, which this cf4cf lacks; a newer one may have it"
            )
        home, rules = CLASSES[value["class"]]
        kind = resolve_name(f"cf4cf_cli.{home}")
        instance = kind(**{name: self.decode(part) for name, part in value["fields"].items()})
        for name, annotation in _annotations(kind).items():
            options = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
            found = getattr(instance, name)
            if all(it in _PLAIN for it in options) and not any(type(found) in _PLAIN[it] for it in options):
                raise ValueError(f"'{name}' has the wrong type")
        self.check(instance, rules)
        return instance

    def _own(self, reference: str, state: Any) -> Any:
        from cf4cf_cli.algorithms.adapters.loading import failure, load_class

        self._allow(reference.partition(":")[0])
        loaded: Any = load_class(reference, Path.cwd())
        try:
            return loaded.value.from_arrays(state)
        except Exception as error:
            raise InputError(f"{reference}.from_arrays failed: {failure(error, loaded.files)}") from error


def _annotations(kind: Any) -> dict[str, Any]:
    return {field.name: field.type for field in fields(kind)} if is_dataclass(kind) else kind.__annotations__


def _fits(value: Any, kind: str, shape: list[str], sizes: dict[str, int]) -> bool:
    if kind == "count":
        return type(value) is int and 1 <= value < 2**62
    if not isinstance(value, csr_matrix if kind == "sparse" else np.ndarray) or value.ndim != len(shape):
        return False
    if value.dtype.kind != _KINDS.get(kind, "i") or value.dtype == np.float16:
        return False
    if any(sizes.setdefault(name, size) != size for name, size in zip(shape, value.shape, strict=True)):
        return False
    if kind == "sparse":
        return bool(np.isfinite(value.data).all())
    return kind not in ("users", "items") or _are_codes(value, sizes[kind])


def _are_codes(values: np.ndarray, size: int) -> bool:
    """Seen as unsigned, a negative number is too large, so one pass is enough."""
    return not values.size or values.view(f"u{values.itemsize}").max() < size
