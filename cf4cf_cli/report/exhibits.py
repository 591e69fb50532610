"""What a page is made of. All text in here is plain: each format escapes it in its own way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_OPEN_TABLE = 20  # rows; a longer one is folded where it would bury what follows


@dataclass(frozen=True, eq=False)
class Exhibit:
    name: str  # from which its files are named
    title: str
    caption: str  # how to read it
    is_folded: bool = field(default=False, kw_only=True)  # the page shows its title until it is opened


@dataclass(frozen=True, eq=False)
class Chart(Exhibit):
    draw: Callable[[], "Figure"]  # called when it is saved, so that one figure at a time is in memory


class Column(NamedTuple):
    heading: str
    cells: Sequence[str]
    is_numeric: bool = False
    bold: Sequence[bool] = ()


class Cell(NamedTuple):
    text: str
    is_numeric: bool
    is_bold: bool


@dataclass(frozen=True, eq=False)
class Table(Exhibit):
    columns: Sequence[Column]  # as the page and LaTeX show them
    data: pd.DataFrame  # unrounded, for CSV

    @property
    def shown(self) -> list[Column]:
        return [column for column in self.columns if any(column.cells)]

    @property
    def length(self) -> int:
        return len(self.columns[0].cells)

    def rows(self) -> Iterator[list[Cell]]:
        columns = self.shown
        for row in range(self.length):
            yield [Cell(it.cells[row], it.is_numeric, len(it.bold) > 0 and it.bold[row]) for it in columns]


def words(heading: str, values: Any, bold: Any = ()) -> Column:
    return Column(heading, [str(value) for value in values], False, list(bold))


def group_names(heading: str, values: Any) -> Column:
    """A column that gives each name on its first row only."""
    names = pd.Series(list(values), dtype=object)
    return words(heading, names.mask(names.duplicated(), ""))


def numbers(heading: str, values: Any, show: Callable[[Any], str] = "{:,}".format, bold: Any = ()) -> Column:
    return Column(heading, ["" if pd.isna(value) else show(value) for value in values], True, list(bold))


class Section(NamedTuple):
    anchor: str
    title: str
    introduction: str
    parts: Sequence[Exhibit | str]  # a string says why something is not there


class Finding(NamedTuple):
    question: str
    answer: str
    details: Mapping[str, str]  # by metric
    anchor: str  # of the section with the evidence
