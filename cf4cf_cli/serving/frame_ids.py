"""Ids in the type that a data frame gave them, so that lists merge with it."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cf4cf_cli.algorithms.training import NEW
from cf4cf_cli.datasets.reading import normalize_ids
from cf4cf_cli.datasets.reading.formats import frame_column
from cf4cf_cli.errors import InputError


class FrameIds:
    """A model's users or items. `values` are the frame's own, by code, or else the texts."""

    def __init__(self, texts: pa.Array, given: Any) -> None:
        """`given` is the frame's values, what `described` made of them, or None."""
        self._texts = texts
        self.values = given if isinstance(given, pd.api.extensions.ExtensionArray) else self._restored(given)

    def _restored(self, description: Any) -> Any:
        """Ids stay text if this pandas lacks their type."""
        texts = self._texts.to_pandas()
        with suppress(ValueError, TypeError, LookupError, AttributeError, OverflowError):
            values = pd.Series(description.get("values", texts), texts.index, object)
            return values.astype(str(description["type"])).array
        return texts.array

    def described(self) -> dict[str, Any] | None:
        """As JSON: their type, and the values if the texts do not give them. None leaves them text."""
        values = self.values
        if isinstance(values, pd.Categorical):
            values = values.categories.array.take(values.codes)
        plain, kind = values.tolist(), {"type": str(values.dtype)}
        is_json = all(type(it) in (str, int, float) for it in plain)
        for description in [kind] + [kind | {"values": plain}] * is_json:
            if self._restored(description).tolist() == plain:
                return description
        return None

    def codes(self, ids: list[Any]) -> np.ndarray:
        """Each id's code, or `NEW`. An id may be given in any type that has the same text."""
        if not all(type(it) is int or (type(it) is str and it in self._codes) for it in ids):
            ids = self.as_texts(ids).to_pylist()
        return np.array([self._codes.get(str(it), NEW) for it in ids], np.int32)

    def as_texts(self, ids: list[Any]) -> pa.Array:
        """As the reader would make them."""
        if all(type(it) is int or (type(it) is str and it.isascii() and it.isalnum()) for it in ids):
            return pa.array(map(str, ids), pa.string(), size=len(ids))
        return normalize_ids(frame_column(pd.Series(ids, dtype=object)), self._texts)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self._texts.to_pylist())}


def as_list(ids: Any, name: str) -> list[Any]:
    """One id, or any collection of them."""
    if isinstance(ids, pd.DataFrame | dict):
        raise InputError(f"{name} is a {type(ids).__name__}; give one column of ids, or a list")
    ids = ids.tolist() if hasattr(ids, "tolist") else ids
    return list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
