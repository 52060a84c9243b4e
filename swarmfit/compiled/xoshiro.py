"""xoshiro256+ (Blackman and Vigna 2021), as independent lanes whose state stays in registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from swarmfit.compiled.policy import intrinsic

LANES = 16  # Fixed, so that a seed gives the same numbers on every CPU.
ROUND_BYTES = 8 * LANES
WORDS = ir.VectorType(ir.IntType(64), LANES)


def advance(builder: Any, state: list[Any]) -> Any:
    """Step the four state words that `state` points to, and return the random bits."""
    s0, s1, s2, s3 = map(builder.load, state)
    bits = builder.add(s0, s3)
    s2, s3 = builder.xor(s2, s0), builder.xor(s3, s1)
    updated = (
        builder.xor(s0, s3),
        builder.xor(s1, s2),
        builder.xor(s2, builder.shl(s1, WORDS(17))),
        builder.or_(builder.shl(s3, WORDS(45)), builder.lshr(s3, WORDS(19))),
    )
    for word, slot in zip(updated, state, strict=True):
        builder.store(word, slot)
    return bits


def unit_interval(builder: Any, bits: Any, width: int) -> Any:
    """Floats of `width` bits: the top bits become the fraction of a number from 1 to 2."""
    count = 8 * ROUND_BYTES // width
    number, fraction_bits = (ir.DoubleType(), 52) if width == 64 else (ir.FloatType(), 23)
    integers, floats = ir.VectorType(ir.IntType(width), count), ir.VectorType(number, count)
    fractions = builder.lshr(builder.bitcast(bits, integers), integers(width - fraction_bits))
    above_one = builder.or_(fractions, builder.bitcast(floats(1.0), integers))
    return builder.fsub(builder.bitcast(above_one, floats), floats(1.0))


@intrinsic
def generate(typing_context: Any, words: Any, out: Any) -> Any:
    """Fill a contiguous array of at least `ROUND_BYTES` with uniform numbers in [0, 1)."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored, target = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        index = target.nitems.type
        first = builder.bitcast(stored.data, WORDS.as_pointer())
        homes = [builder.gep(first, [index(word)]) for word in range(4)]
        state = [cgutils.alloca_once_value(builder, builder.load(home, align=8)) for home in homes]

        def write_round(start: Any) -> None:
            numbers = unit_interval(builder, advance(builder, state), out.dtype.bitwidth)
            pointer = builder.gep(target.data, [start])
            builder.store(numbers, builder.bitcast(pointer, numbers.type.as_pointer()), align=4)

        # The last round overlaps the one before it, so that it ends where the array does.
        step = index(8 * ROUND_BYTES // out.dtype.bitwidth)
        last = builder.sub(target.nitems, step)
        with cgutils.for_range_slice(builder, index(0), last, step) as (start, _):
            write_round(start)
        write_round(last)
        for slot, home in zip(state, homes, strict=True):
            builder.store(builder.load(slot), home, align=8)
        return context.get_dummy_value()

    is_float_block = isinstance(out.dtype, types.Float) and out.layout == "C" and out.mutable
    return (types.none(words, out), emit) if is_float_block else None
