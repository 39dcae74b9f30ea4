"""GloVe's two inner loops, spelled out in LLVM's vectors.

This is faster than what numba makes of plain loops, and it fixes the order of the sums, which numba would choose
to suit the processor. Both take C-ordered float32 matrices whose width is a multiple of `LANES`, and a row of each.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_intrinsic: Any = intrinsic  # its type stub keeps the first argument, which numba supplies

LANES = 64  # several registers, so that a sum is several independent chains
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSE = ("contract",)


@_intrinsic
def dot(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """`left[i] @ right[j]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = cgutils.alloca_once_value(builder, ir.Constant(_VECTOR, None))
        with _each_lane_group(context, builder, signature.args[0], *arguments) as pointers:
            product = builder.fmul(*(builder.load(pointer, align=4) for pointer in pointers), flags=_FUSE)
            builder.store(builder.fadd(builder.load(total), product, flags=_FUSE), total)
        return _add_lanes(builder, builder.load(total))

    return types.float32(left, types.int64, right, types.int64), generate


@_intrinsic
def swap_steps(_: Any, left: Any, i: Any, right: Any, j: Any, left_step: Any, right_step: Any) -> Any:
    """At once: `left[i] -= left_step * right[j]` and `right[j] -= right_step * left[i]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        steps = [_in_every_lane(builder, step) for step in arguments[4:]]
        with _each_lane_group(context, builder, signature.args[0], *arguments[:4]) as pointers:
            a, b = (builder.load(pointer, align=4) for pointer in pointers)
            for pointer, step, own, other in zip(pointers, steps, (a, b), (b, a), strict=True):
                moved = builder.fsub(own, builder.fmul(step, other, flags=_FUSE), flags=_FUSE)
                builder.store(moved, pointer, align=4)

    return types.void(left, types.int64, right, types.int64, types.float32, types.float32), generate


@contextmanager
def _each_lane_group(
    context: Any, builder: Any, matrix_type: Any, left: Any, i: Any, right: Any, j: Any
) -> Iterator[list[Any]]:
    matrices = [context.make_array(matrix_type)(context, builder, matrix) for matrix in (left, right)]
    width = builder.extract_value(matrices[0].shape, 1)
    rows = [
        builder.bitcast(builder.gep(matrix.data, [builder.mul(row, width)]), _VECTOR.as_pointer())
        for matrix, row in zip(matrices, (i, j), strict=True)
    ]
    with cgutils.for_range(builder, builder.udiv(width, width.type(LANES))) as loop:
        yield [builder.gep(row, [loop.index]) for row in rows]


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    )


def _in_every_lane(builder: Any, scalar: Any) -> Any:
    return _shuffle(
        builder, builder.insert_element(ir.Constant(_VECTOR, None), scalar, ir.IntType(32)(0)), [0] * LANES
    )


def _add_lanes(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        lanes = list(range(2 * half))
        vector = builder.fadd(
            _shuffle(builder, vector, lanes[:half]), _shuffle(builder, vector, lanes[half:])
        )
    return builder.extract_element(vector, ir.IntType(32)(0))
