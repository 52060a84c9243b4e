"""The inputs that a search may choose: their ranges, their steps, and the equations they obey."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.tables import listed
from swarmfit.workflow.columns.cells import as_known
from swarmfit.workflow.columns.encoding import EMPTY, Column, Encoding
from swarmfit.workflow.design.formulas import Vocabulary

# The default step is a power of ten. At least FINE_STEPS of it fit into the range, HALF_STEPS into
# the lower half of the rows, and LEAST_STEPS into a lower bound that is above zero.
FINE_STEPS, HALF_STEPS, LEAST_STEPS, MOST_STEPS = 300, 50, 5, 1e6
# For a log scale: the least ratio of high to low, and the greatest ratio of median to high.
DECADES, LOW_MEDIAN = 300, 0.1
NEWTON_STEPS = 6
NUDGE = 1e-6  # Of a variable's range, for the slopes of equations.
EXACT = 1e-9  # Of an equation's size.


def spans_decades(column: Column) -> bool:
    """Whether an input spans orders of magnitude, as a dose may. It then gets a log scale."""
    is_wide = 0 < DECADES * column.low <= column.high
    return is_wide and float(column.fill or 0) <= LOW_MEDIAN * column.high


def logarithms(values: Matrix, column: Column) -> Matrix:
    return np.log(np.maximum(values, column.low / DECADES))


@dataclass(frozen=True)
class Variable:
    """One input. A category's values are codes: places in its column's `categories`.

    Attributes
    ----------
    column
        The input as the rows showed it, with their own range.
    step, origin
        Values are ``origin + step * n``. Unless `is_stepped`, that only spares needless digits.
    allowed
        The codes that a category may take.
    """

    column: Column
    low: float
    high: float
    step: float = 1.0
    origin: float = 0.0
    is_stepped: bool = True
    allowed: tuple[int, ...] = ()

    @classmethod
    def of(cls, column: Column, fractions: bool = False) -> Self:
        """Over the rows' range. `fractions` frees whole numbers, but never a flag."""
        if column.categories:
            return cls(column, 0, 0).among(range(len(column.categories)))
        is_whole = column.is_whole and (not fractions or (column.low, column.high) == (0, 1))
        return cls(column, column.low, column.high, is_stepped=is_whole).within(None, None)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_fixed(self) -> bool:
        return self.low == self.high

    def among(self, codes: Any) -> Self:
        return replace(self, low=min(codes), high=max(codes), allowed=tuple(sorted(codes)))

    def within(self, low: float | None, high: float | None) -> Self:
        """With its ends moved inwards to whole steps. None keeps an end."""
        low, high = self.low if low is None else low, self.high if high is None else high
        step = self.step
        if not self.is_stepped:
            if low == high:
                return replace(self, low=low, high=high)
            # An input that spans decades has half its rows in a sliver of its range.
            median, least = float(self.column.fill or 0), self.column.low
            gaps = (high - low) / FINE_STEPS, (median - least) / HALF_STEPS, low / LEAST_STEPS
            finest = max(min(gap for gap in gaps if gap > 0), (high - low) / MOST_STEPS)
            step = 10.0 ** math.floor(math.log10(finest))
        first = math.ceil((low - self.origin) / step - EXACT)
        last = math.floor((high - self.origin) / step + EXACT)
        if first > last:
            raise InputError(f"{self.name!r} has no step of {step:g} between {low:g} and {high:g}.")
        low, high = tidy(self.origin + step * np.array([first, last]), step).tolist()
        return replace(self, low=low, high=high, step=step)

    def rounded(self, values: Vector) -> Vector:
        if self.allowed:
            allowed = np.array(self.allowed, float)
            return allowed[abs(values[:, np.newaxis] - allowed).argmin(axis=1)]
        steps = np.round((values - self.origin) / self.step)
        return tidy(self.origin + self.step * steps, self.step).clip(self.low, self.high)

    def cells(self, codes: Vector) -> Any:
        """As a table shows them: labels, whole numbers or others."""
        if self.allowed:
            return np.array([each or None for each in self.column.categories])[codes.astype(int)]
        is_whole = self.is_stepped and np.all(codes % 1 == 0) and abs(codes).max(initial=0) < 2**53
        return codes.astype(np.int64) if is_whole else codes


def tidy(values: Vector, step: float) -> Vector:
    """Without the rounding errors of a product, such as those of 0.1 × 3."""
    return values.round(6 - math.floor(math.log10(step))) + 0.0


class Equation(NamedTuple):
    """``residuals(codes)`` must be 0, or within `tolerance` where steps leave no better."""

    words: str
    residuals: Callable[[Matrix], Vector]
    places: Sequence[int]
    tolerance: float = 0.0


@dataclass(frozen=True, eq=False)
class DesignSpace:
    """Designs are rows of codes, with a column for each variable."""

    variables: tuple[Variable, ...]
    equations: tuple[Equation, ...] = ()

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(tuple(each.column for each in self.variables))

    @cached_property
    def ends(self) -> Matrix:
        return np.array([(each.low, each.high) for each in self.variables], float).T

    @cached_property
    def free(self) -> Indices:
        return np.flatnonzero(self.ends[0] < self.ends[1])

    @cached_property
    def box(self) -> Matrix:
        """The free variables' bounds for a search, in which each step has an equal share."""
        room = np.array([each.is_stepped * each.step * 0.499 for each in self.variables])
        return self.points(self.ends + np.outer([-1, 1], room)).T

    @cached_property
    def _logged(self) -> list[int]:
        variables = ((place, self.variables[place]) for place in self.free.tolist())
        return [place for place, it in variables if spans_decades(it.column) and it.low >= it.step]

    def points(self, codes: Matrix) -> Matrix:
        """Where designs are in `box`."""
        codes = codes.copy()
        codes[:, self._logged] = np.log(codes[:, self._logged])
        return codes[:, self.free]

    def designs(self, points: Matrix) -> Matrix:
        """The designs for points of `box`."""
        codes = np.tile(self.ends[0], (len(points), 1))
        codes[:, self.free] = points
        codes[:, self._logged] = np.exp(codes[:, self._logged])
        return self.snapped(codes)

    def drawn(self, count: int, rng: np.random.Generator) -> Matrix:
        """Anywhere within the ranges, and not yet `snapped`."""
        return rng.uniform(self.ends[0], self.ends[1], (count, len(self.variables)))

    def snapped(self, codes: Matrix) -> Matrix:
        """The nearest designs in range, on their steps and, if possible, on the equations."""
        codes = codes.clip(*self.ends)
        self._solve(codes, self._movable)
        # The coarsest steps come first, and the finer variables make up for each.
        for rank, place in enumerate(self._movable, start=1):
            variable = self.variables[place]
            if variable.is_stepped or place not in self._dependent:
                codes[:, place] = variable.rounded(codes[:, place])
            if variable.is_stepped and rank < len(self._movable):
                self._solve(codes, self._movable[rank:], steps=2)
        self._solve(
            codes, [each for each in self._dependent if not self.variables[each].is_stepped]
        )
        for place in self.free:
            variable, values = self.variables[place], codes[:, place]
            is_exact = place in self._dependent and not variable.is_stepped
            codes[:, place] = (
                tidy(values, variable.step / 10) if is_exact else variable.rounded(values)
            )
        return codes

    def misses(self, codes: Matrix) -> Matrix:
        """For each equation, how far beyond its tolerance each design is, in its own sizes."""
        tolerances = np.array([each.tolerance for each in self.equations])
        beyond = (abs(self._residuals(codes)) - tolerances) / self._sizes - EXACT
        return np.nan_to_num(beyond, nan=1.0, posinf=1.0).clip(0)

    def frame(self, codes: Matrix) -> pd.DataFrame:
        pairs = zip(self.variables, codes.T, strict=True)
        return pd.DataFrame({variable.name: variable.cells(values) for variable, values in pairs})

    def values(self, codes: Matrix) -> dict[str, Vector]:
        """What formulas take."""
        return dict(zip(self.encoding.names, codes.T, strict=True))

    def distances(self, codes: Matrix, others: Matrix) -> Matrix:
        """Root mean squares over the inputs, each in its rows' range. Another category is 1."""
        squares = np.zeros((len(codes), len(others)))
        for place, variable in enumerate(self.variables):
            column = variable.column
            parts = [codes[:, [place]], others[:, place], np.array([column.low, column.high])]
            if spans_decades(column):
                parts = [logarithms(each, column) for each in parts]
            gaps, span = parts[0] - parts[1], np.ptp(parts[2]) or 1.0
            squares += gaps != 0 if variable.allowed else np.nan_to_num(gaps / span, nan=0.5) ** 2
        return np.sqrt(squares / len(self.variables))

    @cached_property
    def _movable(self) -> list[int]:
        """The free numbers in equations, from the coarsest steps to the finest."""
        used = {place for each in self.equations for place in each.places} & set(self.free.tolist())
        numbers = [place for place in sorted(used) if not self.variables[place].allowed]
        steps = {place: self.variables[place] for place in numbers}
        return sorted(numbers, key=lambda place: -steps[place].is_stepped * steps[place].step)

    @cached_property
    def _usual_slopes(self) -> Matrix:
        probes = self.drawn(9, np.random.default_rng(0))
        return np.median(self._slopes(probes, self._movable), axis=0)

    @cached_property
    def _sizes(self) -> Vector:
        """How far each residual moves over the ranges, or else how large its terms are."""
        terms = [
            abs(self.ends[:, list(each.places)]).max(initial=1e-300) for each in self.equations
        ]
        sizes = np.linalg.norm(self._usual_slopes, axis=1)
        return np.where(sizes > 0, sizes, terms)

    @cached_property
    def _dependent(self) -> list[int]:
        """One variable for each independent equation, which is left to be exactly what it must."""
        slopes, chosen = self._usual_slopes / self._sizes[:, np.newaxis], list[int]()
        for rank in reversed(range(len(self._movable))):
            if np.linalg.matrix_rank(slopes[:, [*chosen, rank]], tol=1e-4) > len(chosen):
                chosen.append(rank)
        return [self._movable[rank] for rank in chosen]

    def _residuals(self, codes: Matrix) -> Matrix:
        residuals = [each.residuals(codes) for each in self.equations]
        return np.reshape(residuals, (len(self.equations), len(codes))).T

    def _slopes(self, codes: Matrix, places: list[int]) -> Matrix:
        """By design, equation and place, over each variable's whole range."""
        nudges = NUDGE * np.diag(np.ptp(self.ends, axis=0))[places]
        nudged = (codes[:, np.newaxis] + nudges).reshape(-1, codes.shape[1])
        moved = self._residuals(nudged).reshape(len(codes), len(places), len(self.equations))
        with np.errstate(invalid="ignore"):
            slopes = (moved - self._residuals(codes)[:, np.newaxis]) / NUDGE
        return np.nan_to_num(slopes, posinf=0, neginf=0).transpose(0, 2, 1)

    def _solve(self, codes: Matrix, places: list[int], steps: int = NEWTON_STEPS) -> None:
        """Least-norm Newton steps, in place. A variable that presses on its bound is held there."""
        low, high = self.ends[:, places]
        is_open = np.ones((len(codes), 1, len(places)), bool)
        for _ in range(steps * bool(places)):
            residuals = np.nan_to_num(self._residuals(codes) / self._sizes, posinf=0, neginf=0)
            if abs(residuals).max(initial=0) < 1e-13:
                return
            slopes = self._slopes(codes, places) / self._sizes[:, np.newaxis] * is_open
            products = slopes @ slopes.transpose(0, 2, 1)
            damping = 1e-11 * (1 + np.trace(products, axis1=1, axis2=2))[:, None, None]
            pulls = np.linalg.solve(
                products + damping * np.eye(len(self.equations)), residuals[..., None]
            )
            wanted = codes[:, places] - (pulls * slopes).sum(axis=1) * (high - low)
            codes[:, places] = wanted.clip(low, high)
            is_open[:, 0] &= codes[:, places] == wanted


def restricted(
    variables: Sequence[Variable],
    fix: Mapping[Any, Any],
    bounds: Mapping[Any, Any],
    step: Mapping[Any, Any],
    may_widen: bool,
) -> tuple[tuple[Variable, ...], list[str]]:
    """The variables under the user's settings, and notes. Bounds narrow unless they `may_widen`."""
    found, notes = {each.name: each for each in variables}, []
    names = Vocabulary(list(found))
    fixed, ranges, steps = (
        {names.find(name, "input"): value for name, value in each.items()}
        for each in (fix, bounds, step)
    )
    for name, variable in found.items():
        if name in fixed:
            if name in ranges:
                raise InputError(f"{name!r} is both fixed and bounded. Leave out one of the two.")
            found[name] = _fixed(variable, fixed[name])
        elif variable.allowed:
            if name in steps:
                raise InputError(f"{name!r} holds categories, which have no step.")
            if name in ranges:
                labels = [ranges[name]] if isinstance(ranges[name], str) else list(ranges[name])
                found[name] = variable.among({_code(variable, each) for each in labels or [None]})
        else:
            low, high = _ends(name, ranges.get(name, (None, None)))
            if name in steps:
                size = _number(f"The step of {name!r}", steps[name])
                if size <= 0:
                    raise InputError(f"The step of {name!r} must be above 0, not {size:g}.")
                variable = replace(variable, step=size, origin=low or 0.0, is_stepped=True)
            found[name], note = _bounded(variable, low, high, may_widen)
            notes += note
    return tuple(found.values()), notes


def _number(what: str, value: Any) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"{what} must be a number, not {value!r}.")


def _code(variable: Variable, label: Any) -> int:
    categories = variable.column.categories
    [known] = as_known(pd.Series([label], dtype=object), categories).fillna(EMPTY)
    if known not in categories:
        choices = listed(filter(None, categories))
        raise InputError(f"{variable.name!r} has no category {label!r}. Give one of {choices}.")
    return categories.index(known)


def _fixed(variable: Variable, value: Any) -> Variable:
    if variable.allowed:
        return variable.among([_code(variable, value)])
    number = _number(f"The fixed value of {variable.name!r}", value)
    return replace(variable, low=number, high=number)


def _ends(name: str, pair: Any) -> tuple[float | None, float | None]:
    if isinstance(pair, str) or np.shape(pair) != (2,):
        raise InputError(f"The bounds of {name!r} must be a low and a high end, not {pair!r}.")
    low, high = (
        None
        if end is None or end in (-math.inf, math.inf)
        else _number(f"A bound of {name!r}", end)
        for end in pair
    )
    if low is not None and high is not None and low > high:
        raise InputError(f"The bounds of {name!r} run from {low:g} down to {high:g}. Swap them.")
    return low, high


def _bounded(
    variable: Variable, low: float | None, high: float | None, may_widen: bool
) -> tuple[Variable, list[str]]:
    least, most = variable.column.low, variable.column.high
    low, high = least if low is None else low, most if high is None else high
    if may_widen and low <= high:
        return variable.within(low, high), []
    rows = f"The rows have {variable.name!r} from {least:g} to {most:g}"
    if low > most or high < least:
        raise InputError(
            f"{rows}, outside its bounds. To search there, give both ends and --extrapolate."
        )
    notes = [f"{rows}, and the search stays there. --extrapolate searches the full bounds."]
    return variable.within(max(low, least), min(high, most)), notes * (low < least or high > most)
