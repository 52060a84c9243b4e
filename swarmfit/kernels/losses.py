"""Losses, summed over packed rows."""

from swarmfit.compiled.arrays import Floats
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.strips import load, splat, total

LOSSES = ("mse",)


@kernel(inline=True)
def summed_loss(outputs: Floats, targets: Floats, shares: Floats) -> float:
    """`shares` weighs each row, and is zero in the lanes past the last one."""
    columns, sums = outputs.shape[1], 0.0 * splat(shares, 0)
    for strip in range(len(outputs)):
        share = load(shares, strip)
        for at in range(strip * columns, (strip + 1) * columns):
            error = load(outputs, at) - load(targets, at)
            sums += error * share * error
    return float(total(sums))
