"""The reader's flags, for every command that takes a ratings file."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click
from pydantic import ValidationError

from cf4cf_cli.datasets.reading.options import ReadOptions
from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings

Checked = TypeVar("Checked", bound=Settings)

_COLUMN = {"metavar": "NAME|N"}
_CONDITION = {"metavar": "COLUMN=VALUES"}
_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "--user-column": ("The users' column, by name or by number from 1.", _COLUMN),
    "--item-column": ("The items' column.", _COLUMN),
    "--value-column": ("The column of ratings or counts, or 'none'.", _COLUMN),
    "--time-column": ("The column of times, or 'none'.", _COLUMN),
    "--feedback": ("What the values are.", {"type": click.Choice(["explicit", "counts", "events"])}),
    "--scale": ("The lowest and highest possible rating.", {"type": (float, float), "metavar": "LOW HIGH"}),
    "--missing": ("The value that means 'not rated'.", {"type": float, "metavar": "VALUE"}),
    "--only": ("Keep only such rows, as in event=cart,purchase or country!=UK.", _CONDITION),
    "--target": ("Count only such rows as hits, as in event=purchase. All rows train.", _CONDITION),
    "--since": ("Leave out the rows before this day.", {"metavar": "YYYY-MM-DD"}),
    "--drop-self-loops": ("Leave out the rows whose item is their user.", {"is_flag": True}),
    "--item-separator": ("What separates the items in a cell that lists several, or 'none'.", {}),
    "--adjacency": ("Read each line as a user and then that user's items.", {"is_flag": True}),
    "--wide": ("Read a row for each user and a column for each item.", {"is_flag": True}),
    "--skip-columns": ("Leading columns of a wide matrix that are not items.", {"type": int, "metavar": "N"}),
    "--separator": ("What separates cells, such as ';', 'tab' or 'space'.", {}),
    "--escape": ("The character that escapes a quote.", {"metavar": "CHARACTER"}),
    "--header/--no-header": ("Whether the first row names the columns.", {}),
    "--encoding": ("The text's encoding, such as cp1252, if it is not UTF-8.", {"metavar": "NAME"}),
    "--decimal": ("The decimal mark.", {"type": click.Choice([".", ","])}),
    "--date-format": (
        "day-first, month-first, days, or a pattern such as '%d/%m/%Y'.",
        {"metavar": "FORMAT"},
    ),
    "--member": ("The file to read inside an archive.", {"metavar": "NAME"}),
    "--sheet": ("The sheet to read in a workbook.", {"metavar": "NAME"}),
    "--drop-bad-rows": ("Leave out and count the rows that cannot be read.", {"is_flag": True}),
}


def from_flags(settings: type[Checked], flags: dict[str, Any]) -> Checked:
    """Settings from the flags that were given. An error names its flag."""
    try:
        return settings(**{key: value for key, value in flags.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        flag = "".join(f"--{key}: ".replace("_", "-") for key in problem["loc"][:1])
        raise InputError(flag + problem["msg"].removeprefix("Value error, ")) from None


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags to a command, which gets them as one argument, `options: ReadOptions`."""

    @wraps(command)
    def with_options(*args: Any, **values: Any) -> Any:
        options = from_flags(ReadOptions, {key: values.pop(key) for key in ReadOptions.model_fields})
        return command(*args, options=options, **values)

    for flag, (text, settings) in reversed(_FLAGS.items()):
        click.option(flag, default=None, help=text, **settings)(with_options)
    return with_options
