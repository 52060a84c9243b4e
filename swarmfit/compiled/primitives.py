"""Single instructions that Python cannot spell, for a float64 or for a strip alike."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from swarmfit.compiled.policy import intrinsic
from swarmfit.compiled.strips import StripType, widen


def lanewise(generate: Any, *arguments: Any) -> Any:
    """Type an operation whose arguments are all converted to the kind of the first."""
    if not all(isinstance(each, StripType | types.Number | types.Boolean) for each in arguments):
        return None
    kind = arguments[0] if isinstance(arguments[0], StripType) else types.float64

    def convert(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, arguments, strict=True)
        return generate(builder, *(widen(context, builder, *pair, kind) for pair in pairs))

    return kind(*arguments), convert


@intrinsic
def if_less(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """``then if left < right else otherwise``, without a branch."""

    def generate(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return lanewise(generate, left, right, then, otherwise)


@intrinsic
def clip(typing_context: Any, x: Any, low: Any, high: Any) -> Any:
    """`x` limited to ``[low, high]``. NaN stays NaN."""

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
    return lanewise(lambda builder, x: standard(builder, "fabs", x), x)


@intrinsic
def square_root(typing_context: Any, x: Any) -> Any:
    return lanewise(lambda builder, x: standard(builder, "sqrt", x), x)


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
