"""The equations that every row of a table obeys: parts that add up, and ratios or products."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarmfit.checks import check_numbers, real, whole
from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.workflow.columns.encoding import Encoding

# With more columns than MOST_FACTORS, ratios and products are not sought.
MOST_COLUMNS, MOST_FACTORS = 100, 30
MOST_ROWS, MOST_TERMS = 300, 30
# Ends the search in a spectrum, where every column is a suspect but none has an exact equation.
MOST_FAILURES = 40
SPARE_ROWS = 4  # Rows needed beyond an equation's terms, or it might hold by chance.
CLOSE = 0.06  # The most that an equation may miss by, as a share of its column's deviation.
# An equation with more terms needs round coefficients, since the points of a spectrum, say, predict
# each other with arbitrary ones.
FEW_TERMS = 3
MOST_ADDED = 6  # The rounding errors of more cells than this never all go one way.
WIDEST = 1e50  # The square of a product of two columns must not overflow.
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
        slack *= min(1, (MOST_ADDED / len(self.places)) ** 0.5)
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
    """Candidate equations, simplest first: the fewest terms, then the roundest coefficients."""
    full = _fitted(rows, column, factor, others)
    # A cheap test first, with room for slopes that the rounding itself has moved.
    if not full.holds(rows, 3 * roundings):
        return
    ranked = others[np.argsort(-abs(full.slopes[others]) * rows[:, others].std(axis=0))]
    bar = 2 * full.residuals(rows).std() + EXACT * rows[:, column].std()
    for count in range(min(len(ranked), MOST_TERMS) + 1):
        found = _fitted(rows, column, factor, ranked[:count])
        if found.residuals(rows).std() > bar:
            continue
        for digits in (1, 2, 3, 17)[: 3 + (count <= FEW_TERMS)]:
            slopes = np.array([float(f"{each:.{digits}g}") for each in found.slopes])
            level = Relation(column, factor, 0.0, slopes)
            yield level
            factors = level.factors(rows)
            constant = level.residuals(rows) @ factors / (factors @ factors)
            for places in 1, 2, 3, 4, 17:
                yield Relation(column, factor, float(f"{constant:.{places}g}"), slopes)


def _suspects(rows: Matrix, factor: int | None, free: Indices) -> Indices:
    """The columns that the others predict almost exactly, all found in one linear solution."""
    values = rows[:, free] - rows[:, free].mean(axis=0)
    if factor is None:
        values /= np.linalg.norm(values, axis=0)
        left = 1 / np.linalg.inv(values.T @ values + 1e-10 * np.eye(len(free))).diagonal()
        return free[left < CLOSE**2]
    terms, _ = _terms(rows, factor, free)
    residuals = rows[:, free] - terms @ np.linalg.lstsq(terms, rows[:, free], rcond=1e-10)[0]
    return free[(residuals.std(axis=0) < CLOSE * values.std(axis=0)) & (free != factor)]


def _relations(rows: Matrix, roundings: Vector, free: Indices) -> Iterator[Relation]:
    """The equations. Each determines one column, which later equations then leave out."""
    failures = 0
    for factor in None, *(free[::-1].tolist() if len(free) <= MOST_FACTORS else ()):
        suspects = _suspects(rows, factor, free).tolist()
        while suspects and failures < MOST_FAILURES:
            others = free[free != (column := suspects.pop())]
            simplest = _simplified(rows, roundings, column, factor, others)
            if not (
                found := next((each for each in simplest if each.holds(rows, roundings)), None)
            ):
                failures += 1
                continue
            yield found
            # Of a ratio and its numerator, the one that was added to the table comes later.
            follows = max(column, factor) if factor is not None and factor in free else column
            free = free[free != follows]
            suspects = [] if follows == factor else _suspects(rows, factor, free).tolist()


def find_relations(codes: Matrix, encoding: Encoding) -> list[Relation]:
    """The equations among the numeric columns, judged on the rows that have no empty cell."""
    spans = (each.high - each.low for each in encoding.columns)
    numbers = [place for place, span in enumerate(spans) if 1 / WIDEST < span < WIDEST]
    if len(numbers) > MOST_COLUMNS:
        return []
    rows = np.unique(np.nan_to_num(codes[~np.isnan(codes[:, numbers]).any(axis=1)]), axis=0)
    if len(rows) <= SPARE_ROWS:
        return []
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS]]
    free = np.array([place for place in numbers if np.ptp(sample[:, place])], np.int64)
    if not 1 < len(free) <= len(sample) - SPARE_ROWS:
        return []
    roundings = np.array([rounding(column) for column in rows.T])
    return [
        replace(each, tolerance=float(abs(each.residuals(rows)).max()))
        for each in _relations(sample, roundings, free)
        if each.holds(rows, roundings)
    ]
