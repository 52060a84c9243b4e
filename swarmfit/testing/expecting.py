"""How a check fails. Unlike `assert`, this still works under ``python -O``."""

from typing import Any

import numpy as np


class ContractError(AssertionError):
    """A plugin breaks a rule that the rest of swarmfit relies on."""


def expect(holds: Any, fault: str) -> None:
    if not holds:
        raise ContractError(fault)


def expect_close(found: Any, wanted: Any, tolerance: float, fault: str) -> None:
    """`tolerance` is a share of the largest number wanted. NaN is never close."""
    expect(np.shape(found) == np.shape(wanted), fault)
    gap = np.max(np.abs(np.subtract(found, wanted)))
    expect(gap <= tolerance * np.max(np.abs(wanted)), f"{fault} The largest gap is {gap:.3g}.")
