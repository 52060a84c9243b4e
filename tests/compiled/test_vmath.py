import numpy as np
import pytest
from numba import njit

from swarmfit.compiled import vmath
from swarmfit.compiled.strips import load, store
from swarmfit.kernels.packing import pack, unpack

LINE = np.linspace(-1, 1, 20_001)


@pytest.mark.parametrize(
    ("ours", "exact", "x", "tolerance"),
    [
        (vmath.exp, np.exp, 700 * LINE, {"rtol": 1e-15}),
        (vmath.log, np.log, np.exp(700 * LINE), {"rtol": 1e-15}),
        (vmath.log, np.log, 1 + LINE / 2, {"rtol": 1e-15}),
        (vmath.cos_turns, lambda x: np.cos(2 * np.pi * x), LINE, {"atol": 3e-15, "rtol": 0}),
        (vmath.sin_turns, lambda x: np.sin(2 * np.pi * x), LINE, {"atol": 3e-15, "rtol": 0}),
    ],
)
def test_close_to_libm(ours, exact, x, tolerance):
    np.testing.assert_allclose([ours(value) for value in x], exact(x), **tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 6e-7), (np.float64, 4e-15)])
def test_tanh_is_accurate_near_zero_and_far_from_it(dtype, tolerance):
    @njit
    def apply(packed):
        for strip in range(len(packed)):
            store(packed, strip, vmath.weighted_tanh(load(packed, strip), 1.0))

    x = np.concatenate([25 * LINE, 1e-9 * LINE, [np.inf, -1e30, np.nan]]).astype(dtype)
    packed = pack(x[:, np.newaxis], dtype)
    apply(packed)
    np.testing.assert_allclose(unpack(packed, len(x))[:, 0], np.tanh(x, dtype=float), tolerance)
