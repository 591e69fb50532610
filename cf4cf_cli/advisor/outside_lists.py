"""Lists that were made elsewhere, such as by a production system or another library, and their places."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cf4cf_cli.algorithms.top_items import NO_ITEM
from cf4cf_cli.baselevel.evaluation import exposure
from cf4cf_cli.baselevel.folds import Fold, is_excluded
from cf4cf_cli.baselevel.outcomes import UNLISTED, Ranks, RunResult
from cf4cf_cli.datasets.events import Events, recoding
from cf4cf_cli.datasets.reading import find_id_column, normalize_ids
from cf4cf_cli.datasets.reading.cells import to_arrow
from cf4cf_cli.errors import InputError
from cf4cf_cli.serving.audience import codes_of
from cf4cf_cli.wording import counted

_ORDER_NAMES = {
    1: ("rank", "position", "pos"),
    -1: ("score", "prediction", "predicted", "relevance", "rating"),
}
_EXAMPLES = 3


@dataclass(frozen=True)
class ListCheck:
    """How a file of lists meets the data."""

    users_without_list: int  # test users, who count as misses
    unknown_users: int  # ids that the data lacks
    unknown_items: int
    unknown_user_examples: list[str]
    unknown_item_examples: list[str]
    repeats: int  # rows that list an item again for the same user
    seen_items: int  # listed for a test user who already had them, and so cannot be hits

    def findings(self) -> list[str]:
        findings = []
        if self.users_without_list:
            findings.append(
                f"no list for {counted(self.users_without_list, 'test user')}, each counted as a miss"
            )
        for noun, count, examples in (
            ("user id", self.unknown_users, self.unknown_user_examples),
            ("item id", self.unknown_items, self.unknown_item_examples),
        ):
            if count:
                findings.append(
                    f"{counted(count, noun)} not in the data, such as {', '.join(map(repr, examples))}"
                )
        if self.repeats:
            findings.append(
                f"{counted(self.repeats, 'row')} with an item again in the same list, which wastes a place"
            )
        if self.seen_items:
            findings.append(
                f"{counted(self.seen_items, 'listed item')} that the user already had, which is a miss "
                "without --include-seen"
            )
        return findings


@dataclass(frozen=True, eq=False)
class OutsideLists:
    name: str
    source: str  # for messages
    users: pa.ChunkedArray  # ids as they were written, a row for each listed item
    items: pa.ChunkedArray
    order: np.ndarray  # the lowest comes first; ties keep the order of the rows

    @classmethod
    def from_table(cls, table: pa.Table, name: str, source: str) -> Self:
        """It has the columns user and item, and rank or score, all as text."""
        if not len(table):
            raise InputError(f"{source}: there are no lists in it")
        titles = [title.strip().casefold() for title in table.column_names]
        user, item = find_id_column(table, "user"), find_id_column(table, "item")
        orders = [
            (titles.index(it), sign) for sign, names in _ORDER_NAMES.items() for it in names if it in titles
        ]
        if user is None or item is None or not orders:
            found = f"its columns are {', '.join(table.column_names)}" if any(titles) else "it has no header"
            raise InputError(f"{source}: lists need the columns user and item, and rank or score; {found}")
        column, sign = orders[0]
        return cls(name, source, table[user], table[item], sign * _numbers(table, column, source))

    def evaluate(
        self, folds: Sequence[Fold], events: Events, depth: int
    ) -> tuple[list[RunResult], ListCheck]:
        """The first `depth` places of each list, on each fold. An unknown item keeps its place, as a miss."""
        user_ids, item_ids = _ids(self.users, events.user_ids), _ids(self.items, events.item_ids)
        users, items = codes_of(user_ids, events.user_ids), codes_of(item_ids, events.item_ids)
        for noun, ids, codes, known in (
            ("user", user_ids, users, events.user_ids),
            ("item", item_ids, items, events.item_ids),
        ):
            if (codes < 0).all():
                raise InputError(
                    f"{self.source}: none of its {noun} ids is in the data: it has '{ids[0]}' where "
                    f"the data has '{known[0]}'; write the lists with the data's own ids"
                )
        rows = np.lexsort((self.order, users))
        rows = rows[users[rows] >= 0]
        places = np.arange(len(rows)) - np.searchsorted(users[rows], users[rows])
        rows, places = rows[places < depth], places[places < depth]
        pairs = (users[rows] * np.int64(events.n_items) + items[rows])[items[rows] >= 0]
        repeats = len(pairs) - len(np.unique(pairs))
        runs, without_list, seen = [], 0, 0
        for fold in folds:
            if fold.problem:
                runs.append(RunResult("skipped", *fold.problem, window=fold.window))
                continue
            positions = recoding(fold.test_users, events.n_users)[users[rows]]
            is_tested = positions >= 0
            listed = positions[is_tested], items[rows][is_tested], places[is_tested]
            run, had = _run(fold, events, *listed)
            runs.append(run)
            without_list, seen = without_list + run.test_users - len(np.unique(listed[0])), seen + had
        unknown_users, unknown_items = (
            pc.unique(ids.take(to_arrow(np.flatnonzero(codes < 0))))
            for ids, codes in ((user_ids, users), (item_ids, items))
        )
        examples = (ids[:_EXAMPLES].to_pylist() for ids in (unknown_users, unknown_items))
        return runs, ListCheck(
            without_list,
            len(unknown_users),
            len(unknown_items),
            next(examples),
            next(examples),
            repeats,
            seen,
        )


def _run(
    fold: Fold, events: Events, positions: np.ndarray, items: np.ndarray, places: np.ndarray
) -> tuple[RunResult, int]:
    """From each listed item's test user, code in the dataset and place. Also counts those the user had."""
    test, train = fold.test, fold.train
    owners = np.repeat(np.arange(len(test.users)), np.diff(test.starts))
    wanted = owners * np.int64(events.n_items) + fold.test_rows.items
    listed = np.where(items >= 0, positions * np.int64(events.n_items) + items, -1)
    found = np.searchsorted(wanted, listed).clip(max=len(wanted) - 1)
    is_hit = wanted[found] == listed
    test_places = np.full(len(wanted), UNLISTED, np.int32)
    np.minimum.at(test_places, found[is_hit], places[is_hit])  # an item that is listed twice is one hit
    trained = np.append(codes_of(events.item_ids, train.all_rows.item_ids), NO_ITEM)[items]
    length = min(fold.protocol.list_length, int(places.max(initial=0)) + 1)
    lists = np.full((len(test.users), length), NO_ITEM, np.int32)
    lists[positions[places < length], places[places < length]] = trained[places < length]
    candidates = np.full(len(test.users), train.n_items + fold.new_items, np.int32)
    best_places, novelties = exposure(lists, train.item_counts, train.n_users)
    ranks = Ranks(
        test.starts,
        candidates,
        test_places,
        np.ones_like(test_places),
        best_places,
        test_places,
        novelties,
        fold.test_users,
        fold.is_new,
    )
    run = RunResult(
        "ok", test_users=len(test.users), cold_users=int(fold.is_new.sum()), window=fold.window, outcome=ranks
    )
    return run, int(is_excluded(test.users[positions], trained, train.excluded).sum())


def _ids(column: pa.ChunkedArray, known: pa.Array) -> pa.Array:
    # Our own CSV lists put an apostrophe before an id that a spreadsheet would run.
    return pc.replace_substring_regex(normalize_ids(column, known), r"^'(\s*[=+@-])", r"\1")


def _numbers(table: pa.Table, column: int, source: str) -> np.ndarray:
    with suppress(pa.ArrowInvalid):  # plain numbers need no pandas, which is slow to load and to parse them
        if not np.isnan(plain := np.from_dlpack(table[column].cast(pa.float64()).combine_chunks())).any():
            return plain
    import pandas as pd

    cells = table[column].to_pandas()
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    if numbers.isna().any():
        row = int(numbers.isna().argmax())
        raise InputError(
            f"{source}: '{table.column_names[column]}' in row {row + 1} of the lists is "
            f"'{cells.iloc[row]}', which is not a number; mend that row"
        )
    return numbers.to_numpy(np.float64)
