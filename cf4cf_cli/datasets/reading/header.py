"""Where the data starts in a text file or a sheet, below any titles and the header, and how wide it is."""

import re
from collections import Counter
from typing import NamedTuple

from cf4cf_cli.datasets.reading import names
from cf4cf_cli.datasets.reading.cells import LIST_MARK, is_blank, is_code, is_number, is_time
from cf4cf_cli.datasets.reading.options import ReadOptions
from cf4cf_cli.datasets.reading.table import MAX_COLUMNS, excerpt, is_filled
from cf4cf_cli.errors import InputError, NoRowsError

MAX_TITLE_ROWS = 30
MATRIX_MARKET = "%%matrixmarket"
_ENOUGH_ROWS = 10  # to say that all ids have digits


class Start(NamedTuple):
    header: list[str] | None
    first_row: int  # of the data
    width: int
    remark: str  # on the header and titles, for the account
    ends_in_list: bool = False  # the last column stands for all the remaining cells
    n_rows: int | None = None  # if the file states it

    def fitted(self, cells: list[str]) -> list[str]:
        if self.ends_in_list and len(cells) >= (last := self.width - 1):
            return [*cells[:last], LIST_MARK.join(filter(None, cells[last:]))]
        return cells


def find_start(rows: list[list[str]], options: ReadOptions) -> Start:
    """`rows` are the first ones that are not empty."""
    start = rows and (_matrix_market(rows) or _adjacency(rows, options) or _table(rows, options))
    if not start or start.first_row >= len(rows):
        raise NoRowsError("has no rows of data")
    return start


def names_ids(row: list[str]) -> bool:
    """Whether a row names both a user and an item column."""
    are_words = len(row) <= MAX_COLUMNS and not any(map(is_number, row))
    return are_words and bool(names.best(row, names.USER) and names.best(row, names.ITEM))


def _matrix_market(rows: list[list[str]]) -> Start | None:
    """A banner, comments and a line of sizes, and then a row, a column and any value on each line."""
    if (banner := [word.lower() for word in rows[0]])[0] != MATRIX_MARKET:
        return None
    if banner[2::2] != ["coordinate", "general"] or banner[3] == "complex":
        raise InputError("is a Matrix Market file, but not of the form 'coordinate real general'; save it so")
    sizes = next((at for at, row in enumerate(rows) if not row[0].startswith("%")), len(rows))
    header = ["user", "item", "value"][: 3 - (banner[3] == "pattern")]
    if sizes == len(rows) or not re.fullmatch(r"\d+ \d+ \d{1,18}", " ".join(rows[sizes])):
        raise InputError("is a Matrix Market file without its line of sizes; copy it afresh")
    remark = "in Matrix Market's form, with a row for each user"
    return Start(header, sizes + 1, len(header), remark, n_rows=int(rows[sizes][2]))


def _adjacency(rows: list[list[str]], options: ReadOptions) -> Start | None:
    """Lines of very different lengths that hold only ids, and that each start with an id of their own."""
    has_header = names.is_heading(rows[0][0]) if options.header is None else options.header
    body = ["\0".join(map(str.strip, row)).rstrip("\0").split("\0") for row in rows[has_header:]]
    lengths = Counter(map(len, body))
    is_likely = (
        not (options.wide or options.item_column or (has_header and is_filled(rows[0][2:])))
        and len(lengths) > 2
        and max(lengths.values()) <= 0.8 * len(body)
        and len({row[0] for row in body}) == len(body)
        and all(is_code(cell) for row in body for cell in row)
    )
    start = Start(["user", "items"], int(has_header), 2, "with a user and then that user's items", True)
    return start if options.adjacency or is_likely else None


def _table(rows: list[list[str]], options: ReadOptions) -> Start:
    widths, top = Counter(len(row) for row in rows if len(row) > 1), rows[:MAX_TITLE_ROWS]
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    untitled = [n for n, row in enumerate(top) if not _is_title(row)] or [0]
    full = next((n for n in untitled if len(top[n]) == width), untitled[0])
    named = next((n for n, row in enumerate(top) if names_ids(row)), None)
    # Rows of numbers above such a row make it the header of a second export, pasted below the first.
    at = full if named is None or any(is_number(row[0]) for row in top[full:named]) else named
    body = [row for row in rows[at + 1 :] if len(row) == width]
    if options.header is False or not (
        options.header or at == named or _is_header(rows[at], body, options.wide)
    ):
        # With no header to vouch for it, a short row may be damaged data and not a title.
        is_numbering = rows[0] == list(map(str, range(width))) and body  # as pandas heads unnamed columns
        first = 1 if is_numbering and not any(is_number(row[0]) for row in body) else untitled[0]
        return Start(None, first, width, "without a header" + _titled(rows[:first]))
    header = [cell.strip() for cell in rows[at]]
    is_list = names.is_item_list(header[-1]) or names.fits(header[-1], "^list|listof|list$|features$|vector$")
    tails = [row[len(header) - 1 :] for row in rows[at + 1 :]]
    ends_in_list = any(len(tail) > 1 for tail in tails) and (
        is_list or all(len(tail) > 2 and all(map(is_number, tail)) for tail in tails)
    )
    if ends_in_list or any(header[width:]) or any(is_filled(row[len(header) :]) for row in body):
        width = len(header)  # so that the rows that disagree with the header are reported
    remark = "with a header" + _titled(rows[:at])
    return Start((header + [""] * width)[:width], at + 1, width, remark, ends_in_list)


def _titled(titles: list[list[str]]) -> str:
    return f", below the title '{excerpt(' '.join(titles[0]).strip())}'" if titles else ""


def _is_title(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) <= 1 or bool(re.search(r"^(# |% |%$)|:$", cells[0]))


def _is_header(first: list[str], body: list[list[str]], wide: bool) -> bool:
    """Whether a row holds names, unlike the rows below it."""
    if wide and not first[0].strip() and all(cell.strip() for cell in first[1:]):
        return all(row[0].strip() for row in body)  # the empty corner of a labelled matrix
    if len(first := first[:MAX_COLUMNS]) == 1:
        return names.is_heading(first[0]) or bool(names.best(first, names.ITEM[:1]))
    if not wide and any(is_number(cell) or is_time(cell) for cell in first):
        return False
    if not body and names.best(first, names.USER[:1]) and not re.search(r"\d", "".join(first)):
        # An export with no rows, unless it is like `visitor,milk`, a history of one row.
        return len(first) > 2 or any(names.fits(cell, names.THING_ID) for cell in first)
    columns = [Counter(column) for column in zip(first, *body, strict=False)]
    for cell, column in zip(first, columns, strict=False):
        below = [other for other in column.elements() if other != cell and not is_blank(other)]
        if below and column[cell] == 1 and not is_blank(cell) and not is_number(cell):
            lacks_digits = [not re.search(r"\d", other) for other in (cell, *below)]
            are_numbers = all(is_number(other) or is_time(other) for other in below)
            if (
                names.is_heading(cell)
                or are_numbers
                or (len(below) >= _ENOUGH_ROWS and lacks_digits[0] > any(lacks_digits[1:]))
            ):
                return True
    # Words that never come again, while most rows share an id with another, may be either.
    is_alone = [
        all(column[cell] == 1 for column, cell in zip(columns, row, strict=False)) for row in (first, *body)
    ]
    are_words = not any(is_blank(cell) or re.search(r"\d", cell) for cell in first)
    if are_words and is_alone[0] and len(body) > max(2, 2 * sum(is_alone[1:])):
        remedy = "set --header or --no-header (config: header)"
        raise InputError(f"'{excerpt(' | '.join(first))}' may be a header or a row of data; {remedy}")
    return False
