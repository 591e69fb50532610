"""The Gram matrix of sparse rows, and its regularised inverse, in single precision."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address
from scipy.sparse import csr_matrix, diags

from cf4cf_cli.algorithms.ranking.products import Csr, arrays, dense_product, path_counts
from cf4cf_cli.jit import kernel
from cf4cf_cli.threads import one_thread

_BLOCK = 128  # eliminated rows at a time, so that little is held beside the matrix
_MOST_LINKS = 1 / 8  # as a share of the rows; a row that meets more is quicker to leave to LAPACK


def upper_gram(rows: csr_matrix) -> np.ndarray:
    """`rows @ rows.T` on and above the diagonal, with zeros below."""
    gram = np.zeros((rows.shape[0],) * 2, np.float32)
    _add_upper_gram(rows, 1, gram)
    return gram


def disjoint_rows(rows: csr_matrix) -> np.ndarray:
    """Marks short rows of which no two share a column. They are chosen greedily, the least linked first."""
    starts, columns = rows.indptr, rows.indices
    paths = path_counts(rows, np.bincount(columns, minlength=rows.shape[1]))
    candidates = np.argsort(paths, kind="stable")[: np.count_nonzero(paths < _MOST_LINKS * len(paths))]
    is_chosen, is_taken = np.zeros(len(paths), bool), np.zeros(rows.shape[1], bool)
    for row in candidates.tolist():
        own = columns[starts[row] : starts[row + 1]]
        if not is_taken[own].any():
            is_chosen[row] = is_taken[own] = True
    return is_chosen


def invert(gram: np.ndarray, penalties: np.ndarray, links: csr_matrix | None = None) -> np.ndarray:
    """`inv(gram + diag(penalties))`, in place, from the upper half of `gram`.

    If the matrix is [[A, Bᵀ], [B, D]] with D diagonal, `links` may give B. Then only S = A − BᵀD⁻¹B is
    inverted, and with E = D⁻¹B the last rows of the inverse are [−E S⁻¹, D⁻¹ + E S⁻¹Eᵀ].
    """
    gram[np.diag_indices_from(gram)] += penalties
    if links is None or not links.shape[0]:
        _invert_corner(gram, len(gram))
        return gram
    size = links.shape[1]
    pivots = gram.diagonal()[size:].copy()
    _add_upper_gram((links.T @ diags(pivots**-0.5)).tocsr(), -1, gram)
    _invert_corner(gram, size)
    eliminated = (diags(-1 / pivots) @ links).tocsr()
    for first in range(0, len(pivots), _BLOCK):
        part = slice(size + first, size + first + _BLOCK)
        gram[part, :size] = dense_product(eliminated[first : first + _BLOCK], gram[:size])[:, :size]
        gram[:size, part] = across = np.ascontiguousarray(gram[part, :size].T)
        gram[size:, part] = dense_product(eliminated, across)
    last = np.arange(size, len(gram))
    gram[last, last] += 1 / pivots
    return gram


def _invert_corner(matrix: np.ndarray, size: int) -> None:
    """SciPy's wrappers of LAPACK hold the interpreter's lock, so for minutes no signal would be heeded."""
    order, stride, failure = ctypes.c_int(size), ctypes.c_int(len(matrix)), ctypes.c_int()
    for name in "spotrf", "spotri":
        address = get_cython_function_address("scipy.linalg.cython_lapack", name)
        routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
        # The upper half is the lower half in LAPACK's order.
        arguments = b"L", ctypes.byref(order), matrix.ctypes.data, ctypes.byref(stride), ctypes.byref(failure)
        with one_thread():  # SciPy's BLAS may have been loaded since the fit began
            routine(*arguments)
        if failure.value:
            raise ValueError("the matrix is singular in single precision; raise regularization")
    _mirror_upper(matrix, size)


@kernel
def _mirror_upper(matrix: np.ndarray, size: int) -> None:
    for first in range(0, size, 16):  # a few rows at a time, so that each write fills a cache line
        for column in range(first, size):
            for row in range(first, first + 16):
                if row < column:
                    matrix[column, row] = matrix[row, column]


def _add_upper_gram(rows: csr_matrix, sign: int, gram: np.ndarray) -> None:
    columns = arrays(rows.T.tocsr())
    _add_upper_products(arrays(rows), columns, columns[0].copy(), np.float32(sign), gram)


@kernel
def _add_upper_products(
    rows: Csr, columns: Csr, cursors: np.ndarray, sign: np.float32, gram: np.ndarray
) -> None:
    """A column's cursor skips the rows that are done."""
    for row in range(len(rows[0]) - 1):
        sums = gram[row]
        for entry in range(rows[0][row], rows[0][row + 1]):
            column, weight = rows[1][entry], sign * rows[2][entry]
            for other in range(cursors[column], columns[0][column + 1]):
                sums[columns[1][other]] += weight * columns[2][other]
            cursors[column] += 1
