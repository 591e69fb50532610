"""Joining the rows of one or more files into a `Reading`."""

import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.reading.account import Reading
from cf4cf_cli.datasets.reading.cells import Coded, joined, to_arrow, to_numpy
from cf4cf_cli.datasets.reading.feedback import find_feedback
from cf4cf_cli.datasets.reading.options import NO_COLUMN, ReadOptions, option
from cf4cf_cli.datasets.reading.rows import Rows
from cf4cf_cli.errors import InputError
from cf4cf_cli.wording import counted


def assemble(parts: list[Rows], options: ReadOptions, n_tests: int) -> Reading:
    """The last `n_tests` parts come from test files. `parts` is emptied, to free its memory."""
    if len(parts) == n_tests:
        raise InputError("there is no file to read")
    files = [part.account for part in parts]
    is_test = np.arange(len(parts)) >= len(parts) - n_tests
    in_test = np.repeat(is_test, list(map(len, parts))) if n_tests else None
    rows = _stacked(parts)
    parts.clear()
    try:
        _refuse_emptiness(rows)
        feedback, reason = find_feedback(rows.values, rows.value_title, options)
        if feedback != "explicit" and rows.values is not None:
            rows.dropped["a negative count, such as a return"] = int(np.sum(rows.values < 0))
            rows.dropped["a count of 0"] = int(np.sum(rows.values == 0))
            in_test = None if in_test is None else in_test[rows.values > 0]
            rows.keep(rows.values > 0)
            _refuse_emptiness(rows)
    except InputError as error:
        raise InputError(f"{', '.join(file.name for file in files)}: {error}") from None

    with ThreadPoolExecutor(2) as pool:
        users, items = rows.users, rows.items = tuple(pool.map(_sorted, (rows.users, rows.items)))
    values = None if feedback == "events" else rows.values
    value_range = (1.0, 1.0) if values is None else (float(values.min()), float(values.max()))
    pa.default_memory_pool().release_unused()
    ratings = Events.build(
        users.codes,
        items.codes,
        values,
        feedback=feedback,
        scale=options.scale,
        times=rows.times,
        in_test=in_test,
        is_target=rows.is_target,
        user_ids=users.texts,
        item_ids=items.texts,
    )
    targets = None if rows.is_target is None else int(rows.is_target.sum())
    return Reading(ratings, files, len(rows), dict(+rows.dropped), value_range, reason, targets)


def _stacked(parts: list[Rows]) -> Rows:
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        if odd := sorted(set(part.account.columns) ^ set(first.account.columns)):
            raise InputError(
                f"only one of {first.account.name} and {part.account.name} has a {odd[0]} column; "
                f"give them the same columns, or set {option(f'{odd[0]}_column')} to '{NO_COLUMN}'"
            )

    def stack(arrays: list) -> np.ndarray | None:
        return None if arrays[0] is None else np.concatenate(arrays)

    return Rows(
        joined([part.users for part in parts]),
        joined([part.items for part in parts]),
        stack([part.values for part in parts]),
        stack([part.times for part in parts]),
        first.value_title,
        first.account,
        sum((part.dropped for part in parts), Counter()),
        stack([part.is_target for part in parts]),
    )


def _sorted(ids: Coded) -> Coded:
    """Recoded in sorted order, without unused ids. An accent is the same however it is composed."""
    is_used = np.zeros(len(ids.texts), bool)
    is_used[ids.codes] = True
    texts = ids.texts.take(to_arrow(np.flatnonzero(is_used)))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])
    ranks = to_numpy(pc.rank(texts, tiebreaker="dense")).astype(np.int32) - 1
    one_of_each = np.zeros(ranks.max() + 1, np.int64)
    one_of_each[ranks] = np.arange(len(ranks))
    recoding = np.zeros(len(is_used), np.int32)
    recoding[is_used] = ranks
    return Coded(recoding[ids.codes], texts.take(to_arrow(one_of_each)))


def _refuse_emptiness(rows: Rows) -> None:
    if not len(rows):
        reasons = "".join(f"; {counted(count, 'row')} with {why}" for why, count in (+rows.dropped).items())
        raise InputError(f"has no usable rows{reasons}")
