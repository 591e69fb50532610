"""The loops behind `top_items`. A heap holds a user's best keys, each a score and a place in a tie."""

import numpy as np

from cf4cf_cli.jit import helper, kernel

_LAST = 2**31 - 1
_STRETCH = 32  # scores that one vectorised test can rule out together


@helper
def _level(bits: np.int32) -> np.int32:
    """A whole number that orders as the float with these bits does, and is the same for 0 and −0."""
    return bits if bits >= 0 else np.int32(-(bits & _LAST))


@helper
def _offer(heap: np.ndarray, level: np.int32, place: int) -> None:
    """Keep the largest keys in a min-heap."""
    key = (np.int64(level) << 32) | (_LAST - place)
    if key <= heap[0]:
        return
    node = 0
    while 2 * node + 1 < len(heap):
        child = 2 * node + 1
        if child + 1 < len(heap):
            child += heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[node] = heap[child]
        node = child
    heap[node] = key


@helper
def _mark(excluded: tuple, user: int, marks: np.ndarray) -> None:
    for entry in range(excluded[0][user], excluded[0][user + 1]):
        marks[excluded[1][entry]] = user


@helper
def _offer_zeros(heap: np.ndarray, in_order: np.ndarray, settled_for: np.ndarray, user: int) -> None:
    for place in range(len(in_order)):
        if heap[0] >= _LAST - place:
            break
        if settled_for[in_order[place]] != user:
            _offer(heap, np.int32(0), place)


@kernel
def select_dense(
    bits: np.ndarray,
    columns: np.ndarray,
    excluded: tuple,
    places: np.ndarray,
    ruled_out_for: np.ndarray,
    heaps: np.ndarray,
) -> None:
    for user in range(len(heaps)):
        heap, row = heaps[user], bits[user]
        _mark(excluded, user, ruled_out_for)
        floor = np.int32(heap[0] >> 32)
        for start in range(0, len(row), _STRETCH):
            if floor > 0 and start + _STRETCH <= len(row):  # a positive score's level is its bits
                is_reached = False
                for step in range(_STRETCH):
                    is_reached |= row[np.uint64(start + step)] >= floor
                if not is_reached:
                    continue
            for column in range(np.uint64(start), np.uint64(min(start + _STRETCH, len(row)))):
                level = _level(row[column])
                if level >= floor:
                    item = columns[column]
                    if places[item] >= 0 and ruled_out_for[item] != user:
                        _offer(heap, level, places[item])
                        floor = np.int32(heap[0] >> 32)


@kernel
def select_sparse(
    bits: tuple, excluded: tuple, order: tuple, settled_for: np.ndarray, heaps: np.ndarray
) -> None:
    (starts, items, levels), (in_order, places) = bits, order
    for user in range(len(heaps)):
        heap = heaps[user]
        _mark(excluded, user, settled_for)
        for entry in range(starts[user], starts[user + 1]):
            item = items[entry]
            if places[item] >= 0 and settled_for[item] != user:
                _offer(heap, _level(levels[entry]), places[item])
                settled_for[item] = user
        _offer_zeros(heap, in_order, settled_for, user)


@kernel
def select_product(
    sources: tuple,
    weights: tuple,
    excluded: tuple,
    order: tuple,
    reached_for: np.ndarray,
    scratch: tuple,
    heaps: np.ndarray,
) -> None:
    """Of `sources @ weights`, a row of which exists only while its best are picked."""
    (starts, targets, values), (in_order, places) = weights, order
    sums, bits, reached = scratch  # `bits` is a view of `sums`
    for user in range(len(heaps)):
        heap, count = heaps[user], np.uint64(0)
        _mark(excluded, user, reached_for)  # so that they never join `reached`
        for entry in range(sources[0][user], sources[0][user + 1]):
            source, weight = sources[1][entry], sources[2][entry]
            for link in range(starts[source], starts[source + 1]):
                item = targets[link]
                sums[item] += weight * values[link]
                reached[count] = item
                count += np.uint64(reached_for[item] != user)
                reached_for[item] = user
        floor = heap[0] >> 32
        for position in range(count):
            item = reached[position]
            level, sums[item] = _level(bits[item]), 0
            if level >= floor and places[item] >= 0:
                _offer(heap, level, places[item])
                floor = heap[0] >> 32
        for entry in range(excluded[0][user], excluded[0][user + 1]):
            sums[excluded[1][entry]] = 0
        _offer_zeros(heap, in_order, reached_for, user)
