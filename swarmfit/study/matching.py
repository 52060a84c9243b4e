"""How many objectives a study's problems have, and which optimizers can take them."""

from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from swarmfit.checks import whole
from swarmfit.engine.executors import open_workers
from swarmfit.engine.fronts.pareto import probe
from swarmfit.engine.fronts.search import closed_space, first_points
from swarmfit.engine.objective import UNCOUNTED
from swarmfit.engine.search import Search
from swarmfit.engine.space import blaming
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError
from swarmfit.registry import registry
from swarmfit.study import members
from swarmfit.study.members import Case, StudyOptimizer

USUAL_FRONT_SIZE = 100


def is_for_one(entrant: StudyOptimizer) -> bool:
    return entrant.optimizer.objectives == range(1, 2) and not entrant.optimizer.delegate


def needs_several(entrants: list[StudyOptimizer]) -> bool:
    return any(1 not in each.optimizer.objectives for each in entrants)


def usual_suite(entrants: list[StudyOptimizer], objectives: int | None) -> str:
    if objectives is not None and objectives > 1:
        return "zdt" if objectives == 2 else "dtlz"
    return "zdt" if needs_several(entrants) else "shifted"


def settle_objectives(cases: list[Case], entrants: list[StudyOptimizer], workers: Any) -> None:
    """Count each function's objectives by one call, unless an optimizer implies just one.

    A function that kills its process would kill the study's own process here. So with such an
    optimizer the call is skipped, and the first run reports any further values.
    """
    is_one = any(map(is_for_one, entrants))
    is_several = needs_several(entrants) or any(case.objectives > 1 for case in cases)
    for case in cases:
        if not case.is_counted and (is_several or not is_one):
            with blaming(case.name):
                case.settle(counted(case, workers, must_tell=is_several))
    one, several = ([it for it in cases if (it.objectives > 1) == side] for side in (False, True))
    if one and several:
        raise InputError(
            f"{one[0].name} has one objective, and {several[0].name} has {several[0].objectives}. "
            "A study compares either best values or fronts, so make one study of each."
        )
    for case in cases:
        with blaming(case.name):
            case.check_keys()


def counted(case: Case, workers: Any, must_tell: bool = False) -> int:
    """Unless it `must_tell`, a function that fails counts as one objective, and its runs fail."""
    objective, space = replace(case.objective, objectives=UNCOUNTED), case.objective.space
    # The user's own workers may be the only place where the function can be evaluated.
    where = 1 if isinstance(workers, int) else workers
    with closing(open_workers(where, objective, "A problem", is_compiled=False)) as pool:
        for point in space.numbers(first_points(space, None)):
            try:
                values, _ = pool.submit(probe, point[np.newaxis]).result()
            except (Exception, SystemExit) as error:
                cause = f"{type(error).__name__}: {error}"
                break
            if len(values) > 1 or np.isfinite(values).all():
                return max(1, len(values))
        else:
            cause = "it had no values"
    if must_tell:
        raise InputError(
            f"its objectives could not be counted ({cause}). Fix it, or give their number as "
            "--objectives 2 or more."
        )
    return 1


def wrong_count(entrant: StudyOptimizer, problem: str, count: int) -> InputError:
    if count == 1:
        return InputError(
            f"{entrant.name} is for several objectives, and {problem} has one. Choose problems "
            "such as the suite zdt, or leave that optimizer out."
        )
    return InputError(
        f"{entrant.name} cannot take the {count} objectives of {problem}. Choose optimizers such "
        "as nsga2, moead and auto."
    )


def check_entrant(entrant: StudyOptimizer, cases: list[Case]) -> None:
    optimizer = entrant.optimizer
    for case in cases:
        count = case.objectives
        if count not in optimizer.objectives and not optimizer.delegate:
            raise wrong_count(entrant, case.name, count)
        # Only making a search shows which method it delegates to, and what that one can handle.
        if count > 1:
            with blaming(f"{entrant.name} on {case.name}"):
                counts: dict[str, Any] = {"objectives": count, "constraints": +case.has_constraints}
                Search(closed_space(case.objective.space), optimizer, entrant.options, **counts)


def general_optimizers(cases: list[Case]) -> list[str]:
    """Those for general use that can take all these problems."""
    names = []
    for name in registry().entries["optimizer"]:
        if as_optimizer(name).is_general:
            with suppress(InputError):
                check_entrant(members.as_entrant(None, name, {}), cases)
                names.append(name)
    return names


def matched(
    optimizers: Any,
    options: Mapping[str, Any] | None,
    problems: Any,
    sizes: tuple[Any, int | None, int | None],
    workers: Any,
) -> tuple[list[StudyOptimizer], list[Case]]:
    """`optimizers` may be a function of the cases. `sizes` are dim, shift and objectives."""
    if isinstance(optimizers, str) and optimizers.lower() == "all":
        optimizers = general_optimizers
    named = [] if callable(optimizers) else members.choose_entrants(optimizers, options)
    cases = members.sized_cases(
        usual_suite(named, sizes[2]) if problems is None else problems, *sizes
    )
    settle_objectives(cases, named, workers)
    entrants = named or members.choose_entrants(optimizers(cases), options)
    for entrant in entrants:
        check_entrant(entrant, cases)
    return entrants, cases


def front_size_of(cases: list[Case], front_size: int | None, indicator: str | None) -> int | None:
    """None with one objective."""
    if (most := max(case.objectives for case in cases)) > 1:
        size = USUAL_FRONT_SIZE if front_size is None else front_size
        return whole("front_size", size, most, members.MOST_FRONT_SIZE)
    if front_size is not None or indicator is not None:
        raise InputError(
            f"{cases[0].name} has one objective, so leave out --front-size and --indicator here."
        )
    return None
