"""Fits, goals and the user's limits, joined into one thing that judges designs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.workflow.design.evidence import (
    Estimate,
    Source,
    Witness,
    as_equation,
    shared_columns,
)
from swarmfit.workflow.design.goals import Goals
from swarmfit.workflow.design.space import DesignSpace, Equation, Variable, restricted
from swarmfit.workflow.design.trust import Confinement

MOST_STARTING_ROWS = 1000
UNTRUSTED_STARTS = 500


class Judged(NamedTuple):
    """A row for each design.

    Attributes
    ----------
    costs, plain_costs
        A column for each objective, to be minimized: by the cautious ends, and as predicted.
    excesses
        A column for each condition and then for each equation, above zero where it is broken.
    strangeness
        Above zero beyond the training rows, and 0 if the search may extrapolate.
    """

    designs: Matrix
    costs: Matrix
    plain_costs: Matrix
    excesses: Matrix
    strangeness: Vector

    def take(self, rows: Any) -> "Judged":
        return Judged(*(each[rows] for each in self))


class Demands:
    """What every design must keep. `relations` are the equations that all the rows obey."""

    space: DesignSpace
    goals: Goals
    relations: tuple[Equation, ...]
    extrapolates: bool

    @property
    def demands(self) -> list[str]:
        """In words, what each column of a judgement's `excesses` stands for."""
        stated = [each.text for each in self.goals.conditions]
        stated += [each.words for each in self.goals.equations]
        inherent = [f"{each.words!r}, which all the rows obey" for each in self.relations]
        return [*map(repr, stated), *inherent]

    def relation_notes(self) -> list[str]:
        return [
            f"Kept as a constraint, because every row obeys it: {each.words}."
            for each in self.relations
        ]


class DesignProblem(Demands):
    """`wishes` are the arguments of `Goals.read`."""

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        fix: Mapping[Any, Any] | None = None,
        bounds: Mapping[Any, Any] | None = None,
        step: Mapping[Any, Any] | None = None,
        fractions: bool = False,
        extrapolate: bool = False,
        **wishes: Any,
    ) -> None:
        for source in sources:
            _check(source, extrapolate)
        open_ = [Variable.of(column, fractions) for column in shared_columns(sources)]
        variables, self.notes = restricted(open_, fix or {}, bounds or {}, step or {}, extrapolate)
        space = DesignSpace(variables)
        self.goals = Goals.read(
            space, [name for each in sources for name in each.outputs], **wishes
        )
        self.witnesses = [Witness(source, space) for source in sources]
        regions = [(each, each.model.region_) for each in self.witnesses if each.model.region_]
        found = [
            as_equation(relation, witness.places, space.encoding.names)
            for witness, region in regions
            for relation in region.relations
        ]
        self.relations = tuple({each.words: each for each in found}.values())
        self.space = replace(space, equations=self.goals.equations + self.relations)
        self.extrapolates = extrapolate
        self.confinements = [Confinement(witness, region, space) for witness, region in regions]

    def estimates(self, designs: Matrix) -> dict[str, Estimate]:
        """Of the predictions that the goals read."""
        names = self.goals.names
        asked = (each for each in self.witnesses if set(each.source.outputs) & set(names))
        return {name: one for each in asked for name, one in each.estimates(designs, names).items()}

    def judge(self, designs: Matrix) -> Judged:
        """`designs` are on the space's steps."""
        estimates = self.estimates(designs)
        values = self.space.values(designs) | {name: each.value for name, each in estimates.items()}
        excesses = np.hstack([self.goals.excesses(values, estimates), self.space.misses(designs)])
        strangeness = np.zeros(len(designs))
        for each in () if self.extrapolates else self.confinements:
            strangeness += each.excess(each.witness.own_codes(designs)).clip(0)
        costs = self.goals.costs(values, estimates), self.goals.costs(values, {})
        return Judged(designs, *costs, excesses, strangeness)

    @cached_property
    def starts(self) -> Matrix:
        """Designs all over the rows. A search seldom leaves the cluster in which it begins."""
        rng, space = np.random.default_rng(0), self.space
        known = [(each.witness, each.starts) for each in self.confinements]
        for witness in self.witnesses:
            known.append((witness, rng.permutation(witness.row_codes)[:MOST_STARTING_ROWS]))
        parts = [space.drawn(UNTRUSTED_STARTS * self.extrapolates, rng)]
        for witness, codes in known:
            designs = np.tile(space.ends.mean(axis=0), (len(codes), 1))
            # An input that only another fit has is taken from among that fit's rows.
            for other in self.confinements:
                designs = other.witness.placed(rng.choice(other.starts, len(codes)), designs)
            parts.append(witness.placed(codes, designs))
        return np.unique(space.snapped(np.vstack(parts)), axis=0)


def _check(source: Source, extrapolate: bool) -> None:
    if source.model.region_ is None and not extrapolate:
        raise InputError(
            "This model is from release 0.1.0, and does not know which combinations of inputs "
            "its rows had. Fit it again, or add --extrapolate to search every combination, "
            "where its predictions may be far from the truth."
        )
    if source.has_classes and not hasattr(source.model, "predict_proba"):
        raise InputError("This classifier gives no probabilities to search. Fit another.")
