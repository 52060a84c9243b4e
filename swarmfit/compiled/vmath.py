"""Elementary functions without branches or calls, so that loops over them are vectorised.

libm's versions stay scalar, and cost ten times as much. These are within a few units in the
last place; sines and cosines are within that of 1.
"""

import math
from typing import TypeAlias

from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vectors import (
    Lanes,
    clip,
    exponent,
    fma,
    is_single,
    low_bits_to_exponent,
    mantissa,
    nearest,
    polynomial,
)

Terms: TypeAlias = tuple[float, ...]

LN2, SQRT_HALF = math.log(2), math.sqrt(0.5)
# In two parts, of which the first is short enough for its multiples to be exact.
DOUBLE_LN2 = 0.6931471803691238, 1.9082149292705877e-10
SINGLE_LN2 = 0.693359375, LN2 - 0.693359375
# Adding this rounds a float to a whole number, and leaves its biased exponent in the low bits.
ROUNDER, SINGLE_ROUNDER = 1.5 * 2**52 + 1023, 1.5 * 2**23 + 127

EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13))
ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(10))
SINGLE_EXP_SERIES, SINGLE_ATANH = EXP_SERIES[:8], ATANH_SERIES[:4]
SINPI_SERIES = tuple(
    (-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(11)
)


def monic(*terms: float) -> Terms:
    """Divide by the leading coefficient.

    Horner's rule then starts with an addition, which many CPUs run in parallel with the products.
    """
    return tuple(term / terms[-1] for term in terms)


# The Padé approximant of tanh(r ln 2 / 2), as r P(r²) / Q(r²): within 5e-16 for |r| <= 1/2.
TANH_PADE_P = tuple(term / 15 * (LN2 / 2) ** k for term, k in ((945, -3), (105, -1), (1, 1)))
TANH_PADE_Q = monic(945, 420 * (LN2 / 2) ** 2, 15 * (LN2 / 2) ** 4)
# A minimax fit of tanh(x) as gain x P(x²) / Q(x²), within 6e-7 relative in float32.
TANH_FIT_LIMIT, TANH_FIT_GAIN = 8.0, 1.1428433982e-5 / 2.4592139534e-7
TANH_FIT_P = monic(0.99999985438, 0.12925664068, 2.9510248923e-3, 1.1428433982e-5)
TANH_FIT_Q = monic(1.0, 0.46258879661, 2.3815558874e-2, 2.3866931709e-4, 2.4592139534e-7)


@kernel(inline=True)
def exp(x: Lanes) -> Lanes:
    """The exponential function, in a form that lets a kernel's loop be vectorised.

    Parameters
    ----------
    x
        A number, or a vector of `swarmfit.vectors`. It is clipped to [-708, 709], or to [-87, 88]
        in a float32 vector, so the result is never 0 or infinite.

    Returns
    -------
    float or vector
        e to the power `x`.

    Examples
    --------
    >>> round(sf.exp(1.0), 6)
    2.718282
    """
    if is_single(x):
        return reduced_exp(clip(x, -87.0, 88.0), SINGLE_ROUNDER, SINGLE_LN2, SINGLE_EXP_SERIES)
    return reduced_exp(clip(x, -708.0, 709.0), ROUNDER, DOUBLE_LN2, EXP_SERIES)


@kernel(inline=True)
def reduced_exp(x: Lanes, rounder: float, ln2: Terms, series: Terms) -> Lanes:
    shifted = x * (1 / LN2) + rounder
    k = shifted - rounder
    return polynomial(x - k * ln2[0] - k * ln2[1], series) * low_bits_to_exponent(shifted)


@kernel(inline=True)
def log(x: Lanes) -> Lanes:
    """The natural logarithm, in a form that lets a kernel's loop be vectorised.

    Parameters
    ----------
    x
        A positive number that is not subnormal, or a vector of them. Zero gives about -709.

    Returns
    -------
    float or vector
        The logarithm of `x`.

    Examples
    --------
    >>> round(sf.log(10.0), 6)
    2.302585
    """
    near_one = mantissa(x, SQRT_HALF)
    z = (near_one - 1.0) / (near_one + 1.0)
    square = z * z
    series = polynomial(square, SINGLE_ATANH) if is_single(x) else polynomial(square, ATANH_SERIES)
    return z * series + exponent(x, SQRT_HALF) * LN2


@kernel(inline=True)
def power(base: float, index: float) -> float:
    return exp(index * log(base))


@kernel(inline=True)
def sinpi_squared(x: Lanes) -> Lanes:
    """sin²(πx)"""
    r = x - nearest(x)
    sine = r * polynomial(r * r, SINPI_SERIES)
    return sine * sine


@kernel(inline=True)
def cos_turns(x: Lanes) -> Lanes:
    """The cosine of an angle in turns, in a form that lets a kernel's loop be vectorised.

    Parameters
    ----------
    x
        A number or a vector. 1 is a full turn.

    Returns
    -------
    float or vector
        cos(2πx).

    Examples
    --------
    >>> round(sf.cos_turns(0.5), 6)
    -1.0
    """
    return 1.0 - 2.0 * sinpi_squared(x)


@kernel(inline=True)
def sin_turns(x: Lanes) -> Lanes:
    """The sine of an angle in turns, in a form that lets a kernel's loop be vectorised.

    Parameters
    ----------
    x
        A number or a vector. 1 is a full turn.

    Returns
    -------
    float or vector
        sin(2πx).

    Examples
    --------
    >>> round(sf.sin_turns(0.25), 6)
    1.0
    """
    return cos_turns(x - 0.25)


@kernel(inline=True)
def tanh_limit(like: Lanes) -> float:
    """Beyond this, tanh is 1 at the precision of `like`."""
    return TANH_FIT_LIMIT if is_single(like) else 20.0


@kernel(inline=True)
def weighted_tanh(x: Lanes, weight: Lanes) -> Lanes:
    """``weight * tanh(x)``, where the product comes for free, for `x` within `tanh_limit`.

    Clipping here would lengthen a chain that is already too long for the CPU to overlap.
    """
    if is_single(x):
        square = x * x
        ratio = polynomial(square, TANH_FIT_P) / polynomial(square, TANH_FIT_Q)
        return (TANH_FIT_GAIN * weight * x) * ratio
    # With e^2x = 2^(k + r), the addition theorem joins tanh of the two parts in one division.
    shifted = x * (2 / LN2) + (ROUNDER - 1)
    r = x * (2 / LN2) - (shifted - (ROUNDER - 1))
    square = r * r
    p, q = r * polynomial(square, TANH_PADE_P), polynomial(square, TANH_PADE_Q)
    carry = low_bits_to_exponent(shifted) - 0.5  # (2^k - 1) / 2
    return weight * (fma(carry, p + q, p) / fma(carry, p + q, q))
