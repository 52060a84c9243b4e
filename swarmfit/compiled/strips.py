"""Explicit vectors. A strip is a few registers wide, and holds one quantity for many rows.

Strips take ``+ - * /`` with each other and with numbers. Their precision is that of the array
they were loaded from and their width is the CPU's, so one source serves all of them.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import lower_builtin, register_model, type_callable
from numpy.typing import DTypeLike

from swarmfit.compiled.arrays import CACHE_LINE, Floats, borrowed_view
from swarmfit.compiled.cpu import STRIP_BYTES, VECTOR_BITS
from swarmfit.compiled.policy import intrinsic, kernel

Strip: TypeAlias = Any
INDEX = ir.IntType(32)
REGISTERS = 8 * STRIP_BYTES // VECTOR_BITS  # In a strip.


def lanes(dtype: DTypeLike) -> int:
    """The number of rows in a strip."""
    return STRIP_BYTES // np.dtype(dtype).itemsize


class StripType(types.Type):
    def __init__(self, dtype: types.Float, bits: int = 8 * STRIP_BYTES) -> None:
        self.dtype = dtype
        self.lanes = bits // dtype.bitwidth
        super().__init__(f"Strip[{dtype} x {self.lanes}]")


@register_model(StripType)
class StripModel(models.PrimitiveModel):
    def __init__(self, manager: Any, strip: StripType) -> None:
        lane = manager.lookup(strip.dtype).get_value_type()
        super().__init__(manager, strip, ir.VectorType(lane, strip.lanes))


def widen(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Convert `value` to the type `wanted`, repeating a number in every lane of a strip."""
    if not isinstance(wanted, StripType) or given == wanted:
        return context.cast(builder, value, given, wanted)
    number = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(context.get_value_type(wanted)(ir.Undefined), number, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, wanted.lanes)(None))


def define_operator(symbols: tuple[Any, ...], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> StripType | None:
        strips = {side for side in (left, right) if isinstance(side, StripType)}
        numeric = all(isinstance(side, StripType | types.Number) for side in (left, right))
        return strips.pop() if numeric and len(strips) == 1 else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (
            widen(context, builder, value, given, signature.return_type)
            for value, given in zip(values, signature.args, strict=True)
        )
        return getattr(builder, instruction)(left, right, flags=("contract",))

    for symbol in symbols:
        type_callable(symbol)(lambda context: result_type)
        for sides in (StripType, StripType), (StripType, types.Number), (types.Number, StripType):
            lower_builtin(symbol, *sides)(generate)


define_operator((operator.add, operator.iadd), "fadd")
define_operator((operator.sub, operator.isub), "fsub")
define_operator((operator.mul, operator.imul), "fmul")
define_operator((operator.truediv, operator.itruediv), "fdiv")


def pointer_to(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, unit: Any, items: int
) -> Any:
    """The address of `unit` number `index`, where a unit is so many `items` of the array."""
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(
            context, builder, index, builder.sdiv(view.nitems, index.type(items))
        )
    first = builder.bitcast(view.data, context.get_value_type(unit).as_pointer())
    return builder.gep(first, [index], inbounds=True)


def loading(array: Any, strip: StripType) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = pointer_to(context, builder, array, values[0], values[1], strip, strip.lanes)
        return builder.load(pointer, align=4)

    return strip(array, types.intp), generate


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """Strip number `index` of a contiguous array of any shape."""
    return loading(array, StripType(array.dtype))


@intrinsic
def load_register(typing_context: Any, array: Any, index: Any) -> Any:
    """`load`, for strips of one register. More sums of these can be held at once."""
    return loading(array, StripType(array.dtype, VECTOR_BITS))


@intrinsic
def store(typing_context: Any, array: Any, index: Any, strip: Any) -> Any:
    """Overwrite strip number `index` of a contiguous array."""
    kind = StripType(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = pointer_to(context, builder, array, values[0], values[1], kind, kind.lanes)
        builder.store(values[2], pointer, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, kind), generate


@intrinsic
def splat(typing_context: Any, array: Any, index: Any) -> Any:
    """A strip with item number `index` of a contiguous array in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(
            pointer_to(context, builder, array, values[0], values[1], array.dtype, 1)
        )
        return widen(context, builder, number, array.dtype, signature.return_type)

    return StripType(array.dtype)(array, types.intp), generate


@intrinsic
def block(typing_context: Any, work: Any, strips: Any, first: Any, columns: Any) -> Any:
    """Part of scratch memory as ``(strips, columns, lanes)``, after `first` such columns."""
    lane_count, packed = StripType(work.dtype).lanes, types.Array(work.dtype, 3, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, strips, first, columns = values
        word = strips.type
        skipped = builder.mul(builder.mul(strips, first), word(lane_count))
        start = pointer_to(context, builder, work, array, skipped, work.dtype, 1)
        return borrowed_view(context, builder, packed, start, [strips, columns, word(lane_count)])

    return packed(work, types.intp, types.intp, types.intp), generate


@intrinsic
def total(typing_context: Any, strip: Any) -> Any:
    """The sum of the lanes, by repeated halving."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums, width = values[0], strip.lanes
        while width := width // 2:
            low, high = (
                builder.shuffle_vector(sums, sums, ir.VectorType(INDEX, width)(list(half)))
                for half in (range(width), range(width, 2 * width))
            )
            sums = builder.fadd(low, high)
        return builder.extract_element(sums, INDEX(0))

    return strip.dtype(strip), generate


@intrinsic
def is_single(typing_context: Any, strip: Any) -> Any:
    """Whether it is a strip of float32. The branch not taken is compiled away."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_constant(types.boolean, strip == StripType(types.float32))

    return types.boolean(strip), generate


@kernel(inline=True)
def scratch(like: Floats, strips: int) -> Floats:
    """Flat room for so many strips, at the precision of `like` and starting on a cache line."""
    memory = np.empty((strips * STRIP_BYTES + CACHE_LINE) // like.itemsize, like.dtype)
    return memory[-np.int64(memory.ctypes.data) % CACHE_LINE // like.itemsize :]
