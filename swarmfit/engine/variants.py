"""Variants: parts that change any optimizer, as in ``gwo+tent+opposition+levy``."""

import dataclasses
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, fields, make_dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from swarmfit.checks import setting_in
from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import draws_unseeded, guarded, is_compiled, kernel
from swarmfit.compiled.random import uniform
from swarmfit.compiled.routine import Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import CONTINUE, Batch, Optimizer, Scores, Task, better
from swarmfit.engine.wrapping import Embedded, ask_inner, embedded, show_inner, tell_inner
from swarmfit.errors import InputError, InputTypeError
from swarmfit.registry import registry


@dataclass
class NoOptions:
    pass


@dataclass(frozen=True)
class Variant:
    """A part that changes any optimizer, such as ``levy`` in ``gwo+levy``.

    Give it exactly one of: a `start`, a `move`, or both `ask` and `tell`.

    Parameters
    ----------
    options
        A dataclass of its settings. Users write each after the part's name, as in ``levy_step``.
    start
        ``start(options, generator, count, dim)`` returns the first points, in the unit cube.
    init
        Returns the part's `State`. It is called as ``init(task, options)`` for a `move`. For `ask`
        and `tell` it is called as ``init(task, options, inner, size)``, and must put ``inner``, the
        wrapped optimizer, in a field of that name. ``size`` is that optimizer's largest batch.
    move
        A kernel, ``move(state, members, batch)``, that proposes rivals for the points that the
        optimizer has just had evaluated. It reads those points from ``members``, writes the rivals
        into the first rows of ``batch.points``, and writes the row that each one challenges into
        ``members.owners``. It returns the number of rivals, at most ``members.size``. The optimizer
        then gets the better point of each pair. An index past the end of an array raises
        ``IndexError``.
    ask, tell
        Kernels that wrap the optimizer's own ``ask`` and ``tell``.
    layer
        Among several parts, one with a higher layer wraps those with lower layers.
    replaces_points
        Whether it changes the optimizer's points. If so, it needs an optimizer with
        ``takes_points``.

    Examples
    --------
    Start near the centre of the box:

    >>> def central(options, generator, count, dim):
    ...     return generator.uniform(0.4, 0.6, (count, dim))
    >>> method = sf.vary("pso", central=sf.Variant(start=central))
    >>> bool(abs(sf.Search([(-5, 5)] * 2, method, seed=0).ask()).max() <= 1)
    True
    """

    options: type[Any] = NoOptions
    _: KW_ONLY
    start: Callable[[Any, np.random.Generator, int, int], Matrix] | None = None
    init: Callable[..., State] | None = None
    move: Callable[[Any, "Members", Batch], int] | None = None
    ask: Callable[[Any, Batch], int] | None = None
    tell: Callable[[Any, Batch], int] | None = None
    layer: int = 0
    replaces_points: bool = True

    def __post_init__(self) -> None:
        steps = [step for step in (self.move, self.ask, self.tell) if step]
        if [bool(self.start), bool(self.move), bool(self.ask and self.tell)].count(True) != 1:
            raise InputError("A Variant takes one of: start=, move=, or ask= with tell=.")
        if steps and not self.init and (self.ask or fields(self.options)):
            raise InputError("This Variant needs init=, a function that returns its sf.State.")
        for step in steps:
            if not is_compiled(step):
                raise InputTypeError(
                    f"A variant runs in machine code. Put @sf.kernel on {step.__name__}."
                )
            if draws_unseeded(step):
                raise InputError(
                    f"{step.__name__} uses the module random, so no seed could repeat a run. Draw "
                    "with sf.uniform(batch.rng), sf.below(batch.rng, n) or sf.fill_normal."
                )


class Members(State):
    """The optimizer's latest batch, as a variant's move sees it.

    Attributes
    ----------
    points, scores, size
        The batch's points and their scores, of which the first `size` are in use.
    best, best_score
        The best point so far, and an array that holds its one score.
    owners
        For the move to fill: the row of `points` that each rival challenges.
    rounds
        The number of batches before this one.
    """

    points: Matrix
    scores: Scores
    size: int = 0
    best: Vector
    best_score: Scores
    owners: Indices
    rounds: int = 0


class Moving(State):
    inner: Embedded
    members: Members
    state: State
    move: Routine
    rivals: int = 0  # Those that wait to be evaluated.
    asked: int = 0  # The size of the batch that the inner optimizer was last told.


@kernel
def ask_moving(moving: Moving, batch: Batch) -> int:
    if moving.rivals:
        batch.is_rivals = True
        return moving.rivals
    batch.is_rivals, batch.size = False, moving.asked
    return ask_inner(moving.inner, batch)


@kernel
def tell_moving(moving: Moving, batch: Batch) -> int:
    members, size = moving.members, batch.size
    if moving.rivals:
        for row in range(size):
            if better(batch, batch.scores[row], members.scores[members.owners[row]]):
                copy(batch.points[row], members.points[members.owners[row]])
                members.scores[members.owners[row]] = batch.scores[row]
        note_best(members, batch)
        copy(members.points[:size], batch.points)
        for row in members.owners[:size]:
            copy(members.points[row], batch.points[row])
        copy(members.scores[: members.size], batch.scores)
        moving.rivals, batch.size, batch.is_rivals = 0, members.size, False
    else:
        note_best(members, batch)
        if not batch.is_rivals:  # Otherwise the batch holds another part's rivals.
            copy(batch.points, members.points)
            copy(batch.scores[:size], members.scores)
            members.size = size
            for row in range(size):
                members.owners[row] = -1
            moving.rivals = call(moving.move, moving.state, members, batch)
            members.rounds += 1
            if not 0 <= moving.rivals <= size:
                raise RuntimeError("A move must return its number of rivals: members.size at most.")
            for row in members.owners[: moving.rivals]:
                if not 0 <= row < size:
                    raise RuntimeError("A move must name each rival's row in members.owners.")
            if moving.rivals:
                return CONTINUE
    moving.asked = batch.size
    verdict = tell_inner(moving.inner, batch)
    batch.size = size  # As the driver left it.
    return verdict


@kernel(allocates=False)
def note_best(members: Members, batch: Batch) -> None:
    first = contract.best_row(batch)
    if not members.rounds or better(batch, batch.scores[first], members.best_score[0]):
        copy(batch.points[first], members.best)
        members.best_score[0] = batch.scores[first]


@kernel
def show_wrapped(wrapper: Moving, batch: Batch, members: Matrix) -> int:
    return show_inner(wrapper.inner, batch, members)


def wrapped(variant: Variant, task: Task, options: Any, inner: Embedded, batch: Batch) -> State:
    rows = len(batch.points)
    if variant.move is None:
        return variant.init(task, options, inner, rows)  # type: ignore[misc]
    members = Members(
        points=batch.points,
        scores=batch.scores,
        best=task.lower,
        best_score=contract.unscored(1),
        owners=np.zeros(rows, np.int64),
    )
    state = variant.init(task, options) if variant.init else State()
    # Rivals are easily miscounted, and would then overwrite whatever lies beyond the batch.
    is_ours = variant.move.__module__.startswith("swarmfit.")
    step = variant.move if is_ours else guarded(variant.move)
    move = Routine(step, signature_of(int, state, members, batch))
    return Moving(inner=inner, members=members, state=state, move=move)


def around(inner: Optimizer, variant: Variant) -> Optimizer:
    """The steps of `inner`, once that part has wrapped it."""
    ask, tell = (ask_moving, tell_moving) if variant.move else (variant.ask, variant.tell)
    return replace(inner, ask=ask, tell=tell, population=show_wrapped)  # type: ignore[arg-type]


Parts = tuple[tuple[str, Variant], ...]


@dataclass(frozen=True)
class Varied(Optimizer):
    recipe: tuple[Optimizer, Parts] | None = field(default=None, kw_only=True, repr=False)

    def __reduce__(self) -> Any:
        # Its options class is made at run time, so pickle cannot find it by name.
        return composed, (*self.recipe, self.presets)  # type: ignore[misc]


def wrappers(parts: Parts) -> list[tuple[str, Variant]]:
    """The parts that wrap the optimizer, innermost first. Of two moves, the outer acts first."""
    return sorted((part for part in parts[::-1] if not part[1].start), key=lambda it: it[1].layer)


def own_options(options: Any, kind: type[Any], prefix: str = "") -> Any:
    return kind(**{it.name: getattr(options, prefix + it.name) for it in fields(kind) if it.init})


def begin(base: Optimizer, parts: Parts, task: Task, options: Any) -> tuple[State, int]:
    own = {name: own_options(options, variant.options, f"{name}_") for name, variant in parts}
    for name, variant in parts:
        if variant.start:
            generator = np.random.default_rng(int(uniform(task.rng) * 2**53))
            task = replace(task, sampler=partial(variant.start, own[name], generator))
    state, size = base.init(task, own_options(options, base.options))
    batch = contract.new_batch(task, np.zeros((size, task.dim)), has_outcomes=False)
    for name, variant in wrappers(parts):
        state = wrapped(variant, task, own[name], embedded(base, state, batch), batch)
        base = around(base, variant)
    return state, size


def restored_options(base: Optimizer, parts: Parts, values: dict[str, Any]) -> Any:
    return composed(base, parts).options(**values)


@lru_cache(maxsize=256)
def composed(base: Optimizer, parts: Parts, presets: tuple[Any, ...] = ()) -> Optimizer:
    kinds = {"": base.options} | {f"{name}_": variant.options for name, variant in parts}
    named = [
        (prefix + it.name, it) for prefix, kind in kinds.items() for it in fields(kind) if it.init
    ]

    def check(options: Any) -> None:
        for prefix, kind in kinds.items():
            try:
                checked = own_options(options, kind, prefix)
            except (InputError, TypeError) as error:
                raise type(error)(f"{prefix}{error}") from None
            vars(options).update(
                {prefix + it.name: getattr(checked, it.name) for it in fields(kind)}
            )

    def reduce(options: Any) -> Any:
        return restored_options, (base, parts, dataclasses.asdict(options))

    options = make_dataclass(
        "VariedOptions",
        [
            (name, it.type, field(default=it.default, default_factory=it.default_factory))
            for name, it in named
        ],
        namespace={"__post_init__": check, "__reduce__": reduce},
    )
    outermost = base
    for _, variant in wrappers(parts):
        outermost = around(outermost, variant)
    steps = {it.name: getattr(outermost, it.name) for it in fields(Optimizer)}
    own: dict[str, Any] = {
        "options": options,
        "init": partial(begin, base, parts),
        "recipe": (base, parts),
        "presets": presets,
        "delegate": None,
        "favourite": None,
        "looks_for_noise": False,
    }
    return Varied(**steps | own)


def vary(method: str | Optimizer, *names: str, **own: Variant) -> Optimizer:
    """Add parts to an optimizer. ``vary("gwo", "tent", "levy")`` is the method "gwo+tent+levy".

    Parameters
    ----------
    method
        The optimizer, or its registered name.
    *names
        The names of registered parts.
    **own
        `Variant` objects of your own. Each keyword becomes that part's name.

    Returns
    -------
    Optimizer
        The changed optimizer, with the options of the original and of each part.

    Examples
    --------
    >>> method = sf.vary("gwo", "tent", "levy")
    >>> problem = sf.get_problem("sphere", dim=3)
    >>> sf.minimize(problem, None, method, {"levy_step": 0.1}, max_evals=500, seed=0).nfev
    500
    """
    base, title = as_optimizer(method), repr(method) if isinstance(method, str) else "The method"
    for part in *names, *own.values():
        if not isinstance(part, Variant if part in own.values() else str):
            raise InputTypeError(
                "vary takes names of parts, and then your own under keywords, as in "
                'vary("gwo", "tent", mine=sf.Variant(move=...)).'
            )
    parts = (*((name.lower(), registry().load("variant", name)) for name in names), *own.items())
    presets = base.presets
    base, earlier_parts = getattr(base, "recipe", (base, ()))
    parts = earlier_parts + parts
    taken = {each.name for each in fields(base.options)}
    for place, (name, variant) in enumerate(parts):
        earlier = [
            it for it, other in parts[:place] if it == name or (other.start and variant.start)
        ]
        if earlier:
            raise InputError(f"+{name} would undo +{earlier[0]}. Keep one of the two.")
        if variant.replaces_points and not base.takes_points:
            raise InputError(f"{title} has no population of points for +{name} to change.")
        if not variant.start and (not base.is_compiled or base.reads_outcomes or base.keep):
            raise InputError(
                f"+{name} needs an optimizer with @sf.kernel on its ask and tell, which reads only "
                "scores and keeps no result of its own."
            )
        if shared := taken & {f"{name}_{each.name}" for each in fields(variant.options)}:
            raise InputError(f"{title} and +{name} both have an option {shared.pop()}.")
    return composed(base, parts, presets)


def as_optimizer(method: Any) -> Optimizer:
    if isinstance(method, Optimizer):
        return method
    if not isinstance(method, str) or method.lower() in registry().entries["optimizer"]:
        return registry().load("optimizer", method)
    name, *settings = method.split(":")
    if settings:
        if not all("=" in each for each in settings):
            raise InputError(f"In {method!r}, write each option as :name=value.")
        optimizer = replace(as_optimizer(name), presets=tuple(map(setting_in, settings)))
        optimizer.configure(None)
        return optimizer
    return (
        vary(*map(str.strip, name.split("+")))
        if "+" in name
        else registry().load("optimizer", name)
    )


def embed(method: Any, task: Task, options: Any = None) -> tuple[Embedded, int]:
    """Start an optimizer that will run inside another. Call it in the outer one's ``init``.

    Parameters
    ----------
    method
        A compiled optimizer that reads only scores, or its name.
    task
        The `Task` that ``init`` was given.
    options
        A dict of the inner optimizer's settings.

    Returns
    -------
    inner : Embedded
        To be stored as a field of the outer optimizer's state.
    capacity : int
        The most points that it proposes at once.
    """
    inner, name = as_optimizer(method), f"The inner method {method!r}"
    if not inner.is_compiled:
        raise InputError("An inner method needs @sf.kernel on its ask and tell.")
    if inner.reads_outcomes or inner.keep:
        raise InputError("An inner method may read only scores, and not whole outcomes.")
    inner.check_task(task, name if isinstance(method, str) else "The inner method")
    state, capacity = inner.init(task, inner.configure(options))
    return embedded(
        inner, state, contract.new_batch(task, np.zeros((0, task.dim)), False)
    ), capacity
