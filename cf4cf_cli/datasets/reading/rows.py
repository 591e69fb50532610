"""A table's rows once they are coded. Each row that is not kept is counted, or stops the reading."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cf4cf_cli.datasets.reading.account import FileAccount
from cf4cf_cli.datasets.reading.cells import Coded, numbers
from cf4cf_cli.datasets.reading.options import ReadOptions, option
from cf4cf_cli.datasets.reading.table import excerpt
from cf4cf_cli.errors import InputError
from cf4cf_cli.wording import counted


@dataclass
class Rows:
    users: Coded
    items: Coded
    values: np.ndarray | None  # float64
    times: np.ndarray | None
    value_title: str  # in the header, if there is one
    account: FileAccount
    dropped: Counter[str]
    is_target: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.users.codes)

    def keep(self, kept: np.ndarray) -> None:
        if not kept.all():
            self.users, self.items = self.users.take(kept), self.items.take(kept)
            self.values = None if self.values is None else self.values[kept]
            self.times = None if self.times is None else self.times[kept]
            self.is_target = None if self.is_target is None else self.is_target[kept]


@dataclass
class Sieve:
    """Tracks which rows are kept."""

    kept: np.ndarray
    place: Callable[[int], str]
    dropped: Counter[str]
    options: ReadOptions

    def leave_out(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            self.dropped[reason] += int(np.count_nonzero(rows & self.kept))
            self.kept &= ~rows

    def refuse(self, rows: np.ndarray, reason: str, cell: Callable[[int], str], remedy: str) -> None:
        """Stop at these rows, unless the user has asked to drop them."""
        bad = np.flatnonzero(rows & self.kept)
        if len(bad) and not self.options.drop_bad_rows:
            raise InputError(
                f"has {counted(len(bad), 'row')} with {reason}, first on {self.place(int(bad[0]))}: "
                f"'{excerpt(cell(int(bad[0])))}'; {remedy}, or set {option('drop_bad_rows')}"
            )
        self.leave_out(rows, reason)

    def values(self, cells: Coded) -> np.ndarray:
        """The cells as numbers. Rows without a usable one are sifted out."""
        distinct = numbers(cells.texts, self.options.decimal)
        if (missing := self.options.missing) is not None:
            self.leave_out(cells.where(distinct == missing), f"the missing value {missing:g}")
        remedy = "mend the file" + ("" if self.options.wide else f", choose another {option('value_column')}")
        self.refuse(cells.where(np.isnan(distinct)), "a value that is not a number", cells.text, remedy)
        if self.options.scale:
            low, high = self.options.scale
            outside = cells.where((distinct < low) | (distinct > high))
            remedy = f"widen {option('scale')}, set {option('missing')}"
            self.refuse(outside, f"a rating outside {low:g} to {high:g}", cells.text, remedy)
        return distinct[cells.codes]
