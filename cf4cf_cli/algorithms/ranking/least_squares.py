"""Conjugate gradients for the rows of iALS (Takács, Pilászy and Tikk, RecSys 2011)."""

import numpy as np
from scipy.sparse import csr_matrix

from cf4cf_cli.algorithms.factors import LANES, zero_factors
from cf4cf_cli.algorithms.lanes import load, spread, store, total
from cf4cf_cli.algorithms.ranking.products import Csr, arrays
from cf4cf_cli.jit import helper, kernel
from cf4cf_cli.threads import on_cores

_STEPS = 3  # for each row in each epoch, which starts from the last epoch's factors
_BLOCK = 2048  # rows; it is fixed, so that sums do not depend on the number of cores
_SOLVED = np.float32(1e-20)  # a squared residual below which a step could divide by 0
_ZERO, _ONE = np.float32(0), np.float32(1)
_DIAGONAL, _RECIPROCAL, _DIRECTION, _RESIDUAL, _PRODUCT = range(5)  # the rows of a kernel's scratch space


def solve_side(excess: csr_matrix, own: np.ndarray, other: np.ndarray, factors: int, penalty: float) -> None:
    """Move each row p of `own` towards the solution of (QᵀQ + penalty × I + Σ e q qᵀ) p = Σ (1 + e) q.

    Q is `other`, and the sums are over the row's entries e in `excess`, with their rows q of Q. Both sides
    are first rotated in place, which changes no score, so that QᵀQ is diagonal. A product with it then costs
    next to nothing, and it is a close preconditioner.
    """
    gram = np.zeros((other.shape[1],) * 2)
    for part in on_cores(lambda block: block.T @ block, _blocks(other)):
        gram += part
    rotation, diagonal = np.zeros(gram.shape, np.float32), np.ones(len(gram), np.float32)
    strengths, rotation[:factors, :factors] = np.linalg.eigh(gram[:factors, :factors])
    diagonal[:factors] = strengths.clip(0) + penalty
    starts, columns, values = arrays(excess)

    def rotate(block: np.ndarray) -> None:
        block[:] = block @ rotation

    def solve(first: int) -> None:
        block, work = own[first : first + _BLOCK], zero_factors(_PRODUCT + 1, factors)
        work[_DIAGONAL], work[_RECIPROCAL] = diagonal, 1 / diagonal
        rotate(block)
        _improve_rows((starts[first:], columns, values), block, other, work)

    list(on_cores(rotate, _blocks(other)))
    list(on_cores(solve, range(0, len(own), _BLOCK)))


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK)]


@kernel
def _improve_rows(excess: Csr, own: np.ndarray, other: np.ndarray, work: np.ndarray) -> None:
    width = own.shape[1]
    for row in range(len(own)):
        for lane in range(0, width, LANES):
            store(work, _DIRECTION, lane, load(own, row, lane))
            store(work, _RESIDUAL, lane, spread(_ZERO))
            store(own, row, lane, spread(_ZERO))
        # Step 0 goes from the origin to the row's old factors, and so finds their residual.
        size = _ZERO
        for step in range(_STEPS + 1):
            curvature = _multiply(excess, row, other, work, step)
            length, squares = spread(size / curvature if step else _ONE), spread(_ZERO)
            for lane in range(0, width, LANES):
                store(own, row, lane, load(own, row, lane) + length * load(work, _DIRECTION, lane))
                residual = load(work, _RESIDUAL, lane) - length * load(work, _PRODUCT, lane)
                store(work, _RESIDUAL, lane, residual)
                squares = squares + residual * residual * load(work, _RECIPROCAL, lane)
            earlier, size = size, total(squares)
            if step == _STEPS or size < _SOLVED:
                break
            kept = spread(size / earlier if step else _ZERO)
            for lane in range(0, width, LANES):
                descent = load(work, _RESIDUAL, lane) * load(work, _RECIPROCAL, lane)
                store(work, _DIRECTION, lane, descent + kept * load(work, _DIRECTION, lane))


@helper
def _multiply(excess: Csr, row: int, other: np.ndarray, work: np.ndarray, step: int) -> np.float32:
    """For a row's system A p = b and the direction d, store A d and return dᵀA d.

    Step 0 stores A d − b instead. The last step needs only what is returned.
    """
    starts, columns, values = excess
    width, target, squares = other.shape[1], _ZERO if step else _ONE, spread(_ZERO)
    for lane in range(0, width, LANES):
        scaled = load(work, _DIAGONAL, lane) * load(work, _DIRECTION, lane)
        store(work, _PRODUCT, lane, scaled)
        squares = squares + scaled * load(work, _DIRECTION, lane)
    curvature, end = total(squares), np.intp(starts[row + 1])
    # Two entries at a time keep the processor busy. An odd one out goes with itself, and counts once.
    for first in range(np.intp(starts[row]), end, 2):
        second = first + (first + 1 < end)
        one, two = columns[first], columns[second]
        sums_one = sums_two = spread(_ZERO)
        for lane in range(0, width, LANES):
            direction = load(work, _DIRECTION, lane)
            sums_one = sums_one + direction * load(other, one, lane)
            sums_two = sums_two + direction * load(other, two, lane)
        dot_one, dot_two = total(sums_one), total(sums_two)
        pull_one = values[first] * (dot_one - target) - target
        pull_two = values[second] * (dot_two - target) - target if second > first else _ZERO
        curvature += pull_one * dot_one + pull_two * dot_two
        if step < _STEPS:
            for lane in range(0, width, LANES):
                pulled = spread(pull_one) * load(other, one, lane) + spread(pull_two) * load(other, two, lane)
                store(work, _PRODUCT, lane, load(work, _PRODUCT, lane) + pulled)
    return curvature
