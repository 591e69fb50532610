"""The one reader: files or a data frame in, `Events` and an account of the reading out.

`formats` opens a file as a `Table`, `columns` finds which column is which, `rows` codes and filters the rows,
and `dataset` joins the files. They load on first use, so that checking a config does not import pyarrow.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.reading import names
from cf4cf_cli.datasets.reading.options import ReadOptions
from cf4cf_cli.errors import InputError
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

REVISION = 5  # raise it when the same file and options could give other events


@dataclass(frozen=True)
class FileAccount:
    name: str
    format: str  # such as "comma-separated text with a header"
    columns: dict[str, str]  # from user, item, value and time to the file's column
    unused: list[str]
    date_order: str | None = None  # "day-first" or "month-first", if it has dates like 01/08/2024


@dataclass(frozen=True, eq=False)
class Reading:
    events: Events
    files: list[FileAccount]
    rows: int  # those that were kept
    dropped: dict[str, int]  # how many rows were left out, by reason
    value_range: tuple[float, float]  # as in the file; events count 1
    feedback_reason: str
    warnings: list[str]
    frame_users: "pd.api.extensions.ExtensionArray | None"  # by code, the ids as a data frame gave them
    frame_items: "pd.api.extensions.ExtensionArray | None"

    @property
    def user_ids(self) -> "pa.Array":
        """Text, by code. Codes follow the sorted ids, so the order of the rows plays no part."""
        return self.events.user_ids

    @property
    def item_ids(self) -> "pa.Array":
        return self.events.item_ids

    @property
    def duplicates(self) -> int:
        return self.rows - self.events.shape.ratings

    @property
    def notes(self) -> list[str]:
        """What was merged or left out, and what looks odd."""
        notes = [f"left out {counted(count, 'row')} with {reason}" for reason, count in self.dropped.items()]
        if duplicates := self.duplicates:
            rule = "the latest rating counts" if self.events.feedback == "explicit" else "they add up"
            notes.append(f"merged {counted(duplicates, 'repeat')} of a user and item: {rule}")
        return notes + self.warnings

    def describe(self) -> list[str]:
        """A few lines that let a user check the reading."""
        lines = []
        for file in self.files:
            lines.append(f"{file.name}: {file.format}")
            lines.append("columns: " + ", ".join(f"{role} = {name}" for role, name in file.columns.items()))
        span = "from {:g} to {:g}".format(*self.events.scale or self.value_range)
        kind = {"explicit": f"explicit ratings {span}", "counts": f"counts {span}", "events": "events"}
        lines.append(f"feedback: {kind[self.events.feedback]} ({self.feedback_reason})")
        if (marks := self.events.is_target) is not None:
            lines.append(f"targets: {marks.sum():,} of {counted(len(marks), 'row')}; only they count as hits")
        return lines + self.notes


def read_files(
    paths: Sequence[Path],
    options: ReadOptions | None = None,
    test: Sequence[Path] = (),
    excerpt_of: Events | None = None,
) -> Reading:
    """Read several files as one dataset. The rows of `test` files are marked for a given split.

    An excerpt is a few rows of a log, so it need not look like a whole one, nor have every value of a filter.
    The log's own ids tell whether its `12.0` is `12`.
    """
    from cf4cf_cli.datasets.reading import dataset, formats

    if not paths:
        raise InputError("there is no file to read")
    options = options or ReadOptions()
    with ExitStack() as stack:
        tables = [stack.enter_context(formats.open_table(Path(path), options)) for path in (*paths, *test)]
        return dataset.read_tables(tables, options, len(test), excerpt_of=excerpt_of)


def read_frame(
    frame: "pd.DataFrame", options: ReadOptions | None = None, excerpt_of: Events | None = None
) -> Reading:
    import pandas as pd

    from cf4cf_cli.datasets.reading import dataset, formats, table

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"the data is a {type(frame).__name__}; make a pandas DataFrame of it")
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    options, whole = options or ReadOptions(), formats.frame_table(frame)
    with table.naming(whole.name):
        whole.check_size(options.wide)
    return dataset.read_tables([whole], options, frame=frame, excerpt_of=excerpt_of)


def read_table(path: Path, options: ReadOptions | None = None) -> "pa.Table":
    """A side file, such as lists, ids or titles, as text. Without a header, every column's name is empty."""
    import pyarrow as pa

    from cf4cf_cli.datasets.reading import cells, formats, table

    options = options or ReadOptions()
    with formats.open_table(Path(path), options) as found, table.naming(found.name):
        is_split = found.format.startswith("space") and found.width == 2 and not options.separator
        if not is_split or found.header or all(map(cells.is_code, found.sample(0))):
            texts = pa.table(columns := found.texts(), found.header or [""] * found.width)
            return texts.take(
                cells.to_arrow(np.flatnonzero(np.any([cells.matching(it, ".") for it in columns], 0)))
            )
    return read_table(path, options.model_copy(update={"separator": "none"}))  # names, such as "Gadget 25"


def id_columns(header: Sequence[str], role: str) -> list[int]:
    """The columns of a side file whose names fit "user" or "item" best: one, none, or several that tie."""
    return names.best(header, names.USER if role == "user" else names.ITEM)


def find_id_column(table: "pa.Table", role: str) -> int | None:
    """The only one of `id_columns`, or None. A tie is an `InputError`."""
    if len(found := id_columns(table.column_names, role)) > 1:
        raise InputError(f"both column {found[0] + 1} and {found[1] + 1} may hold the {role}s; rename one")
    return found[0] if found else None


def normalize_ids(ids: "pa.Array | pa.ChunkedArray", known: "pa.Array | None" = None) -> "pa.Array":
    """A whole column of ids, of any type, as the text that the reader makes of them. A gap becomes empty."""
    from cf4cf_cli.datasets.reading.cells import encode, plain_ids

    return plain_ids(encode(ids), known).decoded()
