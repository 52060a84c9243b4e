"""Array types, aligned memory, and a copy that compiles far faster than slice assignment."""

import math
from typing import Any, TypeAlias

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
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


@intrinsic
def copy(typing_context: Any, source: Any, target: Any) -> Any:
    """In a kernel, copy one contiguous array over the start of another of the same kind."""
    if source.dtype != target.dtype or not source.layout == target.layout == "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given, room = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        if context.enable_boundscheck:
            places = builder.add(room.nitems, room.nitems.type(1))
            cgutils.do_boundscheck(context, builder, given.nitems, places)
        cgutils.raw_memmove(builder, room.data, given.data, given.nitems, given.itemsize)
        return context.get_dummy_value()

    return types.none(source, target), generate
