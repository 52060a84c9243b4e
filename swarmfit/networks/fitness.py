"""A network's loss as a problem whose points are weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from swarmfit.checks import choose, positive, whole
from swarmfit.compiled.arrays import Floats, Matrix, Vector
from swarmfit.compiled.bound import Bound
from swarmfit.compiled.linalg import cholesky, dot
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import EVALUATE, VECTOR, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import block, load, scratch, splat, store, total
from swarmfit.engine.problem import FLOAT, KernelProblem, RoutineProblem, as_numbers
from swarmfit.errors import InputError
from swarmfit.networks.calls import Gradients, Losses, gradients_of, lone_loss, losses_of
from swarmfit.networks.contract import Kernel, Network, check_class_count, make_network
from swarmfit.networks.cpu_backend import CpuBackend, PackedRows, predict
from swarmfit.networks.derivatives import CpuGradient
from swarmfit.networks.functions import loss_name
from swarmfit.networks.training.samples import TrainingSet
from swarmfit.registry import registry

PRECISIONS = {name: np.dtype(name) for name in ("float64", "float32")}

RIDGE = 1e-4  # Added to mean products. It hides float32's rounding and bounds the output weights.
VECTORS = 16

LOGIT = 2.0  # Least squares fits a class's output to this in its rows, and to minus this elsewhere.


def as_table(name: str, given: Any, precision: np.dtype[Any]) -> Matrix:
    is_float = isinstance(given, np.ndarray) and given.dtype.kind == "f"
    is_float = is_float and not np.ma.is_masked(given)
    table = np.asarray(given) if is_float else as_numbers(given, f"{name} is", "numbers")
    if table.ndim not in (1, 2) or not table.size:
        raise InputError(f"{name} must have one sample a row, but its shape is {table.shape}.")
    table = table.reshape(len(table), -1)
    largest = float(np.finfo(precision).max)
    if not -largest <= float(table.min()) <= float(table.max()) <= largest:
        row, column = np.argwhere(~(np.abs(table.astype(float)) <= largest))[0]
        raise InputError(
            f"{name} has {table[row, column]} in row {row}, column {column}; "
            f"it must hold finite {precision} numbers."
        )
    return table


def row_weights(sample_weight: Any, rows: int) -> Vector:
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(sample_weight, dtype=float)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise InputError(f"sample_weight must have one number for each of the {rows} rows.")
    if not np.all((weights >= 0) & (weights < np.inf)):
        raise InputError("sample_weight must hold finite numbers that are not negative.")
    if not weights.any():
        raise InputError("Every sample_weight is zero; at least one weight must be above zero.")
    return weights


def as_class_shares(y: Matrix) -> Matrix:
    """Class numbers as a column for each class; probabilities as they are."""
    if y.shape[1] == 1 and y.min() >= 0 and 1 < y.max() < len(y) and np.all(y == np.rint(y)):
        check_class_count(int(y.max()) + 1)
        return (y == np.arange(y.max() + 1)).astype(float)
    if y.min() < 0 or y.max() > 1 or (y.shape[1] > 1 and not np.allclose(y.sum(axis=1), 1)):
        raise InputError(
            "For cross_entropy, y must hold the classes 0, 1, 2, ..., "
            "or probabilities that add up to 1 in each row."
        )
    return y


def name_of(network: Network) -> str:
    entries = registry().entries["network"].items()
    return next((name for name, entry in entries if entry.load() is type(network)), repr(network))


class NetworkFitness(KernelProblem):
    """The loss of a network on fixed rows, as a function of its weights.

    Call it with one weight vector to get a float, or with one vector in each row to get an array of
    losses. It is also a `Problem`, so `minimize` takes it without bounds.

    A weight vector holds, layer by layer, the C-ordered ``(inputs, units)`` matrix and then the
    biases.

    Parameters
    ----------
    X, y
        The inputs and the targets: finite numbers, with one sample in each row. `y` may have
        several columns. They are copied once, and are not scaled.
    hidden
        The number of units in each hidden layer. A number means one layer, and ``()`` none.
    network
        The name of a registered network type, or a `Network`.
    activation
        The hidden units' function: ``"tanh"``, ``"logistic"``, ``"relu"`` or ``"linear"``. Give one
        name, or one for each hidden layer. ``"identity"``, ``"sigmoid"`` and MATLAB's ``"tansig"``,
        ``"logsig"``, ``"poslin"`` and ``"purelin"`` are accepted too.
    output_activation
        The output layer's function. It takes the same names.
    loss
        ``"mse"``, ``"mae"``, ``"huber"`` (with a threshold of 1) or ``"cross_entropy"``. For the
        cross-entropy, `y` holds the classes 0, 1, 2, ..., or a column of probabilities for each
        class, and the outputs are logits.
    sample_weight
        Each row's weight in the mean loss. By default they are equal.
    weight_bound
        `bounds` run from ``-weight_bound`` to ``weight_bound``. Calls may use larger weights.
    dtype
        ``"float64"`` or ``"float32"``. float32 is faster, but too coarse for finite differences.
    backend
        The name of the registered back end that computes the loss.
    threads
        The most threads to use; by default one for each core. Small batches use one thread.

    Attributes
    ----------
    dim, bounds
        The number of weights, and the lower and upper bound of each.
    network
        The `Network` that the weights belong to.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    >>> fitness = sf.NetworkFitness(X, X.sum(axis=1), hidden=(5,))
    >>> fitness.dim, fitness(np.zeros((30, fitness.dim))).shape
    (21, (30,))
    >>> result = sf.minimize(fitness, method="gwo", max_iter=100, seed=0)
    >>> bool(result.fun < 0.1)
    True
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        hidden: Any = (16,),
        *,
        network: str | Network = "mlp",
        activation: Any = "tanh",
        output_activation: str = "linear",
        loss: str = "mse",
        sample_weight: Any = None,
        weight_bound: float = 1.0,
        dtype: Any = "float64",
        backend: str = "cpu",
        threads: int | None = None,
    ) -> None:
        precision = choose("dtype", getattr(dtype, "__name__", str(dtype)), PRECISIONS)
        X, y, given = as_table("X", X, precision), as_table("y", y, precision), y
        if len(X) != len(y):
            raise InputError(f"X has {len(X)} rows but y has {len(y)}; each row is one sample.")
        loss, shares = loss_name(loss), row_weights(sample_weight, len(X))
        if loss == "cross_entropy":
            y = as_class_shares(y)
        if not isinstance(network, Network):
            shape = X.shape[1], hidden, y.shape[1]
            network = make_network(network, *shape, activation, output_activation)
        elif (network.inputs, network.outputs) != (X.shape[1], y.shape[1]):
            raise InputError(f"The columns of X and y do not fit {network}.")
        self.network, self._backend_name = network, backend
        self._is_flat = np.ndim(given) == network.outputs == 1
        kind: type[Kernel] = registry().load("kernel", backend)
        for what, wanted, offered in (
            ("network", [name_of(network)] if kind.networks else [], kind.networks),
            ("activation", self.network.activations, kind.activations),
            ("loss", [loss], kind.losses),
        ):
            for name in wanted:
                if offered is not None and str(name).lower() not in offered:
                    raise InputError(
                        f"The back end {backend!r} has no {what} {name!r}; "
                        f"it has {', '.join(offered)}."
                    )
        bound = positive("weight_bound", weight_bound, most=1e30)
        super().__init__(np.broadcast_to([-bound, bound], (self.network.size, 2)), "fitness")
        threads = None if threads is None else whole("threads", threads)
        self.backend = kind(
            self.network,
            X,
            y,
            sample_weight=shares / shares.mean(),
            loss=loss,
            dtype=precision,
            threads=threads,
        )

    def _enter(self, points: Matrix, outcomes: Matrix) -> None:
        self.backend.evaluate(points, outcomes)

    def routine(self, batch_size: int) -> Routine | None:
        return self.backend.routine(batch_size)

    def __call__(self, x: Any) -> Any:
        # Other libraries' optimizers come this way with every vector, so each step counts.
        is_plain = type(x) is np.ndarray and x.shape == (self.dim,) and x.dtype == FLOAT
        if is_plain and x.flags.carray and not self.noise and (lone := self._lone):
            return lone.enter(x)
        return super().__call__(x)

    @cached_property
    def _lone(self) -> Routine | None:
        """A fast path for one vector. None if threads would be faster, or in a subclass."""
        if type(self) is not NetworkFitness or not (evaluate := self.routine(1)):
            return None
        losses = Losses(evaluate=evaluate, dim=self.dim)
        return Routine(lone_loss, signature_of(float, VECTOR), losses)

    @cached_property
    def _gradient(self) -> CpuGradient:
        if type(self.backend) is not CpuBackend:
            raise InputError(
                f"The back end {self._backend_name!r} has no gradient. Use backend='cpu'."
            )
        if type(self.network).gradient is None:
            raise InputError(f"The network {name_of(self.network)!r} has no gradient.")
        return CpuGradient(self.network, self.backend)

    def value_and_gradient(self, weights: Any) -> tuple[Any, Matrix]:
        """Compute the loss, and its gradient by back-propagation. This needs ``backend="cpu"``.

        Parameters
        ----------
        weights
            One weight vector, or a population with one vector in each row.

        Returns
        -------
        loss : float or ndarray
            A float for one vector, or the loss of each row.
        gradient : ndarray
            In float64, with the shape of `weights`.

        Examples
        --------
        >>> fitness = sf.NetworkFitness([[1.0], [2.0]], [2.0, 4.0], hidden=())
        >>> fitness.value_and_gradient([0.0, 0.0])
        (10.0, array([-10.,  -6.]))
        """
        points = self._points(weights)
        values, gradients = self._gradient(points.reshape(-1, self.dim))
        return (float(values[0]), gradients[0]) if points.ndim == 1 else (values, gradients)

    def predict(self, weights: Any, X: Any) -> Matrix:
        """Compute the network's outputs, on the CPU in float64. For cross-entropy they are logits.

        Parameters
        ----------
        weights
            One weight vector, or a population with one vector in each row.
        X
            The inputs, with one sample in each row.

        Returns
        -------
        ndarray
            Of shape ``(rows, outputs)``, or ``(rows,)`` if there is one output and `y` was
            one-dimensional. For a population, there is a first axis for its members.

        Examples
        --------
        >>> fitness = sf.NetworkFitness([[1.0], [2.0]], [2.0, 4.0], hidden=())
        >>> fitness.predict([2.0, 0.5], [[3.0], [4.0]])
        array([6.5, 8.5])
        """
        table = as_table("X", X, FLOAT)
        if table.shape[1] != self.network.inputs:
            raise InputError(
                f"X must have {self.network.inputs} columns and one sample a row, "
                f"but its shape is {np.shape(X)}."
            )
        outputs = predict(self.network, self._points(weights), table)
        return outputs[..., 0] if self._is_flat else outputs

    def for_numba(self, *, gradient: bool = False) -> Callable[[Any], Any]:
        """Give the fitness as a function that ``@njit`` code can call. It needs ``backend="cpu"``.

        Parameters
        ----------
        gradient
            Whether the function returns the gradient too, as `value_and_gradient` does.

        Returns
        -------
        callable
            A function of one weight vector or of a population, which runs on the calling thread.
            Pass it to compiled code as an argument. If compiled code reads it as a global, the
            rows stay in memory until the process ends.

        Examples
        --------
        >>> loss = sf.NetworkFitness([[1.0], [2.0]], [2.0, 4.0], hidden=()).for_numba()
        >>> loss(np.zeros(2))
        10.0
        """
        if gradient:
            found = self._gradient
            plan = Gradients(run_parts=found.serial, parts=found.parts, dim=self.dim)
            return Bound(gradients_of, plan)
        if not (evaluate := self.routine(0)):  # A batch size of 0 asks for the serial routine.
            raise InputError(
                f"Numba code cannot call the back end {self._backend_name!r}. Use backend='cpu'."
            )
        return Bound(losses_of, Losses(evaluate=evaluate, dim=self.dim))


class Projection(State):
    rows: PackedRows  # Their forward pass ends at the last hidden layer.
    units: int


@kernel(allocates=False)
def add_moments(rows: PackedRows, weights: Floats, work: Floats, moments: Matrix) -> None:
    """The upper triangle of the weighted products of the units, a one, and the targets."""
    size, targets = len(moments), rows.targets.shape[1]
    units = size - 1 - targets
    for start in range(0, len(rows.inputs), VECTORS):
        vectors = min(VECTORS, len(rows.inputs) - start)
        outputs = block(work, vectors, rows.work_columns, units)
        columns = block(work, vectors, rows.work_columns + units, size)
        weighted = block(work, vectors, rows.work_columns + units + size, 1)
        call(rows.forward, weights, rows.inputs[start : start + vectors], outputs, work)
        zero = 0.0 * splat(rows.shares, 0)
        for vector in range(vectors):
            for unit in range(units):
                store(columns, vector * size + unit, load(outputs, vector * units + unit))
            store(columns, vector * size + units, zero + 1.0)
            for target in range(targets):
                value = load(rows.targets, (start + vector) * targets + target)
                store(columns, vector * size + units + 1 + target, value)
        for i in range(size):
            for vector in range(vectors):
                share = load(rows.shares, start + vector)
                store(weighted, vector, share * load(columns, vector * size + i))
            for j in range(i, size):
                products = zero
                for vector in range(vectors):
                    products += load(weighted, vector) * load(columns, vector * size + j)
                moments[i, j] += total(products)


@kernel
def factorise(rows: PackedRows, weights: Floats, upper: Matrix) -> bool:
    """Fill `upper` with the Cholesky factor of the mean products, for the hidden `weights`."""
    size = len(upper)
    work = scratch(rows.inputs, VECTORS * (rows.work_columns + 2 * size))
    moments = np.zeros((size, size))
    add_moments(rows, weights.astype(rows.inputs.dtype), work, moments)
    for i in range(size):
        for j in range(i, size):
            moments[i, j] = moments[i, j] * rows.scale * rows.targets.shape[1] + RIDGE * (i == j)
    return cholesky(moments, upper, np.empty(size))


@kernel
def evaluate(plan: Projection, population: Matrix, losses: Matrix) -> None:
    known, targets = plan.units + 1, plan.rows.targets.shape[1]
    upper = np.zeros((known + targets, known + targets))
    for member in range(len(population)):
        # The factor's last block holds what the units leave unexplained.
        left = 0.0 if factorise(plan.rows, population[member], upper) else np.inf
        for i in range(known, len(upper)):
            left += dot(upper[i], upper[i])
        losses[member, 0] = left / targets - RIDGE


class HiddenFitness(RoutineProblem):
    """The mean squared error with the best output layer (variable projection)."""

    def __init__(self, network: Network, samples: TrainingSet, bound: float) -> None:
        if not network.is_dense or network.activations[-1] != "linear" or not network.hidden:
            raise InputError(
                "hybrid='hidden_layer' needs dense layers, with a hidden one and a linear "
                "output. Use hybrid='initial_weights'."
            )
        *earlier, self.units = network.hidden
        body = replace(
            network, hidden=tuple(earlier), outputs=self.units, activations=network.activations[:-1]
        )
        y = LOGIT * (2 * samples.y - 1) if samples.loss == "cross_entropy" else samples.y
        self.rows = replace(samples, y=y, loss="mse").loss_of(body, samples.precision).rows
        plan = Projection(rows=self.rows, units=self.units)
        bounds = np.broadcast_to([-bound, bound], (body.size, 2))
        routine = Routine(evaluate, EVALUATE, plan)
        super().__init__(routine, bounds, "hidden fitness", None)

    def completed(self, point: Vector) -> Vector:
        """The whole network's weights."""
        known = self.units + 1
        upper = np.zeros((known + self.rows.targets.shape[1],) * 2)
        if not factorise(self.rows, np.array(point), upper):
            raise InputError("The least-squares fit of the output layer failed. Use scale=True.")
        return np.append(point, solve_triangular(upper[:known, :known], upper[:known, known:]))
