"""Products of sparse matrices, for the neighbourhood and linear models. None holds more than it returns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, vstack

from cf4cf_cli.jit import helper, kernel
from cf4cf_cli.threads import cores, in_threads

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]

_INFINITY_BITS = 0x7F800000
_ROWS_FOR_A_THREAD = 1024
_TINY = np.float32(1e-12)


def arrays(matrix: csr_matrix) -> Csr:
    """A matrix as kernels take it. Unsigned indices spare them the check for a negative index."""
    return (
        matrix.indptr.astype(np.int32, copy=False).view(np.uint32),
        matrix.indices.astype(np.int32, copy=False).view(np.uint32),
        matrix.data.astype(np.float32, copy=False),
    )


def path_counts(rows: csr_matrix, onward: np.ndarray) -> np.ndarray:
    """For each row, the paths of two steps from it, where `onward` counts the steps from each column."""
    return np.diff(np.append(0, np.cumsum(onward[rows.indices], dtype=np.int64))[rows.indptr])


def dense_product(left: csr_matrix, right: csr_matrix | np.ndarray) -> np.ndarray:
    """`left @ right`, as a dense array."""
    blocks = product_blocks(left, right, left.shape[0] + 1)
    return next(blocks, np.zeros((0, right.shape[1]), np.float32))


def product_blocks(left: csr_matrix, right: csr_matrix | np.ndarray, size: int) -> Iterator[np.ndarray]:
    """`dense_product`, `size` rows at a time, without the cost of slicing a sparse matrix."""
    starts, columns, values = arrays(left)
    add_rows: Any = _add_dense_rows if isinstance(right, np.ndarray) else _add_sparse_rows
    operand = np.ascontiguousarray(right) if isinstance(right, np.ndarray) else arrays(right)
    for first in range(0, left.shape[0], size):
        product = np.zeros((min(size, left.shape[0] - first), right.shape[1]), np.float32)
        add_rows((starts[first:], columns, values), operand, product)
        yield product


def spread_columns(block: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """A block of this `width`, with these `columns` taken from `block` and zeros elsewhere."""
    wide = np.zeros((len(block), width), np.float32)
    _copy_columns(block, columns.astype(np.uint32, copy=False), wide)
    return wide


@kernel
def _copy_columns(block: np.ndarray, columns: np.ndarray, wide: np.ndarray) -> None:
    for row in range(len(block)):
        for column in range(len(columns)):
            wide[row, columns[column]] = block[row, column]


def quadratic_forms(rows: csr_matrix, matrix: np.ndarray) -> np.ndarray:
    """`x @ matrix @ x` for each row x, of a symmetric matrix."""
    forms = np.zeros(rows.shape[0])
    _quadratic_forms(arrays(rows), matrix, forms)
    return forms


def nearest(
    left: csr_matrix,
    right: csr_matrix,
    row_norms: np.ndarray,
    column_norms: np.ndarray,
    shrinkage: float,
    count: int,
    selves: np.ndarray | None = None,
) -> csr_matrix:
    """The `count` largest entries in each row of a non-negative similarity. Ties go to the first id.

    Entry (i, j) is `(left @ right)[i, j] / (row_norms[i] * column_norms[j] + shrinkage)`. Row i leaves out
    the column `selves[i]`, unless that is negative; by default it leaves out the diagonal.
    """
    n_rows, n_columns = left.shape[0], right.shape[1]
    selves = np.asarray(np.arange(n_rows) if selves is None else selves, np.int32)
    if cores() > 1 and n_rows > _ROWS_FOR_A_THREAD:  # each thread has one core, so it takes the path below

        def block(first: int) -> csr_matrix:
            rows = slice(first, first + step)
            return nearest(left[rows], right, row_norms[rows], column_norms, shrinkage, count, selves[rows])

        step = max(_ROWS_FOR_A_THREAD, n_rows // (8 * cores()))
        return vstack(list(in_threads(block, range(0, n_rows, step), cores())), "csr")
    # A row has no more entries than the paths that lead out of it.
    paths = path_counts(left, np.diff(right.indptr))
    capacity = int(np.minimum(paths, min(count, n_columns)).sum())
    starts = np.zeros(n_rows + 1, np.int64)
    columns, values = np.empty(capacity + 1, np.int32), np.empty(capacity + 1, np.float32)
    similarities = np.empty(n_columns + 1, np.float32)
    _keep_nearest(
        arrays(left),
        arrays(right),
        2 * paths > n_columns,
        selves,
        np.maximum(row_norms, _TINY, dtype=np.float32),
        np.maximum(column_norms, _TINY, dtype=np.float32),
        np.float32(shrinkage),
        count,
        np.zeros(n_columns, np.float32),
        np.empty((2, n_columns + 1), np.int32),
        similarities,
        similarities.view(np.int32),
        (starts, columns, values),
    )
    return csr_matrix((values[: starts[-1]], columns[: starts[-1]], starts), shape=(n_rows, n_columns))


@helper
def _add_sparse_row(left: Csr, row: int, right: Csr, sums: np.ndarray) -> None:
    starts, columns, values = right
    for entry in range(left[0][row], left[0][row + 1]):
        middle, weight = left[1][entry], left[2][entry]
        for other in range(starts[middle], starts[middle + 1]):
            sums[columns[other]] += weight * values[other]


@kernel
def _add_sparse_rows(left: Csr, right: Csr, product: np.ndarray) -> None:
    for row in range(len(product)):
        _add_sparse_row(left, row, right, product[row])


@kernel
def _add_dense_rows(left: Csr, right: np.ndarray, product: np.ndarray) -> None:
    starts, columns, values = left
    for row in range(len(product)):
        start, end = np.intp(starts[row]), np.intp(starts[row + 1])
        fours = end - (end - start) % 4  # reading four rows at once hides the wait for memory
        for entry in range(start, fours, 4):
            a, b, c, d = columns[entry], columns[entry + 1], columns[entry + 2], columns[entry + 3]
            of_a, of_b, of_c, of_d = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
            for column in range(right.shape[1]):
                first = of_a * right[a, column] + of_b * right[b, column]
                product[row, column] += first + of_c * right[c, column] + of_d * right[d, column]
        for entry in range(fours, end):
            middle, weight = columns[entry], values[entry]
            for column in range(right.shape[1]):
                product[row, column] += weight * right[middle, column]


@kernel
def _quadratic_forms(rows: Csr, matrix: np.ndarray, forms: np.ndarray) -> None:
    starts, columns, values = rows
    for row in range(len(forms)):
        for entry in range(starts[row], starts[row + 1]):
            line = matrix[columns[entry]]
            earlier = np.float32(0)
            for other in range(starts[row], entry):
                earlier += line[columns[other]] * values[other]
            forms[row] += values[entry] * (2 * earlier + line[columns[entry]] * values[entry])


@kernel
def _keep_nearest(
    left: Csr,
    right: Csr,
    is_swept: np.ndarray,
    selves: np.ndarray,
    row_norms: np.ndarray,
    column_norms: np.ndarray,
    shrinkage: np.float32,
    count: int,
    sums: np.ndarray,
    scratch: np.ndarray,
    similarities: np.ndarray,
    bits: np.ndarray,
    kept: Csr,
) -> None:
    """`bits` is a view of `similarities`. Non-negative floats order as their bits do."""
    (starts, kept_columns, kept_values), columns, ties = kept, scratch[0], scratch[1]
    for row in range(len(row_norms)):
        _add_sparse_row(left, row, right, sums)
        if selves[row] >= 0:
            sums[selves[row]] = 0
        row_norm, length = row_norms[row], len(sums)
        if is_swept[row]:  # with many paths, sweeping the whole row, which vectorises, beats retracing them
            for column in range(length):
                similarities[column] = sums[column] / (row_norm * column_norms[column] + shrinkage)
                columns[column], sums[column] = column, 0
        else:
            length = _collect(left, row, right, sums, columns, similarities)
            for place in range(length):
                similarities[place] /= row_norm * column_norms[np.uint32(columns[place])] + shrinkage
        floor, found = _floor(bits, length, count)
        last_tie = len(sums)
        if found > count:  # the surplus is dropped from the last of the tied columns
            tied: Any = np.intp(0)  # a literal 0 would have `_floor` compiled for it too
            for place in range(length):
                ties[tied] = len(sums) - columns[place]
                tied += bits[place] == floor
            last_tie -= _floor(ties, tied, tied - (found - count))[0]
        taken = starts[row]
        for place in range(length):
            if bits[place] >= floor and (bits[place] > floor or columns[place] <= last_tie):
                kept_values[taken], kept_columns[taken] = similarities[place], columns[place]
                taken += 1
        starts[row + 1] = taken


@helper
def _collect(
    left: Csr, row: int, right: Csr, sums: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> int:
    """Move the non-zero `sums` of a row into `columns` and `values`, leaving zeros."""
    length = 0
    for entry in range(left[0][row], left[0][row + 1]):
        middle = left[1][entry]
        for other in range(right[0][middle], right[0][middle + 1]):
            column = right[1][other]
            columns[length], values[length] = column, sums[column]
            length += sums[column] != 0
            sums[column] = 0
    return length


@helper
def _floor(numbers: np.ndarray, length: int, count: int) -> tuple[int, int]:
    """A positive floor for the `count` largest of the first `length` numbers, and how many reach it.

    More than `count` do only if they tie. Bisecting by vectorised counts beats a heap severalfold.
    """
    floor, ceiling, middle, found = 0, _INFINITY_BITS, 1, count + 1
    while found > count and ceiling - floor > 1:
        reaching: Any = np.int32(0)
        least = np.int32(middle)
        for place in range(length):
            reaching = np.int32(reaching + (numbers[place] >= least))
        if reaching >= count or middle == 1:
            floor, found = middle, reaching
        else:
            ceiling = middle
        middle = (floor + ceiling) // 2
    return floor, found
