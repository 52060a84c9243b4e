"""The best designs of a problem, or its trade-offs, and why there are none if there are none."""

from collections.abc import Callable
from typing import Any

import moocore
import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.engine.fronts.front import Front
from swarmfit.engine.search import Search
from swarmfit.errors import InputError
from swarmfit.workflow.design.problem import Demands, DesignProblem, Judged
from swarmfit.workflow.design.space import DesignSpace

POPULATION = 100
EVALS, EVALS_AN_INPUT, MOST_EVALS = 4000, 800, 20_000
APART = 0.08  # The least distance between two designs that are offered for one objective.
AS_GOOD = 0.005  # Of a value to hit.
TRACE, NO_ODDS = 0.025, 0.1  # Of an input's range, and of the deviation of an objective.
UNDEFINED = 1e3  # The violation of a design for which a formula has no value.


class Violations:
    """A design's total violation, with each constraint scaled by its spread over `starts`."""

    def __init__(self, starts: Judged) -> None:
        finite = np.where(np.isfinite(starts.excesses), starts.excesses, 0)
        spreads = np.subtract(*np.quantile(finite, [0.9, 0.1], axis=0))
        self.scales = np.where(spreads > 0, spreads, 1)

    def __call__(self, judged: Judged) -> Vector:
        broken = np.nan_to_num(judged.excesses / self.scales, nan=UNDEFINED).clip(0, UNDEFINED)
        is_undefined = ~np.isfinite(judged.costs).all(axis=1)
        return broken.sum(axis=1) + judged.strangeness + UNDEFINED * is_undefined


def explored(
    space: DesignSpace, judge: Callable[[Matrix], Judged], starts: Matrix, seed: int
) -> tuple[Judged, Vector]:
    """Every design that a search from the best of `starts` has judged, and their violations.

    Differential evolution steps along the population's own shape, which is that of the rows.
    """
    seen = [first := judge(starts)]
    violations, objectives = Violations(first), first.costs.shape[1]
    if len(space.free):
        costs = np.nan_to_num(first.costs)
        ranks = moocore.pareto_rank(costs) if objectives > 1 else costs[:, 0]
        best = np.lexsort([ranks, violations(first)])[:POPULATION]
        several: dict[str, Any] = {"objectives": objectives} if objectives > 1 else {}
        search = Search(
            space.box,
            "gde3" if several else "shade",
            {"pop_size": POPULATION} | ({"CR": 0.9, "F": 0.4} if several else {}),
            x0=space.points(starts[best]),
            constraints=1,
            max_evals=min(EVALS + EVALS_AN_INPUT * len(space.free), MOST_EVALS),
            seed=seed,
            **several or {"noisy": False},
        )
        while not search.done:
            seen.append(judged := judge(space.designs(search.ask())))
            costs = np.nan_to_num(judged.costs, posinf=0, neginf=0)
            search.tell(costs if several else costs[:, 0], violations(judged)[:, np.newaxis])
    every = Judged(*map(np.concatenate, zip(*seen, strict=True)))
    every = every.take(np.unique(every.designs, axis=0, return_index=True)[1])
    return every, violations(every)


def best_designs(problem: DesignProblem, count: int, weights: Any, seed: int) -> Judged:
    """At most `count`. The first is the recommended one."""
    every, violations = explored(problem.space, problem.judge, problem.starts, seed)
    if violations.all():
        raise InputError(why_none(problem, every, violations))
    sound = without_traces(every.take(violations == 0), problem)
    if sound.costs.shape[1] == 1:
        return sound.take(alternatives(sound, problem.space, count))
    front = sound.take(moocore.is_nondominated(sound.costs))
    # The table shows the plain predictions, so no design may be dominated in those either.
    front = front.take(moocore.is_nondominated(front.plain_costs))
    return front.take(trade_offs(front, count, compromise(front, problem, weights)))


def without_traces(sound: Judged, problem: DesignProblem) -> Judged:
    """Set tiny leftover amounts of an input to 0, wherever that hardly changes the objectives."""
    low, high = problem.space.ends
    is_number = np.array([not each.allowed for each in problem.space.variables])
    is_trace = is_number & (low == 0) & (sound.designs > 0) & (sound.designs < TRACE * high)
    if not len(rows := np.flatnonzero(is_trace.any(axis=1))):
        return sound
    clean = problem.judge(problem.space.snapped((sound.designs * ~is_trace)[rows]))
    is_kept = (clean.costs <= sound.costs[rows] + NO_ODDS * sound.costs.std(axis=0)).all(axis=1)
    is_kept &= (clean.excesses <= 0).all(axis=1) & (clean.strangeness == 0)
    for old, new in zip(sound, clean, strict=True):
        old[rows[is_kept]] = new[is_kept]
    return sound


def alternatives(sound: Judged, space: DesignSpace, count: int) -> list[int]:
    """The best design, and then each time the best that is unlike those before it."""
    left, chosen = np.argsort(sound.costs[:, 0], kind="stable"), list[int]()
    apart = APART * np.sqrt(len(space.free) / len(space.variables))
    while len(left) and len(chosen) < count:
        chosen.append(last := left[0])
        is_unlike = space.distances(sound.designs[[last]], sound.designs[left])[0] > apart
        left = left[is_unlike & (sound.plain_costs[left, 0] >= sound.plain_costs[last, 0])]
    return chosen


def hits(judged: Judged, objective: int, aim: float) -> NDArray[np.bool_]:
    """Whether the value to hit is within each design's cautious margin, or as good as hit."""
    misses = judged.plain_costs[:, objective]
    return misses <= np.maximum(judged.costs[:, objective] - misses, AS_GOOD * abs(aim))


def compromise(front: Judged, problem: DesignProblem, weights: Any) -> int:
    """Unless it is given a weight, a value to hit is not traded for the other objectives."""
    rows, objectives = np.arange(len(front.costs)), problem.goals.objectives
    for place, objective in enumerate(objectives):
        if objective.sense == "hit" and weights is None:
            is_hit = hits(front.take(rows), place, objective.aim)
            rows = rows[is_hit] if is_hit.any() else rows[[front.costs[rows, place].argmin()]]
    senses = (False,) * len(objectives)
    left = Front(front.designs[rows], front.costs[rows], 0, 0, True, "", 0.0, senses)
    return rows[left.choose(weights).index]


def trade_offs(front: Judged, count: int, first: int) -> Indices:
    """`first`, and then points spread over the front, by the first objective."""
    costs = front.costs
    scaled = costs / np.ptp(costs, axis=0).clip(1e-300)
    chosen = list(dict.fromkeys([first, *costs.argmin(axis=0).tolist()]))[:count]
    gaps = np.min([np.linalg.norm(scaled - scaled[each], axis=1) for each in chosen], axis=0)
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(scaled - scaled[chosen[-1]], axis=1))
    return np.array([first, *sorted(chosen[1:], key=lambda each: front.plain_costs[each, 0])])


def why_none(problem: Demands, every: Judged, violations: Vector) -> str:
    for objective, costs in zip(problem.goals.objectives, every.costs.T, strict=True):
        if not np.isfinite(costs).any():
            return (
                f"{objective.formula.text!r} has no value: it divides by 0, or is otherwise "
                "undefined."
            )
    is_met, is_near = every.excesses <= 0, every.strangeness == 0
    beyond = "" if problem.extrapolates else " --extrapolate also searches beyond the rows."
    inherent = np.arange(len(problem.demands)) >= len(problem.demands) - len(problem.relations)
    for place in np.argsort(~inherent, kind="stable"):
        if not is_met[:, place].any():
            nearest = _nearest(problem, every.take(is_near | ~is_near.any()), place)
            held = (each for each in problem.space.variables if each.is_fixed and not each.allowed)
            fixed = ", ".join(f"{each.name!r} = {each.low:g}" for each in held)
            limits = f"the inputs' limits{f' and with {fixed}' * bool(fixed)}"
            return f"No design within {limits} meets {problem.demands[place]}.{nearest}"
    if not is_near.any():
        return f"No training rows are near the fixed inputs and the bounds.{beyond}"
    for place in np.flatnonzero(~is_met[is_near].any(axis=0))[:1]:
        nearest = _nearest(problem, every.take(is_near), place)
        return f"No design near the training rows meets {problem.demands[place]}.{nearest}{beyond}"
    needed = list(range(is_met.shape[1]))
    for place in needed.copy():
        if not is_met[is_near][:, [each for each in needed if each != place]].all(axis=1).any():
            needed.remove(place)
    together = "; ".join(problem.demands[place] for place in needed)
    return f"No design was found that meets these together: {together}. Loosen one.{beyond}"


def _nearest(problem: Demands, judged: Judged, place: int) -> str:
    """How near a comparison came to being true."""
    if place >= len(problem.goals.conditions):
        return ""
    condition, excesses = problem.goals.conditions[place], judged.excesses[:, place]
    if condition.sign[0] not in "<>" or not np.isfinite(excesses).any():
        return ""
    is_predicted = set(condition.names) - set(problem.space.encoding.names)
    margin = ", with a margin for the model's error" * bool(is_predicted)
    return f" The nearest misses it by {np.nanmin(excesses):.3g}{margin}."
