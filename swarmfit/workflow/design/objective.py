"""A design problem with one objective, as a function for `minimize` with any method and limits."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.workflow.design.problem import DesignProblem, Judged
from swarmfit.workflow.design.search import Violations


class DesignObjective:
    """The cautious value of the objective at points of the space's box.

    A prediction that has reached `target` counts as it stands, so that a search stops there.
    """

    def __init__(self, make: Callable[[], DesignProblem], target: float | None = None) -> None:
        self.make, self.target = make, target
        self.last: tuple[Matrix, Judged] | None = None

    def __reduce__(self) -> Any:
        # A worker makes its own problem, whose second opinions hold handles of this process.
        return type(self), (self.make, self.target)

    @cached_property
    def problem(self) -> DesignProblem:
        return self.make()

    @cached_property
    def starts(self) -> Judged:
        return self.problem.judge(self.problem.starts)

    @cached_property
    def violations(self) -> Violations:
        return Violations(self.starts)

    def arguments(self) -> dict[str, Any]:
        """For `minimize`, or for `maximize` if that is the objective's sense."""
        space, starts = self.problem.space, self.starts
        # A search seldom leaves the cluster of rows in which it begins.
        best = starts.designs[np.lexsort([starts.costs[:, 0], self.violations(starts)])[0]]
        search = {"bounds": space.box, "x0": space.points(best[np.newaxis])[0], "vectorized": True}
        return {"fun": self, "constraints": self.violation, **search}

    def __call__(self, points: Matrix) -> Vector:
        judged = self.judged(points)
        sign = -1 if self.problem.goals.objectives[0].sense == "maximize" else 1
        costs, plain = judged.costs[:, 0], judged.plain_costs[:, 0]
        if self.target is not None:
            costs = np.where(plain <= sign * self.target, plain, costs)
        return sign * costs

    def violation(self, points: Matrix) -> Vector:
        return self.violations(self.judged(points))

    def judged(self, points: Matrix) -> Judged:
        """The value and the violation are asked for one after the other."""
        if self.last is None or not np.array_equal(points, self.last[0]):
            self.last = points.copy(), self.problem.judge(self.problem.space.designs(points))
        return self.last[1]
