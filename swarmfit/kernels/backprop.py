"""Back-propagation through dense layers, after `dense.trace`."""

from swarmfit.compiled.arrays import Floats, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.strips import block, load, splat, store, total
from swarmfit.kernels.activations import times_slope
from swarmfit.kernels.dense import Layers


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


@kernel(allocates=False)
def add_products(source: Floats, deltas: Floats, sums: Vector) -> None:
    """A layer's part of the gradient. Inputs go in pairs, which halves the loads of deltas."""
    strips, inputs, units = len(source), source.shape[1], deltas.shape[1]
    zero = 0.0 * splat(source, 0)
    for i in range(0, inputs + 1, 2):
        j, last = min(i + 1, inputs), inputs - 1
        for unit in range(units):
            a = b = zero
            for strip in range(strips):
                delta = load(deltas, strip * units + unit)
                # The row past the last input is the biases'.
                a += delta * load(source, strip * inputs + i) if i <= last else delta
                b += delta * load(source, strip * inputs + j) if j <= last else delta
            sums[i * units + unit] += total(a)
            if j > i:
                sums[j * units + unit] += total(b)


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
