"""The least point of a quadratic within a trust region and a box (Moré and Sorensen 1983)."""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.linalg import cholesky, dot, multiply, solve_lower, solve_upper
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State

MOST_DAMPINGS = 24
SLACK = 0.1  # A step that is meant to reach the radius may miss it by this share.


class Quadratic(State):
    """It rises by gᵀs + sᵀHs / 2 over a step s, whose squared length is sᵀMs."""

    gradient: Vector
    hessian: Matrix
    metric: Matrix
    low: Vector  # The box, seen from where the step begins.
    high: Vector
    step: Vector
    length: float = 0.0
    fall: float = 0.0  # What the step promises.


def new_quadratic(dim: int) -> Quadratic:
    vector, square = np.zeros(dim), np.zeros((dim, dim))
    return Quadratic(
        gradient=vector, hessian=square, metric=square, low=vector, high=vector, step=vector
    )


@kernel(allocates=False)
def form(matrix: Matrix, vector: Vector) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * dot(matrix[i], vector)
    return total


@kernel
def take_step(model: Quadratic, radius: float) -> None:
    """A coordinate that would leave the box is held at its bound, and the others move again."""
    step, free, count = model.step, np.empty(len(model.step), np.int64), 0
    for j in range(len(step)):
        step[j], free[count] = 0.0, j
        count += model.low[j] < 0.0 if model.gradient[j] > 0.0 else model.high[j] > 0.0
    while count:
        room = max(radius**2 - form(model.metric, step), (SLACK * radius) ** 2)
        damp(model, free[:count], math.sqrt(room))
        before, count = count, 0
        for j in free[:before]:
            inside = min(max(step[j], model.low[j]), model.high[j])
            free[count] = j
            count += inside == step[j]
            step[j] = inside
        if count == before:
            break
        for j in free[:count]:
            step[j] = 0.0
    model.length = math.sqrt(form(model.metric, step))
    model.fall = -dot(model.gradient, step) - 0.5 * form(model.hessian, step)


@kernel
def damp(model: Quadratic, free: Indices, radius: float) -> None:
    """Solve (H + λM)s = -g in the free coordinates, for the least λ that keeps s in the radius."""
    n = len(free)
    metric, damped, upper = np.empty((n, n)), np.empty((n, n)), np.empty((n, n))
    pull, step, image, guess = np.empty(n), np.empty(n), np.empty(n), 0.0
    for i in range(n):
        pull[i] = -model.gradient[free[i]] - dot(model.hessian[free[i]], model.step)
        for k in range(n):
            metric[i, k] = model.metric[free[i], free[k]]
        guess = max(guess, abs(pull[i]) / (radius * math.sqrt(metric[i, i])))
    damping, too_little, too_much = 0.0, 0.0, math.inf
    for _ in range(MOST_DAMPINGS):
        for i in range(n):
            for k in range(i, n):
                damped[i, k] = model.hessian[free[i], free[k]] + damping * metric[i, k]
        length, wanted = math.inf, 0.0
        if cholesky(damped, upper, image):
            copy(pull, step)
            solve_lower(upper, step)
            solve_upper(upper, step)
            multiply(metric, step, image)
            length = math.sqrt(dot(step, image))
            solve_lower(upper, image)
            wanted = damping + length**2 / dot(image, image) * (length / radius - 1)
        if length <= (1 + SLACK) * radius:
            for i in range(n):
                model.step[free[i]] = step[i]
            if length >= (1 - SLACK) * radius or not damping:
                return
            too_much = damping
        else:
            too_little = damping
        if too_little < wanted < too_much:
            damping = wanted
        elif too_much < math.inf:
            damping = max(math.sqrt(too_little) * math.sqrt(too_much), 1e-3 * too_much)
        else:
            damping = max(30 * damping, guess)
