"""A table with a row for each rating or event."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from cf4cf_cli.datasets.reading.account import FileAccount
from cf4cf_cli.datasets.reading.cells import Coded, Coder, code, joined
from cf4cf_cli.datasets.reading.columns import column_index, find_columns
from cf4cf_cli.datasets.reading.logs import matching, sift_types, stand_ins, type_columns
from cf4cf_cli.datasets.reading.options import NO_COLUMN, Condition, ReadOptions, option
from cf4cf_cli.datasets.reading.rows import Rows, Sieve
from cf4cf_cli.datasets.reading.table import Table
from cf4cf_cli.datasets.reading.times import NO_TIME, microseconds, typed


def long_rows(table: Table, options: ReadOptions) -> Rows:
    roles = find_columns(table, options)
    type_of = {f"type {at}": at for at in type_columns(table, roles, options)}
    target = {}
    if options.target:
        target["target"] = column_index(table, Condition.parse(options.target).column, "target")
    coded, times = _load(table, roles | type_of | target, options.date_format)
    is_target = None
    if options.target:
        is_target = matching(coded.pop("target"), options.target, "target", table.label(target["target"]))
    types = {at: coded.pop(key) for key, at in type_of.items()}
    users, items = coded["user"], coded["item"]

    empty = {role: cells.equals("") for role, cells in coded.items()}
    sieve = Sieve(~np.logical_and.reduce(list(empty.values())), table.place, table.dropped, options)
    if (user_title := table.title(roles["user"])) and (item_title := table.title(roles["item"])):
        sieve.leave_out(users.equals(user_title) & items.equals(item_title), "the header again")
    for role in ("user", "item"):
        sieve.leave_out(empty[role], f"no {role}")
        for text in stand_ins(coded[role], table.title(roles[role])):
            sieve.leave_out(coded[role].equals(text), f"'{text}' in place of the {role}")
    for at, cells in types.items():
        sift_types(sieve, cells, table.label(at))
    values = sieve.values(coded["value"]) if "value" in coded else None
    if times is not None:
        remedy = f"set {option('date_format')}, set {option('time_column')} to '{NO_COLUMN}'"
        sieve.refuse(
            times == NO_TIME,
            "no readable time",
            lambda row: code(*table.load([roles["time"]])).text(row),
            remedy,
        )
        if options.since:
            start = np.datetime64(options.since, "us").astype(np.int64)
            sieve.leave_out(times < start, f"a time before {options.since}")
    elif options.since:
        raise table.puzzle(f"has no times for {option('since')}; set {option('time_column')}")
    if options.drop_self_loops:
        both = joined([users, items]).codes.reshape(2, -1)
        sieve.leave_out(both[0] == both[1], "the user as the item")

    labels = {role: table.label(column) for role, column in roles.items()}
    used = {*roles.values(), *target.values(), *(types if options.only else ())}
    unused = [table.label(at) for at in range(table.width) if at not in used and table.cells(at)]
    account = FileAccount(table.name, table.format, labels, unused)
    value_title = table.title(roles["value"]) if "value" in roles else ""
    rows = Rows(users, items, values, times, value_title, account, table.dropped, is_target)
    rows.keep(sieve.kept)
    return rows


def _load(
    table: Table, roles: dict[str, int], date_format: str | None
) -> tuple[dict[str, Coded], np.ndarray | None]:
    """Each slab is coded while the next is parsed: pyarrow works without the interpreter's lock."""
    coders = {role: Coder() for role in roles if role != "time"}
    time_slabs: list[pa.ChunkedArray] = []

    def add(role: str, cells: pa.ChunkedArray) -> None:
        if role == "time":
            time_slabs.append(cells if date_format else typed(cells))
        else:
            coders[role].add(cells)

    with ThreadPoolExecutor(2) as pool:
        previous: Iterable[None] = ()
        for slab in table.slabs(list(roles.values())):
            list(previous)  # waiting keeps the slabs in order, and bounds the memory
            previous = pool.map(add, roles, slab)
            slab.clear()
        list(previous)
        columns = pool.map(Coder.finish, coders.values())
        times = microseconds(time_slabs, date_format) if time_slabs else None
        return dict(zip(coders, columns, strict=True)), times
