"""The experiments that may be suggested, given the user's limits and the rows' patterns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.tables import listed
from swarmfit.workflow.columns.encoding import Encoding
from swarmfit.workflow.design.evidence import as_equation
from swarmfit.workflow.design.formulas import Vocabulary
from swarmfit.workflow.design.goals import Goals
from swarmfit.workflow.design.problem import Demands, Judged
from swarmfit.workflow.design.search import explored, why_none
from swarmfit.workflow.design.space import DesignSpace, Variable, restricted
from swarmfit.workflow.relations import EXACT, SPARE_ROWS, Relation, find_relations, rounding

MOST_INPUTS, MOST_PARTS = 50, 12
STRONG, BY_CHANCE = 0.7, 0.01  # A correlation, and the chance that any pair has one by luck.
NARROW = 0.15  # Of the least variance that independent inputs would have in any direction.
MAIN = 0.25  # Of a band's greatest weight: the least for an input to be named.
ROOM = 0.25  # On each side of a band, as a share of the rows' own width across it.
ENOUGH = 200  # If fewer random designs than this are feasible, more are searched for.


class Band(NamedTuple):
    """``codes[:, places] @ weights`` is within 1 of `middle`: the `main` inputs move together."""

    main: list[int]
    places: list[int]
    weights: Vector
    middle: float


class Scope(Demands):
    """`goals` has what can be told from the inputs alone, and `wishes` all that was asked for.

    `rows` are the codes of the experiments so far, and `outputs` the names of what is predicted.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        rows: Matrix,
        outputs: Sequence[str],
        *,
        fix: Mapping[Any, Any],
        bounds: Mapping[Any, Any],
        step: Mapping[Any, Any],
        extrapolate: bool,
        **wishes: Any,
    ) -> None:
        if len(variables) > MOST_INPUTS:
            raise InputError(
                f"Suggestions take {MOST_INPUTS} inputs at most, not {len(variables):,}."
            )
        encoding = Encoding(tuple(each.column for each in variables))
        names, places = encoding.names, range(len(variables))
        found = (find_relations(rows, encoding) or _sums(rows, encoding)) if len(rows) else []
        variables = _as_rounded(variables, found, rows)
        space = DesignSpace(restricted(variables, fix, bounds, step, may_widen=True)[0])
        self.wishes = Goals.read(space, outputs, **wishes)
        known = (each for each in self.wishes.conditions if set(each.names) <= set(names))
        self.goals = Goals((), tuple(known), self.wishes.equations)
        self.relations = tuple(as_equation(each, places, names) for each in found)
        self.space = replace(space, equations=self.goals.equations + self.relations)
        stated = set(map(names.index, map(Vocabulary(names).find, [*bounds, *fix])))
        self.bands = [] if extrapolate else list(_bands(rows, self.space, stated))
        self.extrapolates, self.rows = not self.bands, rows

    @property
    def notes(self) -> list[str]:
        names = self.space.encoding.names
        notes = self.relation_notes()
        if groups := [listed([names[at] for at in each.main]) for each in self.bands]:
            more = f" and {len(groups) - 3} more groups" * (len(groups) > 3)
            notes.append(
                f"Kept moving together, as in the rows: {'; '.join(groups[:3])}{more}. To vary "
                "them independently, give bounds for every input of a group, or add "
                "--extrapolate for all groups."
            )
        return notes

    def judge(self, designs: Matrix, cost: Callable[[Matrix], Vector] | None = None) -> Judged:
        excesses = [self.goals.excesses(self.space.values(designs), {}), self.space.misses(designs)]
        strangeness = np.zeros(len(designs))
        for _, places, weights, middle in self.bands:
            strangeness += (abs(designs[:, places] @ weights - middle) - 1).clip(0)
        costs = (cost(designs) if cost else np.zeros(len(designs)))[:, np.newaxis]
        return Judged(designs, costs, costs, np.hstack(excesses), strangeness)

    def sound(self, designs: Matrix) -> Matrix:
        """Those that keep every limit."""
        judged = self.judge(designs)
        return designs[(judged.excesses <= 0).all(axis=1) & (judged.strangeness == 0)]

    def placed(self, codes: Matrix) -> Matrix:
        """The nearest designs to rows, which may have gaps."""
        return self.space.snapped(np.where(np.isnan(codes), self.space.ends.mean(axis=0), codes))

    def sample(self, count: int, rng: np.random.Generator) -> Matrix:
        """Distinct feasible designs, unordered. If there are none, an error says why."""
        space = self.space
        tried = space.designs(
            rng.uniform(space.box[:, 0], space.box[:, 1], (count, len(space.free)))
        )
        if len(self.rows):
            # Few random designs keep within several bands, but those along lines between rows do.
            first, second = rng.choice(self.rows, (2, count // 4))
            lines = first + rng.uniform(-0.25, 1.25, (len(first), 1)) * (second - first)
            tried = np.vstack([tried, self.placed(lines)])
        tried = np.unique(tried, axis=0)
        if len(found := self.sound(tried)) < min(ENOUGH, len(tried)):
            every, violations = explored(space, self.judge, tried, int(rng.integers(2**32)))
            if violations.all():
                every = every._replace(costs=every.costs[:, :0])
                raise InputError(why_none(self, every, violations))
            found = every.designs[violations == 0]
        return rng.permutation(found)[:count]

    def keys(self, codes: Matrix) -> list[bytes]:
        """Equal for experiments that are the same, to the digits that are suggested."""
        grid = [
            each.step * (1e-6 if each.is_stepped or each.is_fixed else 1)
            for each in self.space.variables
        ]
        return [row.tobytes() for row in np.round(codes / grid) + 0.0]


def _sums(rows: Matrix, encoding: Encoding) -> list[Relation]:
    """Parts that add up to 100 or to 1, which is convincing even with too few rows for slopes."""
    numbers = [place for place, each in enumerate(encoding.columns) if 0 <= each.low < each.high]
    if len(rows) >= len(encoding.columns) + SPARE_ROWS or len(numbers) < 2:
        return []
    sizes = range(2, len(numbers) + 1) if len(numbers) <= MOST_PARTS else [len(numbers)]
    found: list[Relation] = []
    for parts in (list(each) for size in sizes for each in combinations(numbers, size)):
        totals = rows[:, parts].sum(axis=1)
        if (total := totals[0].round()) in (1, 100) and np.allclose(totals, total, 1e-9):
            slopes = np.where(np.isin(np.arange(rows.shape[1]), parts[:-1]), -1.0, 0.0)
            found.append(Relation(parts[-1], None, total, slopes))
    return found


def _as_rounded(
    variables: Sequence[Variable], relations: list[Relation], rows: Matrix
) -> list[Variable]:
    """A relation that holds but for rounding is found again only if new rows are rounded alike."""
    variables = list(variables)
    for relation in relations:
        if relation.tolerance <= EXACT * np.nanstd(rows[:, relation.column]):
            continue
        for place in relation.places:
            values, variable = rows[:, place], variables[place]
            if not variable.is_stepped and (half := rounding(values[~np.isnan(values)])):
                variables[place] = replace(variable, step=2 * half, is_stepped=True)
    return variables


def _bands(rows: Matrix, space: DesignSpace, stated: set[int]) -> Iterator[Band]:
    """The bands of inputs that move together: a process may be run hot or long, but never both.

    Inputs are free where the user has stated all their ranges, or has taken one beyond the rows,
    and where an equation is what ties them.
    """
    places = [
        place
        for place, each in enumerate(space.variables)
        if each.column.low <= each.low <= each.high <= each.column.high > each.column.low
    ]
    solved = [set(each.places) for each in space.equations]
    groups = [list(pair) for pair in combinations(places, 2)]
    luck = BY_CHANCE / max(len(groups), 1)
    groups.append([each for each in places if not any(each in them for them in solved)])
    for rank, group in enumerate(groups, start=1):
        values = rows[:, group][~np.isnan(rows[:, group]).any(axis=1)]
        if len(group) < 2 or len(values) < 2 * len(group) or not values.std(axis=0).all():
            continue
        variances, directions = np.linalg.eigh(np.corrcoef(values.T))
        is_all = rank == len(groups)
        # Of independent inputs, the least variance would be near this (Marchenko and Pastur).
        usual = (1 - np.sqrt(len(group) / len(values))) ** 2
        is_narrow = variances < (NARROW * usual if is_all else 1 - _telling(len(values), luck))
        for direction in directions.T[is_narrow]:
            main = np.compress(abs(direction) > MAIN * abs(direction).max(), group).tolist()
            if len(main) < 2 + is_all or any(each.issuperset(main) for each in [stated, *solved]):
                continue
            across = values @ (weights := direction / values.std(axis=0))
            # Without any width it is a relation, which is kept as one.
            if (half := (0.5 + ROOM) * np.ptp(across)) > 1e-6:
                yield Band(main, group, weights / half, (across.min() + across.max()) / 2 / half)


def _telling(rows: int, luck: float) -> float:
    """The least correlation that is both strong and unlikely to be luck."""
    score = stdtrit(rows - 2, luck / 2)
    return max(STRONG, float(abs(score) / np.sqrt(rows - 2 + score**2)))
