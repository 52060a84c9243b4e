"""Curves fitted to generated measurements, within bounds that are as wide as a user would give.

The models are those of NIST's reference sets and of common laboratory work. 33 targets from 100 to
1e-6 above the least sum of squares of any run, relative to it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import cos, exp, pi, sin
from scipy import optimize
from scoring import Kind, Meter, in_box, restarts

import swarmfit as sf

NOISE = 0.003  # Of the curve's spread.


def peak(t, height, centre, width):
    return height * exp(-(((t - centre) / width) ** 2))


def diodes(v, photo, series, shunt, *pairs):
    """The current of a solar cell, with the series resistance taken at the photocurrent."""
    u = v + photo * series
    leaks = [i * np.expm1(u / (0.0264 * n)) for i, n in zip(pairs[::2], pairs[1::2], strict=True)]
    return photo - sum(leaks) - u / shunt


def chain(t, start, first, second, tail):
    return start * first / (second - first) * (exp(-first * t) - exp(-second * t)) + tail


def arrhenius(t, factor, energy, order):
    return factor * exp(-energy / t) * (1 + (t * 7 % 5)) ** order


def bounds(*tops):
    return [top if isinstance(top, tuple) else (0, top) for top in tops]


DECADES, SIGNED = (1e-4, 1e4), (-10, 10)
# The model, the span of its input, the true parameters and their bounds.
MODELS = {
    "saturation": (lambda t, a, b: a * (1 - exp(-b * t)), (70, 800), (240, 5e-4), bounds(1e4, 1)),
    "Michaelis": (lambda t, a, b: a * t / (b + t), (0.02, 1), (210, 0.06), bounds(1e4, 100)),
    "double diode": (
        diodes, (-0.2, 0.57), (0.76, 0.036, 55, 2e-7, 1.45, 7e-7, 1.9),
        bounds(1, 0.5, (1, 100), 1e-6, (1, 2), 1e-6, (1, 2)),
    ),
    "single diode": (
        diodes, (-0.2, 0.57), (0.76, 0.036, 53, 3e-7, 1.48), bounds(1, 0.5, (1, 100), 1e-6, (1, 2))
    ),
    "kinetics": (chain, (0.1, 200), (2, 0.4, 0.013, 0.1), bounds(100, DECADES, DECADES, 10)),
    "Arrhenius": (arrhenius, (300, 400), (3e5, 5200, 1.4), bounds((1, 1e9), 2e4, 4)),
    "Meyer": (
        lambda t, a, b, c: a * exp(b / (t + c)), (50, 125), (0.0056, 6181, 345),
        bounds(10, 2e4, (100, 1000)),
    ),
    "Bennett": (
        lambda t, a, b, c: a * (b + t) ** (-1 / c), (7, 12), (-2523, 46.7, 0.93),
        bounds((-1e4, 0), 200, (0.1, 5)),
    ),
    "two peaks": (
        lambda t, a, b, *p: a * exp(-b * t) + peak(t, *p[:3]) + peak(t, *p[3:]), (1, 250),
        (99, 0.011, 101, 107, 23, 72, 153, 19), bounds(200, 0.1, *[200, 250, (1, 100)] * 2),
    ),
    "three peaks": (
        lambda t, *p: peak(t, *p[:3]) + peak(t, *p[3:6]) + peak(t, *p[6:]), (400, 700),
        (3, 450, 12, 1, 560, 20, 2, 610, 9), bounds(*[10, (400, 700), (1, 60)] * 3),
    ),
    "three decays": (
        lambda t, *p: sum(p[k] * exp(-p[k + 1] * t) for k in (0, 2, 4)), (0, 3),
        (0.5, 0.7, 0.9, 4, 1.5, 15), bounds(*[10, 100] * 3),
    ),
    "two decays": (
        lambda t, a, b, c, d, e: a + b * exp(-d * t) + c * exp(-e * t), (0, 320),
        (0.37, 1.9, -1.46, 0.013, 0.032), bounds(SIGNED, SIGNED, SIGNED, 2, 2),
    ),
    "ringing": (
        lambda t, a, b, c, d: a * exp(-b * t) * sin(c * t + d), (0, 10), (2, 0.3, 7.3, 1),
        bounds(10, 5, 15, 2 * pi),
    ),
    "beats": (
        lambda t, a, b, c, d, e: a * cos(b * t) + c * cos(d * t + e), (0, 12),
        (1, 2.1, 0.6, 3.4, 2), bounds(5, 8, 5, 8, 2 * pi),
    ),
    "Richards": (
        lambda t, a, b, c, d: a / (1 + exp(b - c * t)) ** (1 / d), (1, 15), (700, 5.3, 0.76, 1.3),
        bounds(5000, 30, 5, (0.05, 10)),
    ),
    "dose": (
        lambda t, a, b, c, d: a + (b - a) / (1 + (exp(t) / c) ** d), (-14, -2), (5, 98, 3e-4, 1.3),
        bounds((-50, 200), (-50, 200), (1e-9, 1), 5),
    ),
    "Thurber": (
        lambda t, *p: np.polyval(p[:4], t) / np.polyval([*p[4:], 1], t), (-3, 2),
        (75, 583, 1491, 1288, 0.05, 0.4, 0.97), bounds(500, 2000, 5000, 5000, 1, 2, 2),
    ),
    "Kowalik": (
        lambda t, a, b, c, d: a * (t**2 + b * t) / (t**2 + c * t + d), (0.06, 4),
        (0.19, 0.19, 0.12, 0.14), bounds(50, 50, 50, 50),
    ),
    "narrow line": (
        lambda t, a, b, c, d: peak(t, a, b, c) + d, (650, 660), (40, 656.3, 0.4, 3),
        bounds(1000, (650, 660), (0.01, 5), 100),
    ),
    "resonance": (
        lambda t, a, b, c, d: a / np.hypot(b**2 - t**2, c * t) + d, (20, 80), (900, 47, 3, 0.2),
        bounds(1e5, 200, (0.01, 50), 10),
    ),
    "hardening": (
        lambda t, a, b, c, d: a + b * t + c * (1 - exp(-d * t)), (0, 0.2), (3e8, 9e8, 2e8, 40),
        bounds(1e10, 1e11, 1e10, 1000),
    ),
    "viscosity": (
        lambda t, a, b, c, d: np.log(d + a * (1 + (b * exp(t)) ** 2) ** ((c - 1) / 2)), (-5, 9),
        (1200, 3, 0.3, 0.8), bounds((0.01, 1e6), DECADES, 1, (1e-4, 100)),
    ),
    "single precision": (
        lambda t, a, b, c: (a * exp(-b * t) + c).astype(np.float32), (0, 5), (4, 1.3, 20),
        bounds(100, 50, 100),
    ),
    "printed growth": (
        lambda t, a, b, c: np.round(a * exp(-b * exp(-c * t)), 4), (0, 30), (80, 6, 0.2),
        bounds(1000, 100, 5),
    ),
}  # fmt: skip


@dataclass
class Fit:
    name: str
    box: np.ndarray
    residuals: Callable
    optimum = None

    def unit(self, optimum):
        return optimum


def fit(name):
    model, span, truth, box = MODELS[name]
    t = np.linspace(*span, 60)
    y = model(t, *truth).astype(float)
    y += NOISE * y.std() * np.random.default_rng(0).normal(size=len(t))
    return Fit(name, np.array(box, float), lambda p: model(t, *p) - y)


def fits(half):
    return [fit(name) for name in list(MODELS)[half::2]]


def solve(method, case, budget, seed):
    meter = Meter(budget)

    def residuals(p):
        found = case.residuals(p)
        meter.count(found @ found)
        return found

    def search(shares):
        try:
            settings = {"bounds": case.box.T, "x_scale": "jac" if method == "scaled" else 1.0}
            optimize.least_squares(residuals, in_box(case.box, shares), **settings)
        except ValueError:  # The start has no value.
            return

    if method == "auto":
        with np.errstate(all="ignore"):
            return sf.least_squares(residuals, case.box, max_evals=budget, seed=seed).fun
    restarts(search, len(case.box), seed)
    return meter.best


RESIDUALS = Kind(fits, solve, ("least_squares", "scaled"), (200, 2000), np.logspace(2, -6, 33))
