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
    """The base class of network types: a network's shape, and the compiled functions that run it.

    A plugin's subclass defines `size`, `layout` and `forward`, and is registered in
    ``swarmfit_networks``. ``swarmfit new-plugin NAME --kind network`` writes a working one.

    The weights are one flat vector. The compiled functions get the rows packed into arrays of shape
    ``(vectors, columns, lanes)``, so that a loop over the last axis is vectorised. The weights, the
    rows and the scratch array ``work`` all have the same dtype, float32 or float64.

    Parameters
    ----------
    inputs, outputs
        The numbers of inputs and of outputs.
    hidden
        The number of units in each hidden layer.
    activations
        The name of each hidden layer's function, and then the output layer's.

    Attributes
    ----------
    forward
        ``forward(layout, weights, inputs, outputs, work)`` fills ``outputs``.
    gradient
        Optional. ``gradient(layout, weights, inputs, outputs, work, seeds, sums)`` is called after
        a forward pass. It adds the derivative of ``sum(seeds * outputs)`` with respect to each
        weight to the float64 array ``sums``. It may overwrite ``seeds`` and ``work``.
    jacobian
        Optional, and only together with `gradient`. It takes ``matrix`` in place of ``sums``, and
        writes each row's own derivative into ``matrix[weight]``, of shape ``(vectors, lanes)``.
    trace
        Optional. It replaces `forward` before `gradient` and `jacobian`, if those need more in
        ``work`` than `forward` leaves there.
    own_activation
        The name of the hidden units' function, if the network type has a fixed one. An estimator's
        ``activation`` is then ignored.
    depths, output_activations
        The numbers of hidden layers and the output functions that it supports. None means any.

    Examples
    --------
    The built-in multilayer perceptron is one such type.

    >>> network = sf.NetworkFitness(np.eye(3), [1, 2, 3], hidden=(5,)).network
    >>> isinstance(network, sf.Network), network.activations, network.size
    (True, ('tanh', 'linear'), 26)
    >>> [layer.shape for layer in network.dense_layers(np.zeros(network.size))]
    [(4, 5), (6, 1)]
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
    def layout(self) -> State:
        """The `State` that the compiled functions take as their first argument."""

    def layout_for(self, dtype: np.dtype[Any]) -> State:
        """Give the layout for one precision. Override this if the layout depends on the precision.

        Parameters
        ----------
        dtype
            float32 or float64.

        Returns
        -------
        State
            By default, `layout`.
        """
        return self.layout

    @property
    def work_columns(self) -> int:
        """How many numbers of scratch memory the compiled functions need for each row."""
        return sum(self.hidden)

    def initial_weights(self, rng: np.random.Generator) -> Vector:
        """Draw the weights that training starts from when there is no swarm.

        Parameters
        ----------
        rng
            The source of random numbers.

        Returns
        -------
        ndarray
            `size` weights that suit inputs scaled to about [-1, 1].
        """
        return rng.uniform(-0.5, 0.5, self.size)

    def dense_layers(self, weights: Vector) -> list[Matrix]:
        """Split the weights into layers. Override this if the network is a stack of dense layers.

        The network then has ``coefs_``, and can be averaged, exported and given a separate
        penalty for each input.

        Parameters
        ----------
        weights
            The flat vector of weights.

        Returns
        -------
        list of ndarray
            For each layer, a view of `weights` with a row for each input and a last row of biases.
        """
        raise NotImplementedError

    @property
    def is_dense(self) -> bool:
        """Whether the network type defines `dense_layers`."""
        return type(self).dense_layers is not Network.dense_layers

    @property
    def can_average(self) -> bool:
        """Whether `average` can merge networks like this one."""
        overrides = type(self).average is not Network.average
        return overrides or (self.is_dense and self.activations[1:] == ("linear",))

    def average(
        self, members: list[tuple[Self, Vector, int]], total: int, extra: Vector
    ) -> tuple[Self, Vector]:
        """Merge several networks into one whose outputs are their weighted mean.

        Parameters
        ----------
        members
            A tuple ``(network, weights, count)`` for each network. They differ from this network
            only in their number of hidden units.
        total
            The divisor of the mean.
        extra
            A constant for each output, added before the division.

        Returns
        -------
        network : Network
            A network whose outputs are ``(extra + sum(count * outputs)) / total``.
        weights : ndarray
            Its weights.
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
    """The base class of back ends, which compute a network's loss for a whole population.

    A plugin's subclass defines ``__init__`` and `evaluate`, and is registered in
    ``swarmfit_kernels``. Users select it with ``backend=NAME``.

    Parameters
    ----------
    network
        The `Network` to evaluate.
    X, y
        The inputs and the targets, both two-dimensional, with one sample in each row.
    sample_weight
        Each row's weight. Their mean is 1.
    loss
        The name of the loss, such as ``"mse"``.
    dtype
        The precision to compute in: float32 or float64.
    threads
        The most threads to use, or None for all cores.

    Attributes
    ----------
    networks, activations, losses
        The names that the back end supports. None means all.

    Examples
    --------
    >>> class NumPyBackend(sf.Kernel):
    ...     networks, activations, losses = ("mlp",), ("linear",), ("mse",)
    ...
    ...     def __init__(self, network, X, y, *, sample_weight, loss, dtype, threads):
    ...         self.network, self.X, self.y, self.shares = network, X, y, sample_weight
    ...
    ...     def evaluate(self, weights, losses):
    ...         for member, vector in enumerate(weights):
    ...             outputs = self.X
    ...             for layer in self.network.dense_layers(vector):
    ...                 outputs = outputs @ layer[:-1] + layer[-1]
    ...             losses[member] = np.mean(self.shares[:, None] * (outputs - self.y) ** 2)
    >>> X, y, losses = np.array([[1.0], [2.0]]), np.array([[2.0], [4.0]]), np.empty((1, 1))
    >>> network = sf.NetworkFitness(X, y, hidden=()).network
    >>> settings = {"sample_weight": np.ones(2), "loss": "mse", "dtype": X.dtype, "threads": 1}
    >>> NumPyBackend(network, X, y, **settings).evaluate(np.zeros((1, 2)), losses)
    >>> losses
    array([[10.]])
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
        """Compute the loss of each member of a population.

        Parameters
        ----------
        weights
            The population, with one weight vector in each row.
        losses
            The array to fill, of shape ``(members, 1)``.
        """

    def routine(self, batch_size: int) -> Routine | None:
        """Give a compiled form of `evaluate`, with which a search need not go through Python.

        Parameters
        ----------
        batch_size
            The most weight vectors in one call.

        Returns
        -------
        Routine or None
            None, the default, if there is no such form or it does not suit batches of that size.
        """
        return None


def check_class_count(classes: int) -> None:
    if classes > MOST_CLASSES:
        raise InputError(
            f"y has {classes:,} classes; the limit is {MOST_CLASSES:,}. If y holds quantities, "
            "use regression."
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
        raise InputError(
            "A network can use only one activation from a plugin, and in its hidden layers only."
        )
    network = kind(inputs, sizes, outputs, (*names, output))
    if network.size > MOST_WEIGHTS:
        raise InputError(
            f"hidden={hidden!r} gives {network.size:,} weights; the limit is {MOST_WEIGHTS:,}."
        )
    return network
