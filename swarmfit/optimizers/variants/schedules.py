"""Nonlinear schedules. They transform the progress t / T that an optimizer sees."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from swarmfit.checks import positive
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Batch, Task
from swarmfit.engine.variants import NoOptions, Variant
from swarmfit.engine.wrapping import Embedded, ask_at, tell_at

WAVE, POWER_LAW, DECAY = range(3)


@dataclass
class PowerOptions:
    exponent: float = 2.0  # Above 1, it explores for longer.

    def __post_init__(self) -> None:
        self.exponent = positive("exponent", self.exponent)


@dataclass
class ExponentialOptions:
    rate: float = 3.0  # The higher, the sooner it turns to exploiting.

    def __post_init__(self) -> None:
        self.rate = positive("rate", self.rate)


class Schedule(State):
    inner: Embedded
    shape: int
    constant: float


def init(shape: int, task: Task, options: Any, inner: Embedded, size: int) -> Schedule:
    return Schedule(inner=inner, shape=shape, constant=next(iter(vars(options).values()), 0.0))


@kernel(inline=True)
def bent(schedule: Schedule, t: float) -> float:
    if schedule.shape == WAVE:
        return 0.5 - 0.5 * math.cos(math.pi * t)
    if schedule.shape == POWER_LAW:
        return t**schedule.constant
    return math.expm1(-schedule.constant * t) / math.expm1(-schedule.constant)


@kernel
def ask(schedule: Schedule, batch: Batch) -> int:
    return ask_at(schedule.inner, batch, bent(schedule, batch.progress))


@kernel
def tell(schedule: Schedule, batch: Batch) -> int:
    return tell_at(schedule.inner, batch, bent(schedule, batch.progress))


COSINE, POWER, EXPONENTIAL = (
    Variant(options, init=partial(init, shape), ask=ask, tell=tell, layer=1, replaces_points=False)
    for shape, options in (
        (WAVE, NoOptions),
        (POWER_LAW, PowerOptions),
        (DECAY, ExponentialOptions),
    )
)
