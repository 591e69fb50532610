"""Coordinate descent for SLIM's many small regressions."""

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.ranking.products import Csr, arrays, dense_product, path_counts
from cf4cf_cli.jit import helper, kernel

_TOLERANCE = 1e-3  # of a sweep's largest step, as a share of the largest weight
_CHEAP_TO_RECOUNT = 500  # paths from an item through its users to their items


def fit_weights(
    by_user: csr_matrix, neighbours: csr_matrix, table_size: int, l1: np.float32, l2: np.ndarray, epochs: int
) -> csr_matrix:
    """Source items × target items. `l2` is for each source."""
    by_item, n_items = by_user.T.tocsr(), by_user.shape[1]
    paths = path_counts(by_item, np.diff(by_user.indptr))
    tabulated = np.argsort(-paths, kind="stable")[: min(table_size, np.sum(paths > _CHEAP_TO_RECOUNT))]
    table_rows = np.full(n_items, -1, np.int32)
    table_rows[tabulated] = np.arange(len(tabulated))
    weights = neighbours.copy()
    weights.data[:] = 0
    table = dense_product(by_item[tabulated], by_user[:, tabulated])
    most = int(np.diff(weights.indptr).max()) + 1
    scratch = (
        np.empty((3, most), np.uint32),
        np.zeros(n_items, np.uint32),
        np.empty((most, most), np.float32),
        np.zeros(most + 1, np.float32),
    )
    _fit_all(arrays(by_user), arrays(by_item), table, table_rows, arrays(weights), l1, l2, epochs, scratch)
    weights.eliminate_zeros()
    return weights.T.tocsr()


@kernel
def _fit_all(
    by_user: Csr,
    by_item: Csr,
    table: np.ndarray,
    table_rows: np.ndarray,
    weights: Csr,
    l1: np.float32,
    l2: np.ndarray,
    epochs: int,
    scratch: tuple,
) -> None:
    (starts, sources, values), (lists, slots, together, counts) = weights, scratch
    members = lists[0]
    for target in range(len(table_rows)):
        start = np.intp(starts[target])
        size = np.intp(starts[target + 1]) - start
        # `together` gets the co-occurrences of the members: the target's sources, and then the target.
        for place in range(size + 1):
            members[place] = item = sources[start + place] if place < size else np.uint32(target)
            slots[item] = place + 1  # 0 marks the items that are not members
        _look_up(members[: size + 1], table, table_rows, lists[1], lists[2], counts, together)
        for place in range(size + 1):
            if table_rows[members[place]] < 0:
                _recount(members[place], by_user, by_item, slots, counts)
                for slot in range(size + 1):
                    together[place, slot] = together[slot, place] = counts[slot + 1]
                    counts[slot + 1] = 0
        for place in range(size + 1):
            slots[members[place]] = 0
        _descend(together, members, values[start : start + size], l1, l2, epochs)


@helper
def _look_up(
    members: np.ndarray,
    table: np.ndarray,
    table_rows: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    together: np.ndarray,
) -> None:
    """Fill in `together` for the pairs of tabulated members.

    Most of a fit is spent waiting for the table. In the table's order, only its lower half is read, forwards.
    """
    tabulated = 0
    for place in range(len(members)):
        row = table_rows[members[place]]
        if row >= 0:
            gap = tabulated
            while gap and rows[gap - 1] > row:
                places[gap], rows[gap] = places[gap - 1], rows[gap - 1]
                gap -= 1
            places[gap], rows[gap] = place, row
            tabulated += 1
    for later in range(tabulated):
        line, own = table[rows[later]], places[later]
        for earlier in range(later + 1):
            counts[earlier] = line[rows[earlier]]
        for earlier in range(later + 1):
            together[own, places[earlier]] = together[places[earlier], own] = counts[earlier]
            counts[earlier] = 0


@helper
def _recount(item: int, by_user: Csr, by_item: Csr, slots: np.ndarray, counts: np.ndarray) -> None:
    for link in range(by_item[0][item], by_item[0][item + 1]):
        user, weight = by_item[1][link], by_item[2][link]
        for entry in range(by_user[0][user], by_user[0][user + 1]):
            slot = slots[by_user[1][entry]]
            if slot:
                # `abs` keeps the product from fusing with the sum, which would round it otherwise.
                counts[slot] += abs(weight * by_user[2][entry])


@helper
def _descend(
    together: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    l1: np.float32,
    l2: np.ndarray,
    epochs: int,
) -> None:
    """The target's row of `together` follows the sources', and is used up."""
    unexplained = together[len(weights)]
    for _ in range(epochs):
        largest_step = largest_weight = np.float32(0)
        for source in range(len(weights)):
            own = together[source, source]
            best = (unexplained[source] + own * weights[source] - l1) / (own + l2[members[source]])
            best = max(np.float32(0), best)
            step = best - weights[source]
            if step:
                weights[source] = best
                for other in range(len(weights)):
                    unexplained[other] -= step * together[source, other]
            largest_step, largest_weight = max(largest_step, abs(step)), max(largest_weight, best)
        if largest_step <= _TOLERANCE * largest_weight:
            break
