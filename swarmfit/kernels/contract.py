"""What a network type and a fitness back end must supply."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.routine import Routine
from swarmfit.compiled.state import State


@dataclass(frozen=True)
class Network(ABC):
    """The shape of a network, and the kernels that run it. The weights are one flat vector.

    Kernels get rows packed into arrays of shape ``(strips, columns, lanes)``, so a loop over
    the last axis is vectorised. Weights, rows and `work` share one precision.

    Attributes
    ----------
    layout
        The state that the kernels take first.
    forward
        ``forward(layout, weights, inputs, outputs, work)`` fills `outputs`.
    gradient
        Optional. ``gradient(layout, weights, inputs, outputs, work, seeds, sums)`` follows a
        forward pass, and adds the derivative of ``sum(seeds * outputs)`` by each weight to the
        float64 `sums`. It may overwrite `seeds`.
    jacobian
        Optional, beside `gradient`. It has a `matrix` in place of `sums`, and fills
        ``matrix[weight]``, shaped ``(strips, lanes)``, with that derivative row by row.
    trace
        The forward pass before those two, if `forward` does not leave all they need in `work`.
    own_activation
        The name of the hidden units' function, if it is fixed. `activation` is then not read.
    depths, output_activations
        The numbers of hidden layers and the output functions that it has; `None` means any.
    """

    inputs: int
    hidden: tuple[int, ...]
    outputs: int
    activations: tuple[str, ...]  # One for each hidden layer, then the output's.

    forward: ClassVar[Callable[..., None]]
    trace: ClassVar[Callable[..., None] | None] = None
    gradient: ClassVar[Callable[..., None] | None] = None
    jacobian: ClassVar[Callable[..., None] | None] = None
    own_activation: ClassVar[str | None] = None
    depths: ClassVar[tuple[int, ...] | None] = None
    output_activations: ClassVar[tuple[str, ...] | None] = None

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of weights."""

    @property
    @abstractmethod
    def layout(self) -> State: ...

    @property
    def work_columns(self) -> int:
        """The scratch numbers that the kernels need for each row."""
        return sum(self.hidden)

    def initial_weights(self, rng: np.random.Generator) -> Vector:
        """Where training starts without a swarm, for inputs scaled to about [-1, 1]."""
        return rng.uniform(-0.5, 0.5, self.size)


class Kernel(ABC):
    """A back end that computes a network's loss on fixed rows, for a whole population.

    `networks`, `activations` and `losses` name what it can do; `None` means anything.
    `sample_weight` has a mean of 1.
    """

    networks: ClassVar[tuple[str, ...] | None] = None
    activations: ClassVar[tuple[str, ...] | None] = None
    losses: ClassVar[tuple[str, ...] | None] = None

    @abstractmethod
    def __init__(
        self,
        network: Network,
        X: Matrix,
        y: Matrix,
        *,
        sample_weight: Vector,
        loss: str,
        dtype: np.dtype[Any],
        threads: int | None,
    ) -> None: ...

    @abstractmethod
    def evaluate(self, weights: Matrix, losses: Matrix) -> None:
        """Write the loss of each row of `weights` into the one column of `losses`."""

    def routine(self, batch_size: int) -> Routine | None:
        """`evaluate` for the compiled loop, if there is such a form and it suits the batches."""
        return None
