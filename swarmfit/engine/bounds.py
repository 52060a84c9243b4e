"""Bounds as SciPy takes them: missing, open, shared by all variables, or with `integrality`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from swarmfit.engine.contract import Task
from swarmfit.engine.space import (
    LARGEST_INTEGER,
    ROUNDED,
    Integer,
    Real,
    Space,
    as_variable,
    blaming,
)
from swarmfit.errors import InputError, InputTypeError

REACH = 10.0  # An open side starts this many times the start's size away, and grows by this factor.
# A point counts as being at a side if it is within this fraction of the range from it. The margin
# is wider for integers, whose best value may lie short of the side.
EDGE, WHOLE_EDGE = 1e-3, 0.25
FARTHEST = 1e24  # How far the box may grow, as a multiple of its first size.
# Each box gets this many evaluations per dimension, up to this fraction of the budget.
PATIENCE, MOST_SHARE = 100, 1 / 40


def broadcast(bounds: Any, points: Any) -> Any:
    """As in SciPy, apply a ``Bounds`` with one range to every variable of `points`."""
    if points is None or not hasattr(bounds, "lb") or np.broadcast(bounds.lb, bounds.ub).size > 1:
        return bounds
    with blaming("x0"):
        dim = np.array(points, ndmin=1).shape[-1]
    return [(np.ravel(bounds.lb)[0], np.ravel(bounds.ub)[0])] * dim


def as_ends(bounds: Any) -> Any:
    """Rows of low and high, with infinity for None; or None if `bounds` is no list of pairs."""
    if hasattr(bounds, "lb"):
        bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub))
    if isinstance(bounds, list | tuple | np.ndarray):
        with suppress(TypeError, ValueError):
            ends = np.array(bounds)
            if ends.shape[1:] == (2,) and ends.dtype.kind in "iufO":
                return np.where(np.equal(ends, None), [-np.inf, np.inf], ends).astype(float)  # type: ignore[call-overload]
    return None


def space_of(bounds: Any, x0: Any, integrality: Any = None) -> Space:
    bounds = broadcast(bounds, x0)
    if x0 is None and integrality is None:
        return Space(bounds)
    if isinstance(bounds, Mapping) or isinstance(x0, Mapping):
        if integrality is not None:
            raise InputTypeError("integrality needs a list of bounds. In a dict, use Integer.")
        return Space(bounds)
    with blaming("x0"):
        starts = None if x0 is None else np.array(x0, float, ndmin=2)
    if bounds is None and starts is not None:
        bounds = [(None, None)] * starts.shape[-1]
    ends = as_ends(bounds)
    if ends is None and integrality is not None:
        raise InputTypeError("integrality needs bounds that are (low, high) pairs.")
    if ends is None or (integrality is None and np.isfinite(ends).all()):
        return Space(bounds)
    is_open = (ends == [-np.inf, np.inf]) & (starts is not None)
    if starts is not None and is_open.any():
        if starts.shape[1:] != (len(ends),) or not np.isfinite(starts).all():
            raise InputError(f"x0 must hold {len(ends)} finite numbers, not {x0!r}.")
        sizes = abs(starts).max(axis=0)
        reach = REACH * np.where(sizes, sizes, 1.0)
        around = np.column_stack([starts.min(axis=0) - reach, starts.max(axis=0) + reach])
        for row, j in np.argwhere((starts < ends[:, 0]) | (starts > ends[:, 1])):
            low, high = ends[j]
            raise InputError(
                f"x0[{j}] is {starts[row, j]:g}, outside the bounds {low:g} to {high:g}."
            )
        ends = np.where(is_open, around, ends)
    with blaming("integrality"):
        are_whole = np.broadcast_to(np.asarray(integrality, bool), len(ends))
    variables: list[Any] = list(map(tuple, ends))
    for j in np.flatnonzero(are_whole):
        with blaming(f"bounds[{j}]"):
            Real(*ends[j])
            variables[j] = Integer(np.ceil(ends[j, 0]), np.floor(ends[j, 1]))
    space = Space([as_variable(*each) for each in enumerate(variables)])
    if is_open.any():
        space.is_open, space.farthest = (
            is_open.T,
            FARTHEST * np.clip(abs(ends).max(axis=1), 1, 1e250),
        )
    return space


def inner_box(space: Space) -> Any:
    """The lows and highs beyond which a point counts as being at an open side."""
    if space.is_open is None:
        return np.zeros((2, 0))
    margin = np.where(space.scales == ROUNDED, WHOLE_EDGE, EDGE) * (space.high - space.low)
    return np.where(space.is_open, [space.low + margin, space.high - margin], [[-np.inf], [np.inf]])


def wider_box(space: Space, best: Any) -> Any:
    """The box, widened where `best` is at an open side. None if it cannot grow any more."""
    low, high = inner_box(space)
    growth = REACH * (space.high - space.low) * ((best < low) | (best > high)) * space.is_open
    box = np.array([space.low - growth[0], space.high + growth[1]])
    farthest = np.where(space.scales == ROUNDED, LARGEST_INTEGER, space.farthest)
    return None if np.any(space.is_open & (abs(box) > farthest)) else box


def patience(task: Task) -> int:
    """The evaluations to spend in a box before widening it.

    The first direction that leads out of a box may be a poor one.
    """
    return int(min(PATIENCE * task.dim, MOST_SHARE * task.budget))
