"""`Table`: what every format looks like to the rest of the reader."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

import pyarrow as pa

from cf4cf_cli.datasets.reading.cells import UNDECODED, Categorical, encode
from cf4cf_cli.datasets.reading.options import option
from cf4cf_cli.errors import InputError, NoRowsError

SAMPLE_ROWS = 1000
MAX_COLUMNS = 1000  # outside a wide matrix
_REENCODE = (
    f"save the file as UTF-8, or set {option('encoding')} to the one it has, such as cp1252 "
    "(Western European), cp1251 (Cyrillic), gbk or shift_jis"
)

Columns = list[pa.ChunkedArray]
Records = Iterator[tuple[int, list[str]]]  # each row's number in the file, and its cells


@dataclass
class Table:
    format: str
    header: list[str] | None
    width: int
    sample: Callable[[int], list[str]]  # a column's first cells, as text
    load: Callable[[Sequence[int]], Columns]  # all rows of the columns with these indices
    place: Callable[[int], str] = lambda row: f"row {row + 1}"  # where a loaded row is in the file
    name: str = "the data frame"
    dropped: Counter[str] = field(default_factory=Counter)  # rows that were left out, by reason

    @classmethod
    def of_rows(
        cls, format: str, header: list[str] | None, width: int, unit: str, records: Callable[[], Records]
    ) -> "Table":
        """`records` starts afresh on each call, so that only the wanted columns are held in memory."""

        def load(wanted: Sequence[int]) -> Columns:
            rows, batches = ([cells[at] for at in wanted] for _, cells in records()), []
            while batch := list(islice(rows, 10**6 // len(wanted) + 1)):
                batches.append([pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)])
            return list(map(pa.chunked_array, zip(*batches, strict=True)))

        def place(row: int) -> str:
            return f"{unit} {next(islice(records(), row, None), '?')[0]}"

        first = cache(lambda: [cells for _, cells in islice(records(), SAMPLE_ROWS)])
        return cls(format, header, width, lambda at: [cells[at] for cells in first()], load, place)

    def check_size(self, is_wide: bool) -> "Table":
        if self.width > MAX_COLUMNS and not is_wide:
            remedy = f"keep those that are needed or, for a column for each item, set {option('wide')}"
            raise InputError(f"has {self.width:,} columns, and the limit is {MAX_COLUMNS:,}; {remedy}")
        if not self.width or not self.sample(0):
            raise NoRowsError("has no rows of data")
        return self

    def texts(self) -> list[pa.Array]:
        """Every column as trimmed text."""
        if UNDECODED in "".join(self.header or ()):
            raise self.puzzle("")
        columns = list(map(encode, self.load(range(self.width))))
        refuse_undecoded(columns, self.place)
        return [column.decoded() for column in columns]

    def puzzle(self, problem: str) -> InputError:
        """An error that shows the first rows. A header that does not decode is the likelier cause."""
        if self.header and UNDECODED in (line := " | ".join(self.header)):
            return InputError(f"the header line does not decode: '{excerpt(line)}'; {_REENCODE}")
        first = zip(*(self.sample(at)[:3] for at in range(min(self.width, 50))), strict=True)
        rows = [self.header, *first] if self.header else first
        return InputError(f"{problem}. It starts:" + "".join(f"\n  {excerpt(' | '.join(r))}" for r in rows))


def refuse_undecoded(columns: Iterable[Categorical], place: Callable[[int], str]) -> None:
    for column in columns:
        for row in column.matches(UNDECODED).nonzero()[0][:1].tolist():
            raise InputError(f"{place(row)} does not decode: '{excerpt(column.text(row))}'; {_REENCODE}")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Give every error the file's name."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except (OSError, pa.ArrowException, UnicodeError, OverflowError) as error:
        raise InputError(f"{name}: cannot be read ({excerpt(str(error))})") from None


def excerpt(text: str) -> str:
    """A file's text, made short and safe for a terminal."""
    shown = (c if c.isprintable() else " " for c in text[:100].replace(UNDECODED, "\ufffd"))
    return "".join(shown) + "..." * (len(text) > 100)


def is_filled(cells: Iterable[str]) -> bool:
    return bool("".join(cells).strip())


def is_few(bad: int, total: int) -> bool:
    """Whether bad rows are few enough to be damage, and not a sign that the whole reading is wrong."""
    return 2 * bad <= total and bad <= max(3, total // 10)
