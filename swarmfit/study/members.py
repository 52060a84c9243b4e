"""A study's optimizers and problems, each under a name of its own, and their limits."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any

from swarmfit.checks import choose, real, whole
from swarmfit.engine.contract import MOST_OBJECTIVES, Optimizer
from swarmfit.engine.fronts.pareto import with_count
from swarmfit.engine.fronts.search import directions_of
from swarmfit.engine.identity import optimizer_settings, problem_settings
from swarmfit.engine.minimize import make_objective, own_space
from swarmfit.engine.objective import Objective, ProblemObjective
from swarmfit.engine.problem import DEFAULT_DIM, MOST_DIMENSIONS, Problem, counts_objectives
from swarmfit.engine.space import blaming
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError, InputTypeError
from swarmfit.registry import registry
from swarmfit.study.references import references
from swarmfit.study.suite import Suite

MOST_MEMBERS = {"optimizer": 500, "problem": 10_000}
MOST_RUNS = 10**6  # Of one optimizer on one problem.
MOST_RUNS_IN_ALL = 5 * 10**6
MOST_EVALS = 10**15
MOST_FRONT_SIZE = 10_000
MOST_RUN_BYTES = 10**8
MOST_BYTES = 20 * 10**9
MOST_FILE_BYTES = 3 * MOST_BYTES  # Half-empty pages can double what the runs take.

DEFAULTS = {
    "bounds": None,
    "args": (),
    "vectorized": False,
    "constraints": None,
    "equality_tolerance": None,
}
FRONT_KEYS = "maximize", "reference_front", "reference_point"
KEYS = {key: key for key in ("fun", *DEFAULTS, "optimum", "objectives", *FRONT_KEYS)}


def check_size(runs: int, size: int) -> None:
    """Refuse a study that would hold so many runs, in a store of `size` bytes."""
    if runs > MOST_RUNS_IN_ALL:
        raise InputError(
            f"The study would hold {runs:,} runs, and the limit is {MOST_RUNS_IN_ALL:,}. "
            "Ask for fewer, or split it by problems."
        )
    if size > MOST_BYTES:
        raise InputError(
            f"The study would take {size / 1e9:,.1f} GB, and the limit is {MOST_BYTES / 1e9:g} GB. "
            "Ask for fewer runs or dimensions, or split it by problems."
        )


@dataclass(frozen=True)
class StudyOptimizer:
    name: str
    method: str | None  # The registered name, if it has one.
    optimizer: Optimizer
    options: Mapping[str, Any]

    @property
    def is_compiled(self) -> bool:
        return self.optimizer.is_compiled

    def description(self) -> dict[str, Any]:
        """The settings that must be the same for stored runs to be this entrant's."""
        return optimizer_settings(self.method, self.optimizer.configure(self.options))


def labelled(given: Any, what: str) -> list[tuple[str | None, Any]]:
    """The members of a list, or of a dict with their names. Anything else is one member."""
    if isinstance(given, Mapping):
        if not all(isinstance(name, str) and name for name in given):
            raise InputTypeError(f"The names of the {what}s must be text, not {list(given)!r}.")
        members: list[tuple[str | None, Any]] = list(given.items())
    elif isinstance(given, Iterable) and not isinstance(given, str):
        members = [(None, member) for member in given]
    else:
        members = [(None, given)]
    if not members:
        raise InputError(f"A study needs at least one {what}.")
    if len(members) > (most := MOST_MEMBERS[what]):
        raise InputError(f"A study takes at most {most:,} {what}s, not {len(members):,}. Split it.")
    return members


def refuse_repeats(names: list[str], what: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(
                f"Two {what}s are called {name!r}. Leave one out, or name them in a dict."
            )
        seen.add(name)


def choose_entrants(given: Any, common: Mapping[str, Any] | None) -> list[StudyOptimizer]:
    if not isinstance(common, Mapping | None):
        raise InputTypeError(f"options must be a dict such as {{'pop_size': 30}}, not {common!r}.")
    entrants = [as_entrant(*member, common or {}) for member in labelled(given, "optimizer")]
    refuse_repeats([entrant.name for entrant in entrants], "optimizer")
    return entrants


def as_entrant(name: str | None, member: Any, common: Mapping[str, Any]) -> StudyOptimizer:
    options: Mapping[str, Any] = {}
    if isinstance(member, tuple | list) and len(member) == 2 and isinstance(member[1], Mapping):
        member, options = member
    if isinstance(member, Optimizer):
        if name is None:
            raise InputError("An Optimizer object needs a name: pass a dict, {'mine': optimizer}.")
        method, optimizer = None, member
    else:
        optimizer = as_optimizer(member)
        method = member.lower().replace(" ", "") if "+" in member else member.lower()
    if "pop_size" not in {each.name for each in fields(optimizer.options)}:
        common = {key: value for key, value in common.items() if key != "pop_size"}
    settings = (f"{key}={str(value).removesuffix('.0')}" for key, value in options.items())
    name = name or ":".join([str(method), *settings])
    with blaming(name):
        optimizer.configure({**common, **options})
    return StudyOptimizer(name, method, optimizer, {**common, **options})


@dataclass
class Case:
    """`make` gives a `Problem`, or keywords for `minimize` or `pareto`.

    Only `make` travels to workers, so a registered problem need not be picklable.
    """

    name: str
    make: Callable[[], Problem | dict[str, Any]]
    stated_optimum: float | None = None
    is_probe: bool = False  # It only measures centre bias, and is not ranked.
    max_evals: int | None = None  # None under a budget in iterations.
    family: str = ""  # Its name without its size, from which its seeds follow.
    count: int | None = None  # The number of a function's objectives, once it is stated or counted.
    front_keys: dict[str, Any] = field(default_factory=dict)  # What its dict has of `FRONT_KEYS`.

    def __post_init__(self) -> None:
        self.family = self.family or self.name

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @cached_property
    def keywords(self) -> dict[str, Any]:
        made = self.make()
        return DEFAULTS | (made if isinstance(made, dict) else {"fun": made})

    @cached_property
    def objective(self) -> Objective:
        keywords = self.keywords
        fun, bounds, *others = (keywords[key] for key in ("fun", *DEFAULTS))
        made = make_objective(fun, own_space(fun, bounds), *others)
        is_open = not isinstance(made.function, Problem)
        return with_count(made, self.count) if is_open and self.count and self.count > 1 else made

    @property
    def objectives(self) -> int:
        return self.objective.objectives

    @property
    def is_counted(self) -> bool:
        return self.count is not None or isinstance(self.objective.function, Problem)

    def settle(self, count: int) -> None:
        self.count = whole("objectives", count, most=MOST_OBJECTIVES)
        vars(self).pop("objective", None)

    @property
    def maximize(self) -> list[bool]:
        signs = directions_of(self.front_keys.get("maximize", False), self.objectives)
        return [bool(sign < 0) for sign in signs]

    def check_keys(self) -> None:
        """Check the keys of the problem's dict. Call it once the objectives are counted."""
        if self.objectives == 1 and self.front_keys:
            raise InputError(
                f"{next(iter(self.front_keys))} can be used only with several objectives."
            )
        if self.objectives > 1 and self.stated_optimum is not None:
            raise InputError("optimum needs one objective. For several, give a reference_front.")
        self.front_settings  # noqa: B018

    @cached_property
    def front_settings(self) -> dict[str, Any]:
        if self.objectives == 1:
            return {}
        own = self.own_problem if not any(self.maximize) else None
        return {"maximize": self.maximize} | references(self.front_keys, own, self.maximize)

    @property
    def dim(self) -> int:
        return self.objective.space.dim

    @property
    def own_problem(self) -> Problem | None:
        """The `Problem`, unless other bounds or constraints have invalidated its optimum."""
        fun, bounds, constraints = (self.keywords[key] for key in ("fun", "bounds", "constraints"))
        return fun if isinstance(fun, Problem) and bounds is None and constraints is None else None

    @property
    def optimum(self) -> float | None:
        own = self.own_problem
        known = own.optimum if own and self.stated_optimum is None else self.stated_optimum
        return None if known is None else float(known)

    @property
    def is_compiled(self) -> bool:
        objective: Any = self.objective
        is_plain_problem = isinstance(objective, ProblemObjective) and not objective.constraints
        return is_plain_problem and objective.function.routine(1) is not None

    @property
    def has_constraints(self) -> bool:
        fun = self.objective.function
        return bool(
            self.objective.constraints or (isinstance(fun, Problem) and fun.constraint_count)
        )

    def description(self) -> dict[str, Any]:
        """The settings that must be the same for stored runs to be on this problem."""
        own = {"optimum": self.optimum, "probe": self.is_probe, "max_evals": self.max_evals}
        return problem_settings(self.objective) | own | self.front_settings


def sized_cases(given: Any, dim: Any, shift: int | None, objectives: int | None) -> list[Case]:
    """With several dimensions, each scalable problem at each one, named as ``name_10d``."""
    is_several = isinstance(dim, Iterable) and not isinstance(dim, str)
    dims = [
        whole("dim", it, most=MOST_DIMENSIONS)
        for it in (dim if is_several else [dim])
        if it is not None
    ]
    if len(dims := list(dict.fromkeys(dims))) < 2:
        return choose_cases(given, dims[0] if dims else None, shift, objectives)
    if not isinstance(given, str | Mapping) and isinstance(given, Iterable):
        given = list(given)
    cases = [case for size in dims for case in choose_cases(given, size, shift, objectives)]
    sizes = Counter(name for name, _ in {(case.name, case.dim) for case in cases})
    if max(sizes.values()) == 1:
        raise InputError("dim lists several sizes, but none of these problems is scalable.")
    for case in cases:
        case.name += f"_{case.dim}d" * (sizes[case.name] > 1)
    return list({case.name: case for case in cases}.values())


def keep_stored_names(cases: list[Case], stored: Mapping[str, Any]) -> None:
    """Use the stored names, so that adding or removing a size keeps the stored runs."""
    taken = {case.name for case in cases}
    for case in cases:
        for name in {case.family, f"{case.family}_{case.dim}d"} - taken:
            dims = [stored.get(each, {}).get("dim") for each in (case.name, name)]
            if dims[0] != case.dim == dims[1]:
                case.name = name


def rules_of(given: Any) -> Suite:
    """The suite that is named, or one without rules."""
    is_suite = isinstance(given, str) and given.lower() in registry().entries["suite"]
    suite = registry().load("suite", given) if is_suite else given
    return suite if isinstance(suite, Suite) else Suite(suite)


def ablations(name: str, options: Mapping[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    """A variant, the variant without each part, and its base, keyed by the parts left out."""
    base, *parts = (each.strip() for each in name.lower().split("+"))
    if not parts:
        raise InputError(f"--ablate takes a variant with parts, such as {base}+tent+levy.")
    kept = [parts, *([it for it in parts if it != part] for part in parts), []]
    found = {}
    for left in kept:
        gone = tuple(f"{part}_" for part in parts if part not in left)
        own = {key: value for key, value in options.items() if not key.lower().startswith(gone)}
        found["-".join(it for it in parts if it not in left)] = "+".join([base, *left]), own
    return found


def choose_cases(
    given: Any, dim: int | None, shift: int | None, objectives: int | None = None
) -> list[Case]:
    """Without `dim`, each problem has its default size."""
    if not isinstance(given, str | Mapping) and isinstance(given, Iterable):
        given = list(given)  # It may be read twice.
    cases = cases_of(given, dim, shift, objectives)
    others = [case for case in cases if case.dim != dim]
    if dim == DEFAULT_DIM and others:
        # A factory gets this dim when none is given, so it may have picked a size of its own.
        # Trying the next number tells: only a problem of fixed size ignores that too.
        with suppress(ValueError):
            wider = cases_of(given, dim + 1, shift, objectives)
            obeying = {each.name for each in wider if each.dim == dim + 1}
            others = [case for case in others if case.name in obeying]
        if others:
            name, size = others[0].name, others[0].dim
            raise InputError(
                f"{name} cannot have {dim} dimensions. It has {size}, so leave out --dim."
            )
    return cases


def cases_of(given: Any, dim: int | None, shift: int | None, objectives: int | None) -> list[Case]:
    if isinstance(given, str | Suite):
        given = suite_members(given, dim or DEFAULT_DIM)
    members, cases = labelled(given, "problem"), []
    if shift is not None and not any(isinstance(member, str) for _, member in members):
        raise InputError("shift moves problems that are given by name, and here there are none.")
    for name, member in members:
        cases.append(case := as_case(name, member, dim, shift, objectives))
        with blaming(case.name):
            count = case.objectives  # A mistake is refused now, not in each run.
        if (stated := case.count or objectives) not in (None, count):
            raise InputError(f"{case.name} cannot have {stated} objectives: it has {count}.")
    refuse_repeats([case.name for case in cases], "problem")
    return cases


def suite_members(given: str | Suite, dim: int) -> Any:
    entries = registry().entries
    if isinstance(given, str) and given.lower() not in entries["suite"]:
        is_problem = given.lower() in entries["problem"]
        # It raises a clear error.
        return [given] if is_problem else registry().load("suite", given)
    members = rules_of(given).problems
    return members(dim=dim) if callable(members) else members


def as_case(
    name: str | None, member: Any, dim: int | None, shift: int | None, objectives: int | None
) -> Case:
    if isinstance(member, str):
        maker, sizes = registry().load("problem", member), {"dim": dim, "objectives": objectives}
        sizes = sizes if counts_objectives(maker) else {"dim": dim or DEFAULT_DIM}
        return Case(name or member.lower(), partial(maker, **sizes, shift=shift))
    if isinstance(member, Problem):
        member = {"fun": member}
    elif isinstance(member, tuple) and len(member) == 2 and callable(member[0]):
        member = {"fun": member[0], "bounds": member[1]}
    if not isinstance(member, Mapping) or "fun" not in member:
        raise InputTypeError(
            "Each problem in the list must be a name, a Problem, a (function, bounds) pair, "
            f"or a dict with 'fun' and 'bounds'; not {member!r}."
        )
    keywords = {choose("key of a problem", key, KEYS): value for key, value in member.items()}
    optimum, fun = keywords.pop("optimum", None), keywords["fun"]
    own_name = fun.name if isinstance(fun, Problem) else getattr(fun, "__name__", "objective")
    stated = None if optimum is None else real("optimum", optimum)
    count = keywords.pop("objectives", objectives)
    extras = {key: it for key in FRONT_KEYS if (it := keywords.pop(key, None)) is not None}
    case = Case(name or own_name, partial(dict, keywords), stated, front_keys=extras)
    if count is not None:
        case.settle(count)
    return case
