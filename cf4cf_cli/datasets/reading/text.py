"""Delimited text as a `Table`. pyarrow parses a regular file in UTF-8, and the csv module any other."""

import codecs
import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, read_csv
from pyarrow.csv import ReadOptions as BlockOptions

from cf4cf_cli.datasets.reading.cells import UNDECODED, is_code
from cf4cf_cli.datasets.reading.header import MAX_TITLE_ROWS, find_start, names_ids
from cf4cf_cli.datasets.reading.options import ReadOptions, option
from cf4cf_cli.datasets.reading.table import SAMPLE_ROWS, Columns, Records, Table, excerpt, is_few, is_filled
from cf4cf_cli.errors import InputError
from cf4cf_cli.wording import counted

MAX_LINE_BYTES = 2**21
_SEPARATORS = {"tab": "\t", "::": "::", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
_NAMED = _SEPARATORS | {"\\t": "\t", "none": "\x1d"}  # no file has the last one
# Spaces separate such a line, although it holds a decimal comma or a tab.
_SPACED = re.compile(r"[^,\s]+ +[^,\s]+( +-?\d+(,\d+)?)+|(?=.* )\d+[ \t]+\d+([ \t]+[\d.]+)+")

codecs.register_error("cf4cf-mark", lambda error: (UNDECODED, error.end))
csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))


def open_text(path: Path, encoding: str | None) -> TextIO:
    """A byte-order mark decides the encoding, then `encoding`, and otherwise it is UTF-8."""
    with path.open("rb") as file:
        marked = json.detect_encoding(file.read(4))
    try:
        return path.open(encoding=encoding if encoding and marked == "utf-8" else marked, errors="cf4cf-mark")
    except (LookupError, ValueError):
        raise InputError(f"'{encoding}' is no encoding of text; change {option('encoding')}") from None


class _Dialect(NamedTuple):
    separator: str
    escape: str | None
    quote: str | None

    @property
    def delimiter(self) -> str:
        return self.separator if len(self.separator) == 1 else "\x1f"

    def tidy(self, line: str) -> str:
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"has a line of more than {MAX_LINE_BYTES // 2**20} MiB, so it is not a table")
        if self.separator == " ":
            return " ".join(line.split()) + "\n"
        return line.replace(self.separator, self.delimiter)

    def parse(self, lines: Iterable[str], strict: bool = False) -> Any:
        form: Any = {"delimiter": self.delimiter, "escapechar": self.escape, "quotechar": self.quote}
        return csv.reader(map(self.tidy, lines), skipinitialspace=True, strict=strict, **form)

    def consistency(self, lines: list[str]) -> float:
        """How regular the rows and how clean the cells are (van den Burg, Nazábal & Sutton, 2019)."""
        from clevercsv import consistency, dialect

        form = dialect.SimpleDialect(self.delimiter, self.quote or "", self.escape or "")
        text = "".join(map(self.tidy, lines))[: 2**15].rstrip("\n").replace("\0", "")  # it refuses NUL
        return consistency.ConsistencyDetector().compute_consistency_scores(text, [form])[form].Q or 0


def _find_dialect(lines: list[str], options: ReadOptions) -> _Dialect:
    """The separators that split most rows are candidates, and CleverCSV chooses among them."""
    given, has_quotes = options.separator, '"' in "".join(lines)
    dialects = [
        _Dialect(separator, options.escape, quote)
        for separator in ([_NAMED.get(given, given)] if given else _SEPARATORS.values())
        # Commas and semicolons are so common inside cells that their files must use quotes. Others may not.
        for quote in (('"', None) if has_quotes and separator not in ",;" else ('"',))
    ]
    rows = {it: list(it.parse(lines)) for it in dialects if it.delimiter != options.escape}
    found = [it for it in rows if given or 2 * sum(len(row) > 1 for row in rows[it]) >= len(rows[it])]
    found = [it for it in found if any(map(names_ids, rows[it][:MAX_TITLE_ROWS]))] or found
    found = [it for it in found if given or it.separator != " " or _are_cells(rows[it])]
    is_spaced = all(_SPACED.fullmatch(line.strip()) for line in lines[len(lines) > 1 :])
    is_spaced = is_spaced and all(len(line.split()) > 1 for line in lines[:1])  # unlike `item;title`
    found = [it for it in found if (it.separator == " ") == is_spaced] or found  # spaces come last
    found = [it for it in found if _start_with_ids(rows[it])] or found
    if len(found) > 1:
        return max(found, key=lambda it: it.consistency(lines))
    return found[0] if found else _Dialect(_NAMED["none"], options.escape, '"')


def _start_with_ids(rows: list[list[str]]) -> bool:
    """True of `7,20,a|b|c|d` split at commas, although pipes split it as regularly into more cells."""
    return sum(len(row) > 1 and is_code(row[0]) and is_code(row[1]) for row in rows) > 0.9 * len(rows)


def _are_cells(rows: list[list[str]]) -> bool:
    """Whether the words of lines are cells, and not those of names such as `The Big Sleep`."""
    most = Counter(map(len, rows)).most_common(1)[0][1] if rows else 0
    return 10 * max(most, sum(is_code(row[0].rstrip(":")) for row in rows if row)) > 6 * len(rows)


def text_table(path: Path, options: ReadOptions) -> Table:
    with open_text(path, options.encoding) as file:
        lines, encoding = list(filter(str.strip, file.readlines(MAX_LINE_BYTES)[:SAMPLE_ROWS])), file.encoding
    if "\0" in "".join(lines) and re.search(f"[\0{UNDECODED}]", lines[0]):  # a later NUL may be in a note
        remedy = f"export it as CSV or, if it is UTF-16 text, set {option('encoding')} to utf-16-le or -be"
        raise InputError(f"has NUL bytes, and is of no known format; {remedy}")
    heads = [line.strip() for line in lines if re.fullmatch(r"\w{0,20}\d(:|\|\d+)\s*", line)]
    is_rare = 2 * sum("|" in line for line in lines) < len(lines)
    if heads and heads[0] in map(str.strip, lines[:2]) and is_rare:
        form = f"blocks below ids such as '{heads[0]}', as in the Netflix Prize's files"
        raise InputError(f"is made of {form}; rewrite it with the user and the item on every line")
    dialect = _find_dialect(lines, options)
    first = list(islice((it for it in _records(path, options, dialect) if is_filled(it[1])), len(lines)))
    start = find_start([cells for _, cells in first], options)
    first_line, width = first[start.first_row][0], start.width

    other_form = f"check {option('separator')}; every line needs a user, one item and the same other cells"
    are_firsts_unique = len({cells[0] for _, cells in first}) == len(first)
    if may_be_adjacency := not start.header and ":" not in lines[0] and are_firsts_unique:
        other_form = f"if each line is a user and then that user's items, set {option('adjacency')}"

    def records() -> Records:
        bad, n_rows = list[str](), 0
        for line, cells in _records(path, options, dialect, first_line):
            if len(cells := start.fitted(cells)) == width:
                n_rows += 1
                yield line, cells
            elif is_filled(cells):
                bad.append("" if bad else f"line {line}: '{excerpt(dialect.separator.join(cells))}'")
        if bad and not (options.drop_bad_rows and len(bad) <= n_rows):
            problem = f"has {counted(len(bad), 'row')} without the usual {width} cells, first on {bad[0]}"
            # In a list of each user's items, most users may have only one.
            is_damage = is_few(len(bad), len(bad) + n_rows) and not (may_be_adjacency and width == 2)
            remedy = f"set {option('drop_bad_rows')}" if is_damage else other_form
            raise InputError(f"{problem}; mend them, or {remedy}")
        dropped["too few or too many cells"] = len(bad)

    def load(wanted: Sequence[int]) -> Columns:
        columns = None
        if encoding.startswith("utf-8") and not start.ends_in_list:
            with suppress(pa.ArrowInvalid):  # the slow way finds the fault, or copes with it
                columns = _parse_quickly(path, dialect, first_line, width, wanted)
        columns = columns or table.load(wanted)
        if start.n_rows and len(columns[0]) < start.n_rows and not options.drop_bad_rows:
            raise InputError(f"ends after {len(columns[0]):,} of {start.n_rows:,} entries; copy it afresh")
        return columns

    dropped: Counter[str] = Counter()
    kind = next((word for word in _SEPARATORS if _NAMED[word] == dialect.separator), repr(dialect.separator))
    table = Table.of_rows(f"{kind}-separated text {start.remark}", start.header, width, "line", records)
    return replace(table, load=load, dropped=dropped)


def _records(path: Path, options: ReadOptions, dialect: _Dialect, first_line: int = 1) -> Records:
    with open_text(path, options.encoding) as file:
        last = ""
        reader = dialect.parse((last := line for line in islice(file, first_line - 1, None)), strict=True)
        while True:
            number = first_line + reader.line_num
            try:
                yield number, next(reader)
            except StopIteration:
                return
            except csv.Error:
                if first_line + reader.line_num > number + 1:  # it has swallowed the lines after it
                    remedy = f"mend it or, if a character escapes quotes, set {option('escape')}"
                    raise InputError(f"line {number} has a quote that is not closed; {remedy}") from None
                yield number, next(dialect.parse([last]))


def _parse_quickly(
    path: Path, dialect: _Dialect, first_line: int, width: int, wanted: Sequence[int]
) -> Columns | None:
    """None where pyarrow might read the file otherwise than the csv module does."""
    mark, step = dialect.separator[0], len(dialect.separator)  # to pyarrow, `::` has an empty cell inside
    is_quoted = bool(dialect.quote) and any(b'"' in block for block in _blocks(path))
    if dialect.separator != mark * step or not mark.isascii() or (is_quoted and step > 1):
        return None
    every = list(map(str, range((width - 1) * step + 1)))
    kinds = {str(at * step): pa.string() for at in wanted}
    blocks = BlockOptions(block_size=MAX_LINE_BYTES, skip_rows=first_line - 1, column_names=every)
    quote, escape = is_quoted and '"', dialect.escape or False
    form = ParseOptions(delimiter=mark, quote_char=quote, escape_char=escape, newlines_in_values=is_quoted)
    with pa.OSFile(str(path)) as file:
        table = read_csv(file, blocks, form, ConvertOptions(include_columns=list(kinds), column_types=kinds))
    if not is_quoted:
        return table.columns
    # With fewer rows than lines, a quote may have swallowed some. After a space, pyarrow does not see one.
    counts = [(block.count(b"\n"), f'{mark} "'.encode() in block, block[-1:]) for block in _blocks(path)]
    n_lines = sum(count[0] for count in counts) + (counts[-1][2] != b"\n") - (first_line - 1)
    return table.columns if len(table) == n_lines and not any(count[1] for count in counts) else None


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")
