"""The memory of L-BFGS, and its two-loop recursion (Nocedal 1980).

`peel`, then a product with a first guess at the inverse curvature, then `restore`, multiply a
vector by the inverse curvature that the remembered steps imply.
"""

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.linalg import add_scaled, dot
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State


class Secants(State):
    moves: Matrix  # The latest steps, s, and the changes of the gradient, y.
    changes: Matrix
    bends: Vector  # s·y
    flatness: Vector  # s·y / y·y, the inverse of the curvature along the step.
    shares: Vector  # α
    count: int = 0  # The pairs kept so far, counting those since overwritten.


def new_secants(rows: int, dim: int) -> Secants:
    """One row is always the one being written."""
    pairs, numbers = np.zeros((rows, dim)), np.zeros(rows)
    return Secants(moves=pairs, changes=pairs, bends=numbers, flatness=numbers, shares=numbers)


@kernel(inline=True)
def known(secants: Secants) -> int:
    return min(secants.count, len(secants.moves) - 1)


@kernel(inline=True)
def next_row(secants: Secants) -> int:
    return secants.count % len(secants.moves)


@kernel(inline=True)
def row_of(secants: Secants, age: int) -> int:
    """The newest pair has the age 0."""
    return (secants.count - 1 - age) % len(secants.moves)


@kernel(allocates=False)
def keep(secants: Secants) -> None:
    """Take in the row being written, unless it shows no upward curve and would spoil the model."""
    row = next_row(secants)
    change = secants.changes[row]
    secants.bends[row] = bend = dot(secants.moves[row], change)
    secants.flatness[row] = bend / dot(change, change)
    secants.count += bend > 0.0


@kernel(allocates=False)
def peel(secants: Secants, q: Vector) -> None:
    for age in range(known(secants)):
        row = row_of(secants, age)
        secants.shares[row] = dot(secants.moves[row], q) / secants.bends[row]
        add_scaled(q, -secants.shares[row], secants.changes[row])


@kernel(allocates=False)
def restore(secants: Secants, q: Vector) -> None:
    for age in range(known(secants) - 1, -1, -1):
        row = row_of(secants, age)
        share = dot(secants.changes[row], q) / secants.bends[row]
        add_scaled(q, secants.shares[row] - share, secants.moves[row])
