"""Checks of users' arguments, with errors that name the argument."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

from swarmfit.errors import InputError, InputTypeError

T = TypeVar("T")

MOST_LISTED = 20
# The plain types come first, as an abstract one takes several times as long to check.
WHOLE, NUMBER = (int, Integral), (float, int, Real)


def whole(name: str, value: Any, least: int = 1, most: int = 2**62) -> int:
    """Check that an argument is a whole number. A float such as ``1e4`` passes.

    Parameters
    ----------
    name, value
        The argument's name, for the error message, and its value.
    least, most
        The allowed range, both ends included.

    Returns
    -------
    int
        The value.
    """
    if isinstance(value, bool) or not isinstance(value, NUMBER):
        raise InputTypeError(f"{name} must be a whole number, not {value!r}.")
    if not (isinstance(value, WHOLE) or float(value).is_integer()):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    count = int(value)  # type: ignore[arg-type]
    if count < least:
        raise InputError(f"{name} must be at least {least:,}, not {count:,}.")
    if count > most:
        raise InputError(f"{name} must be at most {most:,}, not {count:,}.")
    return int(count)


def real(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """Check that an argument is a finite number.

    Parameters
    ----------
    name, value
        The argument's name, for the error message, and its value.
    least, most
        The allowed range, both ends included.

    Returns
    -------
    float
        The value.
    """
    if isinstance(value, bool) or not isinstance(value, NUMBER):
        raise InputTypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not math.isfinite(number):
        raise InputError(f"{name} must be finite, not {number}.")
    if number < least:
        raise InputError(f"{name} must be at least {least:g}, not {number:g}.")
    if number > most:
        raise InputError(f"{name} must be at most {most:g}, not {number:g}.")
    return number


def positive(name: str, value: Any, most: float = math.inf) -> float:
    """Check that an argument is a finite number above zero.

    Parameters
    ----------
    name, value
        The argument's name, for the error message, and its value.
    most
        The greatest value allowed.

    Returns
    -------
    float
        The value.
    """
    if (number := real(name, value, most=most)) <= 0:
        raise InputError(f"{name} must be above 0, not {number:g}.")
    return number


def check_level(level: float) -> float:
    """Return an interval's level, which is in percent."""
    if not 1 < real("level", level) < 100:
        raise InputError(f"level is a percentage between 1 and 100, such as 80, not {level:g}.")
    return level


def flag(name: str, value: Any) -> bool:
    """Check that an argument is true or false. Text such as ``"false"`` is refused.

    Parameters
    ----------
    name, value
        The argument's name, for the error message, and its value.

    Returns
    -------
    bool
        The value.
    """
    if value not in (True, False):
        raise InputTypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_numbers(name: str, value: Any, shape: tuple[int, ...]) -> None:
    """Refuse all but a float array of this shape."""
    if getattr(value, "shape", None) != shape or value.dtype.kind != "f":
        raise InputError(f"{name} must be an array of numbers of shape {shape}.")


def is_auto(setting: Any) -> bool:
    """Whether a setting, which may be an array, is the word "auto"."""
    return isinstance(setting, str) and setting.lower() == "auto"


def choose(what: str, name: object, choices: Mapping[str, T]) -> T:
    """Return the choice called `name`, ignoring case. `choices` has lower-case keys."""
    if not isinstance(name, str):
        raise InputTypeError(f"The {what} must be given by name, not as {name!r}.")
    if name.lower() in choices:
        return choices[name.lower()]
    message = f"Unknown {what} {name!r}."
    if nearest := get_close_matches(name.lower(), choices, cutoff=0.5):
        message += f" Did you mean {' or '.join(map(repr, nearest))}?"
    if choices and (not nearest or len(choices) <= MOST_LISTED):
        message += f" Choose from: {', '.join(choices)}."
    raise InputError(message)


def setting_in(text: str) -> tuple[str, Any]:
    """The name and the value of ``name=value``."""
    name, _, value = (part.strip() for part in text.partition("="))
    with suppress(ValueError):
        return name, float(value)
    with suppress(ValueError):
        return name, json.loads(value.lower())
    return name, value


def words_in(text: str) -> list[str]:
    """The items of a list that is typed with commas or spaces."""
    return re.split(r"\s*,\s*|\s+", text.strip())


def weights_in(text: str) -> list[float] | str:
    """The argument of `Front.choose` that `text` stands for."""
    if text.lower() == "entropy":
        return "entropy"
    with suppress(ValueError):
        numbers = list(map(float, words_in(text)))
        if any(numbers) and all(0 <= each < math.inf for each in numbers):
            return numbers
    raise InputError(
        "--weights takes entropy, or a number of 0 or more for each objective, such as 2,1; "
        f"not {text!r}."
    )
