"""Explicit vectors. A vector is a few registers wide, and holds one quantity for many rows.

Vectors take ``+ - * /`` with each other and with numbers. Their precision is that of the array
they were loaded from and their width is the CPU's, so one source serves all of them.
"""

import operator
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import lower_builtin, register_model, type_callable
from numpy.typing import DTypeLike

from swarmfit.compiled.arrays import CACHE_LINE, VECTOR_BITS, VECTOR_BYTES, Floats, borrowed_view
from swarmfit.compiled.policy import intrinsic, kernel

Lanes: TypeAlias = Any
"""The annotation for a SIMD vector, or for a number in its place."""
INDEX = ir.IntType(32)
REGISTERS = 8 * VECTOR_BYTES // VECTOR_BITS  # In a vector.


PAIR_LANES = 2 * VECTOR_BITS // 64  # Of float64.


def lanes(dtype: DTypeLike) -> int:
    """The number of rows in a vector."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


class LanesType(types.Type):
    def __init__(self, dtype: types.Float, bits: int = 8 * VECTOR_BYTES) -> None:
        self.dtype = dtype
        self.lanes = bits // dtype.bitwidth
        super().__init__(f"Lanes[{dtype} x {self.lanes}]")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: LanesType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def widen(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Convert `value` to the type `wanted`, repeating a number in every lane of a vector."""
    if not isinstance(wanted, LanesType) or given == wanted:
        return context.cast(builder, value, given, wanted)
    number = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(context.get_value_type(wanted)(ir.Undefined), number, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, wanted.lanes)(None))


def define_operator(symbols: tuple[Any, ...], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> LanesType | None:
        vectors = {side for side in (left, right) if isinstance(side, LanesType)}
        numeric = all(isinstance(side, LanesType | types.Number) for side in (left, right))
        return vectors.pop() if numeric and len(vectors) == 1 else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (
            widen(context, builder, value, given, signature.return_type)
            for value, given in zip(values, signature.args, strict=True)
        )
        return getattr(builder, instruction)(left, right, flags=("contract",))

    for symbol in symbols:
        type_callable(symbol)(lambda context: result_type)
        for sides in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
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


def loading(array: Any, vector: LanesType) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = pointer_to(context, builder, array, values[0], values[1], vector, vector.lanes)
        return builder.load(pointer, align=4)

    return vector(array, types.intp), generate


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """Lanes number `index` of a contiguous array of any shape."""
    return loading(array, LanesType(array.dtype))


@intrinsic
def load_register(typing_context: Any, array: Any, index: Any) -> Any:
    """`load`, for vectors of one register. More sums of these can be held at once."""
    return loading(array, LanesType(array.dtype, VECTOR_BITS))


@intrinsic
def load_pair(typing_context: Any, array: Any, index: Any) -> Any:
    """Read one vector of two registers. A small batch leaves fewer lanes idle than with wider ones.

    Parameters
    ----------
    array
        A contiguous array of any shape.
    index
        Which vector to read. For float64, it is the items from ``index * WIDTH`` up to ``(index +
        1) * WIDTH``.

    Returns
    -------
    vector
        Those items.
    """
    return loading(array, LanesType(array.dtype, 2 * VECTOR_BITS))


@intrinsic
def store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write one vector into an array.

    Parameters
    ----------
    array
        A contiguous array of the vector's dtype.
    index
        Which vector of the array to overwrite, counted as for `load`.
    vector
        The values to write.
    """
    if not isinstance(vector, LanesType) or vector.dtype != array.dtype:
        return None
    kind = vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = pointer_to(context, builder, array, values[0], values[1], kind, kind.lanes)
        builder.store(values[2], pointer, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, kind), generate


@intrinsic
def splat(typing_context: Any, array: Any, index: Any) -> Any:
    """A vector with item number `index` of a contiguous array in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(
            pointer_to(context, builder, array, values[0], values[1], array.dtype, 1)
        )
        return widen(context, builder, number, array.dtype, signature.return_type)

    return LanesType(array.dtype)(array, types.intp), generate


@intrinsic
def block(typing_context: Any, work: Any, vectors: Any, first: Any, columns: Any) -> Any:
    """View part of a network's scratch memory in the layout of its inputs. Only kernels can call
    it.

    Parameters
    ----------
    work
        The flat scratch array that a `Network`'s kernels are given.
    vectors
        The length of the first axis, which is ``len(inputs)``.
    first
        How many columns of `work` to skip, because other views use them.
    columns
        The number of columns in this view.

    Returns
    -------
    numpy.ndarray
        A view of shape ``(vectors, columns, lanes)``, where ``lanes`` depends on the CPU.

    Examples
    --------
    >>> @sf.kernel
    ... def shape_of_view(work):
    ...     return sf.block(work, 2, 0, 3).shape
    >>> shape_of_view(np.zeros(1000))[:2]
    (2, 3)
    """
    lane_count, packed = LanesType(work.dtype).lanes, types.Array(work.dtype, 3, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, vectors, first, columns = values
        word = vectors.type
        skipped = builder.mul(builder.mul(vectors, first), word(lane_count))
        start = pointer_to(context, builder, work, array, skipped, work.dtype, 1)
        return borrowed_view(context, builder, packed, start, [vectors, columns, word(lane_count)])

    return packed(work, types.intp, types.intp, types.intp), generate


def halving(vector: Any, join: Any) -> Any:
    """Type an operation that joins the two halves of a vector until one lane is left."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, width = values[0], vector.lanes
        while width := width // 2:
            low, high = (
                builder.shuffle_vector(left, left, ir.VectorType(INDEX, width)(list(half)))
                for half in (range(width), range(width, 2 * width))
            )
            left = join(builder, low, high)
        return builder.extract_element(left, INDEX(0))

    return vector.dtype(vector), generate


@intrinsic
def total(typing_context: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return halving(vector, lambda builder, low, high: builder.fadd(low, high))


def totals(builder: Any, vectors: list[Any]) -> Any:
    """The sums of the lanes of each, as one vector. Joined in pairs, they share the additions."""
    count, width, step = len(vectors), vectors[0].type.count, 1

    def pick(left: Any, right: Any, places: Any) -> Any:
        return builder.shuffle_vector(left, right, ir.VectorType(INDEX, len(places))(list(places)))

    while len(vectors) > 1:
        kept = [lane + width * bool(lane & step) for lane in range(width)]
        moved = [(lane ^ step) + width * bool(lane & step) for lane in range(width)]
        pairs = zip_longest(vectors[::2], vectors[1::2], fillvalue=vectors[-1])
        vectors = [builder.fadd(pick(*pair, kept), pick(*pair, moved)) for pair in pairs]
        step *= 2
    [sums] = vectors
    while (width := width // 2) >= step:
        low, high = pick(sums, sums, range(width)), pick(sums, sums, range(width, 2 * width))
        sums = builder.fadd(low, high)
    return pick(sums, sums, range(count))


@intrinsic
def add_totals(typing_context: Any, sums: Any, index: Any, vectors: Any, count: Any) -> Any:
    """``sums[index + k] += total(vectors[k])`` for k below `count`, which should be a constant."""
    width = vectors.dtype.lanes

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, index, count = values[0], values[1], values[3]
        given = cgutils.unpack_tuple(builder, values[2])

        def add(first: int, group: list[Any]) -> None:
            at = builder.add(index, index.type(first + len(group) - 1))
            last = pointer_to(context, builder, sums, array, at, sums.dtype, 1)
            kind = ir.VectorType(ir.DoubleType(), len(group))
            place = builder.bitcast(builder.gep(last, [INDEX(1 - len(group))]), kind.as_pointer())
            new = builder.fpext(totals(builder, group), kind)
            builder.store(builder.fadd(builder.load(place, align=8), new), place, align=8)

        for wanted in range(1, len(given) + 1):
            with builder.if_then(builder.icmp_signed("==", count, count.type(wanted))):
                for first in range(0, wanted, width):
                    add(first, given[first : min(first + width, wanted)])
        return context.get_dummy_value()

    is_double = sums.dtype == types.float64
    return (types.none(sums, types.intp, vectors, types.intp), generate) if is_double else None


@intrinsic
def least(typing_context: Any, vector: Any) -> Any:
    """The least of the lanes, of which none is NaN."""
    return halving(
        vector, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)
    )


@intrinsic
def is_single(typing_context: Any, vector: Any) -> Any:
    """Whether it is a vector of float32. The branch not taken is compiled away."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_float32 = isinstance(vector, LanesType) and vector.dtype == types.float32
        return context.get_constant(types.boolean, is_float32)

    return types.boolean(vector), generate


@kernel(inline=True)
def scratch(like: Floats, vectors: int) -> Floats:
    """Flat room for so many vectors, at the precision of `like` and starting on a cache line."""
    memory = np.empty((vectors * VECTOR_BYTES + CACHE_LINE) // like.itemsize, like.dtype)
    return memory[-np.int64(memory.ctypes.data) % CACHE_LINE // like.itemsize :]


def lanewise(generate: Any, *arguments: Any) -> Any:
    """Type an operation whose arguments are all converted to the kind of the first."""
    if not all(isinstance(each, LanesType | types.Number | types.Boolean) for each in arguments):
        return None
    kind = arguments[0] if isinstance(arguments[0], LanesType) else types.float64

    def convert(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, arguments, strict=True)
        return generate(builder, *(widen(context, builder, *pair, kind) for pair in pairs))

    return kind(*arguments), convert


@intrinsic
def if_less(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Choose between two values in each lane, without a branch.

    Parameters
    ----------
    left, right
        The vectors or numbers to compare. If any argument is a vector, `left` must be one.
    then, otherwise
        The vectors or numbers to choose from.

    Returns
    -------
    vector or float
        ``then if left < right else otherwise``.
    """

    def generate(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return lanewise(generate, left, right, then, otherwise)


@intrinsic
def clip(typing_context: Any, x: Any, low: Any, high: Any) -> Any:
    """Limit each lane to a range.

    Parameters
    ----------
    x
        A vector or a number.
    low, high
        The ends of the range.

    Returns
    -------
    vector or float
        `x`, limited to ``[low, high]``. NaN stays NaN.
    """

    def generate(builder: Any, x: Any, low: Any, high: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", low, x), low, x)
        return builder.select(builder.fcmp_ordered("<", high, x), high, x)

    return lanewise(generate, x, low, high)


def standard(builder: Any, name: str, *values: Any) -> Any:
    """Call one of LLVM's functions whose arguments and result are of one type."""
    kind = values[0].type
    lane = getattr(kind, "element", kind).intrinsic_name
    suffix = f"v{kind.count}{lane}" if isinstance(kind, ir.VectorType) else lane
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


@intrinsic
def fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` as one instruction, even where the product is needed twice."""
    return lanewise(lambda builder, *values: standard(builder, "fmuladd", *values), a, b, c)


@intrinsic
def magnitude(typing_context: Any, x: Any) -> Any:
    """Take the absolute value of each lane.

    Parameters
    ----------
    x
        A vector or a number.

    Returns
    -------
    vector or float
        ``abs(x)``.
    """
    return lanewise(lambda builder, x: standard(builder, "fabs", x), x)


@intrinsic
def square_root(typing_context: Any, x: Any) -> Any:
    """Take the square root of each lane.

    Parameters
    ----------
    x
        A vector or a number.

    Returns
    -------
    vector or float
        The root, or NaN where `x` is negative.
    """
    return lanewise(lambda builder, x: standard(builder, "sqrt", x), x)


@intrinsic
def floor(typing_context: Any, x: Any) -> Any:
    """Round each lane down.

    Parameters
    ----------
    x
        A vector or a number.

    Returns
    -------
    vector or float
        The greatest whole number that is not above `x`.
    """
    return lanewise(lambda builder, x: standard(builder, "floor", x), x)


@intrinsic
def nearest(typing_context: Any, x: Any) -> Any:
    """Round each lane to the nearest whole number, with halves going to the even one.

    Parameters
    ----------
    x
        A vector or a number.

    Returns
    -------
    vector or float
        The rounded value, at the precision of `x`.
    """
    if isinstance(x, types.Float):
        return x(x), lambda context, builder, signature, values: standard(builder, "rint", *values)
    return lanewise(lambda builder, x: standard(builder, "rint", x), x)


@intrinsic
def polynomial(typing_context: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule over a tuple of coefficients, the constant term first."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        *lower, result = (
            widen(context, builder, coefficient, coefficients.dtype, x)
            for coefficient in cgutils.unpack_tuple(builder, values[1])
        )
        for coefficient in reversed(lower):
            product = builder.fmul(result, values[0], flags=("contract",))
            result = builder.fadd(product, coefficient, flags=("contract",))
        return result

    return x(x, coefficients), generate


def shaped_like(x: Any, lane: Any) -> Any:
    return ir.VectorType(lane, x.type.count) if isinstance(x.type, ir.VectorType) else lane


def as_bits(builder: Any, x: Any) -> tuple[Any, Any]:
    """`x` as integers, and the length of its fraction as a constant of their type."""
    is_double = getattr(x.type, "element", x.type) == ir.DoubleType()
    integers = shaped_like(x, ir.IntType(64 if is_double else 32))
    return builder.bitcast(x, integers), integers(52 if is_double else 23)


@intrinsic
def low_bits_to_exponent(typing_context: Any, x: Any) -> Any:
    """The float whose exponent field is the lowest bits of `x`, and whose fraction is zero."""
    return lanewise(
        lambda builder, x: builder.bitcast(builder.shl(*as_bits(builder, x)), x.type), x
    )


def doublings(builder: Any, x: Any, least: Any) -> Any:
    bits, fraction = as_bits(builder, x)
    return builder.ashr(builder.sub(bits, as_bits(builder, least)[0]), fraction)


@intrinsic
def exponent(typing_context: Any, x: Any, least: Any) -> Any:
    """The whole k for which a positive ``x / 2^k`` lies from `least` to twice that."""

    def generate(builder: Any, x: Any, least: Any) -> Any:
        # AVX2 cannot convert 64-bit integers.
        k = builder.trunc(doublings(builder, x, least), shaped_like(x, ir.IntType(32)))
        return builder.sitofp(k, x.type)

    return lanewise(generate, x, least)


@intrinsic
def mantissa(typing_context: Any, x: Any, least: Any) -> Any:
    """``x / 2^exponent(x, least)``"""

    def generate(builder: Any, x: Any, least: Any) -> Any:
        bits, fraction = as_bits(builder, x)
        excess = builder.shl(doublings(builder, x, least), fraction)
        return builder.bitcast(builder.sub(bits, excess), x.type)

    return lanewise(generate, x, least)


@intrinsic
def bits_of(typing_context: Any, x: Any) -> Any:
    """A float64's bits, as an int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(64))

    return types.int64(types.float64), generate


@intrinsic
def from_bits(typing_context: Any, bits: Any) -> Any:
    """The float64 that has the bits of a 64-bit integer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.DoubleType())

    return types.float64(bits), generate
