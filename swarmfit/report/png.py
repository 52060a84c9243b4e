"""Pixels as a PNG file.

Pillow tries five filters on every row, which takes as long as drawing the chart. Flat colours pack
as small with none.
"""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

SIGNATURE = b"\x89PNG\r\n\x1a\n"
BITS, RGBA, METRE = 8, 6, 1
METRES_PER_INCH = 0.0254
LEVEL = 3


def png_file(pixels: NDArray[np.uint8], dots_per_inch: float) -> bytes:
    """`pixels` has the shape (height, width, 4)."""
    height, width, _ = pixels.shape
    lines = np.zeros((height, 1 + 4 * width), np.uint8)  # Each starts with its filter, 0.
    lines[:, 1:] = pixels.reshape(height, -1)
    density = round(dots_per_inch / METRES_PER_INCH)
    chunks = {
        b"IHDR": struct.pack(">IIBBxxx", width, height, BITS, RGBA),
        b"pHYs": struct.pack(">IIB", density, density, METRE),
        b"IDAT": zlib.compress(lines.data, LEVEL),
        b"IEND": b"",
    }
    return SIGNATURE + b"".join(
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
        for kind, data in chunks.items()
    )
