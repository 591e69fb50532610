"""The one reader: files or a data frame in, `Events` and an account of the reading out.

`archives` unpacks a file and `formats` opens it as a `Table`. `columns` finds which column is which, and
`long` or `wide` turns the cells into `Rows`. `assembly` joins the files and asks `feedback` what the values
mean. They load on first use, so that checking a config does not import pyarrow.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from cf4cf_cli.datasets.reading.account import Reading
from cf4cf_cli.datasets.reading.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from cf4cf_cli.datasets.reading.table import Table

__all__ = ["REVISION", "ReadOptions", "Reading", "read_files", "read_frame"]

REVISION = 2  # raise it when the same file and options could give other ratings


def read_files(
    paths: Sequence[Path], options: ReadOptions | None = None, test: Sequence[Path] = ()
) -> Reading:
    """Read several files as one dataset. The rows of `test` files are marked for a given split."""
    from cf4cf_cli.datasets.reading.formats import open_table

    options = options or ReadOptions()
    return _read([open_table(Path(path), options) for path in (*paths, *test)], options, len(test))


def read_frame(frame: "pd.DataFrame", options: ReadOptions | None = None) -> Reading:
    from cf4cf_cli.datasets.reading.formats import open_frame

    return _read([open_frame(frame)], options or ReadOptions(), 0)


def _read(sources: list[AbstractContextManager["Table"]], options: ReadOptions, n_tests: int) -> Reading:
    from cf4cf_cli.datasets.reading.assembly import assemble
    from cf4cf_cli.datasets.reading.long import long_rows
    from cf4cf_cli.datasets.reading.wide import wide_rows

    parts = []
    for source in sources:
        with source as table:
            parts.append((wide_rows if options.wide else long_rows)(table, options))
    return assemble(parts, options, n_tests)
