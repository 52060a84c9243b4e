"""Training one network: starting weights from the swarm or at random, and then a trainer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from threading import Event, current_thread, main_thread
from typing import Any, NamedTuple

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.threads import available_threads, share_out
from swarmfit.engine.problem import Problem
from swarmfit.engine.record import Result
from swarmfit.errors import InputError
from swarmfit.models.base import run_swarm
from swarmfit.models.scaling import is_wide, row_axes, whitening
from swarmfit.networks.contract import Network, make_network
from swarmfit.networks.fitness import HiddenFitness, NetworkFitness
from swarmfit.networks.training import Trainer
from swarmfit.networks.training.contract import Monitor, TrainingLoss
from swarmfit.networks.training.samples import TrainingSet

HYBRIDS = {name: name for name in ("initial_weights", "hidden_layer")}

SWARM_ROWS = 1024  # Enough to find a start. A swarm that no trainer follows sees every row.
LEAST_VALIDATION_ROWS = 3  # With fewer, stopping would be a matter of chance.
INPUT_REACH = 3**0.5  # Standardised inputs reach this far, and Nguyen-Widrow's biases only to 1.
PENALISED_START = 0.5  # A penalty would spend its first epochs shrinking a full-sized start.
# Rows times weights. A lighter epoch is mostly Python, and threads would only queue for the GIL.
LIGHT_EPOCH = 250_000
WEIGHTS_A_PASS = 30  # The curvature costs one pass over the rows for each this many weights.


@dataclass(frozen=True)
class SwarmStage:
    optimizer: Any
    hybrid: str
    pop_size: int
    search_iter: int
    weight_bound: float
    backend: str

    def fitness(self, network: Network, samples: TrainingSet, threads: int) -> Problem:
        if self.hybrid == "hidden_layer":
            return HiddenFitness(network, samples, self.weight_bound)
        return NetworkFitness(
            samples.X,
            samples.y,
            network=network,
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
        samples: TrainingSet,
        rng: np.random.Generator,
        threads: int = 1,
        callback: Callable[[Result], bool] | None = None,
    ) -> tuple[Result, Vector]:
        fitness = self.fitness(network, samples, threads)
        found = run_swarm(
            fitness, None, self.optimizer, self.pop_size, self.search_iter, rng, callback=callback
        )
        return found, fitness.completed(found.x) if isinstance(fitness, HiddenFitness) else found.x


class Candidate(NamedTuple):
    """The settings of one network to validate. For `br`, `penalty` is only the starting value.

    A penalty hides small differences between correlated inputs, which may be noise or may be
    the signal. With `whitened`, the network is trained on inputs that bring them out.
    """

    hidden: tuple[int, ...]
    penalty: float
    whitened: bool = False


class Trained(NamedTuple):
    candidate: Candidate
    network: Network
    monitor: Monitor
    search: Result | None

    @property
    def loss(self) -> float:
        return self.monitor.curve[self.monitor.best_epoch]


@dataclass(frozen=True)
class Recipe:
    """An estimator's settings, checked."""

    network: str
    activation: Any
    output_activation: str
    swarm: SwarmStage | None
    trainer: str | None
    method: Trainer
    epochs: int
    goal: float
    tolerance: float
    learning_rate: float | None
    validation_fraction: float
    max_fail: int
    may_project: bool
    cancelled: Event = field(default_factory=Event)

    def network_for(self, samples: TrainingSet, hidden: Any) -> Network:
        inputs, outputs = samples.X.shape[1], samples.y.shape[1]
        return make_network(
            self.network, inputs, hidden, outputs, self.activation, self.output_activation
        )

    def start(
        self, network: Network, samples: TrainingSet, rng: np.random.Generator, threads: int
    ) -> tuple[Result | None, Vector]:
        if self.swarm is None:
            weights = network.initial_weights(rng)
            if network.is_dense:
                network.dense_layers(weights)[0][-1] *= INPUT_REACH
            return None, weights
        if self.trainer:
            return self.swarm.search(network, samples.first(SWARM_ROWS), rng, threads)
        # On all rows it may take long, and only the main thread hears Ctrl-C.
        is_off = None if current_thread() is main_thread() else lambda _: self.cancelled.is_set()
        return self.swarm.search(network, samples, rng, threads, is_off)

    def train(
        self, samples: TrainingSet, candidate: Candidate, rng: np.random.Generator, threads: int
    ) -> Trained:
        if candidate.whitened:
            axes = whitening(samples.X, samples.weights)
        elif self.may_project and candidate.penalty and is_wide(samples.X):
            axes = row_axes(samples.X)  # Outside the rows' span, the penalty makes weights zero.
        else:
            return self.train_plainly(samples, candidate, rng, threads)
        trained = self.train_plainly(replace(samples, X=samples.X @ axes), candidate, rng, threads)
        first, *later = trained.network.dense_layers(trained.monitor.weights)
        trained.monitor.weights = np.concatenate([axes @ first[:-1], first[-1], *later], axis=None)
        return trained._replace(network=self.network_for(samples, candidate.hidden))

    def train_plainly(
        self, samples: TrainingSet, candidate: Candidate, rng: np.random.Generator, threads: int
    ) -> Trained:
        network, validation = self.network_for(samples, candidate.hidden), None
        if self.validation_fraction * samples.repeats.sum() >= LEAST_VALIDATION_ROWS:
            rest, held_out = samples.split(self.validation_fraction)
            if len(rest) and len(held_out):  # A few groups may be too few.
                samples, validation = rest, held_out.loss_of(network, float, threads)
        search, start = self.start(network, samples, rng, threads)
        if search is None and candidate.penalty:
            start *= PENALISED_START
        monitor = Monitor(
            start, self.epochs, self.goal, self.tolerance, self.cancelled, validation, self.max_fail
        )
        if self.trainer is None:
            monitor.curve.append(samples.loss_of(network, float, threads).value(start))
            return Trained(candidate, network, monitor, search)
        dtype = np.float64 if self.method.needs_float64 else samples.precision
        objective = TrainingLoss(network, samples, candidate.penalty, dtype, threads)
        with np.errstate(over="ignore", invalid="ignore"):
            self.method.run(objective, monitor, *[self.learning_rate] * self.method.takes_rate)
        if not np.isfinite(monitor.curve[monitor.best_epoch]):
            raise InputError("Training diverged: the loss is not finite. Use scale=True.")
        return Trained(candidate, network, monitor, search)

    def is_heavy(self, samples: TrainingSet, candidate: Candidate) -> bool:
        if self.trainer is None:
            return True
        size = self.network_for(samples, candidate.hidden).size
        has_curvature = self.method.needs == "jacobian"
        passes = max(1, size / WEIGHTS_A_PASS) if has_curvature else 1
        return len(samples) * size * passes > LIGHT_EPOCH

    def train_all(
        self, jobs: Sequence[tuple[TrainingSet, Candidate]], rng: np.random.Generator
    ) -> list[Trained]:
        """Train in parallel. Each job has its own random stream, so threads change no result."""
        seeds = rng.integers(2**63, size=len(jobs))
        threads = available_threads() if any(self.is_heavy(*job) for job in jobs) else 1
        trained: dict[int, Trained] = {}

        def run(job: int) -> None:
            stream = np.random.default_rng(seeds[job])
            trained[job] = self.train(*jobs[job], stream, max(1, threads // len(jobs)))

        share_out(run, len(jobs), threads, on_error=self.cancelled.set)
        return [trained[job] for job in range(len(jobs))]
