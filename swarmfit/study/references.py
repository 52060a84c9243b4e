"""The reference front and point of a problem with several objectives, as a store keeps them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmfit.engine.problem import Problem, as_numbers
from swarmfit.errors import InputError
from swarmfit.study.indicators import REFERENCE_SIZE

REFERENCE_KEYS = "reference_front", "reference_point"
MOST_REFERENCE_POINTS = 20_000


def references(
    stated: Mapping[str, Any], problem: Problem | None, maximize: list[bool]
) -> dict[str, Any]:
    """As plain values, or None: those that are `stated`, or else the problem's own front."""
    front, point = (stated.get(key) for key in REFERENCE_KEYS)
    if front is None and problem:
        front = problem.reference_front(REFERENCE_SIZE)
    count, signs = len(maximize), np.where(maximize, -1.0, 1.0)
    if front is not None:
        front = as_numbers(front, "reference_front is", "rows of numbers")
        is_sized = front.shape[1:] == (count,) and 0 < len(front) <= MOST_REFERENCE_POINTS
        if not (is_sized and np.isfinite(front).all()):
            raise InputError(
                f"reference_front must have up to {MOST_REFERENCE_POINTS:,} rows of {count} finite "
                f"numbers, one for each objective. Its shape is {front.shape}."
            )
    if point is not None:
        point = as_numbers(point, "reference_point is", "numbers")
        if point.shape != (count,) or not np.isfinite(point).all():
            raise InputError(f"reference_point must be {count} finite numbers, in their own units.")
        if front is not None and not (front * signs < point * signs).all(axis=1).any():
            raise InputError(
                "reference_point must be worse in every objective than some of the front."
            )
    found = zip(REFERENCE_KEYS, (front, point), strict=True)
    return {key: None if value is None else value.tolist() for key, value in found}
