"""Cholesky factors from SciPy's LAPACK. Its own wrappers would keep other threads waiting."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import get_lapack_funcs

from swarmfit.compiled.arrays import Floats, Vector


@cache
def routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def in_place(name: str, matrix: Floats, *flags: bytes) -> bool:
    """Run a routine on the upper triangle of a C-ordered matrix, and say whether it succeeded."""
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    arguments = b"L", *flags, size, matrix.ctypes.data, size, ctypes.byref(status)
    routine(("s" if matrix.itemsize == 4 else "d") + name, len(arguments))(*arguments)
    return status.value == 0


class Cholesky:
    """The factor of a symmetric matrix, in that matrix's precision."""

    def __init__(self, upper: Floats) -> None:
        self.upper = upper
        self.substitute: Any = get_lapack_funcs("potrs", (upper,))

    @classmethod
    def of(cls, matrix: Floats, ridge: Vector) -> Self | None:
        """For `matrix` plus the diagonal `ridge`, if that is positive definite."""
        shifted = np.array(matrix, order="C")
        shifted.ravel()[:: len(matrix) + 1] += ridge
        return cls(shifted) if in_place("potrf", shifted) else None

    def solve(self, vector: Vector) -> Vector:
        return self.substitute(self.upper.T, vector, lower=True)[0].astype(float)

    def inverse_diagonal(self) -> Vector:
        inverse = np.triu(self.upper)
        in_place("trtri", inverse, b"N")
        return np.einsum("ij,ij->i", inverse, inverse).astype(float)
