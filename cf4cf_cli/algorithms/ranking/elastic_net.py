"""Coordinate descent for SLIM's many small regressions."""

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.ranking.products import Csr, arrays, dense_product
from cf4cf_cli.jit import kernel

_TOLERANCE = 1e-3  # of a sweep's largest step, as a share of the largest weight
_CHEAP_TO_RECOUNT = 4  # users


def fit_weights(
    by_user: csr_matrix, neighbours: csr_matrix, table_size: int, l1: np.float32, l2: np.ndarray, epochs: int
) -> csr_matrix:
    """Source items × target items. `l2` is for each source."""
    by_item = by_user.T.tocsr()
    counts = np.diff(by_item.indptr)
    tabulated = np.argsort(-counts, kind="stable")[
        : min(table_size, np.count_nonzero(counts > _CHEAP_TO_RECOUNT))
    ]
    table_rows = np.full(len(counts), -1, np.int32)
    table_rows[tabulated] = np.arange(len(tabulated))
    weights = neighbours.copy()
    table = dense_product(by_item[tabulated], by_user[:, tabulated])
    _fit_all(
        arrays(by_user),
        arrays(by_item),
        table,
        table_rows,
        arrays(weights),
        l1,
        l2,
        epochs,
    )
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
) -> None:
    starts, sources, values = weights
    slots = np.zeros(len(table_rows), np.uint32)
    for target in range(len(table_rows)):
        start, end = starts[target], starts[target + 1]
        members = np.append(sources[start:end], np.uint32(target))
        together = _co_occurrences(members, by_user, by_item, table, table_rows, slots)
        _descend(together, values[start:end], l1, l2[members], epochs)


@kernel
def _co_occurrences(
    members: np.ndarray,
    by_user: Csr,
    by_item: Csr,
    table: np.ndarray,
    table_rows: np.ndarray,
    slots: np.ndarray,
) -> np.ndarray:
    """Members × members. `slots` is scratch space, all zero before and after."""
    size = len(members)
    together = np.empty((size, size), np.float32)
    rows = table_rows[members]
    in_table = np.flatnonzero(rows >= 0)
    for first in range(len(in_table)):
        for second in in_table[: first + 1]:
            count = table[rows[in_table[first]], rows[second]]
            together[in_table[first], second] = together[second, in_table[first]] = count
    counts = np.empty(size + 1, np.float32)  # slots count from 1; 0 marks the items that are not members
    for place in range(size):
        slots[members[place]] = place + 1
    for member in np.flatnonzero(rows < 0):
        counts[:] = 0
        for link in range(by_item[0][members[member]], by_item[0][members[member] + 1]):
            user, weight = by_item[1][link], by_item[2][link]
            for entry in range(by_user[0][user], by_user[0][user + 1]):
                slot = slots[by_user[1][entry]]
                if slot:
                    # `abs` keeps the product from fusing with the sum, which would round it otherwise.
                    counts[slot] += abs(weight * by_user[2][entry])
        for other in range(size):
            together[member, other] = together[other, member] = counts[other + 1]
    for item in members:
        slots[item] = 0
    return together


@kernel
def _descend(together: np.ndarray, weights: np.ndarray, l1: np.float32, l2: np.ndarray, epochs: int) -> None:
    """The last row of `together` is the target's."""
    unexplained = together[-1].copy()
    weights[:] = 0
    for _ in range(epochs):
        largest_step = largest_weight = np.float32(0)
        for source in range(len(weights)):
            own = together[source, source]
            best = max(np.float32(0), (unexplained[source] + own * weights[source] - l1) / (own + l2[source]))
            step = best - weights[source]
            if step:
                weights[source] = best
                for other in range(len(unexplained)):
                    unexplained[other] -= step * together[source, other]
            largest_step, largest_weight = max(largest_step, abs(step)), max(largest_weight, best)
        if largest_step <= _TOLERANCE * largest_weight:
            break
