"""Array types, aligned memory, and a copy that compiles far faster than slice assignment."""

import math
from typing import Any, TypeAlias

import numpy as np
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable
from numpy.typing import DTypeLike, NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.floating[Any]]

CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, offset=-memory.ctypes.data % CACHE_LINE)


def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy one contiguous array over the start of another of the same kind."""
    target[: len(source)] = source


@type_callable(copy)
def type_copy(context: Any) -> Any:
    def result_type(source: Any, target: Any) -> Any:
        alike = source.dtype == target.dtype and source.layout == target.layout == "C"
        return types.none if alike else None

    return result_type


@lower_builtin(copy, types.Array, types.Array)
def lower_copy(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    given, room = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=True)
    )
    if context.enable_boundscheck:
        places = builder.add(room.nitems, room.nitems.type(1))
        cgutils.do_boundscheck(context, builder, given.nitems, places)
    cgutils.raw_memmove(builder, room.data, given.data, given.nitems, given.itemsize)
    return context.get_dummy_value()
