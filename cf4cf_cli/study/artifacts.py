"""A study's parquet tables, with the metadata that says how each was made."""

import json
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cf4cf_cli import __version__
from cf4cf_cli.errors import InputError
from cf4cf_cli.files import FORMAT_VERSION, replacing

if TYPE_CHECKING:
    import pandas as pd

_METADATA_KEY = b"cf4cf"
_LIBRARIES = ("implicit", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scikit-surprise", "scipy")


def write_table(path: Path, table: "pd.DataFrame", config: dict[str, Any]) -> None:
    import pyarrow
    from pyarrow import parquet

    libraries = {"cf4cf": __version__} | {name: metadata.version(name) for name in _LIBRARIES}
    about = json.dumps({"format": FORMAT_VERSION, "config": config, "libraries": libraries})
    arrow = pyarrow.Table.from_pandas(table, preserve_index=False)
    with replacing(path) as partial:
        parquet.write_table(
            arrow.replace_schema_metadata(arrow.schema.metadata | {_METADATA_KEY: about}), partial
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
