"""Any value as one that JSON can hold."""

import math
from collections.abc import Callable
from typing import Any


def plain(value: Any, non_finite: Callable[[float], Any] = lambda number: None) -> Any:
    """Arrays become lists, and an object of any other kind stands as its repr."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(name): plain(item, non_finite) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, non_finite) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else non_finite(value)
    return value if isinstance(value, str | int | None) else repr(value)
