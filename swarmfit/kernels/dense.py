"""The forward pass of a stack of dense layers.

A layer's weights are its C-ordered ``(inputs, units)`` matrix and then its biases. `work` holds
the hidden layers' activations, one layer after another, and then as much room for their deltas.
"""

from swarmfit.compiled.arrays import Floats, Indices
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.primitives import clip
from swarmfit.compiled.state import State
from swarmfit.compiled.strips import block, load, splat, store
from swarmfit.compiled.vmath import weighted_tanh
from swarmfit.kernels.activations import LINEAR, LOGISTIC, TANH, activate, sum_range

TILE = 6  # The most units whose sums stay in registers together.
# After few inputs, the CPU can overlap the end of a narrower tile with the start of the next.
FEW_INPUTS, SHORT_TILE = 24, 4


class Layers(State):
    sizes: Indices  # The inputs, then each layer's units.
    activations: Indices


@kernel(inline=True, allocates=False)
def tile(weights: Floats, kind: int, source: Floats, target: Floats, unit: int, count: int) -> None:
    """The clipped sums of `count` units. Inlined with a constant, the others are dropped."""
    inputs, units, last = source.shape[1], target.shape[1], count - 1
    ub, uc, ud, ue, uf = min(1, last), min(2, last), min(3, last), min(4, last), min(5, last)
    low, high = sum_range(kind, splat(weights, 0))
    for strip in range(len(source)):
        at = inputs * units + unit
        a, b, c = splat(weights, at), splat(weights, at + ub), splat(weights, at + uc)
        d, e, f = splat(weights, at + ud), splat(weights, at + ue), splat(weights, at + uf)
        for i in range(inputs):
            x, at = load(source, strip * inputs + i), i * units + unit
            a += x * splat(weights, at)
            b += x * splat(weights, at + ub)
            c += x * splat(weights, at + uc)
            d += x * splat(weights, at + ud)
            e += x * splat(weights, at + ue)
            f += x * splat(weights, at + uf)
        at = strip * units + unit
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
    if kind in (TANH, LOGISTIC):
        for at in range(len(sums) * sums.shape[1]):
            store(sums, at, activate(kind, load(sums, at)))


@kernel(allocates=False)
def lone_sum(weights: Floats, sums: Floats, target: Floats) -> None:
    """A lone linear unit, straight from the `sums` of the tanh units before it."""
    units = sums.shape[1]
    for strip in range(len(sums)):
        store(target, strip, splat(weights, units))
    for unit in range(units):
        weight = splat(weights, unit)
        for strip in range(len(sums)):
            term = weighted_tanh(load(sums, strip * units + unit), weight)
            store(target, strip, load(target, strip) + term)


@kernel(allocates=False)
def propagate(
    layers: Layers, weights: Floats, inputs: Floats, outputs: Floats, work: Floats, keeps: bool
) -> None:
    """With `keeps`, every hidden activation is left in `work`."""
    kinds, source, first_weight, first_column = layers.activations, inputs, 0, 0
    for layer in range(len(kinds)):
        units, is_last = layers.sizes[layer + 1], layer == len(kinds) - 1
        target = outputs if is_last else block(work, len(inputs), first_column, units)
        before, own = kinds[layer - 1] if layer else LINEAR, weights[first_weight:]
        if units == 1 and kinds[layer] == LINEAR and before == TANH and not keeps:
            lone_sum(own, source, target)
        else:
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
