"""A start without any data: experiments that are spread over the ranges."""

from collections.abc import Mapping
from numbers import Real as Number
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.engine.space import Choice, Integer, Real
from swarmfit.errors import InputError
from swarmfit.tables.cells import PLAIN_NUMBER
from swarmfit.workflow.columns.cells import as_labels, is_text
from swarmfit.workflow.columns.encoding import Column
from swarmfit.workflow.design.scope import Scope
from swarmfit.workflow.design.space import Variable

CANDIDATES, PASSES = 4000, 3
MOST_OPTIMIZED = 200  # A larger Latin hypercube is even enough as it is drawn.


def stated_variables(bounds: Mapping[str, Any], fix: Mapping[str, Any]) -> list[Variable]:
    """A pair of numbers is a range, and any other list holds categories."""
    variables = [_variable(name, given) for name, given in bounds.items()]
    for name in (each for each in fix if each not in bounds):
        value = fix[name]
        if isinstance(value, str) and PLAIN_NUMBER.fullmatch(value):
            value = float(value)
        variables.append(_variable(name, (value, value) if _is_number(value) else [value]))
    return variables


def as_stated(inputs: pd.DataFrame, bounds: Mapping[str, Any]) -> pd.DataFrame:
    """Levels such as ``[7, 14, 28]`` are chosen like categories, but stay numbers."""
    levels = [
        name
        for name, given in bounds.items()
        if is_text(inputs[name]) and all(map(_is_number, getattr(given, "options", given)))
    ]
    return inputs.assign(**{name: pd.to_numeric(inputs[name]) for name in levels})


def _is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def _variable(name: str, given: Any) -> Variable:
    is_whole = isinstance(given, Integer)
    if is_whole or (isinstance(given, Real) and not given.log):
        given = given.low, given.high
    if not isinstance(given, Choice | list | tuple | range | np.ndarray):
        raise InputError(
            f"The bounds of {name!r} must be a low and a high end, or a list of categories; "
            f"not {given!r}."
        )
    items = list(given.options if isinstance(given, Choice) else given)
    is_pair = len(items) == 2 and not isinstance(given, Choice | range)
    if is_pair and all(each is None or _is_number(each) for each in items):
        if None in items or not np.isfinite(items).all() or items[0] > items[1]:
            raise InputError(
                f"With no table, the bounds of {name!r} need a low and then a high end, not "
                f"{tuple(items)!r}."
            )
        low, high = map(float, items)
        return Variable.of(Column(name, "number", low, (), low, high, is_whole))
    labels = tuple(as_labels(pd.Series(items, dtype=object)).dropna().unique())
    if not labels:
        raise InputError(f"The bounds of {name!r} are empty. Give a range or its categories.")
    shares = (1 / len(labels),) * len(labels)
    return Variable.of(Column(name, "category", None, labels, shares=shares))


def filling(scope: Scope, count: int, rng: np.random.Generator) -> Matrix:
    """A Latin hypercube that reaches every bound or, if that breaks a limit, a similar design."""
    space = scope.space
    if count > 1 and len(space.free) and not space.equations:
        method = "random-cd" if count <= MOST_OPTIMIZED and len(space.free) > 1 else None
        cube = qmc.LatinHypercube(len(space.free), scramble=False, optimization=method, seed=rng)
        shares = (count * cube.random(count) - 0.5) / (count - 1)
        designs = space.designs(space.box[:, 0] + shares * np.ptp(space.box, axis=1))
        if len(np.unique(scope.sound(designs), axis=0)) == count:
            return designs
    candidates = scope.sample(CANDIDATES, rng)
    return candidates if len(candidates) <= count else _spread(scope, candidates, count)


def _spread(scope: Scope, candidates: Matrix, count: int) -> Matrix:
    """A maximum projection design (Joseph, Gul and Ba 2015), by exchanges among the candidates."""
    free = scope.space.free
    is_category = np.array([bool(scope.space.variables[place].allowed) for place in free])
    points = scope.space.points(candidates)
    points /= np.ptp(points, axis=0).clip(1e-300)
    floors = np.array([1 / min(len(np.unique(column)), count) for column in points.T])

    def crowding(place: int) -> Vector:
        gaps = abs(points - points[place])
        gaps[:, is_category] = gaps[:, is_category] > 0
        return np.prod(floors / (gaps + floors), axis=1) ** 2

    chosen, total = list[int](), np.zeros(len(points))
    for turn in range(PASSES * count):
        if turn >= count:
            total -= crowding(chosen.pop(0))
        open_ = total.copy()
        open_[chosen] = np.inf
        chosen.append(int(open_.argmin()))
        total += crowding(chosen[-1])
    return candidates[chosen]
