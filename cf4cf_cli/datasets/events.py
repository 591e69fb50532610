"""`Events`: a dataset with its ids coded, as every other room sees it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np

from cf4cf_cli.hashing import digest

if TYPE_CHECKING:
    import pyarrow as pa
    from scipy.sparse import csr_matrix

Feedback = Literal["explicit", "counts", "events"]

LOWEST_RATING, HIGHEST_RATING = 1.0, 5.0
ROW_FIELDS = ("users", "items", "values", "times", "file_rows", "in_test", "is_target")


class Shape(NamedTuple):
    users: int
    items: int
    ratings: int


class Fingerprint(NamedTuple):
    """Digests of a dataset's content. Neither depends on the file's path or format."""

    pairs: str  # what a random split sees; the order of the file plays no part
    rows: str  # also the times, the order of their ties, and which rows came from a test file


@dataclass(frozen=True, eq=False)
class Events:
    """Rows sorted by user, then item. Make one with `Events.build`.

    Explicit ratings lie in [1, 5], one for each pair. Counts and events repeat a pair only where a split
    could fall between its rows, that is with `times` or `in_test`; `merged` adds those up.
    """

    users: np.ndarray  # int32 codes
    items: np.ndarray  # int32 codes
    values: np.ndarray  # float32
    n_users: int
    n_items: int
    feedback: Feedback
    scale: tuple[float, float] | None = None  # the file's own values that became 1 and 5
    times: np.ndarray | None = None  # int64 microseconds since 1970
    file_rows: np.ndarray | None = None  # int32; orders equal times
    in_test: np.ndarray | None = None  # bool; the rows of a given test file
    is_target: np.ndarray | None = None  # bool; the rows that count as hits, if not all do
    user_ids: "pa.Array | None" = None  # by code
    item_ids: "pa.Array | None" = None

    @classmethod
    def build(
        cls,
        users: np.ndarray,
        items: np.ndarray,
        values: np.ndarray | None = None,
        *,
        feedback: Feedback,
        scale: tuple[float, float] | None = None,
        times: np.ndarray | None = None,
        in_test: np.ndarray | None = None,
        is_target: np.ndarray | None = None,
        user_ids: "pa.Array | None" = None,
        item_ids: "pa.Array | None" = None,
    ) -> Self:
        """Sort, merge and rescale coded rows that are in file order, with a test file's rows last."""
        users, items = np.asarray(users, np.int32), np.asarray(items, np.int32)
        if values is None:
            values = np.ones(len(users), np.float32)
        if feedback == "explicit":
            scale = scale or (float(np.min(values)), float(np.max(values)))
            values = rescale(values, scale)
        users, items, order = _sort_pairs(users, items)
        if feedback == "explicit":
            kept = _is_latest(users, items, order, [key for key in (times, in_test) if key is not None])
            users, items, order = users[kept], items[kept], order[kept]
        rows = cls(
            users,
            items,
            np.asarray(values, np.float32)[order],
            n_users=int(users.max(initial=-1)) + 1,
            n_items=int(items.max(initial=-1)) + 1,
            feedback=feedback,
            scale=scale if feedback == "explicit" else None,
            times=None if times is None else times[order],
            file_rows=None if times is None else order,
            in_test=None if in_test is None else in_test[order],
            is_target=None if is_target is None else is_target[order],
            user_ids=user_ids,
            item_ids=item_ids,
        )
        return rows.merged() if feedback != "explicit" and times is None and in_test is None else rows

    def __len__(self) -> int:
        return len(self.users)

    @property
    def shape(self) -> Shape:
        """The numbers of users, items and distinct pairs."""
        return Shape(self.n_users, self.n_items, len(self._pair_starts()))

    @cached_property
    def fingerprint(self) -> Fingerprint:
        merged = self.merged()
        pairs = digest(self.feedback, _hash_arrays(merged.users, merged.items, merged.values))
        if self.times is None and self.in_test is None:
            return Fingerprint(pairs, pairs)
        arrays = (getattr(self, name) for name in ROW_FIELDS[:-1])
        return Fingerprint(pairs, digest(pairs, _hash_arrays(*arrays)))

    def take(self, rows: np.ndarray) -> Self:
        """The rows that a mask or an index selects, with the same codes."""
        arrays = {name: getattr(self, name) for name in ROW_FIELDS}
        return replace(self, **{name: array[rows] for name, array in arrays.items() if array is not None})

    def compacted(self) -> Self:
        """Recoded without the users and items that have no rows."""
        users, n_users = _close_gaps(self.users, self.n_users)
        items, n_items = _close_gaps(self.items, self.n_items)
        return replace(self, users=users, items=items, n_users=n_users, n_items=n_items)

    def merged(self) -> Self:
        """One row for each pair, without times: repeated counts and events add up."""
        untimed = replace(self, times=None, file_rows=None, in_test=None)
        starts = self._pair_starts()
        if len(starts) == len(self):
            return untimed
        totals = np.add.reduceat(self.values, starts, dtype=np.float64)
        return replace(untimed.take(starts), values=totals.astype(np.float32))

    def matrix(self) -> "csr_matrix":
        """Users × items, in single precision, with sorted indices."""
        from scipy.sparse import csr_matrix

        merged = self.merged()
        starts = np.searchsorted(merged.users, np.arange(self.n_users + 1, dtype=np.int32))
        # Copies, because libraries and kernels want arrays that are not read-only memory maps.
        arrays = (np.array(merged.values), np.array(merged.items), starts.astype(np.int32))
        return csr_matrix(arrays, shape=(self.n_users, self.n_items))

    def _pair_starts(self) -> np.ndarray:
        return np.flatnonzero(opens_pair(self.users, self.items))


def opens_pair(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Which rows, sorted by user and item, are the first of their pair."""
    is_first = np.ones(len(users), bool)
    is_first[1:] = (users[1:] != users[:-1]) | (items[1:] != items[:-1])
    return is_first


def rescale(values: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    """Map `scale` linearly to [1, 5]. Where all ratings are equal, they are all top ratings."""
    low, high = scale
    if low == high:
        return np.where(np.asarray(values) <= high, HIGHEST_RATING, np.inf).astype(np.float32)
    scaled = np.subtract(values, low, dtype=np.float64)
    scaled *= (HIGHEST_RATING - LOWEST_RATING) / (high - low)
    scaled += LOWEST_RATING
    # Rounding makes the same ratings in other units the very same dataset.
    return scaled.round(5, out=scaled).astype(np.float32)


def _sort_pairs(users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The users and items sorted as pairs, and the row that each came from. Equal pairs keep their order."""
    user_bits, item_bits = (int(codes.max(initial=0)).bit_length() for codes in (users, items))
    row_bits = len(users).bit_length()
    if user_bits + item_bits + row_bits > 63:
        order = _stable_order(items)
        order = order[_stable_order(users[order])]
        return users[order], items[order], order
    # All three fit in one number, so one sort is enough and nothing has to be gathered afterwards.
    packed = users.astype(np.int64)
    for part, bits in ((items, item_bits), (np.arange(len(users), dtype=np.int32), row_bits)):
        packed <<= bits
        packed |= part
    packed.sort()
    order = packed.astype(np.int32) & (2**row_bits - 1)
    packed >>= row_bits
    items = packed.astype(np.int32) & (2**item_bits - 1)
    packed >>= item_bits
    return packed.astype(np.int32), items, order


def _is_latest(users: np.ndarray, items: np.ndarray, order: np.ndarray, ages: list[np.ndarray]) -> np.ndarray:
    """Which sorted rows are their pair's latest: by `ages`, the last one first, then by place in the file."""
    is_first = opens_pair(users, items)
    is_last = np.roll(is_first, -1)
    repeated = np.flatnonzero(~(is_first & is_last))
    keys = [*(age[order[repeated]] for age in ages), items[repeated], users[repeated]]
    is_last[repeated[np.lexsort(keys)]] = is_last[repeated]
    return is_last


def _stable_order(codes: np.ndarray) -> np.ndarray:
    # Sorting codes packed with their row numbers is several times faster than a stable argsort.
    packed = codes.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(codes), dtype=np.int32)
    packed.sort()
    return packed.astype(np.int32)


def _close_gaps(codes: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    present = np.zeros(size, bool)
    present[codes] = True
    return (np.cumsum(present, dtype=np.int32) - 1)[codes], int(present.sum())


def _hash_arrays(*arrays: np.ndarray | None) -> list[str | None]:
    return [None if a is None else hashlib.sha256(np.ascontiguousarray(a).data).hexdigest() for a in arrays]
