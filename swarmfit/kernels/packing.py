"""Rows laid out as ``(strips, columns, lanes)``, so that a strip holds one column of many rows."""

from typing import Any

from numpy.typing import DTypeLike

from swarmfit.compiled.arrays import Floats, aligned_zeros
from swarmfit.compiled.cpu import STRIP_BYTES
from swarmfit.compiled.strips import lanes
from swarmfit.kernels.contract import Network

# A piece's inputs and activations should stay in the first-level cache.
PIECE_BYTES = 24 * 1024
LEAST_STRIPS, MOST_STRIPS = 4, 32


def packed_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    (rows, columns), width = shape, lanes(dtype)
    return aligned_zeros((-(-rows // width), columns, width), dtype)


def pack_into(packed: Floats, table: Any) -> Floats:
    """The lanes past the last row repeat it, so that they overflow only if a real row does."""
    _, columns, width = packed.shape
    whole, rest = divmod(len(table), width)
    packed[:whole] = table[: whole * width].reshape(whole, width, columns).transpose(0, 2, 1)
    if rest:
        packed[whole, :, :rest] = table[-rest:].T
        packed[whole, :, rest:] = table[-1:].T
    return packed


def strips_per_piece(network: Network) -> int:
    """How many strips to take through the network at once."""
    columns = network.inputs + sum(network.hidden) + network.outputs
    return max(LEAST_STRIPS, min(MOST_STRIPS, PIECE_BYTES // (columns * STRIP_BYTES)))
