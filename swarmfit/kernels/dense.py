"""The forward pass of a stack of dense layers.

A layer's weights are its C-ordered ``(inputs, units)`` matrix and then its biases. `work` holds
the hidden layers' activations, one layer after another, and then as much room for their deltas.
"""

from swarmfit.compiled.arrays import Floats, Indices
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.strips import block, load, splat, store
from swarmfit.kernels.activations import LINEAR, TANH, activate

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
def trace(layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats) -> None:
    propagate(layers, weights, inputs, outputs, work, True)
