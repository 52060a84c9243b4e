"""`swarmfit minimize --model`: `design` for one output, in the terms of `minimize`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmfit.cli.front import FrontFlags
from swarmfit.cli.goals import design_records
from swarmfit.cli.options import arguments_of, option
from swarmfit.cli.searching import SearchRequest
from swarmfit.errors import InputError
from swarmfit.files import plain

if TYPE_CHECKING:
    from swarmfit.compiled.arrays import Matrix
    from swarmfit.workflow.design.evidence import Source
    from swarmfit.workflow.design.objective import DesignObjective
    from swarmfit.workflow.design.problem import DesignProblem, Judged

MODEL_EVALS = 20_000  # The usual 10,000 an input would be minutes for a wide table.


@dataclass(frozen=True)
class ModelSearchFlags:
    model: Path | None = option(
        "In place of PROBLEM, search the inputs of a saved model or a folder that swarmfit fit "
        "wrote. The search stays near the training rows.",
        "PATH",
    )
    output: str | None = option(
        "With --model, the target to optimize, or the class whose probability to optimize. By "
        "default the only target, or the second of two classes.",
        "NAME",
    )
    fix: list[str] | None = option(
        "With --model, hold an input at this value. Repeatable.", "NAME=VALUE"
    )
    fractions: bool = option(
        "With --model, let inputs that hold only whole numbers take fractional values, unless "
        "they hold only 0 and 1.",
        name="--fractions",
        default=False,
    )
    extrapolate: bool = option(
        "With --model, also search combinations unlike any training row, where predictions can be "
        "far from the truth.",
        name="--extrapolate",
        default=False,
    )

    def check(self, rivals: dict[str, Any]) -> None:
        """`rivals` are the arguments that cannot go with --model."""
        if self.model is None:
            if given := arguments_of(self):
                raise InputError(f"{given[0]} needs --model.")
        elif given := [name for name, value in rivals.items() if value is not None]:
            raise InputError(f"--model defines the problem and its ranges. Leave out {given[0]}.")

    def search(self, request: SearchRequest, front_flags: FrontFlags) -> dict[str, Any]:
        """What --json prints of the result."""
        from swarmfit.jobs.design import problem_of
        from swarmfit.jobs.sources import ROW_NAMES, source_of
        from swarmfit.workflow.columns.added import COMBINATION, OUTSIDE
        from swarmfit.workflow.design.objective import DesignObjective
        from swarmfit.workflow.design.results import design_table, remarks

        request.check_one(front_flags)
        source = source_of(self.model, tolerant=True)
        output, title = self._output(source)
        limits = {"fix": self.fix, "fractions": self.fractions, "extrapolate": self.extrapolate}
        goal = {"maximize" if request.maximize else "minimize": output}
        make = partial(problem_of, [source], **goal, **limits)
        objective = DesignObjective(make, request.limits.target)
        problem = objective.problem
        is_own = request.is_plain or not len(problem.space.free)
        best, run = _by_design(problem, request.seed) if is_own else _by_method(objective, request)
        [mark] = design_table(problem, best.designs, 90)[0][OUTSIDE]
        notes = remarks(problem, best)
        if mark == COMBINATION:
            notes.append("No training row combines such inputs, so the prediction may be far off.")
        elif mark:
            notes.append(f"Beyond the data's range, so the prediction may be far off: {mark}.")
        return {
            "x": design_records(problem.space.frame(best.designs))[0],
            "fun": float(best.plain_costs[0, 0]) * (-1 if request.maximize else 1),
            **run,
            "problem": f"the {'greatest' if request.maximize else 'least'} {title}",
            "notes": [*notes, *(each for each in source.notes if not each.startswith(ROW_NAMES))],
        }

    def _output(self, source: "Source") -> tuple[str, str]:
        """Its name in a formula, and in words."""
        from swarmfit.tables import listed
        from swarmfit.workflow.columns.cells import find_column

        names = list(map(str, source.model.classes_)) if source.has_classes else source.outputs
        if self.output is None and len(names) > 1 + source.has_classes:
            raise InputError(f"The model predicts {listed(names)}. Name one with --output.")
        if (name := names[-1] if self.output is None else find_column(self.output, names)) is None:
            raise InputError(
                f"The model has no {self.output!r}. Give --output one of {listed(names)}."
            )
        title = f"probability of {name}" if source.has_classes else f"predicted {name}"
        return source.outputs[names.index(name)], title


def _by_design(problem: "DesignProblem", seed: int) -> tuple["Judged", dict[str, Any]]:
    from swarmfit.compiled.threads import one_blas_thread
    from swarmfit.workflow.design.search import best_designs

    batches, judge = [], problem.judge

    def counting(designs: "Matrix") -> "Judged":
        batches.append(len(designs))
        return judge(designs)

    vars(problem)["judge"] = counting  # The result must report the number of evaluations.
    with one_blas_thread():
        best = best_designs(problem, 1, None, seed)
    outcome = {"violation": 0.0, "success": True, "message": "Searched as by swarmfit design."}
    return best, outcome | {"nfev": sum(batches), "nit": len(batches) - 1}


def _by_method(
    objective: "DesignObjective", request: SearchRequest
) -> tuple["Judged", dict[str, Any]]:
    limits = request.limits
    if (limits.max_evals, limits.max_iter, limits.max_time) == (None, None, None):
        limits = replace(limits, max_evals=MODEL_EVALS)
    result = replace(request, objective=objective.arguments(), limits=limits).best_point(objective)
    fields = "violation", "success", "message", "nfev", "nit"
    best = objective.judged(result.x.reshape(1, -1))
    return best, {name: plain(getattr(result, name)) for name in fields}
