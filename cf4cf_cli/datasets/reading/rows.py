"""One table's rows, coded and filtered. Each row that is not kept is counted, or stops the reading."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.reading import cells, names, reshaping, times
from cf4cf_cli.datasets.reading.cells import Categorical
from cf4cf_cli.datasets.reading.columns import Column, Roles, column_index
from cf4cf_cli.datasets.reading.options import NO_COLUMN, ReadOptions, option
from cf4cf_cli.datasets.reading.table import Table, excerpt, is_few, refuse_undecoded
from cf4cf_cli.datasets.timeline import DAY
from cf4cf_cli.errors import InputError
from cf4cf_cli.wording import counted

_NOBODY = r"guest|anonymous|unknown|undefined|\(not set\)|\(none\)|0{8}(-0{4}){3}-0{12}|-1|\\n|#n/a|#\w+!"
_SUSPECT = (
    rf"(?i)^({_NOBODY}|null|none|nan|<na>|n/?a|-|\?|0+|9{{4,}}|-9+|\(blank\)|\[?deleted\]?"
    r"|(guest|anon|anonymous|walk.?in)(.?user|.?customer)?)$"
)
# A spreadsheet saves a barcode as 5.01E+12, which makes one id of many.
_ROUNDED = r"^\d([.,]\d+)?[eE]\+\d\d$"


class Rows:
    def __init__(self, table: Table, options: ReadOptions, excerpt_of: Events | None = None) -> None:
        self._log = excerpt_of
        table, options = reshaping.melted(table, options) if options.wide else (table, options)
        self.table, self.options, roles = table, options, Roles(table, options)
        self.roles, conditions = roles.found, options.conditions
        tested = {key: roles.columns[column_index(table, it.column, key)] for key, it in conditions.items()}
        self.unused = [it for it in roles.free if it.cells and it not in tested.values()]
        self.warnings: list[str] = []
        is_chosen = options.only and not conditions["only"].is_negated  # the user has named what to keep
        statuses = self._status_columns([it for it in roles.free if not (is_chosen and it is tested["only"])])
        orders = [roles.columns[at] for at in names.best(table.header or [], names.ORDER)[:1] if statuses]
        untimed = [column for role, column in self.roles.items() if role != "time"]
        coded = self._load({*untimed, *tested.values(), *statuses, *orders})
        self.ids = {role: self.plain_ids(coded[self.roles[role]], role) for role in ("user", "item")}
        self.kept = ~np.logical_and.reduce([coded[column].equals("") for column in untimed])

        if not self._has_ratings():
            self._point_out_returns()
        for column in statuses:
            self._filter_undone(column, coded[column], coded[orders[0]] if orders else None)
        self.tested = {key: coded[column] for key, column in tested.items()}
        met = {key: it.where(it.map(conditions[key].holds)) for key, it in self.tested.items()}
        if options.only:
            which = "another" if is_chosen else "an excluded"
            self.leave_out(~met["only"], f"{which} value in {tested['only'].label}")
        self.is_target = met.get("target")
        self._filter_ids()
        self.values = coded[self.roles["value"]] if "value" in self.roles else None
        self.levels = self._filter_values(self.values) if self.values else np.zeros(0)  # by the values' codes
        if "time" in self.roles:
            self._filter_times(self.roles["time"])
        elif options.since:
            raise table.puzzle(f"has no times for {option('since')}; set {option('time_column')}")

    def plain_ids(self, ids: Categorical, role: str) -> Categorical:
        return cells.plain_ids(ids, None if self._log is None else getattr(self._log, f"{role}_ids"))

    def leave_out(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            self.table.dropped[reason] += int(np.count_nonzero(rows & self.kept))
            self.kept &= ~rows

    def refuse(self, rows: np.ndarray, why: str, cell: Callable, remedy: str, are_gaps: bool = False) -> None:
        """Stop at these rows, unless the user asks to drop them. That is advised only for gaps or a few."""
        if len(bad := np.flatnonzero(rows & self.kept)) and not self.options.drop_bad_rows:
            remedy += f", or set {option('drop_bad_rows')}" * (are_gaps or is_few(len(bad), len(rows)))
            first = f"{self._place(bad[0])}: '{excerpt(cell(bad[0]))}'"
            raise InputError(f"has {counted(len(bad), 'row')} with {why}, first on {first}; {remedy}")
        self.leave_out(rows, why)

    def _place(self, row: int) -> str:
        return self.table.place(self._source(row))

    def _load(self, wanted: set[Column]) -> dict[Column, Categorical]:
        """Code the columns in threads, as pyarrow works without the interpreter's lock. Lists become rows."""
        time, item = self.roles.get("time"), self.roles["item"]
        order = sorted(wanted | set(self.roles.values()), key=lambda it: it.at)
        loaded = dict(zip(order, self.table.load([it.at for it in order]), strict=True))
        jobs: dict[Any, Callable] = {it: partial(cells.encode, loaded[it]) for it in order if it in wanted}
        if time:
            jobs["times"] = partial(times.microseconds, loaded[time], self.options.date_format)
        loaded.clear()

        def run(key: Any) -> Any:
            result = jobs.pop(key)()
            pa.default_memory_pool().release_unused()  # the column's text
            return result

        with ThreadPoolExecutor(2) as pool:
            coded = dict(zip(keys := list(jobs), pool.map(run, keys), strict=True))
        self.times, self.date_order = coded.pop("times", (None, None))
        self._source: Callable[[int], int] = int  # the table's row that a row came from
        if lists := reshaping.exploded(coded[item], item.title, self.options.item_separator):
            elements, parents = lists
            coded = {column: it.take(parents) for column, it in coded.items()} | {item: elements}
            self.times, self._source = None if self.times is None else self.times[parents], parents.item
            self.table.format += "; each row lists several items"
        elif not self.options.item_column:
            coded[item] = self._named_if_empty(coded[item])
        return coded

    def _named_if_empty(self, items: Categorical) -> Categorical:
        """A shop may give only some products a SKU. The others go by their names, and are not lost."""
        titles = [it for it in self.unused if names.is_item_name(it.title)]
        if not titles or not (gaps := items.equals("")).any():
            return items
        self.table.format += f"; an item without an id goes by {titles[0].label}"
        codes, texts = cells.stacked(
            [self.plain_ids(items, "item"), cells.encode(*self.table.load([titles[0].at]))]
        )
        return Categorical(np.where(gaps, codes[len(gaps) :], items.codes), texts)

    def _has_ratings(self) -> bool:
        value = self.roles.get("value")
        return bool(
            value and self.options.feedback not in ("events", "counts") and not names.is_count(value.title)
        )

    def _status_columns(self, free: list[Column]) -> list[Column]:
        if self._has_ratings():
            return []  # the rating of a returned item is still a rating
        return [it for it in free if names.may_undo(it.title, it.distinct)]

    def _point_out_returns(self) -> None:
        """The rows are kept: in a shop a return undoes a sale, but in a library every loan ends in one."""
        for column in (it for it in self.unused if names.fits(it.title, names.RETURN_FLAG)):
            distinct = self._distinct(column)
            marks = [it for it in distinct if not names.fits(it, names.NO)]
            if len(marks) == 1 < len(distinct):  # leaving out a mark that every row has would leave nothing
                self.warnings.append(
                    f"the rows that {column.label} marks are kept; if they undo a sale, "
                    f"set {option('only')} to '{excerpt(column.title)}!={excerpt(marks[0])}'"
                )

    def _filter_undone(self, column: Column, statuses: Categorical, orders: Categorical | None) -> None:
        """Leave out returns, cancellations, removals and dislikes."""
        if orders:
            rows = np.arange(len(self.kept))
            first = np.unique(orders.codes, return_index=True)[1][orders.codes]
            is_later = (first != rows) & ~orders.equals("")
            if statuses.equals("")[is_later].all():  # as in Shopify's export, only an order's first line says
                statuses = statuses.take(np.where(is_later, first, rows))
        if names.fits(column.title, names.CANCELLATION):
            is_marked = statuses.map(lambda text: not names.fits(text, names.NO))
            self.leave_out(statuses.where(is_marked), f"a cancellation in {column.label}")
        else:
            for text in (it for it in statuses.texts.to_pylist() if names.fits(it, names.UNDOING)):
                self.leave_out(statuses.equals(text), f"'{excerpt(text)}' in {column.label}")

    def _filter_ids(self) -> None:
        if all(self.roles[role].title for role in self.ids):
            is_user, is_item = (ids.equals(self.roles[role].title) for role, ids in self.ids.items())
            self.leave_out(is_user & is_item, "the header again")
        for role, ids in self.ids.items():
            self.leave_out(ids.equals(""), f"no {role}")
            for text in _placeholders(ids, role, self.roles[role].title):
                self.leave_out(ids.equals(text), f"'{text}' in place of the {role}")
        refuse_undecoded([*self.ids.values(), *self.tested.values()], self._place)
        for role, ids in self.ids.items():
            why = f"an id in {self.roles[role].label} that a spreadsheet has rounded"
            self.refuse(ids.matches(_ROUNDED), why, ids.text, "export the ids as text")
        if self.options.drop_self_loops:
            users, items = cells.sorted_ids(cells.stacked(list(self.ids.values()))).codes.reshape(2, -1)
            self.leave_out(users == items, "the user as the item")

    def _filter_values(self, values: Categorical) -> np.ndarray:
        levels = cells.numbers(values.texts, self.options.decimal)
        if (missing := self.options.missing) is not None:
            self.leave_out(values.where(levels == missing), f"the missing value {missing:g}")
        remedy = "mend the file" + f", or change {option('value_column')}" * (not self.options.wide)
        are_gaps = bool(values.map(cells.is_blank)[np.isnan(levels)].all())
        is_bad = values.where(np.isnan(levels))
        self.refuse(is_bad, "a value that is not a number", values.text, remedy, are_gaps)
        return levels

    def _filter_times(self, time: Column) -> None:
        def cell(row: int) -> str:
            return cells.encode(*self.table.load([time.at])).text(self._source(row))

        since, untimed = self.options.since, f"set {option('time_column')} to '{NO_COLUMN}'"
        if time.is_numeric() and self.options.date_format in (None, *times.DATE_ORDERS):
            self._check_numbered_times(time)
        remedy = f"set {option('date_format')}, or {untimed}"
        self.refuse(self.times == times.NO_TIME, "no readable time", cell, remedy)
        if since:
            self.leave_out(self.times < np.datetime64(since, "us").astype(int), f"a time before {since}")
        self.refuse(times.placeholders(self.times, self.kept), "a placeholder time", cell, untimed)

    def _check_numbered_times(self, time: Column) -> None:
        """Small numbers are read as seconds from a start of their own, but may be weeks or days."""
        setting, latest = f"set {option('date_format')}", self.times.max(initial=0)
        is_small, doubt = 0 < latest < times.YEAR, ""
        # A sorted file starts with weeks that could be months, so all the rows have to tell.
        if time.mostly(times.could_be_week, 1) and times.are_weeks(self._distinct(time)):
            doubt = f"look like years and weeks; {setting} to '%G%V' for ISO weeks ('%y%m%d' for days)"
        elif is_small and names.best([time.title], names.TIME[1:2]):
            doubt = f"are no dates of a known form; {setting}, such as '%d%m%Y' or '{times.DAYS}'"
        elif is_small and latest - self.times.min(initial=latest, where=self.times != times.NO_TIME) < DAY:
            self.warnings.append(
                f"the numbers in {time.label} are read as seconds, so the log lasts less than a day; "
                f"if they count days, {setting} to {times.DAYS}"
            )
        if doubt and is_small and self.options.time_column:
            self.warnings.append(f"the numbers in {time.label} {doubt}, or else they count as seconds")
        elif doubt:
            confirming = f"or, if they count from a start of their own, {option('time_column')} to it"
            raise self.table.puzzle(
                f"the numbers in {time.label} {doubt} {confirming * bool(is_small)}".strip()
            )

    def _distinct(self, column: Column) -> set[str]:
        """Of all the rows, where `Column.distinct` is of the first ones."""
        return set(cells.encode(*self.table.load([column.at])).texts.to_pylist())


def _placeholders(ids: Categorical, role: str, title: str) -> Iterator[str]:
    """Ids that are written where there is none. `NULL` or `0` may be real, unless it has too many rows."""
    is_suspect = cells.matching(ids.texts, _SUSPECT)
    if not is_suspect.any() or not (is_real := ~is_suspect & cells.matching(ids.texts, ".")).any():
        return
    rows = np.bincount(ids.codes, minlength=len(ids.texts))
    for code in np.flatnonzero(is_suspect):
        text, limit = ids.texts[code].as_py(), max(10, 1.5 * rows[is_real].max())
        if not text.strip("0") and "customer" not in names.plain(title):  # most datasets number from 0
            limit *= 2 if role == "user" and is_real.sum() >= 20 else np.inf
        elif (role == "user" or text[0] in "(#") and re.fullmatch(_NOBODY, text.lower()):
            limit = 0
        if rows[code] > limit:
            yield text
