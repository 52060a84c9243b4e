"""From a user's settings to a network."""

from typing import Any

import numpy as np

from swarmfit.checks import whole
from swarmfit.kernels.activations import ALIASES
from swarmfit.kernels.contract import Network
from swarmfit.registry import choose, registry

MOST_WEIGHTS = 10**7


def hidden_sizes(hidden: Any) -> tuple[int, ...]:
    sizes = hidden if isinstance(hidden, tuple | list | np.ndarray) else [hidden]
    return tuple(whole("hidden", size, most=MOST_WEIGHTS) for size in sizes)


def make_network(
    name: str, inputs: int, hidden: Any, outputs: int, activation: Any, output_activation: str
) -> Network:
    sizes = hidden_sizes(hidden)
    names = activation if isinstance(activation, tuple | list) else [activation] * len(sizes)
    if len(names) != len(sizes):
        raise ValueError(
            f"activation has {len(names)} names for {len(sizes)} hidden layers. "
            "Give one name, or one for each layer."
        )
    activations = tuple(choose("activation", each, ALIASES) for each in (*names, output_activation))
    network: Network = registry().load("network", name)(inputs, sizes, outputs, activations)
    if network.size > MOST_WEIGHTS:
        raise ValueError(
            f"hidden={hidden!r} gives {network.size:,} weights; the limit is {MOST_WEIGHTS:,}."
        )
    return network
