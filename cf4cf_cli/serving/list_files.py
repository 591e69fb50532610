"""Lists and predictions as a file, made and written in blocks."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cf4cf_cli.formulas import FORMULA, defused
from cf4cf_cli.outputs import Kind, Output, table_starting_with
from cf4cf_cli.serving.audience import Audience, codes_of
from cf4cf_cli.serving.listing import REASONS, Lines, Listing
from cf4cf_cli.serving.model import Model
from cf4cf_cli.wording import counted

SIMILAR = Kind("a file of similar items from cf4cf", table_starting_with("source", "item", "rank", "score"))
RATINGS = Kind("a file of predictions from cf4cf", table_starting_with("user", "item", "prediction"))
_CHANGED = " Texts that a spreadsheet would run as formulas start with an apostrophe; .parquet keeps them."


def write_lists(model: Model, output: Output, length: int = 10, jobs: int | None = None) -> str:
    """Write every user's list, on all cores by default. Return a sentence that says what was written."""
    return Writer(model, output, jobs).users(Listing(model.recommender, length), model.audience())


@dataclass
class Writer:
    """Writes Parquet if the name says so, and else delimited text. Its methods say what they wrote."""

    model: Model
    output: Output
    jobs: int | None = None
    titles: dict[str, pa.Array] = field(default_factory=dict)  # by the items' codes
    _has_changed_text: bool = False

    def users(self, listing: Listing, audience: Audience) -> str:
        return self._lists(listing, partial(listing.for_users, audience.histories), "user", audience.ids)

    def similar(self, listing: Listing) -> str:
        return self._lists(listing, listing.for_items, "source", self._item_ids)

    def ratings(self, users: pa.Array, items: pa.Array, ratings: np.ndarray) -> str:
        codes = codes_of(items, self._item_ids)
        columns = {"user": self._safe(users), "item": self._safe(items), "prediction": _numbers(ratings)}
        titles = {name: taken(texts, codes) for name, texts in self._safe_titles().items()}
        return self._write([self._rendered(columns | titles)], "prediction")

    @property
    def _item_ids(self) -> pa.Array:
        return self.model.recommender.train.all_rows.item_ids

    @property
    def _is_parquet(self) -> bool:
        return self.output.path.suffix.lower() == ".parquet"

    def _lists(self, listing: Listing, work: Callable[[np.ndarray], Lines], owner: str, ids: pa.Array) -> str:
        ids, items, titles = self._safe(ids), self._safe(self._item_ids), self._safe_titles()

        def block(positions: np.ndarray) -> tuple[pa.Table, Any]:
            lines = work(positions)
            columns = {owner: taken(ids, lines.owners), "item": taken(items, lines.items)}
            columns |= {"rank": _numbers(lines.ranks), "score": _numbers(lines.scores)}
            if lines.reasons is not None and lines.causes is not None:
                columns |= {
                    "why": taken(pa.array(REASONS), lines.reasons),
                    "why_item": taken(items, lines.causes),
                }
            return self._rendered(
                columns | {name: taken(texts, lines.items) for name, texts in titles.items()}
            )

        return self._write(listing.in_blocks(block, len(ids), self.jobs), "recommendation")

    def _rendered(self, columns: dict[str, pa.Array]) -> tuple[pa.Table, Any]:
        table = pa.Table.from_arrays(list(columns.values()), list(columns))
        return table, None if self._is_parquet else self._text(table, with_header=False)

    def _text(self, table: pa.Table, with_header: bool) -> pa.Buffer:
        sink, delimiter = pa.BufferOutputStream(), "\t" if self.output.path.suffix.lower() == ".tsv" else ","
        csv.write_csv(table, sink, csv.WriteOptions(include_header=with_header, delimiter=delimiter))
        return sink.getvalue()

    def _write(self, blocks: Iterable[tuple[pa.Table, Any]], noun: str) -> str:
        count, writer = 0, None
        with self.output.writing() as draft, draft.open("wb") as file, ExitStack() as stack:
            for table, text in blocks:
                if self._is_parquet:
                    from pyarrow import parquet

                    writer = writer or stack.enter_context(parquet.ParquetWriter(file, table.schema))
                    writer.write_table(table)
                else:
                    file.writelines(
                        [text] if file.tell() else [self._text(table[:0], with_header=True), text]
                    )
                count += len(table)
        place = "stdout" if self.output.is_stdout else self.output.path
        return f"Wrote {counted(count, noun)} to {place}.{_CHANGED * self._has_changed_text}"

    def _safe(self, texts: pa.Array) -> pa.Array:
        if self._is_parquet or not pc.any(pc.match_substring_regex(texts, FORMULA), min_count=0).as_py():
            return texts
        safe = pa.array([text and defused(text) for text in texts.to_pylist()], texts.type)
        self._has_changed_text |= not safe.equals(texts)
        return safe

    def _safe_titles(self) -> dict[str, pa.Array]:
        return {
            name if self._is_parquet else defused(name): self._safe(it) for name, it in self.titles.items()
        }


def taken(values: pa.Array, places: np.ndarray) -> pa.Array:
    """A negative place gives a null."""
    is_there = pa.py_buffer(np.packbits(places >= 0, bitorder="little"))
    indices = [is_there, pa.py_buffer(places.astype(np.int64))]
    return values.take(pa.Array.from_buffers(pa.int64(), len(places), indices))


def _numbers(values: np.ndarray) -> pa.Array:
    """`pa.array` would import pandas."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])
