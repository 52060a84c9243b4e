"""Generated systems whose truth is known, for `design` and `suggest`, in two halves.

Each is maximized. `inherent` says whether designs keep what every row keeps, and `meets` whether
their true values keep the stated constraints.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd


def always(table):
    return np.full(len(table), True)


class System(NamedTuple):
    name: str
    rows: int
    draw: Callable
    truth: Callable
    noise: float  # As a share of the truth's standard deviation.
    inherent: Callable = always
    constraints: tuple[str, ...] = ()
    meets: Callable = always

    def deviation(self):
        return self.noise * np.std(self.truth(self.draw(np.random.default_rng(0), 2000)))

    def measured(self, inputs, rng):
        return inputs.assign(y=self.truth(inputs) + rng.normal(0, self.deviation(), len(inputs)))


def named(values):
    return pd.DataFrame(values, columns=list("abcdefghijkl"[: values.shape[1]]))


def box(inputs):
    return lambda rng, rows: named(rng.uniform(size=(rows, inputs)).round(3))


def correlated(inputs, shared):
    def draw(rng, rows):
        own, common = rng.normal(size=(rows, inputs)), rng.normal(size=(rows, 1))
        return named((shared**0.5 * common + (1 - shared) ** 0.5 * own).round(3))

    return draw


def mixture(parts, decimals):
    def draw(rng, rows):
        shares = (100 * rng.dirichlet([2] * parts, rows)).round(decimals)
        shares[:, -1] = (100 - shares[:, :-1].sum(axis=1)).round(decimals)
        return named(shares)

    return draw


def with_kind(draw, labels):
    return lambda rng, rows: draw(rng, rows).assign(kind=rng.choice(labels, rows))


def adds_up(parts):
    return lambda t: abs(t[list(parts)].sum(axis=1) - 100) < 1e-6


def bump(table, centre, width):
    return np.exp(-np.square((table.iloc[:, : len(centre)] - centre) / width).sum(axis=1) / 2)


def mortar(rng, rows):
    cement, ash, water = (
        rng.uniform(*ends, rows).round() for ends in ((250, 500), (0, 150), (140, 220))
    )
    ratio = (water / (cement + ash)).round(4)
    return pd.DataFrame({"cement": cement, "ash": ash, "water": water, "ratio": ratio})


def reactor(rng, rows):
    heat = rng.uniform(300, 400, rows)
    hours = np.exp(rng.normal(2 - (heat - 350) / 50, 0.35))
    return pd.DataFrame(
        {"heat": heat.round(1), "hours": hours.round(2), "stirring": rng.integers(1, 9, rows)}
    )


def reactor_yield(t):
    dose = t.hours * np.exp((t.heat - 350) / 30) / 8
    return (
        100 * (np.exp(-0.3 * dose) - np.exp(-1.5 * dose)) * (1 - 0.3 / t.stirring)
        - (t.heat - 300) / 20
    )


def plate(rng, rows):
    width, depth = rng.uniform(2, 10, (2, rows)).round(2)
    return pd.DataFrame(
        {"width": width, "depth": depth, "area": width * depth, "ribs": rng.integers(0, 6, rows)}
    )


DEVELOPMENT = (
    System(
        "bowl",
        40,
        box(3),
        lambda t: -((t.a - 0.7) ** 2) - 2 * (t.b - 0.3) ** 2 - (t.c - 0.6) ** 2,
        0.1,
    ),
    System(
        "Friedman",
        300,
        box(7),
        lambda t: 10 * np.sin(np.pi * t.a * t.b) - 20 * (t.c - 0.5) ** 2 + 10 * t.d + 5 * t.e,
        0.2,
    ),
    System(
        "blend of four",
        60,
        mixture(4, 1),
        lambda t: t.a / 5 + t.b / 10 + t.a * t.b / 50 + t.b * t.c / 100,
        0.15,
        adds_up("abcd"),
    ),
    System(
        "whole shares",
        400,
        mixture(6, 0),
        lambda t: bump(t, [30, 10, 25, 5, 20, 10], 18),
        0.2,
        adds_up("abcdef"),
    ),
    System(
        "ridge",
        200,
        correlated(5, 0.9),
        lambda t: 3 * np.tanh(t.a - t.b) - (t.c - 0.5) ** 2 - 2 * (t.d - t.e) ** 2,
        0.15,
    ),
    System(
        "catalysts",
        150,
        with_kind(box(3), ["Pd", "Pt", "Ni"]),
        lambda t: t.kind.map({"Pd": 1, "Pt": 1.5, "Ni": 0.5}) * bump(t, [0.3, 0.6, 0.8], 0.4),
        0.15,
    ),
    System(
        "mortar",
        120,
        mortar,
        lambda t: 90 * 0.1**t.ratio - ((t.ash - 60) / 30) ** 2 - ((t.water - 170) / 15) ** 2,
        0.15,
        lambda t: abs(t.water / (t.cement + t.ash) - t.ratio) < 1e-4,
        ("cement + ash/2 <= 450",),
        lambda t: t.cement + t.ash / 2 <= 450,
    ),
    System(
        "two hills",
        2000,
        box(6),
        lambda t: bump(t, [0.2] * 6, 0.3) + 1.3 * bump(t, [0.75, 0.3, 0.7, 0.8, 0.4, 0.6], 0.25),
        0.3,
    ),
    System(
        "loud",
        500,
        box(5),
        lambda t: t.a - 3 * (t.b - 0.4) ** 2 + np.sin(4 * t.c) / 2 + t.d * t.e,
        0.7,
    ),
    System("reactor", 100, reactor, reactor_yield, 0.1),
)
HELD_OUT = (
    System(
        "saddle",
        45,
        box(4),
        lambda t: t.a * t.b - 2 * (t.c - 0.35) ** 2 + np.sqrt(t.d + 0.1) - t.a**2 / 2,
        0.1,
    ),
    System(
        "blend of three",
        40,
        mixture(3, 1),
        lambda t: t.a / 10 + t.c / 20 + t.a * t.b * t.c / 3000,
        0.1,
        adds_up("abc"),
    ),
    System(
        "alloy",
        250,
        with_kind(mixture(5, 2), ["cast", "forged"]),
        lambda t: np.sqrt(t.a * t.b) + (t.kind == "forged") * t.c / 3 - abs(t.d - 15) / 3,
        0.2,
        adds_up("abcde"),
        ("a <= 40",),
        lambda t: t.a <= 40,
    ),
    System(
        "twins",
        80,
        correlated(4, 0.8),
        lambda t: -((t.a - 0.8) ** 2) - (t.b - 0.5) ** 2 + np.sin(t.c + t.d),
        0.15,
    ),
    System(
        "wide and idle",
        600,
        box(12),
        lambda t: (
            np.sin(3 * t.a) * t.b + np.log(t.c + 0.2) - 4 * (t.d - 0.6) ** 2 + t.e * (1 - t.f)
        ),
        0.25,
    ),
    System(
        "plate",
        150,
        plate,
        lambda t: (
            t.depth**1.5 * np.sqrt(t.width) * (1 + t.ribs / 8) - t.area * (1 + t.ribs**2 / 40)
        ),
        0.1,
        lambda t: abs(t.width * t.depth - t.area) < 1e-4,
        ("area <= 40",),
        lambda t: t.area <= 40,
    ),
    System(
        "cliff",
        1000,
        box(5),
        lambda t: (t.a + t.b + t.c) * np.where(t.a + t.b < 1.5, 1, 0.4) - (t.d - t.e) ** 2,
        0.15,
    ),
    System(
        "solvents",
        200,
        with_kind(correlated(4, 0.5), list("vwxyz")),
        lambda t: (
            t.kind.map(dict(zip("vwxyz", [0, 1, 0.3, -1, 0.8], strict=True)))
            + np.tanh(t.a)
            - (t.b + 0.5) ** 2 / 2
            - (t.c - t.d) ** 2 / 3
        ),
        0.3,
    ),
    System(
        "plant log",
        2000,
        correlated(8, 0.7),
        lambda t: (
            np.tanh(t.a - t.b)
            + np.tanh(t.c - t.d)
            - (t.e - 0.5) ** 2 / 2
            - (t.f - t.g) ** 2
            + np.cos(t.h)
        ),
        0.4,
    ),
    System(
        "valley",
        120,
        box(4),
        lambda t: (
            -np.log1p(
                20 * (t.b - t.a**2) ** 2
                + 4 * (0.7 - t.a) ** 2
                + 6 * (t.c - t.d) ** 2
                + 3 * (t.d - 0.4) ** 2
            )
        ),
        0.1,
    ),
)
HALVES = {"development": DEVELOPMENT, "held-out": HELD_OUT}
