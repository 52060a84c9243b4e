"""Back-propagation through dense layers, after `dense.trace`."""

from typing import TypeAlias

from numpy import uint64

from swarmfit.compiled.arrays import Floats, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.strips import (
    REGISTERS,
    Strip,
    block,
    load,
    load_register,
    splat,
    store,
    total,
)
from swarmfit.kernels.activations import times_slope
from swarmfit.kernels.dense import Layers

Three: TypeAlias = tuple[Strip, Strip, Strip]


@kernel(allocates=False)
def backward(weights: Floats, kind: int, source: Floats, deltas: Floats, earlier: Floats) -> None:
    """From a layer's `deltas`, those of the layer before it, whose activations are `source`."""
    inputs, units = source.shape[1], deltas.shape[1]
    zero, last = 0.0 * splat(weights, 0), inputs - 1
    # Four sums at a time keep the multipliers busy. Past the end, the last is made again.
    for i in range(0, inputs, 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for strip in range(len(source)):
            a = b = c = d = zero
            for unit in range(units):
                delta = load(deltas, strip * units + unit)
                a += delta * splat(weights, i * units + unit)
                b += delta * splat(weights, j * units + unit)
                c += delta * splat(weights, k * units + unit)
                d += delta * splat(weights, m * units + unit)
            at = strip * inputs
            store(earlier, at + i, times_slope(kind, load(source, at + i), a))
            store(earlier, at + j, times_slope(kind, load(source, at + j), b))
            store(earlier, at + k, times_slope(kind, load(source, at + k), c))
            store(earlier, at + m, times_slope(kind, load(source, at + m), d))


@kernel
def layer_blocks(
    layers: Layers, layer: int, inputs: Floats, work: Floats, seeds: Floats
) -> tuple[int, Floats, Floats]:
    """Where a layer's weights start, its inputs, and its deltas."""
    sizes, first_weight, first_column, hidden = layers.sizes, 0, 0, 0
    for earlier in range(len(sizes) - 2):
        hidden += sizes[earlier + 1]
        if earlier < layer:
            first_weight += (sizes[earlier] + 1) * sizes[earlier + 1]
            first_column += sizes[earlier + 1]
    source = (
        block(work, len(inputs), first_column - sizes[layer], sizes[layer]) if layer else inputs
    )
    if layer == len(sizes) - 2:
        return first_weight, source, seeds
    return first_weight, source, block(work, len(inputs), hidden + first_column, sizes[layer + 1])


@kernel(allocates=False)
def fill_deltas(
    layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats, seeds: Floats
) -> None:
    kinds = layers.activations
    for at in range(len(seeds) * seeds.shape[1]):
        store(seeds, at, times_slope(kinds[-1], load(outputs, at), load(seeds, at)))
    for layer in range(len(kinds) - 1, 0, -1):
        first_weight, source, deltas = layer_blocks(layers, layer, inputs, work, seeds)
        earlier = layer_blocks(layers, layer - 1, inputs, work, seeds)[2]
        backward(weights[first_weight:], kinds[layer - 1], source, deltas, earlier)


@kernel(inline=True, allocates=False)
def register(packed: Floats, strip: int, column: int, part: int) -> Strip:
    """Past the last column, that one again."""
    columns = packed.shape[1]
    return load_register(packed, (strip * columns + min(column, columns - 1)) * REGISTERS + part)


@kernel(inline=True, allocates=False)
def plus(three: Three, x: Strip, deltas: Three) -> Three:
    return three[0] + x * deltas[0], three[1] + x * deltas[1], three[2] + x * deltas[2]


@kernel(inline=True, allocates=False)
def add_totals(three: Three, sums: Vector, at: int, count: int) -> None:
    if count > 0:
        sums[uint64(at)] += total(three[0])
    if count > 1:
        sums[uint64(at + 1)] += total(three[1])
    if count > 2:
        sums[uint64(at + 2)] += total(three[2])


@kernel(allocates=False)
def add_products(source: Floats, deltas: Floats, sums: Vector) -> None:
    """A layer's part of the gradient, in tiles of four inputs and three units."""
    strips, inputs, units = len(source), source.shape[1], deltas.shape[1]
    zero = 0.0 * load_register(source, 0)
    for i in range(0, inputs, 4):
        for unit in range(0, units, 3):
            a = b = c = d = zero, zero, zero
            for strip in range(strips):
                for part in range(REGISTERS):
                    three = (
                        register(deltas, strip, unit, part),
                        register(deltas, strip, unit + 1, part),
                        register(deltas, strip, unit + 2, part),
                    )
                    a = plus(a, register(source, strip, i, part), three)
                    b = plus(b, register(source, strip, i + 1, part), three)
                    c = plus(c, register(source, strip, i + 2, part), three)
                    d = plus(d, register(source, strip, i + 3, part), three)
            at, count = i * units + unit, units - unit
            add_totals(a, sums, at, count)
            add_totals(b, sums, at + units, count * (i + 1 < inputs))
            add_totals(c, sums, at + 2 * units, count * (i + 2 < inputs))
            add_totals(d, sums, at + 3 * units, count * (i + 3 < inputs))
    for unit in range(units):
        bias = load(deltas, unit)
        for strip in range(1, strips):
            bias += load(deltas, strip * units + unit)
        sums[inputs * units + unit] += total(bias)


@kernel(allocates=False)
def fill_products(source: Floats, deltas: Floats, matrix: Floats) -> None:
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
def gradient(
    layers: Layers,
    weights: Floats,
    inputs: Floats,
    outputs: Floats,
    work: Floats,
    seeds: Floats,
    sums: Vector,
) -> None:
    fill_deltas(layers, weights, inputs, outputs, work, seeds)
    for layer in range(len(layers.activations)):
        first_weight, source, deltas = layer_blocks(layers, layer, inputs, work, seeds)
        add_products(source, deltas, sums[first_weight:])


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
    fill_deltas(layers, weights, inputs, outputs, work, seeds)
    for layer in range(len(layers.activations)):
        first_weight, source, deltas = layer_blocks(layers, layer, inputs, work, seeds)
        fill_products(source, deltas, matrix[first_weight:])
