"""The kinds of variable, and the way from them to the box that optimizers search, and back."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmfit.checks import flag, real, whole
from swarmfit.compiled.arrays import Indices
from swarmfit.engine.contract import CHOICE, INTEGER, PERMUTATION, REAL
from swarmfit.errors import InputError, InputTypeError

LINEAR, LOGARITHMIC, ROUNDED = 0, 1, 2
LARGEST_INTEGER = 2**51  # Beyond it, a float64 cannot hold the half-way points.
MOST_OPTIONS = LONGEST_ARRAY = 10**6

FORMS = "a list of (low, high) pairs, one for each variable, a scipy.optimize.Bounds, or a dict"
MOST_VARIABLES = 10**7


class Coordinate(NamedTuple):
    """A number from `low` to `high`, and the scale on which it is searched."""

    low: float
    high: float
    scale: int


def check_order(low: float, high: float) -> None:
    if low > high:
        raise InputError(f"low must not be above high, but the range is ({low}, {high}).")


@dataclass(frozen=True)
class Real:
    """A variable that is a real number.

    Parameters
    ----------
    low, high
        Its bounds. Equal bounds fix the variable.
    log
        Search on a logarithmic scale, so that every factor of ten gets equal attention. `low` must
        then be above 0.

    Examples
    --------
    >>> space = {"rate": sf.Real(1e-6, 1, log=True)}
    >>> result = sf.minimize(lambda p: (np.log10(p["rate"]) + 3) ** 2, space, seed=0)
    >>> round(result.x["rate"], 5)
    0.001
    """

    low: float
    high: float
    log: bool = False
    kind = REAL

    def __post_init__(self) -> None:
        check_order(real("low", self.low), real("high", self.high))
        if not math.isfinite(float(self.high) - float(self.low)):
            raise InputError(f"The range ({self.low}, {self.high}) is too wide for a float.")
        if flag("log", self.log) and self.low <= 0:
            raise InputError(f"With log=True, low must be above 0, not {self.low}.")

    def coordinates(self) -> list[Coordinate]:
        return [Coordinate(self.low, self.high, LOGARITHMIC if self.log else LINEAR)]

    def decode(self, columns: NDArray[np.float64]) -> NDArray[Any]:
        return columns[:, 0].copy()

    def encode(self, value: Any) -> list[float]:
        return [real("The value", value, self.low, self.high)]


@dataclass(frozen=True)
class Integer:
    """A variable that is a whole number.

    Parameters
    ----------
    low, high
        Its bounds, both included.

    Examples
    --------
    >>> sf.minimize(lambda p: abs(p["layers"] - 3.2), {"layers": sf.Integer(1, 8)}, seed=0).x
    {'layers': 3}
    """

    low: int
    high: int
    kind = INTEGER

    def __post_init__(self) -> None:
        limits = -LARGEST_INTEGER, LARGEST_INTEGER
        check_order(whole("low", self.low, *limits), whole("high", self.high, *limits))

    def coordinates(self) -> list[Coordinate]:
        return [Coordinate(self.low, self.high, ROUNDED)]

    def decode(self, columns: NDArray[np.float64]) -> NDArray[Any]:
        return columns[:, 0].astype(np.int64)

    def encode(self, value: Any) -> list[float]:
        return [whole("The value", value, self.low, self.high)]


@dataclass(frozen=True, init=False)
class Choice:
    """A variable that takes one of several values.

    Parameters
    ----------
    options
        A list of any objects. Most methods do best if similar options are next to each other.

    Examples
    --------
    >>> price = {"steel": 3, "timber": 2, "glass": 5}
    >>> sf.minimize(lambda p: price[p["beam"]], {"beam": sf.Choice(list(price))}, seed=0).x
    {'beam': 'timber'}
    """

    options: tuple[Any, ...]
    kind = CHOICE

    def __init__(self, options: Iterable[Any]) -> None:
        # A set's order, and so the result of a seed, would change from process to process.
        if isinstance(options, str | set | frozenset) or not isinstance(options, Iterable):
            raise InputTypeError(f"Choice takes a list of options, not {options!r}.")
        object.__setattr__(self, "options", tuple(islice(options, MOST_OPTIONS + 1)))
        if not self.options:
            raise InputError("Choice needs at least one option.")
        if len(self.options) > MOST_OPTIONS:
            raise InputError(f"Choice takes at most {MOST_OPTIONS:,} options. Use Integer.")

    def coordinates(self) -> list[Coordinate]:
        return [Coordinate(0, len(self.options) - 1, ROUNDED)]

    def decode(self, columns: NDArray[np.float64]) -> NDArray[Any]:
        return np.fromiter((self.options[int(index)] for index in columns[:, 0]), object)

    def encode(self, value: Any) -> list[float]:
        for index, option in enumerate(self.options):
            if option is value or np.array_equal(option, value):
                return [index]
        raise InputError(f"{value!r} is not among the options {list(self.options)}.")


@dataclass(frozen=True)
class Permutation:
    """A variable that is an ordering of the numbers 0 to ``n - 1``, as an array.

    Methods that are made for real numbers search it as random keys (Bean 1994).

    Parameters
    ----------
    n
        The number of items to order.

    Examples
    --------
    >>> hours = np.array([3, 1, 4, 2])
    >>> space = {"order": sf.Permutation(4)}
    >>> sf.minimize(lambda p: hours[p["order"]].cumsum().sum(), space, seed=0).x["order"]
    array([1, 3, 0, 2])
    """

    n: int
    kind = PERMUTATION

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", whole("n", self.n, most=LONGEST_ARRAY))

    def coordinates(self) -> list[Coordinate]:
        return [Coordinate(-1.0, 1.0, LINEAR)] * self.n

    def decode(self, columns: NDArray[np.float64]) -> NDArray[Any]:
        return np.argsort(columns, axis=1, kind="stable")

    def encode(self, value: Any) -> list[float]:
        if np.ndim(value) != 1 or sorted(value) != list(range(self.n)):
            raise InputError(f"{value!r} is not an order of the numbers 0 to {self.n - 1}.")
        return list((2 * np.argsort(value) + 1) / self.n - 1)


@dataclass(frozen=True)
class Binary:
    """A variable that is an array of booleans, such as which items to take.

    Parameters
    ----------
    n
        The length of the array.

    Examples
    --------
    >>> profit = np.array([2, -1, 3])
    >>> sf.maximize(lambda p: profit @ p["take"], {"take": sf.Binary(3)}, seed=0).x["take"]
    array([ True, False,  True])
    """

    n: int
    kind = INTEGER

    def __post_init__(self) -> None:
        object.__setattr__(self, "n", whole("n", self.n, most=LONGEST_ARRAY))

    def coordinates(self) -> list[Coordinate]:
        return [Coordinate(0, 1, ROUNDED)] * self.n

    def decode(self, columns: NDArray[np.float64]) -> NDArray[Any]:
        return columns.astype(bool)

    def encode(self, value: Any) -> list[float]:
        if np.shape(value) != (self.n,) or not np.isin(value, (0, 1)).all():
            raise InputError(f"{value!r} is not {self.n} flags, each true or false.")
        return list(np.asarray(value, float))


Variable = Real | Integer | Choice | Permutation | Binary


# From a user's bounds to the box that optimizers search, and back.
#
# A point has three forms. Optimizers move its *coordinates* in the box. The driver turns them
# into *numbers*: rounded, or taken off the log scale. The objective gets those numbers as an
# array or, where the variables have names, as a dict of *values*.


def users_error(error: Exception, message: str) -> Exception:
    """What to raise in place of a `TypeError` or a `ValueError` that an argument caused."""
    return (InputTypeError if isinstance(error, TypeError) else InputError)(message)


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        prefix = "" if str(error).startswith(f"{place} ") else f"{place}: "
        raise users_error(error, f"{prefix}{error}") from None


def distinct_rows(points: NDArray[np.float64]) -> Indices:
    """The first of each, in their order."""
    return np.sort(np.unique(points, axis=0, return_index=True)[1])


def check_count(variables: int) -> None:
    if variables > MOST_VARIABLES:
        raise InputError(f"bounds is past the limit of {MOST_VARIABLES:,} dimensions.")


def as_variable(key: object, entry: Any) -> Variable:
    with blaming(f"bounds[{key!r}]"):
        if isinstance(entry, Variable):
            return entry
        if isinstance(entry, str) or not hasattr(entry, "__len__") or len(entry) != 2:
            hint = " A start goes in x0=." * isinstance(entry, float | np.floating | int)
            hint += " To choose among values, use Choice(...)." * isinstance(entry, list | tuple)
            raise InputError(f"{entry!r} is not a (low, high) pair. bounds is {FORMS}.{hint}")
        if any(end is None or end in (-math.inf, math.inf) for end in entry if np.ndim(end) == 0):
            raise InputError(
                f"{tuple(entry)} is open. Give finite ends, or give bounds as a list of pairs "
                "and a start in x0=."
            )
        return Real(*entry)


def may_be_lows_and_highs(bounds: Any, low: NDArray[np.float64], high: NDArray[np.float64]) -> bool:
    """Whether two pairs are as likely to be the form that ``curve_fit`` takes."""
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        return False
    signs = (
        isinstance(bounds, tuple),
        not any(isinstance(entry, tuple | Variable) for entry in bounds),
        np.array_equal(low, high),
    )
    return sum(signs) > 1 and low[0] < low[1] and high[0] < high[1]


def listed_coordinates(bounds: Any) -> NDArray[np.float64]:
    """A row of low, high and scale for each entry of a list."""
    bounds = list(islice(bounds, MOST_VARIABLES + 1)) if isinstance(bounds, zip) else bounds
    if isinstance(bounds, str | set) or not hasattr(bounds, "__len__"):
        raise InputTypeError(f"bounds must be {FORMS}, not {bounds!r}.")
    check_count(len(bounds))
    # A fast path, so that thousands of valid pairs need no object each.
    with suppress(ValueError), np.errstate(all="ignore"):
        pairs = np.array(bounds)
        if pairs.dtype.kind in "iuf" and pairs.shape[1:] == (2,):
            widths = np.diff(pairs := pairs.astype(float))
            if np.all((widths >= 0) & (widths < np.inf)):
                return np.column_stack([pairs, np.full(len(pairs), float(LINEAR))])
    variables = [as_variable(index, entry) for index, entry in enumerate(bounds)]
    if any(isinstance(variable, Choice | Permutation | Binary) for variable in variables):
        raise InputTypeError("Binary, Choice and Permutation need names: give bounds as a dict.")
    return np.array([variable.coordinates()[0] for variable in variables], float)


class Space:
    """The variables of a search."""

    is_open: Any = None  # If any bound is open: for each low and each high, whether it is.
    farthest: Any = None  # How far the open bounds may move.

    def __init__(self, bounds: Any) -> None:
        self.named: dict[Any, Variable] = {}
        self.columns: list[tuple[int, int]] = []
        if isinstance(bounds, Mapping):
            self.named = {name: as_variable(name, entry) for name, entry in bounds.items()}
            check_count(sum(getattr(each, "n", 1) for each in self.named.values()))
            groups = [variable.coordinates() for variable in self.named.values()]
            self.columns = list(pairwise(accumulate(map(len, groups), initial=0)))
            table = np.array([row for group in groups for row in group], float)
        elif hasattr(bounds, "lb"):
            check_count(max(np.size(bounds.lb), np.size(bounds.ub)))
            table = listed_coordinates(np.column_stack([bounds.lb, bounds.ub]))
        else:
            table = listed_coordinates(bounds)
        if not len(table):
            raise InputError(f"bounds is empty. It must be {FORMS}.")
        self.low, self.high, self.scales = table.T.copy()
        self.dim = len(table)
        if may_be_lows_and_highs(bounds, self.low, self.high):
            raise InputError(
                "bounds needs a (low, high) pair for each variable, but this could also be read "
                "as (lows, highs). Give a list of tuples, or a scipy.optimize.Bounds."
            )
        self.set_box(self.low, self.high)

    def set_box(self, low: NDArray[np.float64], high: NDArray[np.float64]) -> None:
        self.low, self.high = low, high
        # Half a unit more on each side gives the end values their fair share.
        margin = 0.5 * (self.scales == ROUNDED)
        self.lower = self.coordinates(self.low) - margin
        self.upper = self.coordinates(self.high) + margin

    @cached_property
    def variables(self) -> tuple[Indices, Indices]:
        """For each coordinate, the kind and the number of its variable."""
        if not self.named:
            return np.where(self.scales == ROUNDED, INTEGER, REAL), np.arange(self.dim)
        kinds = np.array([each.kind for each in self.named.values()])
        numbers = np.repeat(np.arange(len(kinds)), [end - start for start, end in self.columns])
        return kinds[numbers], numbers

    def numbers(self, coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
        """Turn coordinates into numbers, as the driver does: rounded, or off the log scale."""
        rounded = np.where(self.scales == ROUNDED, np.floor(coordinates + 0.5), coordinates)
        np.exp(rounded, out=rounded, where=self.scales == LOGARITHMIC)
        return rounded.clip(self.low, self.high)

    @cached_property
    def point_count(self) -> float:
        """How many different points there are, which is infinite if a real number is free."""
        if self.is_open is not None:
            return math.inf
        counts = np.where(self.scales == ROUNDED, self.high - self.low + 1, np.inf)
        counts[self.low == self.high] = 1
        for variable, (start, end) in zip(self.named.values(), self.columns, strict=True):
            if isinstance(variable, Permutation):
                counts[start:end] = np.arange(1, variable.n + 1)
        return math.prod(counts.tolist())

    def like(self, own: "Space", name: str) -> "Space":
        """Use these bounds in place of a problem's `own`, and keep its integers as integers."""
        if self.named or self.dim != own.dim:
            raise InputError(f"bounds must be a list of {own.dim} pairs for {name}.")
        if self is own or ROUNDED not in own.scales:
            return self
        kinds = [Integer if scale == ROUNDED else Real for scale in own.scales]
        return Space([kind(*ends) for kind, *ends in zip(kinds, self.low, self.high, strict=True)])

    def coordinates(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.log(numbers, out=numbers.copy(), where=self.scales == LOGARITHMIC)

    def batch(self, numbers: NDArray[np.float64]) -> Any:
        """Rows of numbers as a vectorized objective gets them: an array, or a dict of arrays."""
        if not self.named:
            return numbers.copy()
        return {
            name: variable.decode(numbers[:, start:end])
            for (name, variable), (start, end) in zip(self.named.items(), self.columns, strict=True)
        }

    def points(self, numbers: NDArray[np.float64]) -> Any:
        """Rows of numbers as an objective gets them, one by one: arrays, or dicts."""
        batch = self.batch(numbers)
        if not self.named:
            return batch
        columns = [column.tolist() if column.ndim == 1 else column for column in batch.values()]
        return [dict(zip(batch, row, strict=True)) for row in zip(*columns, strict=True)]

    def starts(self, x0: Any) -> NDArray[np.float64]:
        """The coordinates of a user's start point, or of a list of them."""
        if x0 is None:
            return np.zeros((0, self.dim))
        if self.named:
            points = x0 if isinstance(x0, list | tuple) and x0 else [x0]
            return self.coordinates(np.array([self.encode(point) for point in points], float))
        with blaming("x0"):
            numbers = np.array(x0, dtype=float, ndmin=2)
        if numbers.shape[1:] != (self.dim,):
            raise InputError(
                f"x0 must hold {self.dim} numbers, or rows of them; its shape is {np.shape(x0)}."
            )
        valid = (self.low <= numbers) & (numbers <= self.high)
        valid &= (self.scales != ROUNDED) | (numbers == np.rint(numbers))
        for row, column in np.argwhere(~valid):
            kind = "the whole numbers" if self.scales[column] == ROUNDED else "the bounds"
            raise InputError(
                f"x0[{column}] is {numbers[row, column]:g}, outside {kind} "
                f"{self.low[column]:g} to {self.high[column]:g}."
            )
        return self.coordinates(numbers)

    def encode(self, point: Any) -> list[float]:
        if not isinstance(point, Mapping) or point.keys() != self.named.keys():
            raise InputError(f"x0 must be a dict with the keys {list(self.named)}, not {point!r}.")
        numbers = []
        for name, variable in self.named.items():
            with blaming(f"x0[{name!r}]"):
                numbers += variable.encode(point[name])
        return numbers
