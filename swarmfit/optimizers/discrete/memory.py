"""The scores of the points that have been evaluated, by a hash of their values."""

import numpy as np

from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Scores, unscored

MOST_SLOTS, PROBES = 2**18, 64
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class KnownPoints(State):
    keys: Indices  # 0 where a slot is free.
    scores: Scores


def new_memory(points: float) -> KnownPoints:
    size = min(MOST_SLOTS, 1 << int(3 * points).bit_length())
    return KnownPoints(keys=np.zeros(size, np.int64), scores=unscored(size))


@kernel(allocates=False)
def key_of(values: Vector) -> int:
    key = MULTIPLIER
    for value in values:
        key = (key ^ np.float64(value + 0.0).view(np.uint64)) * MULTIPLIER
        key ^= key >> np.uint64(32)
        key = key * MULTIPLIER
        key ^= key >> np.uint64(29)
    return np.int64(key >> np.uint64(2)) + 1  # type: ignore[return-value]


@kernel(allocates=False)
def slot_of(memory: KnownPoints, key: int) -> int:
    """The key's slot, or a free one. If the table is crowded, a slot to overwrite."""
    mask = len(memory.keys) - 1
    for probe in range(PROBES):
        if memory.keys[(key + probe) & mask] in (key, 0):
            return (key + probe) & mask
    return key & mask


@kernel(allocates=False)
def holds(memory: KnownPoints, values: Vector) -> bool:
    key = key_of(values)
    return bool(memory.keys[slot_of(memory, key)] == key)


@kernel(allocates=False)
def note(memory: KnownPoints, values: Vector) -> bool:
    """Say whether the point is new."""
    key = key_of(values)
    slot = slot_of(memory, key)
    is_new, memory.keys[slot] = memory.keys[slot] != key, key
    return bool(is_new)
