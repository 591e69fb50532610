"""`Events`: a dataset's raw rows, with their times and ids."""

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
Scale = tuple[float, float]
LOWEST_RATING, HIGHEST_RATING = 1.0, 5.0
ROW_FIELDS = ("users", "items", "values", "times", "file_rows", "in_test", "is_target")


class Shape(NamedTuple):
    users: int
    items: int
    ratings: int  # distinct pairs


class Fingerprint(NamedTuple):
    """Digests of a dataset's content. None depends on the file's path or format."""

    pairs: str  # the merged pairs, whatever their ids and the units of their ratings
    rows: str  # every row and id, in any order
    order: str  # also the order in the file of rows that share a time


@dataclass(frozen=True, eq=False)
class Events:
    """Rows sorted by user, item and time. Make one with `Events.build`.

    Nothing is merged or rescaled, because a split has to come first: a pair may have several rows.
    """

    users: np.ndarray  # int32 codes
    items: np.ndarray  # int32 codes
    values: np.ndarray  # float32, in the file's own units
    n_users: int
    n_items: int
    feedback: Feedback
    user_ids: "pa.Array"  # text, by code
    item_ids: "pa.Array"
    scale: Scale | None = None  # the lowest and highest possible rating, if the user declared them
    times: np.ndarray | None = None  # int64 microseconds since 1970, UTC
    file_rows: np.ndarray | None = None  # int32; orders equal times in a leave-last-out split
    in_test: np.ndarray | None = None  # bool; the rows of a given test file
    is_target: np.ndarray | None = None  # bool; the rows that count as hits, if not all do

    @classmethod
    def build(
        cls,
        users: np.ndarray,
        items: np.ndarray,
        values: np.ndarray | None = None,
        *,
        feedback: Feedback,
        scale: Scale | None = None,
        times: np.ndarray | None = None,
        in_test: np.ndarray | None = None,
        is_target: np.ndarray | None = None,
        user_ids: "pa.Array | None" = None,
        item_ids: "pa.Array | None" = None,
    ) -> Self:
        """Sort coded rows that are in file order. Without ids, the codes serve as ids."""
        values = np.ones(len(users), np.float32) if values is None else np.asarray(values, np.float32)
        users, items, order = _sort_pairs(np.asarray(users, np.int32), np.asarray(items, np.int32))
        # Of ratings that share a time, the last in the file counts. Other rows get an order of their own.
        tie_breakers = [] if feedback == "explicit" else [values, is_target]
        keys = [key for key in (*tie_breakers, times, in_test) if key is not None]
        _sort_within_pairs(opens_pair(users, items), order, keys)
        user_ids, item_ids = (
            _as_arrow(np.arange(codes.max(initial=-1) + 1)).cast("string") if ids is None else ids
            for codes, ids in ((users, user_ids), (items, item_ids))
        )
        return cls(
            users,
            items,
            values[order],
            len(user_ids),
            len(item_ids),
            feedback,
            user_ids,
            item_ids,
            scale=scale if feedback == "explicit" else None,
            times=None if times is None else times[order],
            file_rows=None if times is None else order,
            in_test=None if in_test is None else in_test[order],
            is_target=None if is_target is None else is_target[order],
        )

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def pair_starts(self) -> np.ndarray:
        """The first row of each pair."""
        return np.flatnonzero(opens_pair(self.users, self.items))

    @property
    def pair_numbers(self) -> np.ndarray:
        """For each row, the number of its pair."""
        return np.cumsum(opens_pair(self.users, self.items), dtype=np.int32) - 1

    @property
    def shape(self) -> Shape:
        return Shape(self.n_users, self.n_items, len(self.pair_starts))

    @property
    def rating_scale(self) -> Scale | None:
        """The declared scale or else the range of these rows. Counts and events have none."""
        if self.feedback != "explicit" or not len(self):
            return self.scale
        return self.scale or (float(self.values.min()), float(self.values.max()))

    @cached_property
    def fingerprint(self) -> Fingerprint:
        merged = self.merged().rescaled(self.rating_scale)
        pairs = digest(self.feedback, _hash_arrays(merged.users, merged.items, merged.values))
        arrays = (getattr(self, name) for name in ROW_FIELDS if name != "file_rows")
        rows = digest(
            pairs, self.scale, _hash_arrays(*arrays), *map(_hash_ids, (self.user_ids, self.item_ids))
        )
        return Fingerprint(pairs, rows, digest(rows, _hash_arrays(self.file_rows)))

    def take(self, rows: np.ndarray) -> Self:
        """The rows that a mask or a rising index selects, with the same codes."""
        arrays = {name: getattr(self, name) for name in ROW_FIELDS}
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows  # once, and not for each array
        return replace(
            self, **{name: array.take(rows) for name, array in arrays.items() if array is not None}
        )

    def present(self) -> tuple[np.ndarray, np.ndarray]:
        """The codes of the users and of the items that have rows."""
        return self._present

    @cached_property
    def _present(self) -> tuple[np.ndarray, np.ndarray]:
        opens_user = np.flatnonzero(self.users[1:] != self.users[:-1]) + 1
        users = np.append(self.users[:1], self.users[opens_user]).astype(np.intp)
        return users, np.flatnonzero(np.bincount(self.items))

    def compacted(self) -> Self:
        """Recoded without the users and items that have no rows."""
        users, items = self.present()
        if (len(users), len(items)) == (self.n_users, self.n_items):
            return self
        return replace(
            self,
            users=recoding(users, self.n_users).take(self.users),
            items=recoding(items, self.n_items).take(self.items),
            n_users=len(users),
            n_items=len(items),
            user_ids=self.user_ids.take(_as_arrow(users)),
            item_ids=self.item_ids.take(_as_arrow(items)),
        )

    def merged(self) -> Self:
        """One row for each pair, at its latest time. The latest rating counts; counts and events add up."""
        starts = self.pair_starts
        if len(starts) == len(self):
            return self
        latest = self.take(np.append(starts[1:], len(self)) - 1)
        if self.feedback == "explicit":
            return latest
        return replace(
            latest,
            values=np.add.reduceat(self.values, starts, dtype=np.float64).astype(np.float32),
            is_target=None if self.is_target is None else np.logical_or.reduceat(self.is_target, starts),
        )

    def rescaled(self, scale: Scale | None) -> Self:
        """With `scale` mapped linearly to [1, 5]. If its ends are equal, they are the top rating."""
        if scale is None:
            return self
        low, high = scale
        values = np.subtract(self.values, high, dtype=np.float64)
        values *= (HIGHEST_RATING - LOWEST_RATING) / (high - low) if low < high else 1
        values += HIGHEST_RATING
        # Rounding makes the same ratings in other units the very same dataset.
        values.round(5, out=values)
        return replace(self, values=values.astype(np.float32), scale=(LOWEST_RATING, HIGHEST_RATING))

    def matrix(self) -> "csr_matrix":
        """Users × items, of the merged values, in single precision and with sorted indices."""
        from scipy.sparse import csr_matrix

        merged = self.merged()
        starts = np.searchsorted(merged.users, np.arange(self.n_users + 1, dtype=np.int32))
        # Copies, because libraries and kernels want arrays that are not read-only memory maps.
        arrays = (np.array(merged.values), np.array(merged.items), starts.astype(np.int32))
        return csr_matrix(arrays, shape=(self.n_users, self.n_items))


def opens_pair(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Which rows, sorted by user and item, are the first of their pair."""
    is_first = np.ones(len(users), bool)
    is_first[1:] = (users[1:] != users[:-1]) | (items[1:] != items[:-1])
    return is_first


def recoding(kept: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` old codes, its place in `kept`, or -1."""
    codes = np.full(size, -1, np.int32)
    codes[kept] = np.arange(len(kept))
    return codes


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


def _sort_within_pairs(is_first: np.ndarray, order: np.ndarray, keys: list[np.ndarray]) -> None:
    """Rearrange `order` among the rows of each repeated pair, by `keys`, the last one first."""
    repeated = np.flatnonzero(~(is_first & np.roll(is_first, -1)))
    rows = order[repeated]
    columns = [column for key in keys if len(column := key[rows]) and (column != column[0]).any()]
    if columns:
        order[repeated] = rows[np.lexsort([*columns, np.cumsum(is_first[repeated], dtype=np.int32)])]


def _stable_order(codes: np.ndarray) -> np.ndarray:
    # Sorting codes packed with their row numbers is several times faster than a stable argsort.
    packed = codes.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(codes), dtype=np.int32)
    packed.sort()
    return packed.astype(np.int32)


def _as_arrow(codes: np.ndarray) -> "pa.Array":
    import pyarrow as pa

    # `pa.array` would import pandas.
    return pa.Array.from_buffers(pa.int64(), len(codes), [None, pa.py_buffer(codes.astype(np.int64))])


def _hash_arrays(*arrays: np.ndarray | None) -> list[str | None]:
    return [None if a is None else hashlib.sha256(np.ascontiguousarray(a).data).hexdigest() for a in arrays]


def _hash_ids(ids: "pa.Array") -> str:
    return hashlib.sha256("\0".join(ids.to_pylist()).encode()).hexdigest()
