"""The equations that every row of a table obeys: parts that add up, and ratios or products."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from swarmfit.checks import check_numbers, real, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.workflow.columns.encoding import Encoding

MOST_COLUMNS, MOST_FACTORS = 100, 30  # Of more columns, ratios and products are not sought.
MOST_ROWS = 300
SPARE_ROWS = 4  # With fewer beyond its terms, an equation might hold by chance.
CLOSE = 0.06  # The most that an equation may miss by, as a share of its column's deviation.
MOST_DECIMALS, EXACT = 6, 1e-7


@dataclass(frozen=True, eq=False)
class Relation:
    """``row[column] = (constant + row @ slopes) * row[factor]``, give or take `tolerance`.

    A sum has no `factor`. A ratio ``r = a / (b + c)`` is kept as ``a = (b + c) * r``.
    """

    column: int
    factor: int | None
    constant: float
    slopes: Vector
    tolerance: float = 0.0

    @classmethod
    def from_state(cls, state: dict[str, Any], columns: int) -> Self:
        relation = cls(**state)
        for place in relation.column, relation.factor or 0:
            whole("a relation's column", place, 0, columns - 1)
        check_numbers("a relation's slopes", relation.slopes, (columns,))
        real("a relation's constant", relation.constant + relation.tolerance)
        return relation

    @property
    def places(self) -> list[int]:
        own = {self.column, *np.flatnonzero(self.slopes).tolist()}
        return sorted(own if self.factor is None else own | {self.factor})

    def sums(self, rows: Matrix) -> Vector:
        used = np.flatnonzero(self.slopes)
        return self.constant + rows[:, used] @ self.slopes[used]

    def factors(self, rows: Matrix) -> Vector:
        return np.ones(len(rows)) if self.factor is None else rows[:, self.factor]

    def residuals(self, rows: Matrix) -> Vector:
        return rows[:, self.column] - self.sums(rows) * self.factors(rows)

    def holds(self, rows: Matrix, roundings: Vector) -> bool:
        """Whether the cells' rounding accounts for every residual, and they are small."""
        slack = roundings[self.column] + abs(self.factors(rows)) * (abs(self.slopes) @ roundings)
        if self.factor is not None:
            slack += abs(self.sums(rows)) * roundings[self.factor]
        residuals, values = self.residuals(rows), rows[:, self.column]
        is_small = np.sqrt(np.mean(residuals**2)) <= CLOSE * values.std()
        return bool(is_small and np.all(abs(residuals) <= slack + EXACT * np.ptp(values)))

    def in_words(self, names: list[str]) -> str:
        def added(terms: list[tuple[float, str]]) -> str:
            words = []
            for size, name in (each for each in terms if each[0]):
                number = "" if name and abs(size) == 1 else f"{abs(size):.6g}"
                words += ["+" if size > 0 else "-", " × ".join(filter(None, [number, name]))]
            return " ".join(words).removeprefix("+ ") or "0"

        terms = [(self.slopes[place], names[place]) for place in np.flatnonzero(self.slopes)]
        own = names[self.column]
        if self.factor is not None:
            right = added([*terms, (self.constant, "")])
            is_sum = len(terms) + bool(self.constant) > 1
            return f"{own} = {f'({right})' if is_sum else right} × {names[self.factor]}"
        left = [(-size, name) for size, name in terms if size < 0] + [(1.0, own)]
        return f"{added(left)} = {added([*(t for t in terms if t[0] > 0), (self.constant, '')])}"


def rounding(values: Vector) -> float:
    """Half a unit in the last decimal place that the values use."""
    for decimals in range(MOST_DECIMALS + 1):
        if np.allclose(values.round(decimals), values, rtol=1e-12, atol=0):
            return 0.5 * 10.0**-decimals
    return 0.0


def _terms(rows: Matrix, factor: int | None, others: Indices) -> tuple[Matrix, Vector]:
    """Scaled to one length, as columns have all sorts of units. Also the lengths."""
    terms = np.column_stack([np.ones(len(rows)), rows[:, others]])
    terms *= 1 if factor is None else rows[:, [factor]]
    lengths = np.linalg.norm(terms, axis=0) + 1e-300
    return terms / lengths, lengths


def _fitted(rows: Matrix, column: int, factor: int | None, others: Indices) -> Relation:
    terms, lengths = _terms(rows, factor, others)
    solution = np.linalg.lstsq(terms, rows[:, column], rcond=1e-10)[0] / lengths
    slopes = np.zeros(rows.shape[1])
    slopes[others] = solution[1:]
    return Relation(column, factor, float(solution[0]), slopes)


def _simplified(
    rows: Matrix, roundings: Vector, column: int, factor: int | None, others: Indices
) -> Iterator[Relation]:
    """From the simplest: the fewest terms that leave only rounding, with the roundest numbers."""
    full = _fitted(rows, column, factor, others)
    ranked = others[np.argsort(-abs(full.slopes[others]) * rows[:, others].std(axis=0))]
    bar = 2 * full.residuals(rows).std() + EXACT * rows[:, column].std()
    for count in range(len(ranked) + 1):
        found = _fitted(rows, column, factor, ranked[:count])
        if found.residuals(rows).std() > bar:
            continue
        for digits in 1, 2, 3, 17:
            slopes = np.array([float(f"{each:.{digits}g}") for each in found.slopes])
            level = Relation(column, factor, 0.0, slopes)
            yield level
            factors = level.factors(rows)
            constant = level.residuals(rows) @ factors / (factors @ factors)
            for places in 1, 2, 3, 4, 17:
                yield Relation(column, factor, float(f"{constant:.{places}g}"), slopes)


def _suspects(rows: Matrix, factor: int | None, free: Indices) -> Indices:
    """The columns that the others nearly give, found for all of them in one solution."""
    values = rows[:, free] - rows[:, free].mean(axis=0)
    if factor is None:
        values /= np.linalg.norm(values, axis=0)
        left = 1 / np.linalg.inv(values.T @ values + 1e-10 * np.eye(len(free))).diagonal()
        return free[left < CLOSE**2]
    terms, _ = _terms(rows, factor, free)
    residuals = rows[:, free] - terms @ np.linalg.lstsq(terms, rows[:, free], rcond=1e-10)[0]
    return free[(residuals.std(axis=0) < CLOSE * values.std(axis=0)) & (free != factor)]


def _next_relation(
    rows: Matrix, roundings: Vector, free: Indices, factor: int | None
) -> Relation | None:
    for column in _suspects(rows, factor, free)[::-1].tolist():
        others = free[free != column]
        # A cheap test first, with room for slopes that the rounding itself has moved.
        if _fitted(rows, column, factor, others).holds(rows, 2 * roundings):
            simplest = _simplified(rows, roundings, column, factor, others)
            if found := next((each for each in simplest if each.holds(rows, roundings)), None):
                return found
    return None


def find_relations(codes: Matrix, encoding: Encoding) -> list[Relation]:
    """Among the numbers of the complete rows. Each has a column that later ones leave out."""
    numbers = [place for place, each in enumerate(encoding.columns) if each.low < each.high]
    if len(numbers) > MOST_COLUMNS:
        return []
    rows = np.unique(np.nan_to_num(codes[~np.isnan(codes[:, numbers]).any(axis=1)]), axis=0)
    if len(rows) <= SPARE_ROWS:
        return []
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS]]
    free = np.array([place for place in numbers if np.ptp(sample[:, place])], np.int64)
    if not 1 < len(free) <= len(sample) - SPARE_ROWS:
        return []
    roundings, relations = np.array([rounding(column) for column in rows.T]), []
    for factor in None, *free[::-1][: MOST_FACTORS * (len(free) <= MOST_FACTORS)].tolist():
        while len(free) > 1 and (found := _next_relation(sample, roundings, free, factor)):
            # A ratio is the column that follows from the rest, so they may be in other ratios too.
            follows = max(found.column, factor if factor is not None and factor in free else -1)
            free = free[free != follows]
            if found.holds(rows, roundings):
                tolerance = float(abs(found.residuals(rows)).max())
                relations.append(Relation(**vars(found) | {"tolerance": tolerance}))
            if follows == factor:
                break
    return relations
