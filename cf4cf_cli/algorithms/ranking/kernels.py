"""The loops of `Sequential` and `Blend` that array operations cannot do quickly."""

import numpy as np

from cf4cf_cli.algorithms.ranking.products import Csr
from cf4cf_cli.jit import kernel


@kernel
def link_events(
    sources: np.ndarray,
    reached: tuple[np.ndarray, np.ndarray],
    orders: tuple[np.ndarray, np.ndarray],
    items: np.ndarray,
    roots: np.ndarray,
    by_distance: np.ndarray,
    backwards: float,
    links: tuple[np.ndarray, np.ndarray],
) -> None:
    """Fill in the item and the weight of each link, from each source event to those that it reaches.

    `reached` and `orders` give each event's first and last: of those it reaches, and of those at its time.
    """
    firsts, lasts = orders
    link = 0
    for source in sources:
        for target in range(reached[0][source], reached[1][source] + 1):
            distance = max(lasts[source], lasts[target]) - min(firsts[source], firsts[target])
            weight = by_distance[distance] * roots[source] * roots[target]
            links[0][link] = items[target]
            links[1][link] = weight * backwards if target < firsts[source] else weight
            link += 1


@kernel
def look_up(
    matrix: Csr, starts: np.ndarray, columns: np.ndarray, zeros: np.ndarray, found: np.ndarray
) -> None:
    """Each row's values at its span of `columns`. `zeros` is scratch space, as wide as the matrix."""
    for row in range(len(starts) - 1):
        for entry in range(matrix[0][row], matrix[0][row + 1]):
            zeros[matrix[1][entry]] = matrix[2][entry]
        for place in range(starts[row], starts[row + 1]):
            found[place] = zeros[columns[place]]
        for entry in range(matrix[0][row], matrix[0][row + 1]):
            zeros[matrix[1][entry]] = 0


def dot_rows(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    products = np.empty(len(left_rows), np.float32)
    _dot_rows(left, left_rows, right, right_rows, products)
    return products


@kernel
def _dot_rows(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray, products: np.ndarray
) -> None:
    for pair in range(len(products)):
        first, second, total = left[left_rows[pair]], right[right_rows[pair]], np.float32(0)
        for factor in range(len(first)):
            total += first[factor] * second[factor]
        products[pair] = total
