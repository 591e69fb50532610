"""What a user can say about a file. Whatever is left unsaid is found from its content."""

import csv
import re
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, StrictInt, model_validator

from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings

Column = Annotated[StrictInt, Field(ge=1)] | str  # a number from 1, or a name in the header
NO_COLUMN = "none"


class Condition(NamedTuple):
    """A test of one column, written as `event=cart,purchase` or `country!=UK`."""

    column: str
    values: list[str]
    is_negated: bool

    def holds(self, cell: str) -> bool:
        return (cell.casefold() in map(str.casefold, self.values)) != self.is_negated


class ReadOptions(Settings):
    user_column: Column | None = None
    item_column: Column | None = None
    value_column: Column | None = None  # ratings or counts; "none" for plain events
    time_column: Column | None = None  # "none" to ignore the times
    feedback: Literal["explicit", "counts", "events"] | None = None
    scale: tuple[float, float] | None = None  # the lowest and highest possible rating
    missing: float | None = None  # the value that stands for "not rated"
    only: str | None = None  # the rows to keep, as "event=cart,purchase"
    target: str | None = None  # the rows that count as hits, in the same form
    since: date | None = None  # earlier rows are left out
    drop_self_loops: bool = False  # where the items are other users
    item_separator: str | None = Field(None, min_length=1)  # in a cell that lists items; "none" if none does
    adjacency: bool = False  # each line is a user and then that user's items
    wide: bool = False  # a row for each user and a column for each item
    skip_columns: int = Field(0, ge=0)  # leading columns of a wide matrix that are not items
    separator: str | None = Field(None, min_length=1)
    escape: str | None = Field(None, pattern=r"^[!-~]$")  # the character that escapes a quote
    header: bool | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None  # as for strptime, or "day-first", "month-first" or "days"
    member: str | None = None  # the file to read inside an archive
    sheet: str | None = None
    drop_bad_rows: bool = False

    @property
    def conditions(self) -> dict[str, Condition]:
        found = {}
        for key in filter(lambda key: getattr(self, key) is not None, ("only", "target")):
            if not (parts := re.fullmatch(r"\s*([^=]*[^=!<>~\s])\s*(!?)=([^\r\n]+)", getattr(self, key))):
                raise InputError(f"{option(key)} is a column and its values: event=cart,buy or country!=UK")
            values = next(csv.reader([parts[3]], skipinitialspace=True))
            found[key] = Condition(parts[1], [value.strip() for value in values], bool(parts[2]))
        return found

    def to_dict(self) -> dict[str, Any]:
        """Those that were set, as advice and a saved model hold them."""
        return self.model_dump(mode="json", exclude_defaults=True)

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.scale and self.scale[0] >= self.scale[1]:
            raise InputError(f"{option('scale')} is the lowest rating and then the highest, such as 1 and 5")
        if self.scale and self.feedback in ("counts", "events"):
            raise InputError(f"{self.feedback} have no scale; remove {option('scale')}")
        if re.search(r'["\r\n\0]', f"{self.separator}{self.escape}") or self.escape == (self.separator or ""):
            raise InputError(f"{option('separator')} and {option('escape')} must differ, and be no quote")
        if self.skip_columns and not self.wide:
            raise InputError(f"{option('skip_columns')} is for a wide matrix; set {option('wide')} too")
        of_long_form = self.conditions, self.item_column, self.value_column, self.time_column, self.adjacency
        if self.wide and any(of_long_form):
            raise InputError(f"with {option('wide')}, only the user column can be set")
        return self


def option(key: str) -> str:
    """A reading option as messages name it: the flag, and the key of a config."""
    return f"--{key.replace('_', '-')} (config: {key})"
