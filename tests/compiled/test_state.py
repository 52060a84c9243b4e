import copy

import numpy as np
import pytest

import swarmfit as sf


class Inner(sf.State):
    grid: sf.Matrix
    is_set: bool = False


class Outer(sf.State):
    inner: Inner
    counts: sf.Indices
    total: float = 0.5
    calls: int = 0


@sf.kernel
def update(outer):
    outer.calls += 1
    outer.inner.is_set = True
    outer.inner.grid[1, 2] = 7
    outer.total += outer.inner.grid.sum() + outer.counts[-1]


@pytest.fixture
def outer():
    return Outer(inner=Inner(grid=np.ones((3, 2)).T), counts=np.arange(5))


def test_kernels_and_python_share_the_fields(outer):
    outer.calls = 10
    outer.counts = [0, 0, 0, 0, 100]
    update(outer)
    assert (outer.calls, outer.total, outer.inner.is_set) == (11, 112.5, True)
    assert outer.inner.grid.tolist() == [[1, 1, 1], [1, 1, 7]]


def test_a_copy_is_independent(outer):
    twin = copy.deepcopy(outer)
    update(twin)
    assert (outer.calls, outer.inner.grid.max()) == (0, 1)
    assert (twin.calls, twin.inner.grid.max()) == (1, 7)


def test_mistakes_are_named(outer):
    with pytest.raises(TypeError, match="'grid'"):
        Inner()
    with pytest.raises(TypeError, match="'grid' must be a numeric array"):
        Inner(grid=[1.0])
    with pytest.raises(AttributeError, match="'cals'"):
        outer.cals = 1
