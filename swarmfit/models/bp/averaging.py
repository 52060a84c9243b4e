"""The mean of one-layer networks, as one wider network."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.kernels.contract import Network
from swarmfit.models.bp.recipe import Trained
from swarmfit.networks.mlp import MLP

STUCK = 3  # A member with this many times the loss of its best twin is in a poor minimum.


def can_average(network: Network) -> bool:
    return type(network) is MLP and network.activations[1:] == ("linear",)


def without_stuck(members: list[Trained]) -> list[Trained]:
    """Each member that is stuck gives its place to its best twin."""
    kept = []
    for member in members:
        best = min(
            (twin for twin in members if twin.candidate == member.candidate), key=attrgetter("loss")
        )
        kept.append(best if member.loss > STUCK * best.loss else member)
    return kept


def average(members: list[Trained], constants: list[Vector]) -> tuple[Network, Vector]:
    """The mean of the members' outputs and of `constants`. A repeated member counts again."""
    firsts, seconds, biases = [], [], sum(constants, np.zeros(members[0].network.outputs))
    for member in {id(member): member for member in members}.values():
        assert isinstance(member.network, MLP)
        first, second = member.network.layers(member.monitor.weights)
        second = second * sum(member is other for other in members)
        firsts.append(first)
        seconds.append(second[:-1])
        biases = biases + second[-1]
    first, second = np.hstack(firsts), np.vstack([*seconds, biases])
    network = replace(members[0].network, hidden=(first.shape[1],))
    return network, np.concatenate([first.ravel(), second.ravel() / len([*members, *constants])])
