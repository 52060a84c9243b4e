"""Losses on packed rows, with their slopes and curvatures by the network's outputs.

`shares` weighs each row, and is zero in the lanes past the last one. Cross-entropy takes the
outputs as logits: of the second class if there is one output, else of each class.
"""

import math

from swarmfit.compiled.arrays import Floats
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.primitives import clip, if_less
from swarmfit.compiled.strips import Strip, load, store
from swarmfit.compiled.vmath import exp, log

LOSSES = ("mse", "mae", "huber", "cross_entropy")
MSE, MAE, HUBER, CROSS_ENTROPY = range(len(LOSSES))
LOSS_ALIASES = {name: name for name in LOSSES} | {
    "squared_error": "mse",
    "absolute_error": "mae",
    "log_loss": "cross_entropy",
    "crossentropy": "cross_entropy",
}
HUBER_DELTA = 1.0
MAE_CORNER = 1e-3  # The error below which the curvature that stands in for MAE's stops growing.
# The columns of a `spare` block, which has one strip.
SPARE_COLUMNS = 2
TOP, TOTAL = range(SPARE_COLUMNS)


@kernel(inline=True, allocates=False)
def add_losses(
    kind: int, sums: Strip, outputs: Floats, targets: Floats, shares: Floats, spare: Floats
) -> Strip:
    """`outputs` may be overwritten."""
    columns = outputs.shape[1]
    if kind == CROSS_ENTROPY:
        to_cross_entropies(outputs, targets, spare)
    for strip in range(len(outputs)):
        share = load(shares, strip)
        for at in range(strip * columns, (strip + 1) * columns):
            error = load(outputs, at) - load(targets, at)
            if kind == MSE:
                sums += error * share * error
            elif kind == MAE:
                sums += share * if_less(error, 0.0, 0.0 - error, error)
            elif kind == HUBER:
                inner = clip(error, -HUBER_DELTA, HUBER_DELTA)
                sums += share * inner * (error - 0.5 * inner)
            else:
                sums += share * load(outputs, at)
    return sums


@kernel(allocates=False)
def normalise(logits: Floats, spare: Floats) -> None:
    """One strip's largest logit, and its sum of ``exp(logit - largest)``."""
    top, total, is_binary = spare[0, TOP], spare[0, TOTAL], len(logits) == 1
    for lane in range(len(top)):
        top[lane] = 0.0 if is_binary else -math.inf
    for column in range(len(logits)):
        for lane in range(len(top)):
            top[lane] = max(top[lane], logits[column, lane])
    for lane in range(len(top)):
        total[lane] = exp(-abs(logits[0, lane])) + 1.0 if is_binary else 0.0
    for column in range(0 if is_binary else len(logits)):
        for lane in range(len(top)):
            total[lane] += exp(logits[column, lane] - top[lane])


@kernel(allocates=False)
def to_cross_entropies(outputs: Floats, targets: Floats, spare: Floats) -> None:
    top, total, is_binary = spare[0, TOP], spare[0, TOTAL], outputs.shape[1] == 1
    for strip in range(len(outputs)):
        normalise(outputs[strip], spare)
        for lane in range(len(top)):
            total[lane] = log(total[lane])
        for column in range(outputs.shape[1]):
            for lane in range(len(top)):
                logit, target = outputs[strip, column, lane], targets[strip, column, lane]
                counted = 1.0 if is_binary else target
                outputs[strip, column, lane] = (
                    counted * top[lane] - target * logit + counted * total[lane]
                )


@kernel(allocates=False)
def to_probabilities(logits: Floats, probabilities: Floats, spare: Floats) -> None:
    top, total = spare[0, TOP], spare[0, TOTAL]
    for strip in range(len(logits)):
        normalise(logits[strip], spare)
        for column in range(logits.shape[1]):
            for lane in range(len(top)):
                # Far smaller ones would be denormal numbers, which are slow.
                shifted = max(logits[strip, column, lane] - top[lane], -30.0)
                probabilities[strip, column, lane] = exp(shifted) / total[lane]


@kernel(allocates=False)
def fill_slopes(
    kind: int, outputs: Floats, targets: Floats, shares: Floats, slopes: Floats, spare: Floats
) -> None:
    if kind == CROSS_ENTROPY:
        to_probabilities(outputs, slopes, spare)
    columns = outputs.shape[1]
    for at in range(len(outputs) * columns):
        slope = load(slopes if kind == CROSS_ENTROPY else outputs, at) - load(targets, at)
        if kind == MSE:
            slope = 2.0 * slope
        elif kind == MAE:
            slope = if_less(slope, 0.0, -1.0, if_less(0.0 - slope, 0.0, 1.0, 0.0))
        elif kind == HUBER:
            slope = clip(slope, -HUBER_DELTA, HUBER_DELTA)
        store(slopes, at, slope * load(shares, at // columns))


@kernel(allocates=False)
def fill_curvature_root(
    kind: int,
    outputs: Floats,
    targets: Floats,
    shares: Floats,
    part: int,
    root: Floats,
    spare: Floats,
) -> None:
    """Vector number `part` of those whose outer products add up to each row's curvature.

    MAE and Huber's loss give the curvature of the parabola that touches them from above.
    """
    if kind == CROSS_ENTROPY:
        to_probabilities(outputs, root, spare)
    size, columns = spare[0, TOP], outputs.shape[1]
    for strip in range(len(outputs)):
        for lane in range(len(size)):
            error, p = (
                abs(outputs[strip, part, lane] - targets[strip, part, lane]),
                root[strip, part, lane],
            )
            if kind == CROSS_ENTROPY:
                curvature = p * max(1.0 - p, 0.0) if columns == 1 else p
            elif kind == MSE:
                curvature = 2.0
            else:
                curvature = 1.0 / max(error, MAE_CORNER if kind == MAE else HUBER_DELTA)
            size[lane] = math.sqrt(curvature * shares[strip, 0, lane])
        for column in range(columns):
            at, own = strip * columns + column, 1.0 if column == part else 0.0
            if kind == CROSS_ENTROPY and columns > 1:
                store(root, at, (own - load(root, at)) * load(spare, TOP))
            else:
                store(root, at, own * load(spare, TOP))
