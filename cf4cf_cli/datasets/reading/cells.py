"""What single cells look like, and whole columns as codes, ids or numbers."""

import re
import unicodedata
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf4cf_cli.datasets.reading.options import option
from cf4cf_cli.errors import InputError

UNDECODED = "\uffff"  # stands for bytes that do not decode; Unicode keeps it free for such uses
LIST_MARK = "\x1e"  # joins the elements of a list into one text
MANY_ROWS = 10**6  # from here on, varied ids are worth coding with numpy
SLOT_BITS = 22

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BLANKS = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "\\n"}
_TRUTHS = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*[.,]?|[.,]\d+)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_DATE = re.compile(
    r"((19|20)\d\d([-/.])\d\d?\3\d\d?|\d\d?([-/.])\d\d?\4(\d{4}|\d\d))($|[ T,])"
    r"|(19|20)\d\d-(0\d|1[0-2])$"
    rf"|([a-z]+,? )?(\d\d?(st|nd|rd|th)?[-. ]*{_MONTH}|{_MONTH}\.? +\d\d?(st|nd|rd|th)?)[-., ]+\d\d",
    re.IGNORECASE,
)
# Seconds from 1989 to 2039, or a finer unit; or a date as eight digits.
_NUMERIC_TIME = re.compile(r"([6-9]\d{8}|1\d{9}|2[01]\d{8})(\d{3}){0,3}([.,]\d+)?|(19|20)\d\d[01]\d[0-3]\d")
_SAVED_AS_FLOAT = r"^(-?\d+)[.,]0+$"
_SAVED_BY_NUMPY = r"^\d\.\d{18}e\+(0\d|1[0-4])$"
_LARGEST = 1e30  # sums must fit in single precision


class Categorical(NamedTuple):
    """A column as indices into a list of texts. A text may be listed twice."""

    codes: np.ndarray  # int32
    texts: pa.Array

    def take(self, rows: np.ndarray) -> "Categorical":
        return Categorical(self.codes[rows], self.texts)

    def text(self, row: int) -> str:
        return self.texts[self.codes[row]].as_py()

    def decoded(self) -> pa.Array:
        return self.texts.take(to_arrow(self.codes))

    def equals(self, text: str) -> np.ndarray:
        is_as_long = to_numpy(pc.binary_length(self.texts)) == len(text.encode())
        return self.where(is_as_long & (to_numpy(pc.find_substring(self.texts, text)) == 0))

    def map(self, test: Callable[[str], bool]) -> np.ndarray:
        return np.array(list(map(test, self.texts.to_pylist())), bool)

    def matches(self, pattern: str) -> np.ndarray:
        return self.where(matching(self.texts, pattern))

    def where(self, is_such: np.ndarray) -> np.ndarray:
        """A mask of the texts as one of the rows."""
        return is_such[self.codes] if is_such.any() else np.zeros(len(self.codes), bool)


def is_blank(cell: str) -> bool:
    """Whether a cell stands where a number is missing. Ids are never judged so: `NA` is an id."""
    return cell.strip().lower() in _BLANKS


def is_code(cell: str) -> bool:
    """Whether a cell is one word with a digit in it, as most ids are."""
    return bool(re.fullmatch(r"(?=\D*\d)[\w-]+", cell))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NUMBER.fullmatch(_plain_number(cell)))


def is_date(cell: str) -> bool:
    return len(cell) < 60 and bool(_DATE.match(cell.strip()))


def is_time(cell: str) -> bool:
    return is_date(cell) or bool(_NUMERIC_TIME.fullmatch(cell.strip()))


def cell_text(cell: object) -> str:
    """A typed cell as a text file would hold it."""
    if isinstance(cell, float | np.floating):
        is_whole = cell.is_integer() and abs(float(cell)) <= 2 / float(np.finfo(type(cell)).eps)  # and exact
        return str(int(cell)) if is_whole else "" if np.isnan(cell) else str(cell)
    if isinstance(cell, list | tuple | set | np.ndarray):
        return LIST_MARK.join(map(cell_text, cell))
    if isinstance(cell, bytes):
        text = cell.decode(errors="surrogateescape")
        is_text = text.isprintable() and text == text.strip()  # trimming would make one id of several
        return text if is_text else str(UUID(bytes=cell)) if len(cell) == 16 else cell.hex()
    return "" if cell is None else str(cell)


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Cells of any type as text. A null becomes an empty text."""
    if re.search("binary|list|extension|float|double", str(cells.type)):
        # A gap makes floats of whole numbers, and pyarrow would write a long id as "1.2e+12".
        values = np.asarray(cells) if pa.types.is_floating(cells.type) else cells.to_pylist()
        return pa.array(list(map(cell_text, values)), pa.string())
    cells = cells.cast(pa.string())
    return cells.fill_null("") if cells.null_count else cells


def encode(column: pa.Array | pa.ChunkedArray) -> Categorical:
    """A column of any type as text, without spaces at the ends."""
    column = pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    if pa.types.is_nested(column.type) or column.type in (pa.float16(), pa.null()):
        column = pa.chunked_array(map(as_text, column.chunks), pa.string())
    if len(column) > MANY_ROWS and column.type == pa.string() and not column.null_count:
        longest = pc.max(pc.binary_length(column)).as_py()
        if longest <= 40 and len(column[:20_000].unique()) > MANY_ROWS / 200:
            return _encode_many(column, longest // 8 + 1)
    coded = column.dictionary_encode(null_encoding="encode").combine_chunks()
    return Categorical(to_numpy(coded.indices), pc.utf8_trim_whitespace(as_text(coded.dictionary)))


def _encode_many(column: pa.ChunkedArray, n_words: int) -> Categorical:
    """Many short ids. pyarrow waits on memory for each look-up in turn, while numpy's waits overlap.

    An id, padded to `n_words` of 8 bytes, takes the slot that its hash names. If another id has that slot,
    it is left to pyarrow.
    """
    slots, known = np.full(2**SLOT_BITS, -1, np.int32), np.empty((2**SLOT_BITS, n_words), np.uint64)
    codes, n_known, rest = np.empty(len(column), np.int32), 0, []
    for first in range(0, len(column), 2**15):
        texts = pa.concat_arrays(column[first : first + 2**15].chunks)
        padded = pc.ascii_rpad(texts, 8 * n_words).buffers()[2]
        words = np.frombuffer(padded, np.uint64, len(texts) * n_words).reshape(-1, n_words)
        hashes = np.zeros(len(words), np.uint64)
        for word in words.T:
            hashes = (hashes ^ (hashes >> 29) ^ word) * _MIXER
        found = slots.take(at := (hashes >> (64 - SLOT_BITS)).view(np.int64))
        new = np.flatnonzero(found < 0)
        slots[at[new]] = new
        owners = new[slots[at[new]] == new]  # one row for each slot that was free
        fresh = np.arange(n_known, n_known := n_known + len(owners))
        slots[at[owners]], known[fresh] = fresh, words[owners]
        found[new] = slots[at[new]]
        others = np.flatnonzero(reduce(np.bitwise_or, (known.take(found, axis=0) ^ words).T))
        found[others] = -1
        codes[first : first + len(found)] = found
        rest.append(texts.take(to_arrow(others)))
    ids = pa.Array.from_buffers(pa.binary(8 * n_words), n_known, [None, pa.py_buffer(known)]).cast("string")
    coded = pa.concat_arrays(rest).dictionary_encode()
    codes[codes < 0] = to_numpy(coded.indices) + n_known
    return Categorical(codes, pc.utf8_trim_whitespace(pa.concat_arrays([ids, coded.dictionary])))


def stacked(columns: list[Categorical]) -> Categorical:
    """The columns one below another."""
    if len(columns) == 1:
        return columns[0]
    offsets = np.cumsum([0, *(len(column.texts) for column in columns)]).tolist()
    codes = [column.codes + offset for column, offset in zip(columns, offsets, strict=False)]
    return Categorical(np.concatenate(codes), pa.concat_arrays([column.texts for column in columns]))


def plain_ids(ids: Categorical, known: pa.Array | None = None) -> Categorical:
    """With accents composed, plain spaces, and `12.0` as `12` in a column of whole numbers.

    A few ids do not show what their column holds. Given all that are `known`, `12.0` stays only if it is one.
    """
    texts = ids.texts
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pa.array([unicodedata.normalize("NFC", it).replace("\xa0", " ") for it in texts.to_pylist()])
    if not matching(texts, f"{_SAVED_AS_FLOAT}|{_SAVED_BY_NUMPY}").any():
        return Categorical(ids.codes, texts)
    cells = [
        cell_text(float(cell)) if re.match(_SAVED_BY_NUMPY, cell) else re.sub(_SAVED_AS_FLOAT, r"\1", cell)
        for cell in texts.to_pylist()
    ]
    others = [cell for cell in cells if not re.fullmatch(r"-?\d+", cell) and not is_blank(cell)]
    whole = pa.array(["" if cell.lower() == "nan" else cell for cell in cells])
    if known is not None:
        texts = pc.if_else(pc.is_in(texts, known), texts, whole)
    elif 2 * len(others) < len(cells) and not any(map(is_number, others)):
        # A few words may be guests, a total or a repeated header. Beside `1.5`, however, `1.0` is a name.
        texts = whole
    return Categorical(ids.codes, texts)


def sorted_ids(ids: Categorical) -> Categorical:
    """Recoded in sorted order, with each text that is used listed once."""
    is_used = np.zeros(len(ids.texts), bool)
    is_used[ids.codes] = True
    texts = ids.texts.take(to_arrow(np.flatnonzero(is_used)))
    ranks = to_numpy(pc.rank(texts, tiebreaker="dense")).astype(np.int32) - 1
    one_of_each = np.zeros(ranks.max() + 1, np.int64)
    one_of_each[ranks] = np.arange(len(ranks))
    recoding = np.zeros(len(is_used), np.int32)
    recoding[is_used] = ranks
    return Categorical(recoding[ids.codes], texts.take(to_arrow(one_of_each)))


def matching(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts hold the regular expression."""
    return to_numpy(pc.match_substring_regex(texts, pattern).cast(pa.uint8())).astype(bool)


# pyarrow's own conversions import pandas, which takes longer than reading a small file.
def to_numpy(array: pa.Array) -> np.ndarray:
    return np.from_dlpack(array)


def to_arrow(indices: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(indices), [None, pa.py_buffer(indices.astype(np.int64))])


def numbers(texts: pa.Array, decimal: str | None) -> np.ndarray:
    """Distinct cells as float64, with NaN for each that is not a finite number."""
    cells = [cell if _NUMBER.fullmatch(cell) else _plain_number(cell) for cell in texts.to_pylist()]
    decimal = decimal or _decimal_mark([cell for cell in cells if _NUMBER.fullmatch(cell)])
    grouping = "," if decimal == "." else "."
    values = np.full(len(cells), np.nan)
    for at, cell in enumerate(cells):
        if grouping in cell and (grouped := _GROUPED.fullmatch(cell)) and grouped[1] == grouping:
            cell = cell.replace(grouping, "")
        if grouping not in cell and cell.count(decimal) < 2 and _NUMBER.fullmatch(cell):
            values[at] = float(cell.replace(",", "."))
    values[np.abs(values) > _LARGEST] = np.nan
    return values


def _plain_number(cell: str) -> str:
    """Undo the ways of spreadsheets and accountants: `1 200`, `(3)`, `3-`, `TRUE`."""
    cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    cell = re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", cell)
    return _TRUTHS.get(cell) or re.sub(r"^(?:\((.+)\)|(.+)-)$", r"-\1\2", cell)


def _decimal_mark(cells: list[str]) -> str:
    marked = [cell for cell in cells if "," in cell or "." in cell]
    for cell in marked:
        last = max(".,", key=cell.rfind)
        if cell.count(last) > 1:
            return "," if last == "." else "."
        if not re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell):
            return last
    if not marked or (len(marked) == len(cells) and "." in marked[0]):  # all have three decimals
        return "."
    raise InputError(f"'{marked[0]}' may have three decimals or mark thousands; set {option('decimal')}")
