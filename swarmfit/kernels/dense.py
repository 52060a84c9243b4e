"""The forward pass and the derivatives of a stack of dense layers.

A layer's weights are its C-ordered ``(inputs, units)`` matrix and then its biases. `work` holds
the hidden layers' activations, one layer after another, and then as much room for their deltas.
"""

from swarmfit.compiled.arrays import Floats, Indices
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.strips import block, load, splat, store
from swarmfit.kernels.activations import activate, times_slope

TILE = 4  # Units whose sums stay in registers together.


class Layers(State):
    sizes: Indices  # The inputs, then each layer's units.
    activations: Indices


@kernel
def dense(weights: Floats, kind: int, source: Floats, target: Floats) -> None:
    strips, inputs, units = len(source), source.shape[1], target.shape[1]
    biases = inputs * units
    for strip in range(strips):
        read, write = strip * inputs, strip * units
        for unit in range(0, units - TILE + 1, TILE):
            a, b = splat(weights, biases + unit), splat(weights, biases + unit + 1)
            c, d = splat(weights, biases + unit + 2), splat(weights, biases + unit + 3)
            for i in range(inputs):
                x, at = load(source, read + i), i * units + unit
                a += x * splat(weights, at)
                b += x * splat(weights, at + 1)
                c += x * splat(weights, at + 2)
                d += x * splat(weights, at + 3)
            store(target, write + unit, activate(kind, a))
            store(target, write + unit + 1, activate(kind, b))
            store(target, write + unit + 2, activate(kind, c))
            store(target, write + unit + 3, activate(kind, d))
        for unit in range(units - units % TILE, units):
            a = splat(weights, biases + unit)
            for i in range(inputs):
                a += load(source, read + i) * splat(weights, i * units + unit)
            store(target, write + unit, activate(kind, a))


@kernel
def forward(layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats) -> None:
    source, first_weight, first_column = inputs, 0, 0
    for layer, kind in enumerate(layers.activations):
        units = layers.sizes[layer + 1]
        is_last = layer == len(layers.activations) - 1
        target = outputs if is_last else block(work, len(inputs), first_column, units)
        dense(weights[first_weight:], kind, source, target)
        first_weight += (source.shape[1] + 1) * units
        first_column += units
        source = target


@kernel
def backward(weights: Floats, kind: int, source: Floats, deltas: Floats, earlier: Floats) -> None:
    """From a layer's `deltas`, those of the layer before it, whose activations are `source`."""
    inputs, units = source.shape[1], deltas.shape[1]
    for strip in range(len(source)):
        for i in range(inputs):
            pull = load(deltas, strip * units) * splat(weights, i * units)
            for unit in range(1, units):
                pull += load(deltas, strip * units + unit) * splat(weights, i * units + unit)
            at = strip * inputs + i
            store(earlier, at, times_slope(kind, load(source, at), pull))


@kernel
def outer_products(source: Floats, deltas: Floats, matrix: Floats) -> None:
    """A layer's rows of the Jacobian."""
    strips, inputs, units = len(source), source.shape[1], deltas.shape[1]
    for unit in range(units):
        for strip in range(strips):
            delta = load(deltas, strip * units + unit)
            store(matrix, (inputs * units + unit) * strips + strip, delta)
            for i in range(inputs):
                product = delta * load(source, strip * inputs + i)
                store(matrix, (i * units + unit) * strips + strip, product)


@kernel
def jacobian(
    layers: Layers,
    weights: Floats,
    inputs: Floats,
    outputs: Floats,
    work: Floats,
    seeds: Floats,
    matrix: Floats,
) -> None:
    strips, sizes, kinds = len(inputs), layers.sizes, layers.activations
    for at in range(strips * seeds.shape[1]):
        store(seeds, at, times_slope(kinds[-1], load(outputs, at), load(seeds, at)))
    hidden = sizes[1:-1].sum()
    deltas, first_weight, first_column = seeds, len(weights), hidden
    for layer in range(len(kinds) - 1, -1, -1):
        first_weight -= (sizes[layer] + 1) * sizes[layer + 1]
        first_column -= sizes[layer]
        source = block(work, strips, first_column, sizes[layer]) if layer else inputs
        outer_products(source, deltas, matrix[first_weight:])
        if layer:
            earlier = block(work, strips, hidden + first_column, sizes[layer])
            backward(weights[first_weight:], kinds[layer - 1], source, deltas, earlier)
            deltas = earlier
