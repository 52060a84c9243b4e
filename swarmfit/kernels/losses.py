"""Losses, summed over packed rows."""

from swarmfit.compiled.arrays import Floats
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.strips import Strip, load

LOSSES = ("mse",)


@kernel(inline=True, allocates=False)
def add_losses(sums: Strip, outputs: Floats, targets: Floats, shares: Floats) -> Strip:
    """`shares` weighs each row, and is zero in the lanes past the last one."""
    columns = outputs.shape[1]
    for strip in range(len(outputs)):
        share = load(shares, strip)
        for at in range(strip * columns, (strip + 1) * columns):
            error = load(outputs, at) - load(targets, at)
            sums += error * share * error
    return sums
