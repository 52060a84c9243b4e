"""SIMD vectors, for kernels that evaluate `WIDTH` points at once.

A vector holds one float64 for each point, in a slot that is called a lane. It supports ``+ - * /``
with vectors and numbers, the functions here, and `swarmfit.exp`, `swarmfit.log`,
`swarmfit.cos_turns` and `swarmfit.sin_turns`. Vectors exist only inside kernels.

Examples
--------
>>> from swarmfit.vectors import WIDTH, load, square_root, store
>>> @sf.kernel
... def take_roots(values):
...     for j in range(len(values) // WIDTH):
...         store(values, j, square_root(load(values, j)))
>>> values = np.full(2 * WIDTH, 9.0)
>>> take_roots(values)
>>> set(values.tolist())
{3.0}
"""

import numpy as np

from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vectors import PAIR_LANES, load_pair, scratch
from swarmfit.compiled.vectors import Lanes as Lanes
from swarmfit.compiled.vectors import clip as clip
from swarmfit.compiled.vectors import floor as floor
from swarmfit.compiled.vectors import if_less as if_less
from swarmfit.compiled.vectors import magnitude as magnitude
from swarmfit.compiled.vectors import nearest as nearest
from swarmfit.compiled.vectors import square_root as square_root
from swarmfit.compiled.vectors import store as store

WIDTH = PAIR_LANES
"""The number of lanes in a vector, which depends on the CPU."""
load = load_pair
_FLOAT64 = np.zeros(0)


@kernel(inline=True)
def room(count: int) -> Lanes:
    """Allocate scratch memory for vectors.

    Parameters
    ----------
    count
        The number of vectors.

    Returns
    -------
    numpy.ndarray
        A flat, uninitialised float64 array that holds at least that many, and starts on a cache
        line.
    """
    return scratch(_FLOAT64, count)
