"""Each user's best items, from dense or sparse scores.

A list has to break ties, and `TieOrder` says how. Short lists end in `NO_ITEM`.
"""

import sys
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

NO_ITEM = -1
_NOTHING = np.iinfo(np.int64).min
_LAST = 2**31 - 1
_FEW_USERS, _FEW_CELLS = 256, 2**20


class Lists(NamedTuple):
    """Users × length, best first."""

    items: np.ndarray
    scores: np.ndarray

    @classmethod
    def empty(cls, n_users: int, length: int) -> Self:
        return cls(np.empty((n_users, length), np.int32), np.empty((n_users, length), np.float32))


class TieOrder(NamedTuple):
    """The items that may be listed, in the order that decides between equal scores."""

    items: np.ndarray
    places: np.ndarray  # each item's place in `items`, or -1

    @classmethod
    def by(cls, *scores: np.ndarray) -> Self:
        """By the first scores, highest first, then by the next, and at last by the items' codes."""
        return cls._of(np.lexsort([-it for it in reversed(scores)]), len(scores[0]))

    def among(self, is_allowed: np.ndarray) -> Self:
        return self._of(self.items[is_allowed[self.items]], len(self.places))

    @classmethod
    def _of(cls, items: np.ndarray, n_items: int) -> Self:
        places = np.full(n_items, -1, np.int32)
        places[items] = np.arange(len(items))
        return cls(items.astype(np.int32), places)


def top_items(
    scores: np.ndarray | csr_matrix,
    excluded: csr_matrix,
    order: TieOrder,
    length: int,
    columns: np.ndarray | None = None,
) -> Lists:
    """The best items and their scores. An entry that sparse scores lack is 0.

    The scores must be finite and in single precision. Dense ones may be for only the items in `columns`.
    """
    keys = np.full((scores.shape[0], length), _NOTHING)
    if not keys.size:
        return Lists.empty(*keys.shape)
    is_dense = isinstance(scores, np.ndarray)
    if is_dense and columns is None:
        columns = np.arange(scores.shape[1], dtype=np.int32)
    if spares_kernels(excluded.shape):
        _select(scores if is_dense else scores.toarray(), columns, excluded, order, keys)  # type: ignore[union-attr]
        return _decoded(keys, order)
    from cf4cf_cli.algorithms.top_kernels import select_dense, select_sparse

    marks = _no_marks(order)
    if isinstance(scores, np.ndarray):
        select_dense(scores.view(np.int32), columns, _pattern(excluded), order.places, marks, keys)  # type: ignore[arg-type]
    else:
        bits = *_pattern(scores), scores.data.view(np.int32)
        select_sparse(bits, _pattern(excluded), tuple(order), marks, keys)
    return _decoded(keys, order)


def top_of_product(
    sources: csr_matrix, weights: csr_matrix, excluded: csr_matrix, order: TieOrder, length: int
) -> Lists:
    """`top_items` of `sources @ weights`, without making that matrix."""
    if not length or spares_kernels(excluded.shape):
        return top_items(sources @ weights, excluded, order, length)
    from cf4cf_cli.algorithms.top_kernels import select_product

    keys = np.full((sources.shape[0], length), _NOTHING)
    left, right = ((*_pattern(it), it.data) for it in (sources, weights))
    sums = np.zeros(len(order.places), np.float32)
    scratch = sums, sums.view(np.int32), np.empty(len(sums) + 1, np.uint32)
    select_product(left, right, _pattern(excluded), tuple(order), _no_marks(order), scratch, keys)
    return _decoded(keys, order)


def first_items(excluded: csr_matrix, order: TieOrder, length: int) -> np.ndarray:
    """Each user's list when all scores are equal. Few users need more than the start of the order."""
    items = np.full((excluded.shape[0], length), NO_ITEM, np.int32)
    users, width = np.arange(len(items)), min(2 * length, len(order.items))
    while len(users):
        places = order.places[excluded.indices]
        entries = np.flatnonzero((places >= 0) & (places < width))
        is_open = np.ones((len(users), width), bool)
        is_open[np.searchsorted(excluded.indptr, entries, "right") - 1, places[entries]] = False
        ranks = is_open.cumsum(axis=1, dtype=np.int32)
        rows, columns = np.nonzero(is_open & (ranks <= length))
        items[users[rows], ranks[rows, columns] - 1] = order.items[columns]
        if width == len(order.items):
            break
        is_short = ranks[:, -1] < length
        users, excluded, width = users[is_short], excluded[is_short], min(2 * width, len(order.items))
    return items


def spares_kernels(shape: tuple[int, int]) -> bool:
    """Whether numpy would be done with this many users × items long before numba has loaded."""
    is_small = shape[0] <= _FEW_USERS and shape[0] * shape[1] <= _FEW_CELLS
    return is_small and "cf4cf_cli.jit" not in sys.modules


def load_kernels() -> None:
    """For a process that will make many lists, however few at a time."""
    import cf4cf_cli.algorithms.top_kernels  # noqa: F401


def _select(
    scores: np.ndarray, columns: np.ndarray | None, excluded: csr_matrix, order: TieOrder, best: np.ndarray
) -> None:
    """What the kernels do, with the same keys."""
    bits = scores.view(np.int32).astype(np.int64)
    keys = np.full(excluded.shape, _NOTHING)
    keys[:, slice(None) if columns is None else columns] = np.where(bits < 0, -(bits & _LAST), bits) << 32
    is_candidate = (keys != _NOTHING) & (order.places >= 0)
    is_candidate[np.repeat(np.arange(len(keys)), np.diff(excluded.indptr)), excluded.indices] = False
    keys = np.where(is_candidate, keys | (_LAST - order.places.astype(np.int64)), _NOTHING)
    length = min(best.shape[1], keys.shape[1])
    best[:, :length] = np.partition(keys, -length, axis=1)[:, -length:]


def _no_marks(order: TieOrder) -> np.ndarray:
    """Where a kernel notes the last user for whom it has dealt with each item."""
    return np.full(len(order.places), -1, np.int32)


def _pattern(matrix: csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Unsigned indices spare a kernel the check for a negative one."""
    starts, indices = (it.astype(np.int32, copy=False) for it in (matrix.indptr, matrix.indices))
    return starts.view(np.uint32), indices.view(np.uint32)


def _decoded(keys: np.ndarray, order: TieOrder) -> Lists:
    keys.sort(axis=1)
    keys = keys[:, ::-1]
    is_listed = keys != _NOTHING
    items = np.full(keys.shape, NO_ITEM, np.int32)
    items[is_listed] = order.items[_LAST - (keys[is_listed] & _LAST)]
    levels = np.where(is_listed, keys >> 32, 0)
    sizes = np.abs(levels).astype(np.int32).view(np.float32)
    return Lists(items, np.copysign(sizes, levels, dtype=np.float32))
