"""A user's table as text cells, with its columns found by name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cf4cf_cli.datasets.reading import ReadOptions
from cf4cf_cli.datasets.reading.cells import is_blank, is_number, numbers
from cf4cf_cli.datasets.reading.formats import open_table
from cf4cf_cli.datasets.reading.names import plain
from cf4cf_cli.datasets.reading.table import excerpt, naming
from cf4cf_cli.errors import InputError

MAX_FILE_BYTES = 2**28

_ROLES = {
    "dataset": ("dataset", "datasets", "datasetname", "datasetid", "data"),
    "algorithm": ("algorithm", "algorithms", "algorithmname", "algo", "model", "method", "recommender"),
    "family": ("family", "domain"),
    "fold": ("fold", "split", "run", "seed", "repeat"),
    "metric": ("metric", "measure"),
    "value": ("value", "score", "performance", "result"),
    "fit_seconds": ("fitseconds", "seconds", "time", "runtime"),
    "eval_seconds": ("evalseconds",),
}
_NO_RESULT = {"failed", "error", "skipped", "timeout", "oom", "–", "—"}
_SUMMARIES = {"mean", "average", "avg", "median", "total", "sum", "overall", "best", "rank"}


@dataclass(frozen=True, eq=False)
class Sheet:
    """Errors raised here lack the file's name, which `open_table` adds."""

    cells: pd.DataFrame  # a column with a known role is named by it; the index counts the loaded rows
    place: Callable[[int], str]
    decimal: str | None

    @property
    def others(self) -> list[str]:
        """The columns without a role, but for those without a digit, such as remarks."""
        return [
            name
            for name, cells in self.cells.items()
            if name not in _ROLES and cells.str.contains(r"\d").any()
        ]

    def names(self, column: str) -> pd.Series:
        """A column of names. Those with one `spelling_key` get the first one's spelling."""
        names = self.cells[column]
        for row, name in names.drop_duplicates().items():
            if not name:
                raise InputError(f"{self.place(row)} has no {column}; fill it in, or delete the row")
            refuse_summary(name)
        return names.groupby(spelling_key(names)).transform("first")

    def numbers(self, columns: list[str]) -> pd.DataFrame:
        """NaN for a gap. A cell that is neither a number nor a gap is an error."""
        cells = self.cells[columns]
        codes, texts = pd.factorize(cells.to_numpy(object).ravel())
        values = numbers(pa.array(texts, pa.string()), self.decimal)
        for code in np.flatnonzero(np.isnan(values)):
            if not is_blank(text := texts[code]) and text.lower() not in _NO_RESULT:
                row, column = divmod(int(np.argmax(codes == code)), len(columns))
                raise InputError(
                    f"{self.place(cells.index[row])}: '{excerpt(text)}' under '{excerpt(columns[column])}' "
                    "is not a number; mend it, or leave the cell empty for a gap"
                )
        return pd.DataFrame(values[codes].reshape(cells.shape), index=cells.index, columns=columns)

    def without_repeats(self, table: pd.DataFrame, key: list[str], remedy: str) -> pd.DataFrame:
        """`table` is indexed by row. Equal rows count once, and two that disagree are an error."""
        table = table.drop_duplicates()
        for row, *names in table.loc[table.duplicated(key), key].itertuples():
            what = ", ".join(excerpt(name) for name in names if isinstance(name, str))
            raise InputError(f"{self.place(row)} gives {what} a second time, and differently; {remedy}")
        return table


@contextmanager
def open_sheet(path: Path, options: ReadOptions) -> Iterator[Sheet]:
    """Any error while the sheet is open gains the file's name."""
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: is over {MAX_FILE_BYTES // 2**20} MiB, too large for a table of results")
    with open_table(path, options) as table, naming(table.name):
        if table.header is None or any(map(is_number, table.header)):
            raise table.puzzle("needs a header that names its columns, with no name a number")
        cells: dict[str, pd.Series] = {}
        named = [_role(name) for name in table.header]
        for at, (name, loaded) in enumerate(zip(named, table.texts(), strict=True)):
            column = loaded.to_pandas()
            if not name and (column == "").all():
                continue
            if not cells and "dataset" not in named and name not in _ROLES:
                name = "dataset"
            if name in cells:
                raise table.puzzle(f"has two columns for '{excerpt(name)}'; rename or delete one")
            if name and not name.startswith("Unnamed: "):
                cells[name] = column
            elif cells:  # a first column without a name only numbers the rows
                raise table.puzzle(f"column {at + 1} has no name; name it or delete it")
        frame = pd.DataFrame(cells)
        yield Sheet(frame[(frame != "").any(axis="columns")], table.place, options.decimal)


def _role(name: str) -> str:
    return next((role for role, spellings in _ROLES.items() if plain(name) in spellings), name)


def refuse_summary(name: str) -> None:
    if name.lower() in _SUMMARIES:
        raise InputError(f"'{name}' seems to sum up the other rows or columns; delete or rename it")


def spelling_key(names: pd.Series) -> pd.Series:
    """Equal for names that differ only as hand-typed ones do: in case, spacing or a final full stop."""
    return names.str.normalize("NFKC").str.casefold().str.replace(r"\s+", " ", regex=True).str.rstrip(".")
