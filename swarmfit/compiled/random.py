"""Random streams whose whole state is arrays.

Filling an array is several times cheaper than as many single draws.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Floats, Vector, flat
from swarmfit.compiled.policy import intrinsic, kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import Lanes, from_bits, square_root
from swarmfit.compiled.vmath import cos_turns, exp, log, sin_turns

LANES = 16  # Fixed, so that a seed gives the same numbers on every CPU.
ROUND_BYTES = 8 * LANES
WORDS = ir.VectorType(ir.IntType(64), LANES)

POOL = 256
# How many coordinates to draw for at once. One short row would not keep the vector units busy.
DRAWN_AHEAD = 512
ONE_BITS = np.float64(1).view(np.uint64)
u64 = np.uint64

LEVY_BETA = 1.5
LEVY_SIGMA = (
    math.gamma(1 + LEVY_BETA)
    * math.sin(math.pi * LEVY_BETA / 2)
    / (math.gamma((1 + LEVY_BETA) / 2) * LEVY_BETA * 2 ** ((LEVY_BETA - 1) / 2))
) ** (1 / LEVY_BETA)


# xoshiro256+ (Blackman and Vigna 2021), as independent lanes whose state stays in registers.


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


class Stream(State):
    words: NDArray[np.uint64]  # The four state words, each for every lane.
    pool: Vector  # Uniform numbers drawn ahead.
    left: int = 0


def new_stream(seed: np.random.Generator) -> Stream:
    words = seed.integers(2**64, size=4 * LANES, dtype=np.uint64)
    return Stream(words=words, pool=np.zeros(POOL))


@kernel(inline=True)
def uniform(rng: Stream) -> float:
    """Draw one uniform random number.

    Parameters
    ----------
    rng
        The run's random stream: ``batch.rng`` or ``task.rng``.

    Returns
    -------
    float
        A number in [0, 1).

    Examples
    --------
    >>> batch = sf.Search([(0, 1)], "random", seed=0).batch
    >>> 0 <= sf.uniform(batch.rng) < 1
    True
    """
    if not rng.left:
        refill(rng)
    rng.left -= 1
    return rng.pool[u64(rng.left)]


@kernel
def refill(rng: Stream) -> None:
    generate(rng.words, rng.pool)
    rng.left = len(rng.pool)


@kernel(inline=True)
def below(rng: Stream, count: int) -> int:
    """Draw one random whole number.

    Parameters
    ----------
    rng
        The run's random stream.
    count
        The number of possible values.

    Returns
    -------
    int
        A number from 0 to ``count - 1``.

    Examples
    --------
    >>> batch = sf.Search([(0, 1)], "random", seed=0).batch
    >>> sorted({sf.below(batch.rng, 3) for _ in range(100)})
    [0, 1, 2]
    """
    return int(uniform(rng) * count)


@kernel(inline=True)
def fill_uniform(rng: Stream, out: Floats) -> None:
    """Fill an array with uniform random numbers in [0, 1).

    Parameters
    ----------
    rng
        The run's random stream.
    out
        A contiguous array of float64, or of float32, which takes half the time.

    Examples
    --------
    >>> batch, draws = sf.Search([(0, 1)], "random", seed=0).batch, np.empty(10_000)
    >>> sf.fill_uniform(batch.rng, draws)
    >>> print(draws.mean().round(1))
    0.5
    """
    if out.nbytes >= ROUND_BYTES:
        generate(rng.words, out)
        return
    numbers = flat(out)
    for index in range(len(numbers)):
        # Rounded to the nearest float32, a number could become 1.
        numbers[index] = uniform(rng) if out.itemsize == 8 else below(rng, 2**23) / 2**23


@kernel(inline=True)
def box_muller(u: Lanes, angle: Lanes) -> tuple[Lanes, Lanes]:
    radius = square_root(-2.0 * log(1.0 - u))
    return radius * cos_turns(angle), radius * sin_turns(angle)


@kernel
def fill_normal(rng: Stream, out: NDArray[np.float64]) -> None:
    """Fill an array with standard normal random numbers.

    Parameters
    ----------
    rng
        The run's random stream.
    out
        A contiguous float64 array.

    Examples
    --------
    >>> batch, draws = sf.Search([(0, 1)], "random", seed=0).batch, np.empty(10_000)
    >>> sf.fill_normal(batch.rng, draws)
    >>> print(draws.std().round(1))
    1.0
    """
    numbers, half = flat(out), out.size // 2
    fill_uniform(rng, numbers)
    first, second = numbers[:half], numbers[half:]
    for index in range(half):
        first[index], second[index] = box_muller(first[index], second[index])
    if len(numbers) % 2:
        numbers[-1] = box_muller(numbers[-1], uniform(rng))[0]


@kernel
def fill_levy(rng: Stream, out: NDArray[np.float64]) -> None:
    """Fill an array with Lévy steps of index 1.5, by Mantegna's (1994) method.

    Parameters
    ----------
    rng
        The run's random stream.
    out
        A contiguous float64 array.

    Examples
    --------
    Most steps are short, and a few are very long:

    >>> batch, steps = sf.Search([(0, 1)], "random", seed=0).batch, np.empty(10_000)
    >>> sf.fill_levy(batch.rng, steps)
    >>> print(np.median(abs(steps)) < 1, abs(steps).max() > 20)
    True True
    """
    steps, divisors = flat(out), np.empty(out.size)
    fill_normal(rng, steps)
    fill_normal(rng, divisors)
    # In one loop, the two would be a chain too long for the CPU to overlap with the next.
    for index in range(len(steps)):
        divisors[index] = log(abs(divisors[index]))
    for index in range(len(steps)):
        steps[index] *= LEVY_SIGMA * exp(divisors[index] * (-1 / LEVY_BETA))


@kernel(inline=True)
def keyed_uniform(key: int, number: int) -> float:
    """Draw `number` of the SplitMix64 stream `key`, without the draws before it."""
    z = u64(key) + u64(number) * u64(0x9E3779B97F4A7C15)
    z = (z ^ z >> u64(30)) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> u64(27)) * u64(0x94D049BB133111EB)
    return from_bits((z ^ z >> u64(31)) >> u64(12) | ONE_BITS) - 1.0
