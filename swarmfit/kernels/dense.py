"""The forward pass and the derivatives of a stack of dense layers.

A layer's weights are its C-ordered ``(inputs, units)`` matrix and then its biases. `work` holds
the hidden layers' activations, one layer after another, and then as much room for their deltas.
"""

from swarmfit.compiled.arrays import Floats, Indices
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.strips import block, load, splat, store
from swarmfit.kernels.activations import LINEAR, TANH, activate, times_slope

TILE = 4  # Units whose sums stay in registers together.


class Layers(State):
    sizes: Indices  # The inputs, then each layer's units.
    activations: Indices


@kernel(inline=True, allocates=False)
def tile(
    weights: Floats, source: Floats, target: Floats, strip: int, unit: int, count: int
) -> None:
    """The sums of `count` units, up to four. Inlined with a constant, the rest is dropped."""
    inputs, units = source.shape[1], target.shape[1]
    second, third, fourth = min(1, count - 1), min(2, count - 1), min(3, count - 1)
    at = inputs * units + unit
    a, b = splat(weights, at), splat(weights, at + second)
    c, d = splat(weights, at + third), splat(weights, at + fourth)
    for i in range(inputs):
        x, at = load(source, strip * inputs + i), i * units + unit
        a += x * splat(weights, at)
        b += x * splat(weights, at + second)
        c += x * splat(weights, at + third)
        d += x * splat(weights, at + fourth)
    at = strip * units + unit
    store(target, at + fourth, d)
    store(target, at + third, c)
    store(target, at + second, b)
    store(target, at, a)


@kernel(allocates=False)
def weighted_sums(weights: Floats, source: Floats, target: Floats) -> None:
    units = target.shape[1]
    tiled = units - units % TILE
    for strip in range(len(source)):
        for group in range(units // TILE):
            tile(weights, source, target, strip, group * TILE, TILE)
        if units - tiled == 1:
            tile(weights, source, target, strip, tiled, 1)
        elif units - tiled == 2:
            tile(weights, source, target, strip, tiled, 2)
        elif units - tiled == 3:
            tile(weights, source, target, strip, tiled, 3)


@kernel(allocates=False)
def activate_all(kind: int, sums: Floats) -> None:
    if kind != LINEAR:
        for at in range(len(sums) * sums.shape[1]):
            store(sums, at, activate(kind, load(sums, at), 1.0))


@kernel(inline=True, allocates=False)
def lone_sum(weights: Floats, kind: int, sums: Floats, target: Floats) -> None:
    """A lone unit's sum, straight from the `sums` of the layer before it."""
    units = sums.shape[1]
    for strip in range(len(sums)):
        total = splat(weights, units)
        for unit in range(units):
            total += activate(kind, load(sums, strip * units + unit), splat(weights, unit))
        store(target, strip, total)


@kernel(allocates=False)
def propagate(
    layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats, keeps: bool
) -> None:
    """With `keeps`, every hidden activation is left in `work`."""
    kinds, source, first_weight, first_column = layers.activations, inputs, 0, 0
    for layer in range(len(kinds)):
        units, is_last = layers.sizes[layer + 1], layer == len(kinds) - 1
        target = outputs if is_last else block(work, len(inputs), first_column, units)
        kind, own = kinds[layer - 1] if layer else LINEAR, weights[first_weight:]
        if units > 1 or keeps:
            activate_all(kind, source)
            weighted_sums(own, source, target)
        elif kind == TANH:  # The constant gives the usual case a loop without branches.
            lone_sum(own, TANH, source, target)
        else:
            lone_sum(own, kind, source, target)
        first_weight += (source.shape[1] + 1) * units
        first_column += units
        source = target
    activate_all(kinds[-1], outputs)


@kernel(allocates=False)
def forward(layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats) -> None:
    propagate(layers, weights, inputs, outputs, work, False)


@kernel(allocates=False)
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


@kernel(allocates=False)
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


@kernel(allocates=False)
def jacobian(
    layers: Layers,
    weights: Floats,
    inputs: Floats,
    outputs: Floats,
    work: Floats,
    seeds: Floats,
    matrix: Floats,
) -> None:
    propagate(layers, weights, inputs, outputs, work, True)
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
