"""What is wanted of a design: objectives and constraints, as formulas."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from swarmfit.checks import real
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.tables import listed
from swarmfit.workflow.design.evidence import Estimate
from swarmfit.workflow.design.formulas import TRUTHS, Formula, Parser, Values
from swarmfit.workflow.design.space import DesignSpace, Equation


def at_worst(
    measure: Callable[[Values], Vector], values: Values, estimates: Mapping[str, Estimate]
) -> Vector:
    """`measure`, plus how much it worsens at the worse end of each prediction's cautious range."""
    worst = plain = measure(values)
    for name, (_, low, high) in estimates.items():
        ends = [measure({**values, name: end}) for end in (low, high)]
        with np.errstate(invalid="ignore"):
            worst = worst + np.fmax(np.fmax(*ends) - plain, 0)
    return worst


@dataclass(frozen=True)
class Objective:
    formula: Formula
    sense: Literal["maximize", "minimize", "hit"]
    aim: float = 0.0

    @property
    def name(self) -> str:
        return self.formula.column or self.formula.text

    def cost(self, values: Values) -> Vector:
        found = self.formula(values)
        if self.sense == "hit":
            return abs(found - self.aim)
        return -found if self.sense == "maximize" else found


@dataclass(frozen=True)
class Condition:
    """One comparison of a constraint."""

    left: Formula
    sign: str
    right: Formula

    @property
    def text(self) -> str:
        return self.left.text

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.left.names + self.right.names))

    def difference(self, values: Values) -> Vector:
        with np.errstate(invalid="ignore"):
            return self.left(values) - self.right(values)

    def excess(self, values: Values) -> Vector:
        """Above zero where the comparison is false, by how much."""
        difference = self.difference(values)
        size = {
            "<": difference,
            ">": -difference,
            "=": abs(difference),
            "!": 1.0 * (difference == 0),
        }
        # A strict comparison fails at zero too.
        is_true = TRUTHS[self.sign](difference, 0)
        return np.where(is_true, size[self.sign[0]], np.maximum(size[self.sign[0]], 1e-300))


@dataclass(frozen=True)
class Goals:
    """`equations` are the constraints that a design is solved onto, and `conditions` the rest."""

    objectives: tuple[Objective, ...]
    conditions: tuple[Condition, ...]
    equations: tuple[Equation, ...]

    @classmethod
    def read(
        cls,
        space: DesignSpace,
        outputs: Collection[str],
        maximize: Any = None,
        minimize: Any = None,
        hit: Mapping[str, Any] | None = None,
        constraints: Any = None,
    ) -> Self:
        columns = space.encoding.columns
        categories = {each.name: each.categories for each in columns if each.categories}
        parse = Parser(
            [each.name for each in columns if not each.categories] + [*outputs], categories
        )
        objectives = [Objective(parse(text), "maximize") for text in _texts(maximize)]
        objectives += [Objective(parse(text), "minimize") for text in _texts(minimize)]
        for text, aim in (hit or {}).items():
            objectives.append(Objective(parse(text), "hit", real(f"The aim for {text!r}", aim)))
        for each in objectives:
            _check_objective(each, objectives)
        conditions, equations = [], []
        for formula in map(parse, _texts(constraints)):
            if not formula.comparisons():
                raise InputError(
                    f"The constraint {formula.text!r} compares nothing. Give it <=, >= or ==."
                )
            for condition in (Condition(*each) for each in formula.comparisons()):
                if condition.sign != "==" or not set(condition.names) - set(categories):
                    conditions.append(condition)
                elif predicted := [name for name in condition.names if name in outputs]:
                    raise InputError(
                        f"{formula.text!r} cannot be met exactly, as {listed(predicted)} is only "
                        "predicted. Give it a range, or make it an objective with --hit."
                    )
                else:
                    equations.append(_equation(condition, space))
        return cls(tuple(objectives), tuple(conditions), tuple(equations))

    @property
    def names(self) -> list[str]:
        """The columns that the objectives and the conditions read."""
        parts = [each.formula.names for each in self.objectives]
        parts += [each.names for each in self.conditions]
        return list(dict.fromkeys(name for names in parts for name in names))

    def costs(self, values: Values, estimates: Mapping[str, Estimate]) -> Matrix:
        """A column for each objective, to be minimized. With `estimates` they are cautious."""
        return _columns(
            [at_worst(each.cost, values, estimates) for each in self.objectives], values
        )

    def excesses(self, values: Values, estimates: Mapping[str, Estimate]) -> Matrix:
        """A column for each condition."""
        found = [at_worst(each.excess, values, estimates) for each in self.conditions]
        return _columns(found, values)


def _columns(columns: list[Vector], values: Values) -> Matrix:
    return np.reshape(columns, (len(columns), len(next(iter(values.values()))))).T


def _texts(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _check_objective(objective: Objective, every: list[Objective]) -> None:
    text = objective.formula.text
    if objective.formula.comparisons():
        raise InputError(f"{text!r} is a comparison, so give it as a constraint.")
    if not objective.formula.names:
        raise InputError(f"The objective {text!r} names no column.")
    if sum(each.name == objective.name for each in every) > 1:
        raise InputError(f"{objective.name!r} is an objective twice. Give it once.")


def _equation(condition: Condition, space: DesignSpace) -> Equation:
    places = [space.encoding.names.index(name) for name in condition.names]
    return Equation(condition.text, lambda codes: condition.difference(space.values(codes)), places)
