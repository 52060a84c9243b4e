"""F1 to F13 in plain NumPy, without F7's noise. The benchmarks give them to mealpy."""

import numpy as np
from numpy import cos, exp, pi, sin, sqrt


def wall(x, edge):
    return np.sum(100 * np.maximum(abs(x) - edge, 0) ** 4)


def penalized_1(x):
    y = 1 + (x + 1) / 4
    middle = np.sum((y[:-1] - 1) ** 2 * (1 + 10 * sin(pi * y[1:]) ** 2))
    return pi / len(x) * (10 * sin(pi * y[0]) ** 2 + middle + (y[-1] - 1) ** 2) + wall(x, 10)


def penalized_2(x):
    middle = np.sum((x[:-1] - 1) ** 2 * (1 + sin(3 * pi * x[1:]) ** 2))
    last = (x[-1] - 1) ** 2 * (1 + sin(2 * pi * x[-1]) ** 2)
    return 0.1 * (sin(3 * pi * x[0]) ** 2 + middle + last) + wall(x, 5)


FORMULAS = {
    "f1": lambda x: x @ x,
    "f2": lambda x: abs(x).sum() + abs(x).prod(),
    "f3": lambda x: np.sum(np.cumsum(x) ** 2),
    "f4": lambda x: abs(x).max(),
    "f5": lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2),
    "f6": lambda x: np.sum((x + 0.5) ** 2),
    "f7": lambda x: np.arange(1, len(x) + 1) @ x**4,
    "f8": lambda x: -x @ sin(sqrt(abs(x))),
    "f9": lambda x: np.sum(x**2 - 10 * cos(2 * pi * x) + 10),
    "f10": lambda x: (
        -20 * exp(-0.2 * sqrt(np.mean(x**2))) - exp(np.mean(cos(2 * pi * x))) + 20 + np.e
    ),
    "f11": lambda x: x @ x / 4000 - np.prod(cos(x / sqrt(np.arange(1, len(x) + 1)))) + 1,
    "f12": penalized_1,
    "f13": penalized_2,
}
