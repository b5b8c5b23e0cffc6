"""Filling the upper half of a symmetric matrix from its lower half.

Each value goes to another row, so this waits on memory. It therefore turns tiles of 16 by 16 values
in registers, and writes whole cache lines that the processor need not read first.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import LANES, intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


@compiled
def mirror(matrix: np.ndarray, start: int, end: int) -> None:
    """Copy what some rows have below the diagonal to its place above.

    The matrix comes from `aligned_empty`. Its width, and `start`, are multiples of 16.
    """
    if (matrix.ctypes.data // 4 | matrix.shape[1] | start) % LANES:
        raise ValueError("the rows do not start on cache lines")
    tiled = end - end % LANES
    for column in range(0, tiled, LANES):
        for row in range(max(start, column + LANES), tiled, LANES):
            _mirror_tile(matrix, row, column)
    _finish_writing()
    for row in range(start, end):  # what no tile covered
        for column in range(row - row % LANES if row < tiled else 0, row):
            matrix[column, row] = matrix[row, column]


@intrinsic
def _mirror_tile(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        width = builder.extract_value(array.shape, 1)

        def line(top: Any, left: Any, number: int) -> Any:
            offset = builder.add(builder.mul(builder.add(top, width.type(number)), width), left)
            return builder.bitcast(builder.gep(array.data, [offset]), _VECTOR.as_pointer())

        _, top, left = arguments
        values = [builder.load(line(top, left, number), align=4) for number in range(LANES)]
        woven = [lane + side for lane in range(LANES) for side in (0, LANES)]
        half = LANES // 2
        masks = [ir.VectorType(_INT, LANES)(part) for part in (woven[:LANES], woven[LANES:])]
        for _ in range(4):  # weaving the first eight rows with the last, four times, transposes
            pairs = list(zip(values[:half], values[half:], strict=True))
            values = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
        past_caches = builder.module.add_metadata([_INT(1)])
        for number, value in enumerate(values):
            store = builder.store(value, line(left, top, number), align=4 * LANES)
            store.set_metadata("nontemporal", past_caches)

    return types.void(matrix, types.intp, types.intp), generate


@intrinsic
def _finish_writing(typing: Any) -> Any:
    """A memory fence, without which another thread might not see what bypassed the caches."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), generate
