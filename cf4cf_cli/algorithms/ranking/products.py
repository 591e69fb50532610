"""Products of sparse matrices, for the neighbourhood and linear models. None holds more than it returns."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_matrix, vstack

from cf4cf_cli.jit import kernel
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


def dense_product(left: csr_matrix, right: csr_matrix | np.ndarray) -> np.ndarray:
    """`left @ right`, as a dense array."""
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)
    if isinstance(right, np.ndarray):
        _add_dense_rows(arrays(left), np.ascontiguousarray(right), product)
    else:
        _add_sparse_rows(arrays(left), arrays(right), product)
    return product


def product_blocks(left: csr_matrix, right: csr_matrix, size: int) -> Iterator[np.ndarray]:
    """`dense_product`, `size` rows at a time, without the cost of slicing a sparse matrix."""
    (starts, *entries), right_arrays = arrays(left), arrays(right)
    for first in range(0, left.shape[0], size):
        product = np.zeros((min(size, left.shape[0] - first), right.shape[1]), np.float32)
        _add_sparse_rows((starts[first:], entries[0], entries[1]), right_arrays, product)
        yield product


def spread_columns(block: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """A block of this `width`, with these `columns` taken from `block` and zeros elsewhere."""
    wide = np.zeros((len(block), width), np.float32)
    _copy_columns(block, columns.astype(np.uint32), wide)
    return wide


@kernel
def _copy_columns(block: np.ndarray, columns: np.ndarray, wide: np.ndarray) -> None:
    for row in range(len(block)):
        for column in range(len(columns)):
            wide[row, columns[column]] = block[row, column]


def quadratic_forms(rows: csr_matrix, matrix: np.ndarray) -> np.ndarray:
    """`x @ matrix @ x` for each row x, of a symmetric matrix."""
    return _quadratic_forms(arrays(rows), matrix)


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
    paths = np.diff(np.append(0, np.cumsum(np.diff(right.indptr)[left.indices], dtype=np.int64))[left.indptr])
    capacity = int(np.minimum(paths, min(count, n_columns)).sum())
    kept = (
        np.empty(n_rows + 1, np.int64),
        np.empty(capacity + 1, np.int32),
        np.empty(capacity + 1, np.float32),
    )
    norms = row_norms.astype(np.float32), column_norms.astype(np.float32, copy=False)
    _keep_nearest(arrays(left), arrays(right), paths, selves, *norms, np.float32(shrinkage), count, kept)
    starts, columns, values = kept
    return csr_matrix((values[: starts[-1]], columns[: starts[-1]], starts), shape=(n_rows, n_columns))


@kernel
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
def _quadratic_forms(rows: Csr, matrix: np.ndarray) -> np.ndarray:
    starts, columns, values = rows
    forms = np.zeros(len(starts) - 1)
    for row in range(len(forms)):
        for entry in range(starts[row], starts[row + 1]):
            line = matrix[columns[entry]]
            earlier = np.float32(0)
            for other in range(starts[row], entry):
                earlier += line[columns[other]] * values[other]
            forms[row] += values[entry] * (2 * earlier + line[columns[entry]] * values[entry])
    return forms


@kernel
def _keep_nearest(
    left: Csr,
    right: Csr,
    paths: np.ndarray,
    selves: np.ndarray,
    row_norms: np.ndarray,
    column_norms: np.ndarray,
    shrinkage: np.float32,
    count: int,
    kept: Csr,
) -> None:
    starts, kept_columns, kept_values = kept
    size = len(column_norms)
    sums = np.zeros(size, np.float32)
    every_column = np.empty(size if len(paths) and 2 * paths.max() > size else 0, np.uint32)
    for column in range(len(every_column)):
        every_column[column] = column
    reached, similarities = np.empty(size + 1, np.uint32), np.empty(size + 1, np.float32)
    starts[0] = 0
    for row in range(len(row_norms)):
        _add_sparse_row(left, row, right, sums)
        if selves[row] >= 0:
            sums[selves[row]] = 0
        row_norm = max(row_norms[row], _TINY)
        if 2 * paths[row] > size:  # sweeping the whole row, which vectorises, beats retracing its paths
            columns, length = every_column, size
            for column in range(size):
                similarities[column] = sums[column] / (
                    row_norm * max(column_norms[column], _TINY) + shrinkage
                )
                sums[column] = 0
        else:
            columns, length = reached, _collect(left, row, right, sums, reached, similarities)
            for place in range(length):
                similarities[place] /= row_norm * max(column_norms[reached[place]], _TINY) + shrinkage
        start = starts[row]
        taken = _take_largest(
            similarities[:length], columns, count, kept_values[start:], kept_columns[start:]
        )
        starts[row + 1] = start + taken


@kernel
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


@kernel
def _take_largest(
    values: np.ndarray, columns: np.ndarray, count: int, to_values: np.ndarray, to_columns: np.ndarray
) -> int:
    # Non-negative floats order as their bits do, and bisecting by vectorised counts beats a heap severalfold.
    bits = values.view(np.int32)
    floor, found = 1, _count_from(bits, 1)
    ceiling = _INFINITY_BITS
    while found > count and ceiling - floor > 1:
        middle = (floor + ceiling) // 2
        found_above = _count_from(bits, middle)
        if found_above >= count:
            floor, found = middle, found_above
        else:
            ceiling = middle
    last_tie = np.iinfo(np.int32).max
    if found > count:
        last_tie = _last_tied_column(bits, columns, floor, found - count)
    taken = 0
    for place in range(len(bits)):
        if bits[place] >= floor and (bits[place] > floor or columns[place] <= last_tie):
            to_values[taken], to_columns[taken] = values[place], columns[place]
            taken += 1
    return taken


@kernel
def _count_from(bits: np.ndarray, floor: int) -> int:
    found, least = np.int32(0), np.int32(floor)
    for place in range(len(bits)):
        found = np.int32(found + (bits[place] >= least))
    return int(found)


@kernel
def _last_tied_column(bits: np.ndarray, columns: np.ndarray, tie: int, surplus: int) -> int:
    """The highest column to keep, so that `surplus` of the tied ones are dropped."""
    tied = columns[: len(bits)][bits == tie].view(np.int32)
    low, high = 0, tied.max()
    while low < high:
        middle = (low + high) // 2
        if _count_from(tied, middle + 1) > surplus:
            low = middle + 1
        else:
            high = middle
    return low
