"""Goals and limits as people give them: as Python's own values, or as the command's texts."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from swarmfit.checks import flag
from swarmfit.errors import InputError, InputTypeError
from swarmfit.workflow.columns.encoding import Column
from swarmfit.workflow.design.formulas import Vocabulary, normal

Formulas: TypeAlias = str | Sequence[str] | None
Settings: TypeAlias = Mapping[str, Any] | str | Sequence[str] | None

EXAMPLES = {"hit": "slump=120", "fix": "age=28", "bounds": "cement=200:400", "step": "cement=5"}
FORMS = {"hit": "VALUE", "fix": "VALUE", "bounds": "LOW:HIGH or NAME=A,B", "step": "SIZE"}


def read_goals(given: Mapping[str, Any], columns: Sequence[Column] = ()) -> dict[str, Any]:
    """The keywords of `design` as `DesignProblem` takes them. Others pass as they are.

    The inputs' `columns`, if known, settle texts such as ``grade=a=b`` and ``mix=1:2``.
    """
    names = Vocabulary([each.name for each in columns])
    labels = {each.name: each.categories for each in columns}
    found = dict(given)
    for setting, value in given.items():
        if setting in ("maximize", "minimize", "constraints"):
            found[setting] = _texts(setting, value, "a formula as text, or a list of them")
        elif setting in ("fractions", "extrapolate"):
            found[setting] = flag(setting, value)
        elif setting in FORMS:
            found[setting] = {
                name: _value(setting, name, item, labels.get(_known(name, names) or ""))
                for name, item in _pairs(setting, value, names)
            }
    return found


def _texts(setting: str, given: Any, wanted: str) -> list[str]:
    texts = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple) or not all(isinstance(each, str) for each in texts):
        raise InputTypeError(f"{setting} takes {wanted}; not {given!r}.")
    return list(texts)


def _pairs(setting: str, given: Any, names: Vocabulary) -> list[tuple[str, Any]]:
    if hasattr(given, "items"):
        pairs = [(str(name), value) for name, value in given.items()]
    else:
        texts = _texts(setting, given, f"a dict by name, or texts such as {EXAMPLES[setting]!r}")
        pairs = [_split(setting, text, names) for text in texts]
    meant = [_known(name, names) or name for name, _ in pairs]
    if twice := [name for name in meant if meant.count(name) > 1]:
        raise InputError(f"--{setting} names {twice[0]!r} twice. Give it once.")
    return pairs


def _split(setting: str, text: str, names: Vocabulary) -> tuple[str, str]:
    """Split NAME=VALUE at the last = that follows a known name.

    Failing that, split at the last = that is not part of <=, >= or !=.
    """
    parts = [(text[: at.start()].strip(), text[at.end() :]) for at in re.finditer("[=＝]", text)]
    parts = [(name, value.strip()) for name, value in reversed(parts) if name]
    likely = [each for each in parts if _known(each[0], names)]
    if likely := likely or [each for each in parts if each[0][-1] not in "<>!="]:
        return likely[0]
    raise InputError(
        f"--{setting} takes NAME={FORMS[setting]}, such as {EXAMPLES[setting]}; not {text!r}."
    )


def _known(name: str, names: Vocabulary) -> str | None:
    with suppress(InputError):
        return names.find(name)
    return None


def _value(setting: str, name: str, value: Any, labels: tuple[str, ...] | None) -> Any:
    """`labels` are empty for a number, and None for a column that is not known."""
    if setting == "bounds" and isinstance(value, str):
        return _bounds(name, value, labels)
    if setting == "bounds" and labels and not hasattr(value, "__iter__"):
        return [value]
    if setting in ("hit", "step") and isinstance(value, str):
        try:
            return float(normal(value))
        except ValueError:
            raise InputError(f"--{setting} needs a number for {name!r}, not {value!r}.") from None
    return value


def _bounds(name: str, text: str, labels: tuple[str, ...] | None) -> Any:
    if not labels:
        with suppress(ValueError):
            low, high = (float(end) if end.strip() else None for end in normal(text).split(":"))
            return low, high
    if labels == ():
        raise InputError(
            f"The bounds of {name!r} must be LOW:HIGH, such as 0.5:2, where an end may be left "
            f"out; not {text!r}."
        )
    pieces, chosen = re.split("([,，])", text), []
    while pieces:
        # A category may hold commas itself.
        ends = range(len(pieces), 0, -2)
        end = next((end for end in ends if "".join(pieces[:end]).strip() in (labels or ())), 1)
        chosen.append("".join(pieces[:end]).strip())
        pieces = pieces[end + 1 :]
    return chosen
