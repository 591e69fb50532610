"""Opening any supported file, or a data frame, as a `Table`. A file's first bytes tell its format."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from cf4cf_cli.datasets.reading import names
from cf4cf_cli.datasets.reading.archives import unpack
from cf4cf_cli.datasets.reading.cells import as_text, cell_text
from cf4cf_cli.datasets.reading.header import MATRIX_MARKET, MAX_TITLE_ROWS, find_start, names_ids
from cf4cf_cli.datasets.reading.options import ReadOptions, option
from cf4cf_cli.datasets.reading.table import SAMPLE_ROWS, Records, Table, excerpt, is_filled, naming
from cf4cf_cli.datasets.reading.text import open_text, text_table
from cf4cf_cli.errors import InputError, unknown

_JSON_FORM = "write an object with a user and an item on each line"
# Numbers stay text, so that a long id keeps all its digits, and 7 and "7" are one id.
_decode_json = json.JSONDecoder(parse_int=str, parse_float=str).decode


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    with TemporaryDirectory(prefix="cf4cf-") as scratch:
        with naming(str(path)):
            if not (path.is_file() or path.is_dir()):
                raise InputError("is not a regular file" if path.exists() else "does not exist")
            plain, members = unpack(path, options.member, Path(scratch)) if path.is_file() else (path, [])
        with naming(name := " > ".join([str(path), *map(excerpt, members)])):
            table = _parquet_table(path) if path.is_dir() else _file_table(plain, options)
            table.check_size(options.wide)
        yield replace(table, name=name)


def _file_table(path: Path, options: ReadOptions) -> Table:
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"PAR1\x15"):
        return _parquet_table(path)
    if start.startswith(b"PK\x03\x04") and b".npy" in start:
        return _npz_table(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheet_table(path, options)
    with open_text(path, options.encoding) as text:
        opening = "".join(text.read(4096).split()).lower()
    if opening.startswith(('{"', "[{", "[]")):
        return _json_table(path, options, is_array=opening.startswith("["))
    if opening.startswith(("<!doctype", "<html", "<?xml", "%pdf-")):
        raise InputError("is a web page or a document; export the ratings as CSV")
    is_matrix = opening.startswith(MATRIX_MARKET)  # SciPy's own parser crashes on damaged ones
    return text_table(path, options.model_copy(update={"separator": "space"}) if is_matrix else options)


def frame_table(frame: Any, format: str = "a data frame") -> Table:
    def sample(at: int) -> list[str]:
        return as_text(frame_column(frame.iloc[:SAMPLE_ROWS, at])).to_pylist()

    def load(wanted: Sequence[int]) -> list[pa.ChunkedArray]:
        return [frame_column(frame.iloc[:, at]) for at in wanted]

    header = None if list(frame.columns) == list(range(frame.shape[1])) else list(map(str, frame.columns))
    return Table(format, header, frame.shape[1], sample, load)


def frame_column(cells: Any) -> pa.ChunkedArray:
    """Plain types as they are. Others, such as periods or a mixture of types, are compared as text."""
    import pandas as pd

    held = cells.dtype.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    is_plain = held.dtype.kind in "biufM" and not isinstance(held.dtype, pd.SparseDtype)
    if not is_plain and pd.api.types.infer_dtype(held) != "string":
        cells = pd.Series(cells.to_numpy(object), dtype=object).map(cell_text, na_action="ignore")
    return pa.table({"cells": cells}).column(0)


def _parquet_table(path: Path) -> Table:
    """A file, or a folder of parts whose subfolders, such as `day=3`, give further columns."""
    from pyarrow import dataset, parquet

    if (path / "_delta_log").exists():
        raise InputError("is a Delta table, whose parts still hold deleted rows; export it as plain parquet")
    if not (files := parquet_parts(path) if path.is_dir() else [path]):
        raise InputError("is a folder without parquet parts; name its files instead")
    folders = re.findall(r"([^/=]*)=[^/]*/", files[0].relative_to(path).as_posix())
    stored = parquet.read_schema(files[0]).names  # some writers keep the folders' columns in the parts too
    keys = pa.schema({key: pa.string() for key in folders if key not in stored})  # as text, `007` is not `7`
    parts = dataset.dataset(
        list(map(str, files)),
        format=dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us"),
        partitioning=dataset.partitioning(keys, flavor="hive") if keys else None,
        partition_base_dir=str(path),
    )
    kinds = {field.name: str(field.type) for field in parts.schema if field.name != "__index_level_0__"}
    flat = (name for name, kind in kinds.items() if "struct<" not in kind and "map<" not in kind)
    header = [name for name in flat if "list<" not in kinds[name] or _is_wanted_list(name)]
    first = cache(lambda: parts.head(SAMPLE_ROWS, columns=header))  # not before the width is checked

    def sample(at: int) -> list[str]:
        cells = first().column(at)
        with suppress(pa.ArrowException, OverflowError):  # an odd cell matters only if its column is used
            return as_text(cells).to_pylist()
        return [""] * len(cells)

    def load(wanted: Sequence[int]) -> list[pa.ChunkedArray]:
        return parts.to_table(columns=[header[at] for at in wanted]).columns

    return Table("parquet", header, len(header), sample, load)


def parquet_parts(folder: Path) -> list[Path]:
    """The files that hold a folder's rows. Spark's hidden and temporary ones start with `.` or `_`."""
    files = filter(Path.is_file, sorted(folder.rglob("*.parquet")))
    return [file for file in files if not any(part[0] in "._" for part in file.relative_to(folder).parts)]


def _is_wanted_list(name: str) -> bool:
    return bool(names.best([name], names.ITEM + names.RATING)) or names.is_item_list(name)


def _npz_table(path: Path) -> Table:
    import pandas as pd
    from scipy import sparse

    try:
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # converting a damaged matrix would read out of bounds
        entries = matrix.tocoo()
        if matrix.format == "bsr":
            entries.eliminate_zeros()  # they pad its blocks
        users, items = entries.coords
        frame = pd.DataFrame({"user": users, "item": items, "value": entries.data})
    except Exception as error:  # numpy and SciPy raise a dozen kinds for a damaged file
        raise InputError(f"is no sparse matrix of SciPy's ({excerpt(str(error))}); save it as CSV") from None
    return frame_table(frame, "a sparse matrix with a row for each user and a column for each item")


def _json_table(path: Path, options: ReadOptions, is_array: bool) -> Table:
    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        with open_text(path, options.encoding) as file:
            for line, text in enumerate([file.read()] if is_array else file, 1):
                try:
                    found = _decode_json(text if is_array else f"[{text}]")
                except (ValueError, RecursionError) as error:
                    raise InputError(f"line {line} is not valid JSON ({error}); {_JSON_FORM}") from None
                if not all(isinstance(it, dict) for it in found):
                    raise InputError(f"is JSON of another shape; {_JSON_FORM}")
                yield from enumerate(found, line)

    def is_flat(key: str, cell: Any) -> bool:
        parts = cell if isinstance(cell, list) and _is_wanted_list(key) else [cell]
        return not any(isinstance(part, dict | list) for part in parts)

    def records() -> Records:
        return ((number, [cell_text(it.get(key)) for key in header]) for number, it in objects())

    first = [it for _, it in islice(objects(), SAMPLE_ROWS)]
    header = list(dict.fromkeys(key for it in first for key in it if is_flat(key, it[key])))
    if first and not header:
        raise InputError(f"has only nested fields; {_JSON_FORM}")
    return Table.of_rows("JSON", header, len(header), "record" if is_array else "line", records)


def _sheet_table(path: Path, options: ReadOptions) -> Table:
    """The one sheet with a table or, of several, the one that names a user and an item column."""
    from python_calamine import CalamineError, CalamineWorkbook

    def rows_of(sheet: Any, most: int | None = None) -> dict[int, list[str]]:
        rows = (list(map(cell_text, row)) for row in sheet.to_python(nrows=most))
        return {number: row for number, row in enumerate(rows, sheet.start[0] + 1) if is_filled(row)}

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.sheet and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        wanted = [options.sheet] if options.sheet else book.sheet_names
        sheets = [
            it for name in wanted if (it := book.get_sheet_by_name(name, load_merged_cells=False)).width
        ]
    except CalamineError as error:
        raise InputError(f"is not a readable workbook ({excerpt(str(error))}); save it as CSV") from None
    sheets = [it for it in sheets if it.width > 1] or sheets
    sheets = [it for it in sheets if any(map(names_ids, rows_of(it, MAX_TITLE_ROWS).values()))] or sheets
    if len(sheets) > 1:
        choices = ", ".join(excerpt(sheet.name) for sheet in sheets)
        raise InputError(f"has several sheets of data; set {option('sheet')} to one of {choices}")
    rows = list(rows_of(sheets[0]).items()) if sheets else []
    start = find_start([row for _, row in rows[:SAMPLE_ROWS]], options)
    data = [(number, start.fitted(row)) for number, row in rows[start.first_row :]]
    format = f"sheet '{excerpt(sheets[0].name)}' {start.remark}"
    return Table.of_rows(format, start.header, start.width, "row", data.__iter__)
