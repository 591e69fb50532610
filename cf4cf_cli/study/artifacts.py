"""A study's parquet tables, with the metadata that says how each was made."""

import json
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cf4cf_cli import __version__
from cf4cf_cli.errors import InputError
from cf4cf_cli.files import FORMAT_VERSION, replacing

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_METADATA_KEY = b"cf4cf"
_LIBRARIES = ("implicit", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scikit-surprise", "scipy")


def table_of(rows: Sequence[tuple[Any, ...]], columns: dict[str, str]) -> "pa.Table":
    """`columns` gives each name its type: str, bool, int64 or float64. None and NaN become nulls.

    pandas, which `pyarrow.array` would import too, takes longer to load than a small stage takes to run.
    """
    import pyarrow as pa

    arrays = []
    for place, kind in enumerate(columns.values()):
        values = [row[place] for row in rows]
        parts = [
            np.packbits(np.array([it is not None and it == it for it in values], bool), bitorder="little")
        ]
        if kind == "str":
            texts = [(it or "").encode(errors="backslashreplace") for it in values]
            parts += [
                np.cumsum([0, *map(len, texts)], dtype=np.int64),
                np.frombuffer(b"".join(texts), np.uint8),
            ]
        else:
            numbers = np.array(values, kind)
            parts.append(np.packbits(numbers, bitorder="little") if kind == "bool" else numbers)
        arrow_type = pa.large_string() if kind == "str" else pa.type_for_alias(kind)
        arrays.append(pa.Array.from_buffers(arrow_type, len(rows), list(map(pa.py_buffer, parts))))
    return pa.Table.from_arrays(arrays, list(columns))


def write_table(path: Path, table: "pd.DataFrame | pa.Table", config: dict[str, Any]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    about = json.dumps({"format": FORMAT_VERSION, "config": config, "libraries": _versions()})
    arrow = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table, preserve_index=False)
    with replacing(path) as partial:
        parquet.write_table(
            arrow.replace_schema_metadata((arrow.schema.metadata or {}) | {_METADATA_KEY: about}), partial
        )


def read_metadata(path: Path) -> dict[str, Any]:
    """A table's `format`, the resolved `config` that made it, and the versions of the `libraries`."""
    return _open(path)[1]


def read_table(path: Path) -> "pd.DataFrame":
    return _open(path)[0].read().to_pandas()


def is_table(path: Path) -> bool:
    """Tell whether a study wrote this file."""
    try:
        return bool(_open(path))
    except InputError:
        return False


@cache
def _versions() -> dict[str, str]:
    return {"cf4cf": __version__} | {name: metadata.version(name) for name in _LIBRARIES}


def _open(path: Path) -> tuple[Any, dict[str, Any]]:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        about = json.loads(file.schema_arrow.metadata[_METADATA_KEY])
    except FileNotFoundError:
        raise InputError(f"{path} is missing; `cf4cf run` writes it") from None
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not a study's table; `cf4cf run` writes it") from None
    if about["format"] != FORMAT_VERSION:
        raise InputError(f"{path} has format {about['format']}, which this cf4cf cannot read; run it again")
    return file, about
