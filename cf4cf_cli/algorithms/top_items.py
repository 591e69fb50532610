"""Each user's best items, from dense or sparse scores.

A list has to break ties, and `TieOrder` says how. Short lists end in `NO_ITEM`.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.jit import kernel

NO_ITEM = -1
_NOTHING = np.iinfo(np.int64).min
_LAST = 2**31 - 1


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
    scores: np.ndarray | csr_matrix, excluded: csr_matrix, order: TieOrder, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """The items and their scores, users × length. An entry that sparse scores lack is 0.

    The scores must be finite and in single precision.
    """
    keys = np.full((scores.shape[0], length), _NOTHING)
    ruled_out = excluded.indptr, excluded.indices
    if not length:
        return keys.astype(np.int32), keys.astype(np.float32)
    if isinstance(scores, np.ndarray):
        _select_dense(scores.view(np.int32), *ruled_out, order.places, keys)
    else:
        _select_sparse(scores.indptr, scores.indices, scores.data.view(np.int32), *ruled_out, *order, keys)
    keys.sort(axis=1)
    keys = keys[:, ::-1]
    is_listed = keys != _NOTHING
    items = np.full(keys.shape, NO_ITEM, np.int32)
    items[is_listed] = order.items[_LAST - (keys[is_listed] & _LAST)]
    levels = np.where(is_listed, keys >> 32, 0)
    return items, np.copysign(np.abs(levels).astype(np.int32).view(np.float32), levels, dtype=np.float32)


@kernel
def _level(bits: np.int32) -> np.int32:
    """A whole number that orders as the float with these bits does, and is the same for 0 and −0."""
    return bits if bits >= 0 else np.int32(-(bits & _LAST))


@kernel
def _offer(heap: np.ndarray, level: np.int32, place: int) -> None:
    """Keep the largest keys in a min-heap. One key holds a score and its place in the tie order."""
    key = (np.int64(level) << 32) | (_LAST - place)
    if key <= heap[0]:
        return
    node = 0
    while 2 * node + 1 < len(heap):
        child = 2 * node + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= key:
            break
        heap[node] = heap[child]
        node = child
    heap[node] = key


@kernel
def _select_dense(
    bits: np.ndarray, excluded_starts: np.ndarray, excluded: np.ndarray, places: np.ndarray, heaps: np.ndarray
) -> None:
    ruled_out_for = np.full(len(places), -1, np.int32)
    for user in range(len(heaps)):
        heap, row = heaps[user], bits[user]
        for entry in range(excluded_starts[user], excluded_starts[user + 1]):
            ruled_out_for[excluded[entry]] = user
        floor = heap[0] >> 32
        for item in range(len(row)):
            level = _level(row[item])
            if level >= floor and places[item] >= 0 and ruled_out_for[item] != user:
                _offer(heap, level, places[item])
                floor = heap[0] >> 32


@kernel
def _select_sparse(
    starts: np.ndarray,
    items: np.ndarray,
    bits: np.ndarray,
    excluded_starts: np.ndarray,
    excluded: np.ndarray,
    in_order: np.ndarray,
    places: np.ndarray,
    heaps: np.ndarray,
) -> None:
    settled_for = np.full(len(places), -1, np.int32)
    for user in range(len(heaps)):
        heap = heaps[user]
        for entry in range(excluded_starts[user], excluded_starts[user + 1]):
            settled_for[excluded[entry]] = user
        for entry in range(starts[user], starts[user + 1]):
            item = items[entry]
            if places[item] >= 0 and settled_for[item] != user:
                _offer(heap, _level(bits[entry]), places[item])
                settled_for[item] = user
        for place in range(len(in_order)):  # the items that score 0
            if heap[0] >= _LAST - place:
                break
            if settled_for[in_order[place]] != user:
                _offer(heap, np.int32(0), place)
