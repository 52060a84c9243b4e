"""What a network type and a fitness back end must supply, and making a network from settings."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.routine import Routine
from swarmfit.compiled.state import State
from swarmfit.errors import InputError
from swarmfit.networks.functions import activation_name, is_own
from swarmfit.registry import registry

MOST_WEIGHTS = 10**7
MOST_LAYERS = 1000
MOST_CLASSES = 2000  # Training holds a number for each row and class.


@dataclass(frozen=True)
class Network(ABC):
    """The shape of a network, and the kernels that run it. The weights are one flat vector.

    Kernels get rows packed into arrays of shape ``(vectors, columns, lanes)``, so a loop over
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
        float64 `sums`. It may overwrite `seeds` and `work`.
    jacobian
        Optional, beside `gradient`. It has a `matrix` in place of `sums`, and fills
        ``matrix[weight]``, shaped ``(vectors, lanes)``, with that derivative row by row.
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

    def layout_for(self, dtype: np.dtype[Any]) -> State:
        """`layout`, unless that depends on the precision."""
        return self.layout

    @property
    def work_columns(self) -> int:
        """The scratch numbers that the kernels need for each row."""
        return sum(self.hidden)

    def initial_weights(self, rng: np.random.Generator) -> Vector:
        """Where training starts without a swarm, for inputs scaled to about [-1, 1]."""
        return rng.uniform(-0.5, 0.5, self.size)

    def dense_layers(self, weights: Vector) -> list[Matrix]:
        """For a stack of dense layers: views of `weights`, each a matrix with the biases below.

        With them it has ``coefs_``, and can be averaged, exported and penalised by input.
        """
        raise NotImplementedError

    @property
    def is_dense(self) -> bool:
        return type(self).dense_layers is not Network.dense_layers

    @property
    def can_average(self) -> bool:
        overrides = type(self).average is not Network.average
        return overrides or (self.is_dense and self.activations[1:] == ("linear",))

    def average(
        self, members: list[tuple[Self, Vector, int]], total: int, extra: Vector
    ) -> tuple[Self, Vector]:
        """One network whose outputs are ``(extra + sum(count * outputs)) / total``.

        Each member is a network like this one but for its size, its weights, and its count.
        """
        firsts, seconds = [], []
        for network, weights, count in members:
            first, second = network.dense_layers(weights)
            firsts.append(first)
            seconds.append(count * second[:-1])
            extra = extra + count * second[-1]
        mean = replace(self, hidden=(sum(map(len, seconds)),))
        first, second = mean.dense_layers(weights := np.zeros(mean.size))
        first[:], second[:] = np.hstack(firsts), np.vstack([*seconds, extra]) / total
        return mean, weights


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


def check_class_count(classes: int) -> None:
    if classes > MOST_CLASSES:
        raise InputError(
            f"y has {classes:,} classes; the limit is {MOST_CLASSES:,}. If it holds amounts, fit "
            "them as numbers."
        )


def hidden_sizes(hidden: Any, most: int = MOST_WEIGHTS) -> tuple[int, ...]:
    sizes = hidden if isinstance(hidden, tuple | list | np.ndarray) else [hidden]
    if len(sizes) > MOST_LAYERS:
        raise InputError(f"hidden has {len(sizes):,} layers; the limit is {MOST_LAYERS:,}.")
    return tuple(whole("hidden", size, most=most) for size in sizes)


def hidden_activations(activation: Any, layers: int) -> tuple[str, ...]:
    names = activation if isinstance(activation, tuple | list) else [activation] * layers
    if len(names) != layers:
        raise InputError(
            f"activation has {len(names)} names for {layers} hidden layers. "
            "Give one name, or one for each layer."
        )
    return tuple(activation_name(each) for each in names)


def make_network(
    name: str, inputs: int, hidden: Any, outputs: int, activation: Any, output_activation: str
) -> Network:
    if inputs < 1 or outputs < 1:
        raise InputError(f"A network cannot have {inputs} inputs and {outputs} outputs.")
    kind: type[Network] = registry().load("network", name)
    sizes, output = hidden_sizes(hidden), activation_name(output_activation)
    for what, wanted, offered in (
        ("number of hidden layers", len(sizes), kind.depths),
        ("output_activation", output, kind.output_activations),
    ):
        if offered is not None and wanted not in offered:
            raise InputError(
                f"For the network {name!r}, the {what} must be "
                f"{' or '.join(map(repr, offered))}, not {wanted!r}."
            )
    own = kind.own_activation
    names = (own,) * len(sizes) if own else hidden_activations(activation, len(sizes))
    if is_own("activation", output) or len({n for n in names if is_own("activation", n)}) > 1:
        raise InputError("A network takes one activation from a plugin, in its hidden layers only.")
    network = kind(inputs, sizes, outputs, (*names, output))
    if network.size > MOST_WEIGHTS:
        raise InputError(
            f"hidden={hidden!r} gives {network.size:,} weights; the limit is {MOST_WEIGHTS:,}."
        )
    return network
