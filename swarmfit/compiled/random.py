"""Random streams whose whole state is arrays.

The generator is xoshiro256+ (Blackman and Vigna 2021), run as independent lanes so that it
is vectorised. Filling an array is several times cheaper than as many single draws.
"""

import math

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.primitives import from_bits
from swarmfit.compiled.state import State
from swarmfit.compiled.vmath import cos_turns, exp, log, sin_turns

LANES = 64
ONE_BITS = np.float64(1).view(np.uint64)
u64 = np.uint64

LEVY_BETA = 1.5
LEVY_SIGMA = (
    math.gamma(1 + LEVY_BETA)
    * math.sin(math.pi * LEVY_BETA / 2)
    / (math.gamma((1 + LEVY_BETA) / 2) * LEVY_BETA * 2 ** ((LEVY_BETA - 1) / 2))
) ** (1 / LEVY_BETA)


class Stream(State):
    words: NDArray[np.uint64]  # The four state words, each for every lane.
    pool: Vector  # Uniform numbers drawn ahead.
    left: int = 0


def new_stream(seed: np.random.Generator) -> Stream:
    words = seed.integers(2**64, size=4 * LANES, dtype=np.uint64)
    return Stream(words=words, pool=np.zeros(4 * LANES))


@kernel
def generate(rng: Stream, out: Vector) -> None:
    """Fill as many whole rounds of the lanes as fit into `out`."""
    words = rng.words
    for start in range(len(out) // LANES):
        for lane in range(LANES):
            s0, s1 = words[lane], words[LANES + lane]
            s2, s3 = words[2 * LANES + lane] ^ s0, words[3 * LANES + lane]
            out[u64(start * LANES + lane)] = from_bits((s0 + s3) >> u64(12) | ONE_BITS) - 1.0
            s3 ^= s1
            words[lane], words[LANES + lane] = s0 ^ s3, s1 ^ s2
            words[2 * LANES + lane] = s2 ^ s1 << u64(17)
            words[3 * LANES + lane] = s3 << u64(45) | s3 >> u64(19)


@kernel(inline=True)
def take(rng: Stream, count: int) -> int:
    """Reserve up to a round's worth of the pool's numbers, and return where they start."""
    if rng.left < count:
        generate(rng, rng.pool)
        rng.left = len(rng.pool)
    rng.left -= count
    return rng.left


@kernel(inline=True)
def uniform(rng: Stream) -> float:
    """One uniform number in [0, 1)."""
    return rng.pool[u64(take(rng, 1))]


@kernel(inline=True)
def below(rng: Stream, count: int) -> int:
    """One whole number from 0 to ``count - 1``."""
    return int(uniform(rng) * count)


@kernel
def fill_uniform(rng: Stream, out: NDArray[np.float64]) -> None:
    """Fill a contiguous array with uniform numbers in [0, 1)."""
    flat = out.reshape(out.size)
    generate(rng, flat)
    rest = len(flat) % LANES
    tail, drawn = flat[len(flat) - rest :], rng.pool[take(rng, rest) :]
    for index in range(rest):
        tail[index] = drawn[index]


@kernel(inline=True)
def box_muller(u: float, angle: float) -> tuple[float, float]:
    radius = math.sqrt(-2.0 * log(1.0 - u))
    return radius * cos_turns(angle), radius * sin_turns(angle)


@kernel
def fill_normal(rng: Stream, out: NDArray[np.float64]) -> None:
    """Fill a contiguous array with standard normal numbers."""
    flat = out.reshape(out.size)
    fill_uniform(rng, flat)
    half = len(flat) // 2
    first, second = flat[:half], flat[half:]
    for index in range(half):
        first[index], second[index] = box_muller(first[index], second[index])
    if len(flat) % 2:
        flat[-1] = box_muller(flat[-1], uniform(rng))[0]


@kernel
def fill_levy(rng: Stream, out: NDArray[np.float64]) -> None:
    """Fill a contiguous array with Lévy steps of index 1.5, by Mantegna's (1994) method."""
    flat, angles = out.reshape(out.size), np.empty(out.size)
    fill_uniform(rng, flat)
    fill_uniform(rng, angles)
    for index in range(len(flat)):
        numerator, denominator = box_muller(flat[index], angles[index])
        flat[index] = LEVY_SIGMA * numerator * exp(log(abs(denominator)) * (-1 / LEVY_BETA))


@kernel(inline=True)
def keyed_uniform(key: int, number: int) -> float:
    """Draw `number` of the SplitMix64 stream `key`, without the draws before it."""
    z = u64(key) + u64(number) * u64(0x9E3779B97F4A7C15)
    z = (z ^ z >> u64(30)) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> u64(27)) * u64(0x94D049BB133111EB)
    return from_bits((z ^ z >> u64(31)) >> u64(12) | ONE_BITS) - 1.0
