"""Sixteen float32 values as one numba value, which LLVM keeps in vector registers.

numba vectorises loops over long arrays, but cannot keep a short array in registers across a loop.
LLVM splits the value to suit whichever vector width the processor has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# Callers do not pass the typing context, so the declared signatures would mislead a type checker.
intrinsic: Callable[[Any], Any] = extending.intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_LINE_BYTES = 64


def aligned_zeros(rows: int, width: int = LANES) -> np.ndarray:
    """Rows of floats. With a float for each lane, each row is on a cache line of its own."""
    return _aligned(np.zeros(rows * width + LANES, np.float32), rows, width)


def aligned_empty(rows: int, width: int) -> np.ndarray:
    return _aligned(np.empty(rows * width + LANES, np.float32), rows, width)


def _aligned(memory: np.ndarray, rows: int, width: int) -> np.ndarray:
    skip = -memory.ctypes.data % _LINE_BYTES // 4
    return memory[skip : skip + rows * width].reshape(rows, width)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of a row in a C-ordered float32 array with `LANES` columns."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.uintp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, row), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, row, value), generate


def _address_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of the `LANES` values that start at any place in a flat float32 array."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load_at(typing: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address_at(context, builder, signature, arguments), align=4)

    return _lanes(array, types.uintp), generate


@intrinsic
def store_at(typing: Any, array: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address_at(context, builder, signature, arguments), align=4)

    return types.void(array, types.uintp, value), generate


@intrinsic
def add_product(typing: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`. The product is rounded before it is added, on every processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], builder.fmul(arguments[1], arguments[2]))

    return _lanes(total, left, right), generate


@intrinsic
def broadcast(typing: Any, number: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[0], signature.args[0], types.float32)
        first = builder.insert_element(_VECTOR(ir.Undefined), value, _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)([0] * LANES))

    return _lanes(number), generate


@intrinsic
def any_positive(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], _VECTOR([0.0] * LANES))
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(positive, bits), bits(0))

    return types.boolean(value), generate


@intrinsic
def positive_bits(typing: Any, value: Any) -> Any:
    """Bit k is set if lane k is above 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], _VECTOR([0.0] * LANES))
        return builder.zext(builder.bitcast(positive, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(value), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return bits(bits), generate


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Ask for the memory of an array's element, counted in C order, ahead of its use."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = context.cast(builder, arguments[1], signature.args[1], types.uintp)
        address = builder.bitcast(builder.gep(data, [place]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, offset), generate


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    def operation(typing: Any, left: Any, right: Any) -> Any:
        return _lanes(left, right), lambda context, builder, _, pair: build(builder, *pair)

    return intrinsic(operation)


add = _binary(lambda builder, a, b: builder.fadd(a, b, flags=("contract",)))
sub = _binary(lambda builder, a, b: builder.fsub(a, b, flags=("contract",)))
mul = _binary(lambda builder, a, b: builder.fmul(a, b, flags=("contract",)))
div = _binary(lambda builder, a, b: builder.fdiv(a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
