"""A vector of `LANES` floats for kernels, held in the processor's vector registers.

numba compiles a loop over 10 or 16 factors to scalar code, which is several times slower. A `Lanes` value can
be loaded, stored, added, subtracted, multiplied and totalled. LLVM fits it to any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from cf4cf_cli.algorithms.factors import LANES
from cf4cf_cli.jit import kernel

intrinsic: Any = extending.intrinsic  # its own annotations would have callers pass `typing`

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_MATRIX = types.Array(types.float32, 2, "C")


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(_MATRIX)(context, builder, matrix)
    pointer = cgutils.get_item_pointer(context, builder, _MATRIX, array, [row, column])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places)
    return builder.shuffle_vector(vector, vector, mask)


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), typ=_VECTOR, align=4)

    return _LANES(_MATRIX, types.intp, types.intp), emit


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """matrix[row, column : column + LANES] = lanes"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, *arguments[:3]), align=4)

    return types.void(_MATRIX, types.intp, types.intp, _LANES), emit


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """`number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * LANES)

    return _LANES(types.float32), emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            halves = (_shuffled(builder, vector, list(range(start, start + half))) for start in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_LANES), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @infer_global(operation)
    class Typing(ConcreteTemplate):
        cases = (_LANES(_LANES, _LANES),)

    @lower_builtin(operation, _LanesType, _LanesType)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@kernel
def sigmoid(score: np.float32) -> np.float32:
    """The logistic function within 0.00001, from Padé's form of exp(score / 8): `exp` is far slower."""
    score = min(max(score, np.float32(-16)), np.float32(16))
    even, odd = np.float32(1) + score * score * np.float32(1 / 768), score * np.float32(1 / 16)
    above, below = even + odd, even - odd
    for _ in range(3):
        above, below = above * above, below * below
    return above / (above + below)
