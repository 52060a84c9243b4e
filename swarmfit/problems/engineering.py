"""Constrained engineering designs.

Each function fills ``out`` with the cost and then the constraints, which are ≤ 0 where the
design is feasible. The literature has several forms of each; the optima are for these.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import VECTOR, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.engine.problem import BatchProblem, Problem
from swarmfit.engine.space import Integer
from swarmfit.errors import InputError

ROOT_2 = math.sqrt(2)
PLATE = 0.0625  # Inches.


@kernel(inline=True)
def vessel(shell: float, head: float, radius: float, length: float, out: Vector) -> None:
    out[0] = (
        0.6224 * shell * radius * length
        + 1.7781 * head * radius**2
        + 3.1661 * shell**2 * length
        + 19.84 * shell**2 * radius
    )
    out[1] = 0.0193 * radius - shell
    out[2] = 0.00954 * radius - head
    out[3] = 1 - math.pi * radius**2 * (length + 4 / 3 * radius) / 1_296_000
    out[4] = length / 240 - 1


@kernel
def any_plate_vessel(x: Vector, out: Vector) -> None:
    """Sandgren (1990): the shell's and the head's thickness, the radius and the length."""
    vessel(x[0], x[1], x[2], x[3], out)


@kernel
def stock_plate_vessel(x: Vector, out: Vector) -> None:
    """The thicknesses are counted in sixteenths of an inch."""
    vessel(PLATE * x[0], PLATE * x[1], x[2], x[3], out)


@kernel
def beam(x: Vector, out: Vector) -> None:
    """Coello (2000): the weld's thickness and length, and the bar's height and thickness."""
    weld, seam, height, width = x[0], x[1], x[2], x[3]
    load, span, young, shear = 6000.0, 14.0, 30e6, 12e6
    radius = math.sqrt(seam**2 / 4 + (weld + height) ** 2 / 4)
    inertia = 2 * ROOT_2 * weld * seam * (seam**2 / 12 + (weld + height) ** 2 / 4)
    direct, twist = load / (ROOT_2 * weld * seam), load * (span + seam / 2) * radius / inertia
    taper = 1 - height / (2 * span) * math.sqrt(young / (4 * shear))
    bar = 0.04811 * height * width * (span + seam)
    out[0] = 1.10471 * weld**2 * seam + bar
    out[1] = math.sqrt(direct**2 + direct * twist * seam / radius + twist**2) / 13_600 - 1
    out[2] = 6 * load * span / (width * height**2) / 30_000 - 1
    out[3] = weld - width
    out[4] = (0.10471 * weld**2 + bar) / 5 - 1
    out[5] = 0.125 - weld
    out[6] = 4 * load * span**3 / (young * height**3 * width) / 0.25 - 1
    out[7] = 1 - 4.013 * young * height * width**3 / 6 / span**2 * taper / load


@kernel
def coil(x: Vector, out: Vector) -> None:
    """Arora (1989): the wire's and the coil's diameter, and the number of turns."""
    wire, mean, turns = x[0], x[1], x[2]
    out[0] = (turns + 2) * mean * wire**2
    out[1] = 1 - mean**3 * turns / (71_785 * wire**4)
    out[2] = (4 * mean**2 - wire * mean) / (12_566 * wire**3 * (mean - wire))
    out[2] += 1 / (5108 * wire**2) - 1
    out[3] = 1 - 140.45 * wire / (mean**2 * turns)
    out[4] = (mean + wire) / 1.5 - 1


@kernel
def truss(x: Vector, out: Vector) -> None:
    """Ray and Saini (2001): the outer bars' and the middle bar's cross-section."""
    outer, middle = x[0], x[1]
    stiffness = ROOT_2 * outer**2 + 2 * outer * middle
    out[0] = 100 * (2 * ROOT_2 * outer + middle)
    out[1] = 2 * (ROOT_2 * outer + middle) / stiffness - 2
    out[2] = 2 * middle / stiffness - 2
    out[3] = 2 / (outer + ROOT_2 * middle) - 2


@kernel
def reducer(x: Vector, out: Vector) -> None:
    """Golinski (1973): the gear's face, module and teeth, and two shafts' lengths and diameters."""
    face, module, teeth, l1, l2, d1, d2 = x[0], x[1], x[2], x[3], x[4], x[5], x[6]
    pitch = module * teeth
    out[0] = (
        0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
        - 1.508 * face * (d1**2 + d2**2)
        + 7.4777 * (d1**3 + d2**3)
        + 0.7854 * (l1 * d1**2 + l2 * d2**2)
    )
    out[1] = 27 / (face * module * pitch) - 1
    out[2] = 397.5 / (face * pitch**2) - 1
    out[3] = 1.93 * l1**3 / (pitch * d1**4) - 1
    out[4] = 1.93 * l2**3 / (pitch * d2**4) - 1
    out[5] = math.sqrt((745 * l1 / pitch) ** 2 + 16.9e6) / (110 * d1**3) - 1
    out[6] = math.sqrt((745 * l2 / pitch) ** 2 + 157.5e6) / (85 * d2**3) - 1
    out[7] = pitch / 40 - 1
    out[8] = 5 * module / face - 1
    out[9] = face / (12 * module) - 1
    out[10] = (1.5 * d1 + 1.9) / l1 - 1
    out[11] = (1.1 * d2 + 1.9) / l2 - 1


@kernel
def gears(x: Vector, out: Vector) -> None:
    """Sandgren (1990): the teeth of four gears."""
    out[0] = (1 / 6.931 - x[0] * x[1] / (x[2] * x[3])) ** 2


class Formulas(State):
    function: Routine


def formulas_of(function: Callable[[Vector, Vector], None]) -> Formulas:
    return Formulas(function=Routine(function, signature_of(None, VECTOR, VECTOR)))


@kernel(allocates=False)
def evaluate_designs(formulas: Formulas, points: Matrix, outcomes: Matrix) -> None:
    for row in range(len(points)):
        call(formulas.function, points[row], outcomes[row])


@dataclass(frozen=True)
class EngineeringDesign:
    """Makes the problem of a design. Its `solution` is rounded so as to stay feasible."""

    name: str
    function: Callable[[Vector, Vector], None]
    constraints: int
    bounds: list[Any]
    optimum: float
    solution: tuple[float, ...]

    def __call__(self, dim: int, shift: int | None) -> Problem:
        if shift is not None:
            raise InputError(f"{self.name} is a real design, so it cannot be shifted.")
        data = formulas_of(self.function)
        known = self.bounds, self.name, self.optimum
        problem = BatchProblem(evaluate_designs, *known, constraints=self.constraints, data=data)
        problem.solution = np.array(self.solution, float)
        return problem


# fmt: off
pressure_vessel = EngineeringDesign(
    "pressure_vessel", any_plate_vessel, 4, [(0, 99), (0, 99), (10, 200), (10, 200)],
    5885.3327736, (0.77816865, 0.38464917, 40.31961873, 200),
)
pressure_vessel_discrete = EngineeringDesign(
    "pressure_vessel_discrete", stock_plate_vessel, 4,
    [Integer(1, 99), Integer(1, 99), (10, 200), (10, 200)],
    6059.7143350, (13, 7, 42.09844559, 176.63659592),
)
welded_beam = EngineeringDesign(
    "welded_beam", beam, 7, [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
    1.7248523086, (0.20572964, 3.47048867, 9.03662391, 0.20572964),
)
spring = EngineeringDesign(
    "spring", coil, 4, [(0.05, 2), (0.25, 1.3), (2, 15)],
    0.0126652327883, (0.051689061, 0.35671773, 11.288967),
)
three_bar_truss = EngineeringDesign(
    "three_bar_truss", truss, 3, [(0, 1), (0, 1)],
    263.8958433765, (0.78867514, 0.40824828),
)
speed_reducer = EngineeringDesign(
    "speed_reducer", reducer, 11,
    [(2.6, 3.6), (0.7, 0.8), Integer(17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5.0, 5.5)],
    2994.4710661, (3.5, 0.7, 17, 7.3, 7.71531992, 3.35021467, 5.28665447),
)
gear_train = EngineeringDesign(
    "gear_train", gears, 0, [Integer(12, 60)] * 4,
    2.7008571489e-12, (16, 19, 43, 49),
)
# fmt: on
