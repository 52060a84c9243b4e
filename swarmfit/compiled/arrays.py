"""Array types, the CPU's vector width, aligned memory, and a copy that compiles quickly."""

import math
import os
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from llvmlite.binding import get_host_cpu_name as get_host_cpu_name
from numba.core import cgutils, codegen, config, types
from numba.extending import lower_builtin, type_callable
from numpy.typing import DTypeLike, NDArray

from swarmfit.checks import choose

Vector: TypeAlias = NDArray[np.float64]
"""A one-dimensional array of float64."""
Matrix: TypeAlias = NDArray[np.float64]
"""A two-dimensional array of float64."""
Indices: TypeAlias = NDArray[np.int64]
"""An array of int64."""
Floats: TypeAlias = NDArray[np.floating[Any]]
"""An array of float32 or float64, of any shape."""

CACHE_LINE = 64


def native_vector_bits() -> int:
    features = config.CPU_FEATURES  # type: ignore[attr-defined]
    enabled = (codegen.get_host_cpu_features() if features is None else features).split(",")
    return 512 if "+avx512f" in enabled else 256 if "+avx" in enabled else 128


# LLVM splits or widens a vector to suit the CPU, so any width can be tested on any machine.
VECTOR_BITS = choose(
    "SWARMFIT_VECTOR_BITS",
    os.environ.get("SWARMFIT_VECTOR_BITS") or str(native_vector_bits()),
    {"128": 128, "256": 256, "512": 512},
)
# Four vectors of sums must stay in registers: AVX2 has 16 of them, AVX-512 and NEON have 32.
VECTOR_BYTES = VECTOR_BITS // 8 * (2 if VECTOR_BITS == 256 else 4)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, offset=-memory.ctypes.data % CACHE_LINE)


def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy an array over the start of another.

    In a kernel, this compiles much faster than assigning to a slice.

    Parameters
    ----------
    source, target
        Contiguous arrays of the same dtype. `target` must be at least as large as `source`.

    Examples
    --------
    >>> target = np.zeros(3)
    >>> sf.copy(np.ones(2), target)
    >>> target
    array([1., 1., 0.])
    """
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


def flat(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous array as one row. In a kernel, the view does not keep the array alive."""
    return array.reshape(-1)


@type_callable(flat)
def type_flat(context: Any) -> Any:
    return lambda array: array.copy(ndim=1) if array.layout == "C" else None


@lower_builtin(flat, types.Array)
def lower_flat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    given = context.make_array(signature.args[0])(context, builder, values[0])
    return borrowed_view(context, builder, signature.return_type, given.data, [given.nitems])


def borrowed_view(context: Any, builder: Any, kind: Any, start: Any, shape: list[Any]) -> Any:
    """A contiguous array that does not own its data, and so has no references to count."""
    item = context.get_data_type(kind.dtype)
    strides = [shape[0].type(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    # Numba's own way goes through memory, which is several times as much code to compile.
    fields = {
        "nitems": reduce(builder.mul, shape),
        "itemsize": strides[-1],
        "data": builder.bitcast(start, item.as_pointer()),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    model, view = context.data_model_manager[kind], context.get_constant_null(kind)
    for name, value in fields.items():
        view = model.set(builder, view, value, name)
    return view


def in_native_order(values: Any) -> Any:
    """Convert to native byte order. pandas accepts the other order, but fails on it later."""
    if isinstance(values, np.ndarray) and not values.dtype.isnative:
        return values.astype(values.dtype.newbyteorder("="))
    return values
