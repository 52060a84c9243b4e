"""How one network is trained: a start from the swarm or from chance, and then a trainer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.threads import available_threads, share_out
from swarmfit.engine.result import Result
from swarmfit.kernels.contract import Network
from swarmfit.models.base import run_swarm
from swarmfit.networks.design import make_network
from swarmfit.networks.fitness import NetworkFitness
from swarmfit.networks.training import TRAINERS
from swarmfit.networks.training.monitor import Monitor
from swarmfit.networks.training.objective import Objective
from swarmfit.networks.training.samples import Samples

SWARM_ROWS = 2048  # Enough to find a start. A swarm that no trainer follows sees every row.
LEAST_VALIDATION_ROWS = 3  # With fewer, stopping would be a matter of chance.
PENALISED_START = 0.5  # A penalty would spend its first epochs shrinking a full-sized start.


class Candidate(NamedTuple):
    """For `br`, `penalty` is only the first one."""

    hidden: tuple[int, ...]
    penalty: float


class Trained(NamedTuple):
    candidate: Candidate
    network: Network
    monitor: Monitor
    search: Result | None


@dataclass(frozen=True)
class Recipe:
    """An estimator's settings, checked."""

    network: str
    activation: Any
    output_activation: str
    optimizer: Any
    pop_size: int
    search_iter: int
    weight_bound: float
    backend: str
    trainer: str | None
    epochs: int
    goal: float
    tolerance: float
    learning_rate: float
    validation_fraction: float
    max_fail: int
    cancelled: Event = field(default_factory=Event)

    def network_for(self, samples: Samples, hidden: Any) -> Network:
        inputs, outputs = samples.X.shape[1], samples.y.shape[1]
        return make_network(
            self.network, inputs, hidden, outputs, self.activation, self.output_activation
        )

    def search(self, samples: Samples, hidden: Any, rng: Any, threads: int) -> Result:
        samples = samples.first(SWARM_ROWS) if self.trainer else samples
        is_moderate = max(np.abs(part).max() for part in (samples.X, samples.y)) < 1e6
        fitness = NetworkFitness(
            samples.X,
            samples.y,
            hidden,
            network=self.network,
            activation=self.activation,
            output_activation=self.output_activation,
            loss=samples.loss,
            sample_weight=samples.weights,
            weight_bound=self.weight_bound,
            dtype="float32" if is_moderate else "float64",
            backend=self.backend,
            threads=threads,
        )
        return run_swarm(
            fitness,
            None,
            self.optimizer,
            self.pop_size,
            self.search_iter,
            rng,
            callback=lambda _: self.cancelled.is_set(),
        )

    def train(
        self, samples: Samples, candidate: Candidate, rng: np.random.Generator, threads: int
    ) -> Trained:
        network, validation = self.network_for(samples, candidate.hidden), None
        if self.validation_fraction * samples.repeats.sum() >= LEAST_VALIDATION_ROWS:
            samples, held_out = samples.split(self.validation_fraction)
            validation = held_out.loss_of(network, float, threads)
        if self.optimizer is None:
            search = None
            start: Vector = network.initial_weights(rng)
            start *= PENALISED_START if candidate.penalty else 1
        else:
            search = self.search(samples, candidate.hidden, rng, threads)
            start = search.x
        monitor = Monitor(
            start, self.epochs, self.goal, self.tolerance, self.cancelled, validation, self.max_fail
        )
        if self.trainer is None:
            monitor.curve.append(samples.loss_of(network, float, threads).value(start))
            return Trained(candidate, network, monitor, search)
        # Without a penalty, the curvature is too near to singular for float32.
        dtype = np.float64 if self.trainer == "lm" else np.float32
        objective = Objective(network, samples, candidate.penalty, dtype, threads)
        trainer = TRAINERS[self.trainer]
        with np.errstate(over="ignore", invalid="ignore"):
            trainer.run(objective, monitor, *[self.learning_rate] * trainer.takes_rate)
        if not np.isfinite(monitor.curve[monitor.best_epoch]):
            raise ValueError("Training diverged: the loss is not finite. Use scale=True.")
        return Trained(candidate, network, monitor, search)

    def train_all(
        self, jobs: Sequence[tuple[Samples, Candidate]], rng: np.random.Generator
    ) -> list[Trained]:
        """Side by side. Each has its own random stream, so the threads change no result."""
        streams, threads = rng.spawn(len(jobs)), available_threads()
        trained: dict[int, Trained] = {}

        def run(job: int) -> None:
            trained[job] = self.train(*jobs[job], streams[job], max(1, threads // len(jobs)))

        share_out(run, len(jobs), threads, on_error=self.cancelled.set)
        return [trained[job] for job in range(len(jobs))]
