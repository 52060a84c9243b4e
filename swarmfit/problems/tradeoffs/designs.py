"""Problems of a fixed size: small classics, and engineering designs.

Each function fills ``out`` with the objectives and then the constraints. These have the order and
the scaling that pymoo gives them, so that violations can be compared; the papers do not scale them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.engine.problem import Problem
from swarmfit.problems.engineering import ROOT_2, evaluate_designs, formulas_of
from swarmfit.problems.tradeoffs.fronts import through, traced
from swarmfit.problems.tradeoffs.shared import TradeoffProblem, refuse_shift

MOST_STRESS, THICKEST_BAR = 1e5, 0.01


@kernel(allocates=False)
def binh_korn(x: Vector, out: Vector) -> None:
    """Binh and Korn (1997)."""
    a, b = x[0], x[1]
    out[0] = 4 * (a**2 + b**2)
    out[1] = (a - 5) ** 2 + (b - 5) ** 2
    out[2] = ((a - 5) ** 2 + b**2) / 25 - 1
    out[3] = 1 - ((a - 8) ** 2 + (b + 3) ** 2) / 7.7


@kernel(allocates=False)
def srinivas(x: Vector, out: Vector) -> None:
    """Srinivas and Deb (1994)."""
    a, b = x[0], x[1]
    out[0] = 2 + (a - 2) ** 2 + (b - 1) ** 2
    out[1] = 9 * a - (b - 1) ** 2
    out[2] = a**2 + b**2 - 225
    out[3] = a - 3 * b + 10


def srinivas_path(places: Vector) -> Matrix:
    """pymoo's front is the stretch with x₁ = -2.5. The true one goes on along both constraints."""
    top = math.sqrt(225 - 2.5**2)
    a, b = through([(1.1, 3.7), (-2.5, 2.5), (-2.5, top), (-6, top)], places).T
    return np.column_stack([a, np.minimum(b, np.sqrt(225 - a**2))])


@kernel(allocates=False)
def tanaka(x: Vector, out: Vector) -> None:
    """Tanaka, Watanabe, Furukawa and Tanino (1995)."""
    a, b = x[0], x[1]
    out[0], out[1] = a, b
    out[2] = 1 + 0.1 * math.cos(16 * math.atan2(a, b)) - a**2 - b**2
    out[3] = 2 * ((a - 0.5) ** 2 + (b - 0.5) ** 2) - 1


def tanaka_path(places: Vector) -> Matrix:
    """The edge of the first constraint."""
    angle = math.pi / 2 * places
    radius = np.sqrt(1 + 0.1 * np.cos(16 * angle))
    return np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])


@kernel(allocates=False)
def osyczka(x: Vector, out: Vector) -> None:
    """Osyczka and Kundu (1995)."""
    a, b, c, d, e, f = x[0], x[1], x[2], x[3], x[4], x[5]
    out[0] = -(25 * (a - 2) ** 2 + (b - 2) ** 2 + (c - 1) ** 2 + (d - 4) ** 2 + (e - 1) ** 2)
    out[1] = a**2 + b**2 + c**2 + d**2 + e**2 + f**2
    out[2] = 1 - (a + b) / 2
    out[3] = (a + b) / 6 - 1
    out[4] = (b - a) / 2 - 1
    out[5] = (a - 3 * b) / 2 - 1
    out[6] = ((c - 3) ** 2 + d) / 4 - 1
    out[7] = 1 - ((e - 3) ** 2 + f) / 4


def osyczka_path(places: Vector) -> Matrix:
    """Five straight stretches are optimal (Deb, 2001). What links them is not."""
    corners = [
        (1, 1, 1, 0, 1, 0), (0, 2, 1, 0, 1, 0), (0, 2, 5, 0, 1, 0), (4, 2 / 3, 1, 0, 1, 0),
        (5, 1, 1, 0, 1, 0), (5, 1, 5, 0, 1, 0), (5, 1, 1, 0, 5, 0), (5, 1, 5, 0, 5, 0),
    ]  # fmt: skip
    return through(corners, places)


@kernel(allocates=False)
def kursawe_sums(x: Vector, out: Vector) -> None:
    """Kursawe (1991), in the form of Deb (2001), which cubes the variable and not its sine."""
    out[0] = out[1] = 0.0
    for j in range(len(x) - 1):
        out[0] -= 10 * math.exp(-0.2 * math.sqrt(x[j] ** 2 + x[j + 1] ** 2))
    for j in range(len(x)):
        out[1] += abs(x[j]) ** 0.8 + 5 * math.sin(x[j] ** 3)


@kernel(allocates=False)
def beam(x: Vector, out: Vector) -> None:
    """Deb (2001): the cost and the deflection.

    The weld's moment of inertia is half of that in `welded_beam`, and the buckling load differs.
    """
    weld, seam, height, width = x[0], x[1], x[2], x[3]
    load, span = 6000.0, 14.0
    radius = math.sqrt(seam**2 + (weld + height) ** 2) / 2
    throat = ROOT_2 * weld * seam
    inertia = throat * (seam**2 / 12 + (weld + height) ** 2 / 4)
    direct, twist = load / throat, load * (span + seam / 2) * radius / inertia
    out[0] = 1.10471 * weld**2 * seam + 0.04811 * height * width * (span + seam)
    out[1] = 2.1952 / (width * height**3)
    out[2] = math.sqrt(direct**2 + direct * twist * seam / radius + twist**2) / 13_600 - 1
    out[3] = 6 * load * span / (width * height**2) / 30_000 - 1
    out[4] = (weld - width) / 4.875
    out[5] = 1 - 64_746.022 * (1 - 0.0282346 * height) * height * width**3 / load


@kernel(allocates=False)
def two_bars(x: Vector, out: Vector) -> None:
    """Deb (2001): the volume and the greater stress, from two cross-sections and the height."""
    height = x[2]
    long, short = math.sqrt(16 + height**2), math.sqrt(1 + height**2)
    out[0] = x[0] * long + x[1] * short
    out[1] = max(20 * long / (height * x[0]), 80 * short / (height * x[1]))
    out[2] = out[1] - MOST_STRESS


def two_bars_path(places: Vector) -> Matrix:
    """The bars are stressed alike. The height is 2 until the short bar can be no thicker."""
    thinnest = 40 * math.sqrt(5) / MOST_STRESS
    short, height = through([(thinnest, 2), (THICKEST_BAR, 2), (THICKEST_BAR, 3)], places).T
    return np.column_stack([short / 4 * np.sqrt((16 + height**2) / (1 + height**2)), short, height])


@kernel(allocates=False)
def side_impact(x: Vector, out: Vector) -> None:
    """Jain and Deb (2014): a car's weight, the force on the pelvis, and the speed of its side."""
    a, b, c, d, e, f, g = x[0], x[1], x[2], x[3], x[4], x[5], x[6]
    force = 4.72 - 0.5 * d - 0.19 * b * c
    pillar = 10.58 - 0.674 * a * b - 0.67275 * b
    door = 16.45 - 0.489 * c * g - 0.843 * e * f
    upper = 0.261 - 0.0159 * a * b - 0.06486 * a - 0.019 * b * g + 0.0144 * c * e + 0.0154464 * f
    middle = 0.214 - 0.0587118 * a + 0.030408 * c + 0.00817 * e - 0.00364 * e * f
    middle += b * (0.03099 * f - 0.018 * g - 0.018 * b)
    lower = 0.74 - 0.61 * b - 0.031296 * c - 0.031872 * g + 0.227 * b**2
    out[0] = 1.98 + 4.9 * a + 6.67 * b + 6.98 * c + 4.01 * d + 1.78 * e + 1e-5 * f + 2.73 * g
    out[1] = force
    out[2] = (pillar + door) / 2
    out[3] = 1.16 - 0.3717 * b * d - 0.0092928 * c - 1
    out[4], out[5], out[6] = upper / 0.32 - 1, middle / 0.32 - 1, lower / 0.32 - 1
    out[7] = (28.98 + 3.818 * c - 4.2 * a * b + 1.27296 * f - 2.68065 * g) / 32 - 1
    out[8] = (35.31728 + 2.95 * c - 5.057 * a * b - 3.795 * b - 3.4431 * g) / 32 - 1
    out[9] = (46.36 - 9.9 * b - 4.4505 * a) / 32 - 1
    out[10], out[11], out[12] = force / 4 - 1, pillar / 9.9 - 1, door / 15.7 - 1


@dataclass(frozen=True)
class TradeoffDesign:
    """Makes a problem. `path` passes through all its optimal points, if they are known."""

    name: str
    function: Callable[[Vector, Vector], None]
    objectives: int
    constraints: int
    bounds: list[tuple[float, float]]
    path: Callable[[Vector], Matrix] | None = None

    def __call__(self, dim: int | None, shift: int | None, objectives: int | None) -> Problem:
        refuse_shift(self.name, shift)
        counts = {"objectives": self.objectives, "constraints": self.constraints}
        data = formulas_of(self.function)
        return TradeoffProblem(
            evaluate_designs, self.bounds, self.name, **counts, data=data, front=self.front
        )

    def front(self, size: int) -> Matrix | None:
        return traced(self(None, None, None).outcomes, self.path, size) if self.path else None


# fmt: off
bnh = TradeoffDesign(
    "bnh", binh_korn, 2, 2, [(0, 5), (0, 3)], partial(through, [(0, 0), (3, 3), (5, 3)])
)
srn = TradeoffDesign("srn", srinivas, 2, 2, [(-20, 20)] * 2, srinivas_path)
# The paper's lower bounds are both 0. This one is pymoo's, which divides by the variable.
tnk = TradeoffDesign("tnk", tanaka, 2, 2, [(0, math.pi), (1e-30, math.pi)], tanaka_path)
osy = TradeoffDesign(
    "osy", osyczka, 2, 6, [(0, 10), (0, 10), (1, 5), (0, 6), (1, 5), (0, 10)], osyczka_path
)
kursawe = TradeoffDesign("kursawe", kursawe_sums, 2, 0, [(-5, 5)] * 3)
welded_beam_2 = TradeoffDesign(
    "welded_beam_2", beam, 2, 4, [(0.125, 5), (0.1, 10), (0.1, 10), (0.125, 5)]
)
truss2d = TradeoffDesign(
    "truss2d", two_bars, 2, 1, [(0, THICKEST_BAR), (0, THICKEST_BAR), (1, 3)], two_bars_path
)
carside = TradeoffDesign(
    "carside", side_impact, 3, 10,
    [(0.5, 1.5), (0.45, 1.35), (0.5, 1.5), (0.5, 1.5), (0.875, 2.625), (0.4, 1.2), (0.4, 1.2)],
)
# fmt: on
