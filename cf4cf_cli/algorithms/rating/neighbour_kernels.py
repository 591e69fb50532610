"""Item neighbourhoods on residuals. A sparse matrix comes as (starts, indices, values)."""

import numpy as np

from cf4cf_cli.jit import kernel

SUPPORT, PRODUCTS, OWN_SQUARES, OTHER_SQUARES = range(4)


@kernel
def _compare(item: int, by_user: tuple, by_item: tuple, sums: np.ndarray, touched: np.ndarray) -> int:
    """Add up the terms of each other item's correlation with `item`. Returns how many were touched."""
    user_starts, user_items, user_residuals = by_user
    item_starts, item_users, item_residuals = by_item
    n_touched = 0
    for entry in range(item_starts[item], item_starts[item + 1]):
        user, own = item_users[entry], item_residuals[entry]
        for place in range(np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])):
            other, residual = user_items[place], user_residuals[place]
            touched[n_touched] = other
            n_touched += sums[other, SUPPORT] == 0
            sums[other, SUPPORT] += np.float32(1)
            sums[other, PRODUCTS] += own * residual
            sums[other, OWN_SQUARES] += own * own
            sums[other, OTHER_SQUARES] += residual * residual
    return n_touched


@kernel
def _keep_largest(weights: np.ndarray, values: np.ndarray, count: int, wanted: int) -> None:
    """Move the `wanted` largest of `count` weights to the front, with their values (Hoare's FIND)."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = weights[wanted], low, high
        while left <= right:
            while weights[left] > pivot:
                left += 1
            while weights[right] < pivot:
                right -= 1
            if left <= right:
                weights[left], weights[right] = weights[right], weights[left]
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < wanted:
            low = left
        if wanted < left:
            high = right


@kernel
def corrections(
    users: np.ndarray,
    items: np.ndarray,
    asked: tuple,
    by_user: tuple,
    by_item: tuple,
    neighbours: int,
    shrinkage: float,
    damping: float,
) -> np.ndarray:
    """For each pair, sorted by item, the weighted mean of the user's residuals on the most similar items."""
    user_starts, user_items, user_residuals = asked
    n_items = len(by_item[0]) - 1
    sums = np.zeros((n_items, 4), np.float32)
    touched, n_touched = np.empty(n_items + 1, np.uint32), 0
    weights, residuals = np.empty(n_items), np.empty(n_items)
    result = np.zeros(len(users))
    for pair in range(len(users)):
        if pair == 0 or items[pair] != items[pair - 1]:
            for other in touched[:n_touched]:
                for term in range(4):
                    sums[other, term] = 0
            n_touched = _compare(items[pair], by_user, by_item, sums, touched)
        count = 0
        for place in range(user_starts[users[pair]], user_starts[users[pair] + 1]):
            other = user_items[place]
            support = sums[other, SUPPORT] - 1
            squares = np.float64(sums[other, OWN_SQUARES]) * sums[other, OTHER_SQUARES]
            if support > 0 and sums[other, PRODUCTS] > 0 and squares > 0:
                weights[count] = sums[other, PRODUCTS] / np.sqrt(squares) * support / (support + shrinkage)
                residuals[count] = user_residuals[place]
                count += 1
        if count > neighbours:
            _keep_largest(weights, residuals, count, neighbours)
        weighted, all_weight = 0.0, damping
        for place in range(min(count, neighbours)):
            weighted += weights[place] * residuals[place]
            all_weight += weights[place]
        if count:
            result[pair] = weighted / all_weight
    return result
