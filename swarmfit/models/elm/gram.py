"""The kernel ELM's Gram functions, and the values of their parameters that are worth trying.

The parameters p1, p2 and p3 are those of Huang's code.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import issymmetric

from swarmfit.checks import positive, real, whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vectors import clip
from swarmfit.compiled.vmath import exp
from swarmfit.engine.space import Real
from swarmfit.errors import InputError
from swarmfit.models.elm.ridge import NOT_DEFINITE
from swarmfit.models.elm.tuning import Axis, half_octaves, is_auto, total_variance
from swarmfit.registry import registry

# Below this, exp gives subnormal numbers, on which a factorisation is many times slower.
LEAST_EXPONENT = -100.0

MORLET_FREQUENCY = 1.75
HIGHEST_DEGREE = 100
RANGE_CANDIDATES = 41
MOST_ASYMMETRY = 1e-6  # As a share of the largest value. It allows for single precision.


@kernel(allocates=False)
def to_gaussians(
    products: Matrix, left_squares: Vector, right_squares: Vector, width: float
) -> None:
    """From twice the products of rows, and their squared lengths."""
    for i in range(len(left_squares)):
        row, own = products[i], left_squares[i]
        # In one loop, the two would be a chain too long for the CPU to overlap with the next.
        for j in range(len(row)):
            row[j] = clip((row[j] - own - right_squares[j]) / width, LEAST_EXPONENT, 0.0)
        for j in range(len(row)):
            row[j] = exp(row[j])


def rbf(left: Matrix, right: Matrix, width: float) -> Matrix:
    """``exp(-|u - v|² / width)``."""
    # Far from the origin, the expanded square would cancel.
    centre = right.mean(axis=0, dtype=float)
    left, right = left - centre, right - centre
    gram = left @ (2 * right).T
    to_gaussians(gram, np.vecdot(left, left), np.vecdot(right, right), float(width))
    return gram


def linear(left: Matrix, right: Matrix) -> Matrix:
    return left @ right.T


def polynomial(left: Matrix, right: Matrix, offset: float, degree: int) -> Matrix:
    """``(u·v + offset)^degree``."""
    gram = linear(left, right)
    gram += offset
    for row in gram:  # Multiplying is many times faster than pow, and a row needs no memory.
        row *= np.multiply.reduce(np.broadcast_to(row, (degree - 1, len(row))))
    return gram


def wavelet(left: Matrix, right: Matrix, width: float, dilation: float, frequency: float) -> Matrix:
    """``cos(frequency (Σu - Σv) / dilation) exp(-|u - v|² / width)``."""
    gram = rbf(left, right, width)
    phases = [rows.sum(axis=1) * (frequency / dilation) for rows in (left, right)]
    left_wave, right_wave = (np.array([np.cos(phase), np.sin(phase)]) for phase in phases)
    for row, wave in zip(gram, left_wave.T, strict=True):
        row *= wave @ right_wave
    return gram


class GramParameter(NamedTuple):
    """One parameter of a `GramFunction`: how to check it, and which values to try when tuning.

    Parameters
    ----------
    check
        ``check(name, value)`` returns a value that the user gave, or raises `InputError`.
    candidates
        ``candidates(variance)`` returns an array of the values to try, given the summed variance of
        the inputs. They must be positive and rising. Tuning starts from the middle one.

    Examples
    --------
    >>> from swarmfit.checks import positive
    >>> width = sf.GramParameter(positive, lambda variance: variance * 2.0 ** np.arange(-2, 3))
    >>> width.candidates(4.0)
    array([ 1.,  2.,  4.,  8., 16.])
    """

    check: Callable[[str, Any], float]
    candidates: Callable[[float], NDArray[Any]]


class GramFunction(NamedTuple):
    """A kernel function for kernel ELM, which a plugin registers in ``swarmfit_gram_functions``.

    Parameters
    ----------
    matrix
        ``matrix(A, B, *values)`` returns a new array with the kernel's value for each row of A and
        each row of B. The kernel must be symmetric and positive semi-definite.
    parameters
        A `GramParameter` for each of the ``values``.
    is_local
        Whether the kernel fades with the distance between rows, as the RBF kernel does. Only then
        do ``shrink_tails="auto"`` and ``target_transform="auto"`` act.

    Examples
    --------
    >>> from scipy.spatial.distance import cdist
    >>> from swarmfit.checks import positive
    >>> def laplacian(A, B, width):
    ...     return np.exp(-cdist(A, B, "cityblock") / width)
    >>> width = sf.GramParameter(positive, lambda variance: variance * 2.0 ** np.arange(-5, 6))
    >>> kernel = sf.GramFunction(laplacian, (width,), is_local=True)
    >>> kernel.matrix(np.eye(2), np.eye(2), 2.0).round(2)
    array([[1.  , 0.37],
           [0.37, 1.  ]])
    """

    matrix: Callable[..., Matrix]
    parameters: tuple[GramParameter, ...] = ()
    is_local: bool = False


WIDTH = GramParameter(positive, lambda variance: half_octaves(variance / 2, 11))
OFFSET = GramParameter(partial(real, least=0), lambda variance: half_octaves(variance, 6))
DEGREE = GramParameter(partial(whole, most=HIGHEST_DEGREE), lambda _: np.arange(1, 6))
DILATION = GramParameter(positive, lambda variance: half_octaves(4 * variance**0.5, 5))
# Only its ratio to the dilation matters, so there is no need to search both.
FREQUENCY = GramParameter(real, lambda _: np.array([MORLET_FREQUENCY]))

RBF = GramFunction(rbf, (WIDTH,), is_local=True)
LINEAR = GramFunction(linear)
POLY = GramFunction(polynomial, (OFFSET, DEGREE))
WAVELET = GramFunction(wavelet, (WIDTH, DILATION, FREQUENCY), is_local=True)
ALIASES = {
    "polynomial": "poly",
    "rbf_kernel": "rbf",
    "lin_kernel": "linear",
    "poly_kernel": "poly",
    "wav_kernel": "wavelet",
}


def choose_kernel(kernel: Any) -> Any:
    return (
        kernel
        if callable(kernel)
        else registry().name_of("gram_function", kernel, ALIASES, "kernel")
    )


def gram_function(name: str) -> GramFunction:
    return registry().load("gram_function", name)


def kernel_axes(kernel: Any, stated: Any, X: Matrix) -> list[Axis]:
    """The candidates for each parameter. A stated value is its parameter's only candidate."""
    parameters = () if callable(kernel) else gram_function(kernel).parameters
    if is_auto(stated):
        stated = ["auto"] * len(parameters)
    stated = stated.tolist() if isinstance(stated, np.ndarray) else stated
    values = list(stated) if isinstance(stated, tuple | list) else [stated]
    if callable(kernel):
        return [own_axis(value) for value in values]
    names = [f"p{number}" for number in range(1, len(parameters) + 1)]
    if len(values) != len(names):
        wanted = f"kernel_params ({', '.join(names)})" if names else "no kernel_params"
        raise InputError(f"The {kernel} kernel takes {wanted}, not {stated!r}.")
    return [
        parameter.candidates(total_variance(X)).tolist()
        if is_auto(value)
        else [parameter.check(f"{name} of the {kernel} kernel's kernel_params", value)]
        for name, parameter, value in zip(names, parameters, values, strict=True)
    ]


def own_axis(value: Any) -> Axis:
    """The candidates for a parameter of the user's own kernel."""
    if not isinstance(value, Real):
        return [value]
    if not value.log:
        raise InputError("A range in kernel_params is searched on a log scale; give it log=True.")
    return np.unique(np.geomspace(value.low, value.high, RANGE_CANDIDATES)).tolist()


def gram_matrix(kernel: Any, parameters: Sequence[Any], left: Matrix, right: Matrix) -> Matrix:
    """A new matrix, which the caller may overwrite."""
    with np.errstate(over="ignore", invalid="ignore"):
        if callable(kernel):
            matrix = np.array(kernel(left, right, *parameters), dtype=float, order="C")
        else:
            matrix = gram_function(kernel).matrix(left, right, *parameters)
        is_finite = np.isfinite(matrix.sum())
    if matrix.shape != (len(left), len(right)):
        raise InputError(
            f"kernel(A, B) must return a value for each row of A and each row of B, in shape "
            f"{(len(left), len(right))}; it returned shape {matrix.shape}."
        )
    if not is_finite:
        raise InputError(
            "The kernel's values are not finite. Check kernel_params and the size of the inputs."
        )
    if callable(kernel) and left is right:  # The factorisations read only one triangle.
        tolerance = MOST_ASYMMETRY * abs(matrix.diagonal()).max()
        if not issymmetric(matrix, atol=tolerance):
            raise InputError(NOT_DEFINITE)
    return matrix
