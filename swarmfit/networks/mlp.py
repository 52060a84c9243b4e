"""The multilayer perceptron, or BP network."""

from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector, flat
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import Routine, call
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import (
    REGISTERS,
    Lanes,
    add_totals,
    block,
    clip,
    load,
    load_register,
    splat,
    store,
    total,
)
from swarmfit.compiled.vmath import weighted_tanh
from swarmfit.networks import activations
from swarmfit.networks.contract import Network
from swarmfit.networks.functions import Activation
from swarmfit.registry import registry

TILE = 6  # The most units whose sums stay in registers together.
# After few inputs, the CPU can overlap the end of a narrower tile with the start of the next.
FEW_INPUTS, SHORT_TILE = 24, 4
# The units in a tile of the gradient. With its four inputs, it fills 31 registers of 32, or all 16.
GRADIENT_TILE = 6 if REGISTERS == 4 else 3

Six: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]

# Half the range of inputs over which each squashing function responds.
ACTIVE_RANGE = {"tanh": 2.0, "logistic": 4.0}


# The forward pass of a stack of dense layers.
#
# A layer's weights are its C-ordered ``(inputs, units)`` matrix and then its biases. `work` holds
# the hidden layers' activations, one layer after another. Their deltas later replace them.


class Layers(State):
    sizes: Indices  # The inputs, then each layer's units.
    starts: Indices  # Each hidden layer's first column in `work`, and then the number of them all.
    activations: Indices
    value: Routine  # These two are those of a plugin's activation.
    slope: Routine


@kernel(inline=True, allocates=False)
def tile(weights: Floats, kind: int, source: Floats, target: Floats, unit: int, count: int) -> None:
    """The clipped sums of `count` units. Inlined with a constant, the others are dropped."""
    inputs, units, last = source.shape[1], target.shape[1], count - 1
    ub, uc, ud, ue, uf = min(1, last), min(2, last), min(3, last), min(4, last), min(5, last)
    low, high = activations.sum_range(kind, splat(weights, 0))
    for vector in range(len(source)):
        at = inputs * units + unit
        a, b, c = splat(weights, at), splat(weights, at + ub), splat(weights, at + uc)
        d, e, f = splat(weights, at + ud), splat(weights, at + ue), splat(weights, at + uf)
        for i in range(inputs):
            x, at = load(source, vector * inputs + i), i * units + unit
            a += x * splat(weights, at)
            b += x * splat(weights, at + ub)
            c += x * splat(weights, at + uc)
            d += x * splat(weights, at + ud)
            e += x * splat(weights, at + ue)
            f += x * splat(weights, at + uf)
        at = vector * units + unit
        store(target, at + uf, clip(f, low, high))
        store(target, at + ue, clip(e, low, high))
        store(target, at + ud, clip(d, low, high))
        store(target, at + uc, clip(c, low, high))
        store(target, at + ub, clip(b, low, high))
        store(target, at, clip(a, low, high))


@kernel(allocates=False)
def weighted_sums(weights: Floats, kind: int, source: Floats, target: Floats) -> None:
    """In tiles of about one size, because a narrow one leaves the multipliers waiting."""
    unit, units = 0, target.shape[1]
    widest = TILE if source.shape[1] > FEW_INPUTS or units <= TILE else SHORT_TILE
    for tiles_left in range(-(-units // widest), 0, -1):
        count = (units - unit) // tiles_left
        if count == 6:
            tile(weights, kind, source, target, unit, 6)
        elif count == 5:
            tile(weights, kind, source, target, unit, 5)
        elif count == 4:
            tile(weights, kind, source, target, unit, 4)
        elif count == 3:
            tile(weights, kind, source, target, unit, 3)
        elif count == 2:
            tile(weights, kind, source, target, unit, 2)
        else:
            tile(weights, kind, source, target, unit, 1)
        unit += count


@kernel(allocates=False)
def activate_all(kind: int, sums: Floats) -> None:
    if kind in (activations.TANH, activations.LOGISTIC):
        for at in range(len(sums) * sums.shape[1]):
            store(sums, at, activations.activate(kind, load(sums, at)))


@kernel(allocates=False)
def lone_sum(weights: Floats, sums: Floats, target: Floats) -> None:
    """A lone linear unit, straight from the `sums` of the tanh units before it."""
    units = sums.shape[1]
    for vector in range(len(sums)):
        store(target, vector, splat(weights, units))
    for unit in range(units):
        weight = splat(weights, unit)
        for vector in range(len(sums)):
            term = weighted_tanh(load(sums, vector * units + unit), weight)
            store(target, vector, load(target, vector) + term)


@kernel(inline=True)
def own_slopes(layers: Layers, layer: int, work: Floats, like: Floats) -> Floats:
    """Where a plugin's activation stores its slopes, as they may not follow from its values."""
    first = layers.starts[-1] + layers.starts[layer]
    return block(work, len(like), first, layers.sizes[layer + 1])


@kernel(allocates=False)
def propagate(
    layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats, keeps: bool
) -> None:
    """With `keeps`, every hidden activation is left in `work`."""
    kinds, source, first_weight, first_column = layers.activations, inputs, 0, 0
    for layer in range(len(kinds)):
        units, is_last = layers.sizes[layer + 1], layer == len(kinds) - 1
        target = outputs if is_last else block(work, len(inputs), first_column, units)
        before, own = kinds[layer - 1] if layer else activations.LINEAR, weights[first_weight:]
        if (
            units == 1
            and kinds[layer] == activations.LINEAR
            and before == activations.TANH
            and not keeps
        ):
            lone_sum(own, source, target)
        else:
            if before == activations.OWN:
                if keeps:
                    call(
                        layers.slope,
                        flat(source),
                        flat(own_slopes(layers, layer - 1, work, source)),
                    )
                call(layers.value, flat(source), flat(source))
            activate_all(before, source)
            weighted_sums(own, kinds[layer], source, target)
        first_weight += (source.shape[1] + 1) * units
        first_column += units
        source = target
    activate_all(kinds[-1], outputs)


@kernel(allocates=False)
def forward(layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats) -> None:
    propagate(layers, weights, inputs, outputs, work, False)


@kernel(allocates=False)
def trace(layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats) -> None:
    propagate(layers, weights, inputs, outputs, work, True)


@kernel(allocates=False)
def backward(weights: Floats, kind: int, source: Floats, deltas: Floats, earlier: Floats) -> None:
    """From a layer's `deltas`, those of the layer before it, whose activations are `source`."""
    inputs, units = source.shape[1], deltas.shape[1]
    zero, last = 0.0 * splat(weights, 0), inputs - 1
    # Four sums at a time keep the multipliers busy. Past the end, the last is made again.
    for i in range(0, inputs, 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for vector in range(len(source)):
            a = b = c = d = zero
            for unit in range(units):
                delta = load(deltas, vector * units + unit)
                a += delta * splat(weights, i * units + unit)
                b += delta * splat(weights, j * units + unit)
                c += delta * splat(weights, k * units + unit)
                d += delta * splat(weights, m * units + unit)
            at = vector * inputs
            a = activations.times_slope(kind, load(source, at + i), a)
            b = activations.times_slope(kind, load(source, at + j), b)
            c = activations.times_slope(kind, load(source, at + k), c)
            d = activations.times_slope(kind, load(source, at + m), d)
            # Only now, as `earlier` may be `source`.
            store(earlier, at + i, a)
            store(earlier, at + j, b)
            store(earlier, at + k, c)
            store(earlier, at + m, d)


@kernel(allocates=False)
def lone_backward(weights: Floats, kind: int, source: Floats, deltas: Floats, sums: Vector) -> None:
    """`add_products`, and `backward` in place, as one pass for a layer of one unit."""
    inputs, zero = source.shape[1], 0.0 * splat(deltas, 0)
    for i in range(inputs):
        weight, products = splat(weights, i), zero
        for vector in range(len(source)):
            x, delta = load(source, vector * inputs + i), load(deltas, vector)
            products += x * delta
            store(source, vector * inputs + i, activations.times_slope(kind, x, weight * delta))
        sums[i] += total(products)


@kernel(inline=True, allocates=False)
def plus(six: Six, x: Lanes, by: Six) -> Six:
    a, b, c, d, e, f = six
    return a + x * by[0], b + x * by[1], c + x * by[2], d + x * by[3], e + x * by[4], f + x * by[5]


@kernel(inline=True, allocates=False)
def product_tiles(source: Floats, deltas: Floats, sums: Vector, unit: int, count: int) -> None:
    """The gradient for `count` units. Inlined with a constant, the others are dropped."""
    inputs, units, last = source.shape[1], deltas.shape[1], count - 1
    zero = 0.0 * load_register(source, 0)
    for i in range(0, inputs, 4):
        j, k, m = min(i + 1, inputs - 1), min(i + 2, inputs - 1), min(i + 3, inputs - 1)
        a = b = c = d = zero, zero, zero, zero, zero, zero
        for vector in range(len(source)):
            for part in range(REGISTERS):
                at = (vector * units + unit) * REGISTERS + part
                six = (
                    load_register(deltas, at),
                    load_register(deltas, at + min(1, last) * REGISTERS),
                    load_register(deltas, at + min(2, last) * REGISTERS),
                    load_register(deltas, at + min(3, last) * REGISTERS),
                    load_register(deltas, at + min(4, last) * REGISTERS),
                    load_register(deltas, at + min(5, last) * REGISTERS),
                )
                at = vector * inputs * REGISTERS + part
                a = plus(a, load_register(source, at + i * REGISTERS), six)
                b = plus(b, load_register(source, at + j * REGISTERS), six)
                c = plus(c, load_register(source, at + k * REGISTERS), six)
                d = plus(d, load_register(source, at + m * REGISTERS), six)
        add_totals(sums, i * units + unit, a, count)
        if j > i:
            add_totals(sums, j * units + unit, b, count)
        if k > j:
            add_totals(sums, k * units + unit, c, count)
        if m > k:
            add_totals(sums, m * units + unit, d, count)


@kernel(allocates=False)
def add_products(source: Floats, deltas: Floats, sums: Vector) -> None:
    """The gradient by a layer's matrix, in tiles of about one size."""
    unit, units = 0, deltas.shape[1]
    for tiles_left in range(-(-units // GRADIENT_TILE), 0, -1):
        count = (units - unit) // tiles_left
        if GRADIENT_TILE >= 6 and count == 6:
            product_tiles(source, deltas, sums, unit, 6)
        elif GRADIENT_TILE >= 5 and count == 5:
            product_tiles(source, deltas, sums, unit, 5)
        elif GRADIENT_TILE >= 4 and count == 4:
            product_tiles(source, deltas, sums, unit, 4)
        elif count == 3:
            product_tiles(source, deltas, sums, unit, 3)
        elif count == 2:
            product_tiles(source, deltas, sums, unit, 2)
        else:
            product_tiles(source, deltas, sums, unit, 1)
        unit += count


@kernel(allocates=False)
def add_deltas(deltas: Floats, sums: Vector) -> None:
    """The gradient by a layer's biases."""
    units = deltas.shape[1]
    for unit in range(units):
        bias = load(deltas, unit)
        for vector in range(1, len(deltas)):
            bias += load(deltas, vector * units + unit)
        sums[unit] += total(bias)


@kernel(allocates=False)
def fill_products(source: Floats, deltas: Floats, matrix: Floats) -> None:
    """A layer's rows of the Jacobian."""
    vectors, inputs, units = len(source), source.shape[1], deltas.shape[1]
    for unit in range(units):
        for vector in range(vectors):
            delta = load(deltas, vector * units + unit)
            store(matrix, (inputs * units + unit) * vectors + vector, delta)
            for i in range(inputs):
                product = delta * load(source, vector * inputs + i)
                store(matrix, (i * units + unit) * vectors + vector, product)


@kernel(allocates=False)
def derive(
    layers: Layers,
    weights: Floats,
    inputs: Floats,
    outputs: Floats,
    work: Floats,
    seeds: Floats,
    result: Any,
) -> None:
    """The gradient for a flat `result`, and else the Jacobian."""
    sizes, kinds = layers.sizes, layers.activations
    if kinds[-1] != activations.LINEAR:
        for at in range(len(seeds) * seeds.shape[1]):
            store(seeds, at, activations.times_slope(kinds[-1], load(outputs, at), load(seeds, at)))
    deltas, first_weight = seeds, len(weights)
    for layer in range(len(kinds) - 1, -1, -1):
        biases = first_weight - deltas.shape[1]
        first_weight = biases - sizes[layer] * deltas.shape[1]
        source = (
            block(work, len(inputs), layers.starts[layer - 1], sizes[layer]) if layer else inputs
        )
        own, kind, goes_back = weights[first_weight:], kinds[layer - 1], layer > 0
        if result.ndim == 1:
            add_deltas(deltas, result[biases:])
            if goes_back and deltas.shape[1] == 1:
                lone_backward(own, kind, source, deltas, result[first_weight:])
                goes_back = False
            else:
                add_products(source, deltas, result[first_weight:])
        else:
            fill_products(source, deltas, result[first_weight:])
        if goes_back:
            backward(own, kind, source, deltas, source)
        if layer and kind == activations.OWN:
            slopes = own_slopes(layers, layer - 1, work, source)
            for at in range(len(source) * source.shape[1]):
                store(source, at, load(source, at) * load(slopes, at))
        deltas = source


class MLP(Network):
    """A weight vector holds, layer by layer, the ``(inputs, units)`` matrix and the biases."""

    forward = forward
    trace = trace
    gradient = jacobian = derive

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.inputs, *self.hidden, self.outputs

    @cached_property
    def size(self) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(self.sizes))

    @cached_property
    def functions(self) -> list[Activation]:
        return [registry().load("activation", name) for name in self.activations]

    @property
    def layout(self) -> Layers:
        return self.layout_for(np.dtype(float))

    def layout_for(self, dtype: np.dtype[Any]) -> Layers:
        return layers_of(self, dtype)

    @property
    def work_columns(self) -> int:
        return (1 + any(each.slope for each in self.functions)) * sum(self.hidden)

    def dense_layers(self, weights: Vector) -> list[Matrix]:
        """Views of `weights`, one a layer: the matrix, with the biases as its last row."""
        views, start = [], 0
        for inputs, units in pairwise(self.sizes):
            views.append(weights[start : start + (inputs + 1) * units].reshape(-1, units))
            start += views[-1].size
        return views

    def initial_weights(self, rng: np.random.Generator) -> Vector:
        """Nguyen and Widrow (1990): the units' active regions are spread over the inputs."""
        weights = rng.uniform(-1, 1, self.size)
        for layer, activation in zip(self.dense_layers(weights), self.activations, strict=True):
            matrix, (inputs, units) = layer[:-1], layer[:-1].shape
            if activation in ACTIVE_RANGE:
                length = 0.7 * units ** (1 / inputs) * ACTIVE_RANGE[activation]
                matrix *= length / np.linalg.norm(matrix, axis=0)
                layer[-1] = length * np.linspace(-1, 1, units) * np.sign(matrix[0]) * (units > 1)
            elif "relu" in self.activations:  # Glorot and Bengio (2010).
                layer *= np.sqrt(6 / (inputs + units))
        return weights


@lru_cache(maxsize=256)
def layers_of(network: MLP, dtype: np.dtype[Any]) -> Layers:
    codes = np.array([each.code for each in network.functions], np.int64)
    routines = network.functions[codes.argmax()].routines(dtype)
    sizes, starts = (
        np.array(network.sizes, np.int64),
        np.cumsum([0, *network.hidden], dtype=np.int64),
    )
    return Layers(sizes=sizes, starts=starts, activations=codes, **routines)
