"""The swarm's stage of training: each hybrid gives a search's result, and a start from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.engine.problem import Problem
from swarmfit.engine.result import Result
from swarmfit.kernels.contract import Network
from swarmfit.models.swarms import run_swarm
from swarmfit.networks.fitness import NetworkFitness
from swarmfit.networks.hidden_fitness import HiddenFitness
from swarmfit.networks.training.samples import Samples

HYBRIDS = {name: name for name in ("initial_weights", "hidden_layer")}


@dataclass(frozen=True)
class Swarm:
    optimizer: Any
    hybrid: str
    pop_size: int
    search_iter: int
    weight_bound: float
    network_name: str
    backend: str

    def fitness(self, network: Network, samples: Samples, threads: int) -> Problem:
        if self.hybrid == "hidden_layer":
            return HiddenFitness(network, samples, self.weight_bound)
        return NetworkFitness(
            samples.X,
            samples.y,
            network.hidden,
            network=self.network_name,
            activation=network.activations[:-1],
            output_activation=network.activations[-1],
            loss=samples.loss,
            sample_weight=samples.weights,
            weight_bound=self.weight_bound,
            dtype=samples.precision,
            backend=self.backend,
            threads=threads,
        )

    def search(
        self,
        network: Network,
        samples: Samples,
        rng: np.random.Generator,
        threads: int = 1,
        callback: Callable[[Result], bool] | None = None,
    ) -> tuple[Result, Vector]:
        fitness = self.fitness(network, samples, threads)
        found = run_swarm(
            fitness, None, self.optimizer, self.pop_size, self.search_iter, rng, callback=callback
        )
        return found, fitness.completed(found.x) if isinstance(fitness, HiddenFitness) else found.x
