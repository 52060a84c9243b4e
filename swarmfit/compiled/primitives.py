"""Single instructions that Python cannot spell, for a float64 or for a strip alike."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from swarmfit.compiled.policy import intrinsic
from swarmfit.compiled.strips import StripType, widen


def lanewise(generate: Any, *arguments: Any) -> Any:
    """Type an operation whose arguments are all converted to the kind of the first."""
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


@intrinsic
def fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` as one instruction, even where the product is needed twice."""

    def generate(builder: Any, a: Any, b: Any, c: Any) -> Any:
        lane = getattr(a.type, "element", a.type).intrinsic_name
        name = f"v{a.type.count}{lane}" if isinstance(a.type, ir.VectorType) else lane
        kind = ir.FunctionType(a.type, [a.type] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.{name}")
        return builder.call(function, [a, b, c])

    return lanewise(generate, a, b, c)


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


@intrinsic
def low_bits_to_exponent(typing_context: Any, x: Any) -> Any:
    """The float whose exponent field is the lowest bits of `x`, and whose fraction is zero."""

    def generate(builder: Any, x: Any) -> Any:
        is_vector = isinstance(x.type, ir.VectorType)
        is_double = (x.type.element if is_vector else x.type) == ir.DoubleType()
        integer, fraction_bits = (ir.IntType(64), 52) if is_double else (ir.IntType(32), 23)
        bits = ir.VectorType(integer, x.type.count) if is_vector else integer
        shift = bits([fraction_bits] * x.type.count if is_vector else fraction_bits)
        return builder.bitcast(builder.shl(builder.bitcast(x, bits), shift), x.type)

    return lanewise(generate, x)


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
